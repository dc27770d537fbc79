"""`sync` and the metadata in real stores. scripts/check-stores installs them all."""

import shutil
import uuid

import pytest
from llama_index.core.postprocessor import FixedRecencyPostprocessor
from llama_index.core.schema import NodeWithScore

from deepseek_search_core import ConfigurationError

from .stores import EMBEDDING, SIZE, LangChainStore, LlamaIndexStore, need, postgres_server
from .support import hit, results, urls

A, B, C, D = urls(4)
KINDS = ["chroma", "qdrant", "lancedb", "milvus", "postgres"]


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as port:
        yield port


@pytest.fixture(params=[LangChainStore, LlamaIndexStore])
def framework(request):
    return request.param


@pytest.fixture(params=KINDS)
def new_store(request, framework, tmp_path):
    port = request.getfixturevalue("postgres") if request.param == "postgres" else None
    return lambda: framework(request.param, tmp_path / f"s{uuid.uuid4().hex[:12]}", port)


def texts(store):
    return [text for text, _ in store.chunks()]


def test_sync_adds_changes_removes_and_restores(fast_vendor, new_store, tmp_path):
    store, state = new_store(), tmp_path / "state.db"
    for url, text in [(A, "a1 a2 a3"), (B, "b\x001"), (C, "c1"), (D, "d1")]:
        fast_vendor.add_page(url, text)
    assert store.sync(store.loader([A, B, C]), state).added == [A, B, C]
    store.add(store.loader([C, D]))
    assert texts(store) == ["a1", "a2", "a3", "b1", "c1", "c1", "d1"]

    fast_vendor.add_page(A, "a4")
    report = store.sync(store.loader([A, B]), state)
    assert (report.changed, report.unchanged, report.removed) == ([A], [B], [C])
    assert texts(store) == ["a4", "b1", "c1", "d1"]

    empty = new_store()
    shutil.copy(state, tmp_path / "copy.db")
    assert empty.sync(store.loader([A, B]), tmp_path / "copy.db").added == [A, B]
    assert texts(empty) == ["a4", "b1"]
    assert store.sync(store.loader([A, B]), state).unchanged == [A, B]


@pytest.mark.parametrize("order", [1, -1])
def test_filled_metadata_fits_whichever_comes_first(fast_vendor, new_store, order):
    store = new_store()
    fast_vendor.add_page(A, "a1")
    hits = {
        "dated": hit(B, content="b1"),
        "undated": hit(C, content="c1", date=None, site_name=None),
    }
    fast_vendor.override = lambda it: (
        results(hits[it.body["query"]]) if "query" in it.body else None
    )
    for inputs in [{"urls": [A]}, {"queries": "undated"}, {"queries": "dated"}][::order]:
        store.add(store.loader(**inputs, fill_unknown=True, namespace=order))
    page, undated, dated = (dict(store.chunks())[text] for text in ("a1", "c1", "b1"))
    assert (dated["date"][:10], dated["site_name"]) == ("2026-10-27", "Example")
    assert page.keys() == undated.keys() == dated.keys()
    assert page["timestamp"] == undated["timestamp"] < dated["timestamp"]


def test_tenants_do_not_overwrite_each_other(fast_vendor, new_store):
    first, second = new_store(), new_store()
    fast_vendor.add_page(A, "a1")
    for store, tenant in [(first, "ann"), (first, "bo"), (second, "cy")]:
        store.add(store.loader([A], namespace=tenant))
    tenants = [
        sorted(it["source_namespace"] for _, it in each.chunks()) for each in (first, second)
    ]
    assert tenants == [["ann", "bo"], ["cy"]]


@pytest.mark.parametrize(
    ("kind", "setting", "value"), [("lancedb", "mode", "overwrite"), ("milvus", "auto_id", True)]
)
def test_a_store_set_up_to_lose_chunks_is_refused(vendor, tmp_path, kind, setting, value):
    store = LangChainStore(kind, tmp_path / "store")
    setattr(store.store, setting, value)
    with pytest.raises(ConfigurationError, match=setting):
        store.sync(store.loader([A]), tmp_path / "state.db")
    assert not vendor.requests


def test_langchains_faiss_refuses_an_unknown_id_and_still_works(fast_vendor, tmp_path):
    faiss, docstore = need("faiss"), need("langchain_community.docstore").InMemoryDocstore()
    module = need("langchain_community.vectorstores.faiss")
    store = module.FAISS(EMBEDDING, faiss.IndexFlatL2(SIZE), docstore, {})
    for text in ("a1", "a2"):
        fast_vendor.add_page(A, text)
        LangChainStore.loader([A]).sync(store, state=tmp_path / "state.db")
    assert [each.page_content for each in store.similarity_search("a")] == ["a2"]


def test_llama_index_takes_an_unknown_date_for_the_oldest(vendor):
    need("pandas")
    vendor.script(results(hit(A, content="undated", date=None), hit(B, content="dated")))
    documents = LlamaIndexStore.loader(queries="tides", fill_unknown=True).load_data()
    nodes = [NodeWithScore(node=each) for each in documents]
    [newest] = FixedRecencyPostprocessor().postprocess_nodes(nodes, query_str="tides")
    assert newest.node.text == "dated"


@pytest.mark.parametrize("kind", ["chroma", "lancedb", "milvus"])
async def test_async_sync_replaces_chunks_too(fast_vendor, framework, kind, tmp_path):
    store = framework(kind, tmp_path / "store")
    target = store.store if framework is LangChainStore else store.index
    for text in ("a1", "a2", "a2"):
        fast_vendor.add_page(A, text)
        report = await store.loader([A]).async_sync(target, state=tmp_path / "state.db")
    assert (report.unchanged, texts(store)) == ([A], ["a2"])


def test_a_tables_columns_are_stored_and_replace_nothing(fast_vendor, new_store, tmp_path):
    store = new_store()
    fast_vendor.add_page(A, "a1")
    loader = store.loader(url_file=f"url,text,id,vector,pk,Page owner\n{A},t,i,v,p,o".encode())
    assert store.sync(loader, tmp_path / "state.db").added == [A]
    assert store.sync(loader, tmp_path / "state.db").unchanged == [A]
    [(text, metadata)] = store.chunks()
    kept = [metadata[key] for key in ("list_text", "id", "list_vector", "list_pk", "Page owner")]
    assert (text, kept) == ("a1", list("tivpo"))
