"""A page counts as stored only when the store has it."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from langchain_core.vectorstores import VectorStore
from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex
from llama_index.core.vector_stores import SimpleVectorStore

from deepseek_search_core import ConfigurationError
from deepseek_search_core._sync import writer
from langchain_deepseek_search import DeepSeekSearchLoader
from llama_index_deepseek_search import DeepSeekSearchReader

from .stores import Words
from .support import urls
from .test_sync import Store


@pytest.fixture
def night(fast_vendor, tmp_path, monkeypatch):
    """Syncs a page for each text."""
    monkeypatch.setattr(writer, "_READ_BACK_PAUSES", [0] * len(writer._READ_BACK_PAUSES))

    def run(store, texts):
        for url, text in zip(pages := urls(len(texts)), texts, strict=True):
            fast_vendor.add_page(url, text)
        kind = DeepSeekSearchLoader if isinstance(store, VectorStore) else DeepSeekSearchReader
        return kind(pages).sync(store, state=tmp_path / "state.db")

    return run


def numbered(word, count):
    return [f"{word}{number}" for number in range(count)]


class WeaviateVectorStore(Store):
    """Like LangChain's, it leaves out what is refused in silence, and has no `get_by_ids`."""

    get_by_ids = VectorStore.get_by_ids

    def __init__(self):
        super().__init__()
        self._collection = SimpleNamespace(query=self)

    def add_documents(self, documents, ids):
        for each in documents:
            if not (self.refuses and self.refuses in each.page_content):
                super().add_documents([each])
        return ids

    def fetch_objects_by_ids(self, ids, *, limit=10):
        found = [SimpleNamespace(uuid=id) for id in ids if id in self.store]
        return SimpleNamespace(objects=found[:limit])


@pytest.mark.parametrize("count", [1, 80])
def test_a_store_that_drops_writes_is_refused_on_night_one(night, count):
    store = WeaviateVectorStore()
    store.refuses = "a"
    with pytest.raises(ConfigurationError, match="WeaviateVectorStore dropped"):
        night(store, numbered("a", count))


def test_a_page_that_is_dropped_keeps_its_old_chunks(night):
    night(store := WeaviateVectorStore(), ["a1", "b1"])
    store.refuses = "a2"
    report = night(store, ["a2", "b2"])
    assert ([*report.failures, *report.changed], store.texts) == (urls(2), ["a1", "b2"])
    store.refuses = None
    assert (night(store, ["a2", "b2"]).changed, store.texts) == (urls(1), ["a2", "b2"])


async def test_a_store_that_lags_is_waited_for(fast_vendor, tmp_path):
    class Lagging(Store):
        looks = 0

        def get_by_ids(self, ids):
            self.looks += 1
            return super().get_by_ids(ids) if self.looks % 3 == 0 else []

    loader = DeepSeekSearchLoader(urls(2))
    assert loader.sync(Lagging(), state=tmp_path / "1").added == urls(2)
    assert (await loader.async_sync(Lagging(), state=tmp_path / "2")).added == urls(2)


def test_a_store_that_cannot_delete_is_refused_before_any_fetch(night, fast_vendor):
    class Hoard(Store):
        delete = VectorStore.delete

    class HoardOfNodes(SimpleVectorStore):
        def delete(self, *_arguments):
            raise NotImplementedError

        delete_nodes = delete

    context = StorageContext.from_defaults(vector_store=HoardOfNodes())
    index = VectorStoreIndex([], embed_model=MockEmbedding(4), storage_context=context)
    for store, name in [(Hoard(), "Hoard"), (index, "HoardOfNodes")]:
        with pytest.raises(ConfigurationError, match=f"^{name} cannot delete"):
            night(store, ["a1"])
    assert not fast_vendor.requests


def test_delete_is_tried_with_one_id_and_nothing_is_written_but_pages(night):
    store = Store()
    store.delete = Mock(side_effect=ValueError("no such id"))
    assert night(store, ["a1"]).added == urls(1)
    assert [len(call.args[0]) for call in store.delete.call_args_list] == [1]
    assert store.embedded == ["a1"]


@pytest.mark.parametrize("error", [NotImplementedError, ValueError, KeyError])
def test_a_store_that_cannot_look_ids_up_still_works(night, error):
    store = Store()
    store.get_by_ids = Mock(side_effect=error)
    night(store, ["a1", "b1"])
    assert (night(store, ["a2", "b1"]).changed, store.texts) == (urls(1), ["a2", "b1"])


def test_a_look_up_that_breaks_down_is_not_taken_for_an_answer(night):
    night(store := Store(), ["a1"])
    store.get_by_ids = Mock(side_effect=[store.get_by_ids(list(store.store)), ValueError("down")])
    with pytest.raises(ValueError, match="down"):
        night(store, ["a2"])
    del store.get_by_ids
    assert (night(store, ["a2"]).changed, store.texts) == (urls(1), ["a2"])


@pytest.mark.parametrize("kind", [Store, WeaviateVectorStore])
@pytest.mark.parametrize("at", [0, 100, 200])
def test_forty_refused_pages_hold_back_no_other(night, kind, at):
    store, good = kind(), numbered("ok", 200)
    store.refuses = "no"
    for _ in range(2):
        report = night(store, good[:at] + numbered("no", 40) + good[at:])
        assert (list(report.failures), store.texts) == (urls(240)[at : at + 40], sorted(good))


def test_a_dead_embedder_raises_on_every_run_and_is_asked_little(night):
    night(store := Store(), numbered("a", 100))
    store.add_documents = Mock(side_effect=OSError("dead"))
    for _ in range(4):
        store.add_documents.reset_mock()
        with pytest.raises(OSError, match="dead"):
            night(store, numbered("b", 8) + numbered("a", 100)[8:])
        assert store.add_documents.call_count <= 18
    del store.add_documents
    texts = numbered("b", 8) + numbered("a", 100)[8:]
    assert (night(store, texts).changed, store.texts) == (urls(8), sorted(texts))


def test_an_index_in_memory_is_rewritten_by_the_batch_and_not_by_the_page(night, monkeypatch):
    index = VectorStoreIndex([], embed_model=MockEmbedding(4), transformations=[Words()])
    night(index, numbered("a b", 50))
    index_store = index.storage_context.index_store
    monkeypatch.setattr(index_store, "add_index_struct", Mock(wraps=index_store.add_index_struct))
    assert len(night(index, numbered("c d", 50)).changed) == 50
    assert index_store.add_index_struct.call_count == 2
    parts = (
        index.docstore.docs,
        index.index_struct.nodes_dict,
        index.vector_store.data.embedding_dict,
    )
    assert ([*map(len, parts)], len(index.ref_doc_info)) == ([100] * 3, 50)


@pytest.mark.parametrize("texts", [["a2", "b1"], ["a1"]], ids=["changed", "removed"])
def test_a_delete_that_does_nothing_raises_and_is_made_good(night, texts):
    night(store := Store(), ["a1", "b1"])
    store.delete = Mock(return_value=None)
    for _ in range(2):
        with pytest.raises(ConfigurationError, match="Store kept chunks"):
            night(store, texts)
    del store.delete
    report = night(store, texts)
    assert (len(report.changed + report.removed), store.texts) == (1, texts)


def test_a_delete_that_lags_is_waited_for(night):
    night(store := Store(), ["a1"])
    old, looks = list(store.store), iter([1] * 5)
    stale, find = store.get_by_ids(old), store.get_by_ids
    store.get_by_ids = lambda ids: stale if ids == old and next(looks, 0) else find(ids)
    assert (night(store, ["a2"]).changed, store.texts, list(looks)) == (urls(1), ["a2"], [])


def test_a_store_that_is_down_is_not_reported_as_unchanged(night):
    night(store := Store(), ["a1"])
    store.get_by_ids = Mock(side_effect=ValueError("down"))
    with pytest.raises(ValueError, match="down"):
        night(store, ["a1"])


def test_a_delete_that_says_it_failed_raises_where_ids_cannot_be_looked_up(night):
    store = Store()
    store.get_by_ids, store.delete = Mock(side_effect=NotImplementedError), Mock(return_value=False)
    night(store, ["a1"])
    with pytest.raises(ConfigurationError, match="Store kept chunks"):
        night(store, ["a2"])
