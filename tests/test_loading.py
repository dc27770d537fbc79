"""The LlamaIndex reader and its twin, the LangChain loader."""

import asyncio
import pickle
import threading

import pytest

from deepseek_search_core import (
    AuthenticationError,
    DeepSeekSearchClient,
    IncompleteLoadError,
    InsufficientBalanceError,
    InvalidRequestError,
    Page,
    PageUnavailableError,
)
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchLoader
from llama_index_deepseek_search import DeepSeekSearchReader

from .support import always, page, run_python, sent, urls

WAYS = {
    **dict.fromkeys(["load", "aload", "lazy_load", "alazy_load"], DeepSeekSearchLoader),
    **dict.fromkeys(
        ["load_data", "aload_data", "lazy_load_data", "alazy_load_data", "aiter_data"],
        DeepSeekSearchReader,
    ),
}


def collect(loader, way, **overrides):
    async def wait_for(loading):
        return await loading if asyncio.iscoroutine(loading) else [each async for each in loading]

    loading = getattr(loader, way)(**overrides)
    return asyncio.run(wait_for(loading)) if way.startswith("a") else list(loading)


def text_of(document):
    return getattr(document, "page_content", None) or document.text


@pytest.fixture(params=["load", "load_data"])
def load(request, vendor):
    return lambda **options: collect(WAYS[request.param](**options), request.param)


@pytest.mark.parametrize("way", WAYS)
def test_pages_load_together_in_input_order_each_once(vendor, way):
    vendor.script(Reply(body=page("Slow").body, delay=0.5))
    asked = [
        "https://a.com/1",
        "b.com/2",
        " ",
        "https://A.com/1?utm_source=x",
        "c.com/3\n",
        "b.com/2",
    ]
    documents = collect(WAYS[way](asked), way)
    assert [each.metadata["url"] for each in documents] == sent(vendor, "url")
    assert sent(vendor, "url") == ["https://a.com/1", "https://b.com/2", "https://c.com/3"]
    assert text_of(documents[0]) == "Slow"
    assert vendor.requests[0].connection != vendor.requests[1].connection


@pytest.mark.parametrize("way", WAYS)
def test_after_all_are_tried_the_failures_are_named(vendor, way):
    vendor.add_page("https://a.com/", "Text")
    vendor.add_page("https://empty.com/", "")
    asked = ["https://gone.com/", "https://empty.com/", "localhost", "https://a.com/"]
    with pytest.raises(
        IncompleteLoadError, match=r"gone\.com/, https://empty\.com/, localhost"
    ) as caught:
        collect(WAYS[way](), way, urls=asked)
    error = pickle.loads(pickle.dumps(caught.value))
    kinds = [PageUnavailableError, PageUnavailableError, InvalidRequestError]
    assert {url: type(each) for url, each in error.failures.items()} == dict(
        zip(asked, kinds, strict=False)
    )
    already_yielded = way in ("lazy_load", "alazy_load", "lazy_load_data", "aiter_data")
    assert list(map(text_of, error.documents)) == ([] if already_yielded else ["Text"])


@pytest.mark.parametrize("way", ["load", "aload_data"])
def test_failures_can_be_logged_and_skipped_instead(vendor, way, caplog):
    vendor.add_page("https://a.com/", "Text")
    loader = WAYS[way](["https://gone.com/", "https://a.com/"], raise_on_error=False)
    assert list(map(text_of, collect(loader, way))) == ["Text"]
    assert list(loader.failures) == ["https://gone.com/"]
    assert "Skipped https://gone.com/" in caplog.text
    collect(loader, way, urls="https://a.com/")
    assert loader.failures == {}


@pytest.mark.parametrize("way", ["load", "lazy_load_data"])
def test_a_bad_key_stops_the_load_even_when_failures_are_skipped(vendor, way):
    with pytest.raises(AuthenticationError):
        collect(WAYS[way](urls(10_000), api_key="wrong", raise_on_error=False), way)
    assert len(vendor.requests) < 10


def test_no_inputs_is_an_error_but_an_empty_list_is_not(load):
    assert load(urls=[]) == []
    with pytest.raises(InvalidRequestError, match="urls= or queries="):
        load()


def test_a_page_has_a_fixed_id_and_nothing_that_changes_between_runs(vendor, load):
    vendor.script(page("Text"))
    [document] = load(urls="https://A.com:443/x?gclid=1")
    assert (getattr(document, "id", None) or document.id_) == "e4e8dec1-3621-5620-b9a0-1f7299f30f55"
    assert document.metadata == {
        "source": "https://A.com:443/x",
        "url": "https://A.com:443/x?gclid=1",
        "title": "A title",
        "provider": "deepseek",
        "content_kind": "page",
    }


@pytest.mark.parametrize(
    ("full_pages", "kinds", "fetches"),
    [
        (False, ["indexed_text", "indexed_text", "page", "summary"], 2),
        (True, ["page", "indexed_text", "page", "summary"], 4),
    ],
)
def test_queries_fetch_only_what_the_search_did_not_bring(vendor, load, full_pages, kinds, fetches):
    for number, (indexed, status) in enumerate(
        [(True, 200), (True, 404), (False, 200), (False, 404)]
    ):
        url = f"https://a.com/{number}"
        vendor.add_page(
            url, "Tides and currents", summary="Brief", indexed=indexed, fetch_status=status
        )
    documents = load(queries=["tides, explained", "currents"], full_pages=full_pages)
    assert [each.metadata["content_kind"] for each in documents] == kinds
    assert list(map(text_of, documents)) == ["Tides and currents"] * 3 + ["Brief"]
    assert all(each.metadata["authority"] == 3 for each in documents)
    assert (sent(vendor, "need_content"), len(sent(vendor, "url"))) == ([True, True], fetches)


def test_a_failed_query_is_named_like_a_failed_url(vendor, load):
    vendor.override = lambda it: Reply.error(400) if it.body["query"] == "refused" else None
    with pytest.raises(IncompleteLoadError) as caught:
        load(queries=["refused", "tides"], max_results=2)
    assert (list(caught.value.failures), len(caught.value.documents)) == (["refused"], 2)


def test_the_callback_runs_in_the_callers_thread_and_progress_is_shown(load, capsys):
    def extra(url):
        return {"shelf": url[-1], "thread": threading.current_thread().name}

    documents = load(urls=urls(2), extra_metadata=extra, show_progress=True)
    assert [each.metadata["shelf"] for each in documents] == ["0", "1"]
    assert documents[0].metadata["thread"] == threading.current_thread().name
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize("way", ["lazy_load", "alazy_load"])
async def test_a_lazy_load_reads_only_a_little_ahead_and_stops_when_dropped(vendor, way):
    started, ended = [], []

    class Client(DeepSeekSearchClient):
        async def afetch(self, url, **_options):
            started.append(url)
            try:
                await asyncio.sleep(0 if url.endswith("/0") else 600)
            finally:
                ended.append(url)
            return Page(url=url, content="Text")

    pages = getattr(DeepSeekSearchLoader(urls(10_000), client=Client()), way)()
    next(pages) if way == "lazy_load" else await anext(pages)
    assert len(ended) == 1 < len(started) <= 256
    del pages
    async with asyncio.timeout(20):
        while len(ended) < len(started):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert len(started) <= 256


@pytest.mark.parametrize("way", ["load", "aload_data"])
@pytest.mark.parametrize(
    ("status", "kind"), [(402, InsufficientBalanceError), (401, AuthenticationError)]
)
def test_what_was_paid_for_is_on_the_error_that_stops_a_load(fast_vendor, way, status, kind):
    asked = urls(6)
    refusal = Reply.error(status, delay=0.3)
    fast_vendor.override = lambda it: refusal if it.body["url"] == asked[1] else None
    with pytest.raises(kind) as caught:
        collect(WAYS[way](asked), way)
    assert [each.metadata["url"] for each in caught.value.documents] == asked[:1] + asked[2:]


@pytest.mark.parametrize("way", ["load", "lazy_load_data"])
def test_a_failing_callback_loses_no_page(fast_vendor, way):
    asked = urls(6)
    slow = Reply(body=page("Slow").body, delay=0.3)
    fast_vendor.override = lambda it: slow if it.body["url"] == asked[0] else None
    with pytest.raises(KeyError) as caught:
        collect(WAYS[way](asked, extra_metadata={}.__getitem__), way)
    assert [each.metadata["url"] for each in caught.value.documents] == asked


def test_a_lazy_load_keeps_memory_flat(fast_vendor):
    fast_vendor.override = always(page("x" * 100_000))
    code = """
        import tracemalloc
        from deepseek_search_core import DeepSeekSearchClient
        from langchain_deepseek_search import DeepSeekSearchLoader

        urls = [f"example.com/{number}" for number in range(1500)]
        loader = DeepSeekSearchLoader(urls, client=DeepSeekSearchClient(cache_ttl=0))
        loader.load(urls="example.com")
        tracemalloc.start()
        print(sum(len(each.page_content) for each in loader.lazy_load()))
        print(tracemalloc.get_traced_memory()[1])
    """
    loaded, peak = map(int, run_python(code).split())
    assert loaded == 150_000_000
    assert peak < loaded / 3


@pytest.mark.parametrize("kind", [DeepSeekSearchLoader, DeepSeekSearchReader])
def test_a_misspelt_assignment_is_refused(vendor, kind):
    with pytest.raises(InvalidRequestError, match="aftr: no such option"):
        kind().aftr = "2026"


def test_a_subclass_may_have_an_attribute_named_like_an_option(vendor):
    loader = type("Mine", (DeepSeekSearchLoader,), {})()
    loader.url = "example.com"
    assert (loader.url, loader.urls) == ("example.com", None)
