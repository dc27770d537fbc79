"""Who goes first. The order is tested here; the benchmarks time it."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from langchain_core.runnables import RunnableParallel

from deepseek_search_core import DeepSeekSearchClient, Page, RateLimitError, providers
from deepseek_search_core.components import Job, Loader
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchRetriever, DeepSeekSearchTool

from .support import hit, refusals, results, sent, urls, wait_until


@pytest.fixture(autouse=True)
def no_refusals(vendor):
    """On a busy machine requests may arrive in a bunch, and a 429 would change their order."""
    vendor.search_qps = vendor.fetch_qps = None


def questions(count, word="bulk"):
    return [f"{word} {number}" for number in range(count)]


async def gather(client, queries):
    return await asyncio.gather(*map(client.asearch, queries), return_exceptions=True)


async def drain(stream):
    return [each async for each in stream]


@contextmanager
def beside(vendor, job):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job)
        wait_until(lambda: len(vendor.requests) >= 5)
        yield
        assert running.result()


def overtaken_by(vendor, call, field, value):
    """How many requests arrived between the call's start and its own."""
    before = len(vendor.requests)
    call(value)
    return sent(vendor, field).index(value) - before


def batch_a_chain(client, inputs):
    chain = RunnableParallel(found=DeepSeekSearchRetriever(client=client))
    with Job().active():
        return chain.batch(inputs, {"max_concurrency": 100})


SEARCH_JOBS = {
    "batch": lambda client, inputs: DeepSeekSearchTool(client=client).batch(inputs),
    "abatch": lambda client, inputs: asyncio.run(
        DeepSeekSearchRetriever(client=client).abatch(inputs)
    ),
    "batch_as_completed": lambda client, inputs: list(
        DeepSeekSearchRetriever(client=client).batch_as_completed(inputs)
    ),
    "abatch_as_completed": lambda client, inputs: asyncio.run(
        drain(DeepSeekSearchTool(client=client).abatch_as_completed(inputs))
    ),
    "a chain's batch": batch_a_chain,
    "gather": lambda client, inputs: asyncio.run(gather(client, inputs)),
    "load": lambda client, inputs: Loader(client=client, queries=inputs, max_results=1).load(),
}


@pytest.mark.parametrize("job", SEARCH_JOBS)
def test_a_single_search_never_waits_behind_a_job(vendor, job):
    client = vendor.client(search_qps=40)
    with beside(vendor, lambda: SEARCH_JOBS[job](client, questions(50))):
        assert overtaken_by(vendor, client.search, "query", "single") <= 5


def test_nor_does_one_whose_config_is_the_same_as_the_jobs(vendor):
    tool, config = DeepSeekSearchTool(client=vendor.client(search_qps=20)), {"max_concurrency": 50}
    with beside(vendor, lambda: tool.batch(questions(50), config)):
        assert overtaken_by(vendor, lambda it: tool.invoke(it, config), "query", "single") <= 10


def test_nor_does_one_beside_a_long_list_that_is_being_checked(client, monkeypatch):
    checking, answered = threading.Event(), threading.Event()

    def check_slowly(url, _private_hosts):
        checking.set()
        assert answered.wait(60)
        return f"https://{url}"

    monkeypatch.setattr("deepseek_search_core._loading.sources.public_url", check_slowly)
    loader = Loader(client=client, urls="a.com")
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(loader.list_urls)
        assert checking.wait(60)
        assert client.search("tides")
        answered.set()
        assert listing.result()


@pytest.mark.parametrize(
    ("hosts", "url"),
    [
        (1, "https://site0.example.com/single"),
        (40, "https://other.example.com/"),
        (1, "https://site0.example.com/39"),
    ],
    ids=["same host", "many hosts", "a page that the job has queued"],
)
def test_a_single_fetch_never_waits_behind_a_job(vendor, client, hosts, url):
    with beside(vendor, lambda: client.fetch_many(urls(40, hosts))):
        assert overtaken_by(vendor, client.fetch, "url", url) <= 4
    assert len(sent(vendor, "url")) == len(set(sent(vendor, "url")))


def test_nor_do_many_in_a_row_on_one_of_a_jobs_many_hosts(vendor):
    client = vendor.client(fetch_qps=50)
    with beside(vendor, lambda: client.fetch_many(urls(90, hosts=30))):
        chat = [f"https://site29.example.com/chat/{n}" for n in range(7)]
        assert max(overtaken_by(vendor, client.fetch, "url", url) for url in chat) <= 6


def test_two_jobs_share_the_rate_evenly(vendor, client):
    late = [f"https://late{n % 7}.example.com/{n}" for n in range(14)]
    with beside(vendor, lambda: client.fetch_many(urls(35))):
        client.fetch_many(late)
    order = ["late" in url for url in sent(vendor, "url")]
    meanwhile = order[order.index(True) : len(order) - order[::-1].index(True)]
    assert 10 <= meanwhile.count(False) <= 16


def test_a_stream_of_single_calls_does_not_starve_a_job(vendor, client):
    with ThreadPoolExecutor(20) as pool:
        singles = pool.map(client.search, questions(150, "single"))
        wait_until(lambda: len(vendor.requests) >= 20)
        with Job().active():
            asyncio.run(gather(client, questions(10)))
        assert all(singles)
    assert sent(vendor)[-1].startswith("single")


def test_clients_with_one_lower_rate_share_it_and_slow_no_other(vendor):
    slow = [vendor.client(search_qps=5) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(asyncio.run, gather(slow[n], questions(6, n))) for n in range(2)]
        wait_until(lambda: vendor.requests)
        asyncio.run(gather(vendor.client(), questions(40, "quick")))
        assert all(all(job.result()) for job in jobs)
    times = [each.time for each in vendor.requests if "quick" not in each.body["query"]]
    assert times[-1] - times[0] > 10 / 5
    assert not any("quick" in query for query in sent(vendor)[-3:])


async def test_calls_that_could_not_leave_in_time_are_shed_at_once(vendor):
    client = vendor.client(search_qps=10, max_queue_seconds=1)
    calls = [asyncio.create_task(client.asearch(query)) for query in questions(50)]
    await asyncio.wait(calls[-30:])
    assert len(vendor.requests) < 10
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    shed = [each for each in outcomes if isinstance(each, RateLimitError)]
    assert 9 <= len(vendor.requests) == 50 - len(shed) <= 11
    assert "max_queue_seconds" in str(shed[0])


def test_a_load_is_not_shed_for_its_own_backlog_and_nor_is_a_call_beside_it(vendor):
    client = vendor.client(max_queue_seconds=0.5)
    with beside(vendor, lambda: all(isinstance(it, Page) for it in client.fetch_many(urls(40)))):
        assert client.fetch("site0.example.com/single")


async def test_a_limit_with_a_longer_period_is_obeyed_through_retry_after(vendor):
    accepted = []

    def six_in_four_seconds(request):
        if len(recent := [each for each in accepted if each > request.time - 4]) >= 6:
            wait = {"Retry-After": f"{recent[0] + 4 - request.time:.2f}"}
            return Reply.error(429, headers=wait)
        accepted.append(request.time)
        return results(hit())

    vendor.override = six_in_four_seconds
    tavily = providers.Tavily("key", vendor.base_url)
    client = DeepSeekSearchClient(providers=[tavily], timeout=2, max_retries=1)
    assert [len(hits) for hits in await gather(client, questions(9))] == [1] * 9
    assert refusals(vendor) <= 8


async def test_a_provider_takes_its_rate(vendor):
    vendor.override = lambda _request: results(hit())
    tavily = providers.Tavily("key", vendor.base_url, requests_per_minute=240)
    started = time.monotonic()
    assert all(await gather(DeepSeekSearchClient(providers=[tavily]), questions(4)))
    assert vendor.requests[-1].time - started > 0.7
