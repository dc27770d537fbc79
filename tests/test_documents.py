"""What the loader and the reader make of lists, options and poor pages."""

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core.schema import MetadataMode

from deepseek_search_core import (
    BudgetExceededError,
    IncompleteLoadError,
    InvalidRequestError,
    Page,
    PageUnavailableError,
)
from langchain_deepseek_search import DeepSeekSearchLoader, format_documents, index_key
from llama_index_deepseek_search import DeepSeekSearchReader

from .support import hit, page, results, urls

A, B, C = urls(3)


def test_a_lists_columns_become_metadata_beside_ours(vendor, tmp_path):
    (table := tmp_path / "pages.csv").write_text(f"title;URL;owner\nMine;{A};Ann\n;N/A;Bo\n")
    vendor.override = lambda _request: page("Text")
    reader = DeepSeekSearchReader({B: {"source": 7}}, url_file=table, raise_on_error=False)
    reader = DeepSeekSearchReader.from_json(reader.to_json())
    assert reader.list_urls() == {B: B, A: A}
    assert not vendor.requests
    given, listed = (each.metadata for each in reader.load_data())
    assert (given["source"], given["list_source"]) == (B, 7)
    assert (listed["title"], listed["list_title"], listed["owner"]) == ("A title", "Mine", "Ann")
    assert list(reader.failures) == ["Row 3 of pages.csv"]
    assert [each.metadata["url"] for each in reader.load_data(C)] == [C]


def test_what_is_not_a_url_is_never_sent(vendor, tmp_path):
    for file in ("urls.txt", tmp_path / "list"):
        with pytest.raises(InvalidRequestError, match="url_file="):
            DeepSeekSearchLoader(file)
    with pytest.raises(InvalidRequestError, match="No such file"):
        DeepSeekSearchLoader(url_file=tmp_path / "urls.txt").load()
    with pytest.raises(IncompleteLoadError) as caught:
        DeepSeekSearchLoader(["N/A", "urls.csv"]).load()
    assert [str(each) for each in caught.value.failures.values()] == [
        "Cannot fetch N/A: it is not a URL.",
        "Cannot fetch urls.csv: it is not a URL.",
    ]
    assert not vendor.requests


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://A.com:443/潮?b=%7e&utm_source=x&a#top", "https://A.com:443/潮?b=%7e&a#top"),
        ("https://a.com?gclid=1&amp;id=2", "https://a.com?id=2"),
        ("https://a.com/?&a=1&amp;b#/x?utm_id=1",) * 2,
    ],
)
def test_the_source_loses_tracking_parameters_and_nothing_else(vendor, url, source):
    [document] = DeepSeekSearchLoader([url]).load()
    assert (document.metadata["source"], document.metadata["url"]) == (source, url)


def test_index_replaces_a_hit_that_comes_back_with_other_tracking(vendor):
    store, records = (
        InMemoryVectorStore(DeterministicFakeEmbedding(size=2)),
        InMemoryRecordManager(""),
    )
    for day in "12":
        vendor.script(results(hit(f"{A}?utm_source={day}", content=f"Day {day}")))
        hits = DeepSeekSearchLoader(queries=day).load()
        index(
            hits,
            records,
            store,
            cleanup="incremental",
            source_id_key="source",
            key_encoder=index_key,
        )
    assert [each["text"] for each in store.store.values()] == ["Day 2"]


def test_a_namespace_enters_the_id_and_the_index_key(vendor):
    loader = DeepSeekSearchLoader(A)
    plain, ann, bo = (loader.load(namespace=each)[0] for each in (None, "ann", "bo"))
    assert len({plain.id, ann.id, bo.id}) == len(set(map(index_key, (plain, ann, bo)))) == 3
    assert ann.id == "8a7fe51d-a616-5eda-95ac-50c9afaa5ab8"
    [own] = loader.load(extra_metadata=lambda _url: {"namespace": "ann"})
    assert index_key(own) == index_key(plain)


def test_filled_metadata_is_uniform_oldest_and_not_shown(vendor):
    undated = hit(B, content="Text", date=None, site_name=None, rerank_score=None, authority=None)
    found = results(undated, hit(C, content="Text"))
    vendor.override = lambda request: found if "query" in request.body else page("Text")
    options = {"urls": {A: {"shelf": 3}}, "queries": "tides", "fill_unknown": True}
    documents = DeepSeekSearchReader(**options).load_data()
    first, *others = ({key: type(it) for key, it in each.metadata.items()} for each in documents)
    assert others == [first, first]
    assert type(None) not in first.values()
    for key in ("date", "timestamp"):
        assert documents[0].metadata[key] == documents[1].metadata[key] < documents[2].metadata[key]

    shown = format_documents(DeepSeekSearchLoader(**options).load())
    for text in (shown, "".join(each.get_content(MetadataMode.LLM) for each in documents)):
        assert "2026-10-27" in text
        assert "1970" not in text
    with pytest.raises(InvalidRequestError, match="not both"):
        DeepSeekSearchLoader(A, fill_unknown=True, drop_unknown=True)


@pytest.mark.parametrize("full_pages", [True, False])
@pytest.mark.parametrize("cause", ["504", "spend cap"])
def test_a_passing_failure_never_becomes_a_summary(vendor, cause, full_pages):
    vendor.add_page(A, "Tides", fetch_status=504, indexed=False)
    client = vendor.client(max_retries=0, max_spend_usd=0.001 if cause == "spend cap" else None)
    with pytest.raises(IncompleteLoadError) as caught:
        DeepSeekSearchLoader(queries="tides", full_pages=full_pages, client=client).load()
    error = caught.value.failures[A]
    assert error.status == 504 if cause == "504" else isinstance(error, BudgetExceededError)
    assert not caught.value.documents


def test_a_pdf_that_a_search_has_just_returned_is_recovered(vendor):
    vendor.add_page(pdf := f"{A}.pdf", "Tide tables", fetch_status=404)
    vendor.add_page(B, "A page")
    loader = DeepSeekSearchLoader([pdf, B])
    [found] = loader.load(queries="tide")
    recovered, fetched = loader.load()
    assert (recovered.id, recovered.page_content) == (found.id, "Tide tables")
    assert recovered.metadata["content_kind"] == "indexed_text"
    assert recovered.metadata.keys() == fetched.metadata.keys()


@pytest.mark.parametrize("text", ["A title", "Please enable JavaScript to continue."])
def test_a_notice_is_no_document_is_not_cached_and_goes_to_the_fallback(vendor, text):
    class Fallback:
        name = "mine"

        def fetch(self, url):
            return Page(url=url, content="The real page.")

    vendor.script(page(text), page("Open."), page(text))
    with pytest.raises(IncompleteLoadError) as caught:
        DeepSeekSearchLoader(A).load()
    assert isinstance(caught.value.failures[A], PageUnavailableError)
    assert DeepSeekSearchLoader(A).load()[0].page_content == "Open."
    [rescued] = DeepSeekSearchLoader(B, client=vendor.client(fallbacks=[Fallback()])).load()
    assert rescued.page_content == "The real page."


def test_nul_and_inline_images_reach_no_document(vendor):
    noisy = f"Tides\0 ![](data:image/png;base64,{'QUJD' * 5000})rise."
    vendor.script(page(noisy, "A\0"), results(hit(B, title="A\0", content=noisy)))
    documents = DeepSeekSearchLoader(A, queries="tides").load()
    assert [(it.page_content, it.metadata["title"]) for it in documents] == [
        ("Tides rise.", "A")
    ] * 2


def test_hits_can_be_loaded_newest_first(vendor):
    days = {A: None, B: "2026-01-01T00:00:00+08:00", C: "2026-02-01T00:00:00+08:00"}
    vendor.script(results(*(hit(url, content="Text", date=day) for url, day in days.items())))
    documents = DeepSeekSearchLoader(queries="tides", sort="date").load()
    assert [each.metadata["url"] for each in documents] == [C, B, A]
