"""A fetch of several pages does not wait for its slowest."""

import asyncio
import threading

import httpx
import pytest

from deepseek_search_core import DeepSeekSearchClient, InvalidRequestError
from deepseek_search_core.components import FetchTool, Toolkit
from langchain_deepseek_search import DeepSeekFetchTool, DeepSeekSearchToolkit
from llama_index_deepseek_search import DeepSeekSearchToolSpec

from .support import run_python, sent, wait_until

URLS = ["https://quick.com/", "https://slow.com/"]


class Gate:
    """A transport that holds slow.com's request until it is opened."""

    def __init__(self):
        self.is_open, self.asked, self.stopped = threading.Event(), [], []

        async def answer(request):
            self.asked.append(is_slow := b"slow" in request.content)
            try:
                while is_slow and not self.is_open.is_set():  # noqa: ASYNC110
                    await asyncio.sleep(0.005)
            except asyncio.CancelledError:
                self.stopped.append(request)
                raise
            if b"gone" in request.content:
                return httpx.Response(404, json={"error": {"message": "No content"}})
            return httpx.Response(200, json={"title": "T", "content": "The text of a page."})

        self.transport = httpx.MockTransport(answer)

    def tool(self, wait_seconds=0, **settings):
        client = DeepSeekSearchClient(transport=self.transport, **settings)
        return FetchTool(client=client, wait_seconds=wait_seconds)


@pytest.fixture
def gate(fast_vendor):
    yield (gate := Gate())
    gate.is_open.set()


def test_a_late_page_is_named_outlives_the_callers_loop_and_is_paid_for_once(gate):
    tool = gate.tool()
    for reply in (asyncio.run(tool.acall({"urls": URLS})), tool.call({"urls": URLS})):
        assert "Still loading, and free to ask for again: https://slow.com/" in reply.text
        assert [source.metadata["url"] for source in reply.sources] == URLS[:1]
    gate.is_open.set()
    assert len(tool.call({"urls": URLS[1:]}).sources) == 1
    assert (sorted(gate.asked), gate.stopped) == ([False, True], [])


@pytest.mark.parametrize(
    ("urls", "options"),
    [(URLS, {"wait_seconds": None}), (URLS, {"cache_ttl": 0}), (["gone.com", URLS[1]], {})],
    ids=["told to", "no cache", "no page yet"],
)
def test_it_waits_and_a_cancelled_call_stops_its_requests(gate, urls, options):
    async def cancelled():
        call = asyncio.create_task(gate.tool(**options).acall({"urls": urls}))
        await asyncio.to_thread(wait_until, lambda: len(gate.asked) == 2)
        assert not (await asyncio.wait([call], timeout=0.2))[0]
        call.cancel()

    asyncio.run(cancelled())
    wait_until(lambda: gate.stopped)


def test_none_reaches_the_fetch_tool_from_every_surface(vendor):
    assert FetchTool().wait_seconds == 10
    assert DeepSeekFetchTool(wait_seconds=None)._component().wait_seconds is None
    assert DeepSeekSearchToolkit(wait_seconds=None).get_tools()[1].wait_seconds is None
    assert DeepSeekSearchToolSpec(wait_seconds=None).component.tools()[1].wait_seconds is None
    assert Toolkit(wait_seconds=3).tools()[1].wait_seconds == 3
    with pytest.raises(InvalidRequestError, match="wait_seconds"):
        FetchTool(wait_seconds=-1)


def test_a_late_error_and_an_exit_with_a_page_still_loading_are_quiet(vendor):
    run_python("""
        import asyncio, gc, threading
        from deepseek_search_core import DeepSeekSearchClient
        from deepseek_search_core.components import FetchTool

        replied, failed = threading.Event(), threading.Event()

        class Client(DeepSeekSearchClient):
            async def afetch(self, url, **options):
                while url == "never.com" or (url == "broken.com" and not replied.is_set()):
                    await asyncio.sleep(0.01)
                if url == "broken.com":
                    asyncio.get_running_loop().call_later(0.01, failed.set)
                    raise RuntimeError
                return await super().afetch(url)

        tool = FetchTool(client=Client(), wait_seconds=0)
        asyncio.run(tool.aread(["a.com", "broken.com", "never.com"]))
        replied.set(), failed.wait(), gc.collect()
    """)
    assert sent(vendor, "url") == ["https://a.com"]
