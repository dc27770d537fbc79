"""A load waits out an outage, other calls fail in time, and few requests are sent meanwhile."""

import asyncio
import random
import time
from contextlib import nullcontext

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

import deepseek_search_core as core
from deepseek_search_core import Page
from deepseek_search_core.components import Job, Loader
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchLoader

from .support import always, sent, urls

FAULTS = {
    "503": Reply.error(503),
    "500": Reply.error(500),
    "504": Reply.error(504),
    "gateway's 504": Reply(504, "<html>Gateway Time-out</html>"),
    "reset": Reply(fault="reset"),
    "hang": Reply(delay=60),
}


class Spare:
    name = "spare"

    def __init__(self, works=True):
        self.works = works

    def fetch(self, url):
        if not self.works:
            raise core.PageUnavailableError("Not here.")
        return Page(url=url, content="Rescued")


def outage(vendor, fault, *, after, seconds):
    """Fail every request for so long, once `after` have been served. Returns those that failed."""
    failed = []

    def answer(request):
        if len(vendor.requests) > after and (not failed or request.time < failed[0].time + seconds):
            failed.append(request)
            return FAULTS[fault]
        return None

    vendor.override = answer
    return failed


@pytest.mark.parametrize("fault", FAULTS)
def test_a_load_that_has_begun_waits_out_an_outage(vendor, caplog, fault):
    vendor.fetch_qps, vendor.fetch_latency = None, 0.1
    failed = outage(vendor, fault, after=10, seconds=4.5 if fault == "hang" else 3.5)
    client = vendor.client(fetch_qps=25, timeout=1.5 if fault == "hang" else 5)
    pages = Loader(client=client, urls=urls(70, hosts=4)).load()
    assert [page.metadata["url"] for page in pages] == urls(70, hosts=4)
    assert len(failed) <= (55 if fault == "hang" else 30)
    assert len(vendor.requests) - len(failed) <= 70 + 2  # an earlier page may be checked
    assert caplog.text.count("Waiting up to 300 s for an outage to end") == 1


def test_the_last_page_of_a_load_is_waited_for_too(vendor, client):
    outage(vendor, "503", after=4, seconds=3)
    assert all(isinstance(page, Page) for page in client.fetch_many(urls(5)))


def test_a_hang_that_is_shorter_than_the_timeout_loses_no_page(vendor):
    outage(vendor, "hang", after=4, seconds=0.2)
    assert all(isinstance(page, Page) for page in vendor.client(timeout=1).fetch_many(urls(20)))


def test_a_load_of_queries_waits_too(vendor):
    vendor.search_qps = None
    outage(vendor, "503", after=5, seconds=2)
    loader = Loader(client=vendor.client(timeout=1, search_qps=20), max_results=1)
    assert len(loader.load(queries=[f"question {n}" for n in range(25)])) == 25


def test_a_page_that_the_fallback_lacks_waits_for_deepseek(vendor):
    outage(vendor, "503", after=5, seconds=2)
    pages = vendor.client(fallbacks=[Spare(works=False)]).fetch_many(urls(25))
    assert {page.provider for page in pages} == {"deepseek"}


@pytest.mark.parametrize(("after", "outage_seconds"), [(0, 300), (5, 0), (5, 1)])
def test_a_load_gives_up_if_it_never_began_or_its_time_is_over(vendor, after, outage_seconds):
    failed = outage(vendor, "503", after=after, seconds=600)
    client = vendor.client(timeout=2, outage_seconds=outage_seconds)
    loader = Loader(client=client, urls=urls(2000), raise_on_error=False)
    assert len(list(loader.lazy_load())) == after
    assert {type(error) for error in loader.failures.values()} == {core.ServiceUnavailableError}
    assert len(failed) < 30


def test_a_single_call_does_not_wait_with_the_load_and_is_served_once_it_is_over(vendor):
    client = vendor.client(timeout=2)

    async def beside_a_load():
        outage(vendor, "503", after=3, seconds=600)
        load = asyncio.create_task(client.afetch_many(urls(30)))
        await asyncio.sleep(1.5)
        with pytest.raises(core.ServiceUnavailableError, match="503"):
            await client.afetch("a.com")
        assert not load.done()
        vendor.override = None
        return [await client.afetch("a.com"), *await load]

    assert all(isinstance(page, Page) for page in asyncio.run(beside_a_load()))


@pytest.mark.parametrize("dead", [2, 50])
def test_dead_domains_in_a_row_cause_no_wait(vendor, caplog, dead):
    vendor.fetch_qps = None
    vendor.override = lambda request: Reply.error(500) if "dead" in request.body["url"] else None
    gone = [f"https://dead{n}.example.com/" for n in range(dead)]
    client = vendor.client(fetch_qps=200)
    outcomes = client.fetch_many(urls(5) + gone)
    assert list(map(type, outcomes)) == [Page] * 5 + [core.PageUnavailableError] * dead
    assert "outage" not in caplog.text
    assert client.usage.billed_requests <= (5 if dead == 2 else 10)


def test_one_page_that_always_gets_a_503_is_no_outage(vendor, client, caplog):
    vendor.override = lambda request: Reply.error(503) if "/4" in request.body["url"] else None
    assert list(map(type, client.fetch_many(urls(5)))) == [Page] * 4 + [
        core.ServiceUnavailableError
    ]
    assert "outage" not in caplog.text


@pytest.mark.parametrize("fault", ["503", "reset", "hang"])
def test_nor_is_a_long_run_of_such_pages(vendor, fault):
    vendor.fetch_qps, pages = None, urls(70, hosts=70)
    vendor.override = lambda request: FAULTS[fault] if request.body["url"] in pages[10:50] else None
    outcomes = vendor.client(fetch_qps=100, timeout=2, max_retries=1).fetch_many(pages)
    assert [each.url for each in outcomes if isinstance(each, Page)] == pages[:10] + pages[50:]


def test_a_capped_load_waits_for_redis(vendor, redis_server):
    def stall(_request):
        if len(vendor.requests) == 5:
            with redis_server.client() as store:
                store.client_pause(1500)

    vendor.override = stall
    client = vendor.client(redis_url=redis_server.url, daily_spend_usd=1)
    assert all(isinstance(page, Page) for page in client.fetch_many(urls(30)))
    assert len(vendor.requests) == 30


def test_nor_is_one_query_whose_answer_can_never_be_read(vendor, caplog):
    vendor.override = lambda request: Reply(body="{") if request.body["query"] == "odd" else None
    loader = Loader(queries=["tides", "odd"], max_results=1, raise_on_error=False)
    assert (len(loader.load()), list(loader.failures)) == (1, ["odd"])
    assert "outage" not in caplog.text


async def test_a_brief_outage_loses_none_of_many_single_calls(vendor, client):
    outage(vendor, "503", after=0, seconds=1)
    assert all(await asyncio.gather(*(client.asearch(f"question {n}") for n in range(60))))


@pytest.mark.parametrize("seed", range(6))
def test_a_load_fails_exactly_the_pages_that_fail_by_themselves(fast_vendor, seed):
    """Wherever they stand in the list, and whether or not an outage comes too."""
    chance, pages = random.Random(seed), urls(120, hosts=7)
    start = chance.choice([0, chance.randrange(120)])
    bad = {*pages[start : start + chance.randrange(50)], *chance.sample(pages, 8)}
    own_fault = FAULTS[chance.choice(["503", "500", "504", "reset"])]
    outage(
        fast_vendor, chance.choice(["503", "reset"]), after=chance.randrange(90), seconds=seed / 2
    )
    down = fast_vendor.override
    fast_vendor.override = lambda it: down(it) or (own_fault if it.body["url"] in bad else None)
    loader = Loader(client=fast_vendor.client(fetch_qps=200), urls=pages, raise_on_error=False)
    loaded = [record.metadata["url"] for record in loader.lazy_load()]
    assert (loaded, set(loader.failures)) == ([url for url in pages if url not in bad], bad)


def test_a_site_that_dies_during_a_load_costs_only_its_own_pages(fast_vendor, caplog):
    dying, others = [f"https://dying.example.org/{n}" for n in range(40)], urls(20)
    fast_vendor.override = lambda it: (
        Reply.error(500) if len(fast_vendor.requests) > 5 and "dying" in it.body["url"] else None
    )
    outcomes = fast_vendor.client(fetch_qps=100).fetch_many(dying + others)
    assert all(isinstance(each, Page) for each in outcomes[40:])
    assert "outage" not in caplog.text


def test_pages_that_always_fail_are_the_only_failures_of_every_sync(fast_vendor, tmp_path):
    pages, store = urls(200), InMemoryVectorStore(DeterministicFakeEmbedding(size=2))
    fast_vendor.override = lambda it: FAULTS["503"] if it.body["url"] in pages[::8] else None
    loader = DeepSeekSearchLoader(pages, client=fast_vendor.client(fetch_qps=200))
    for _night in range(2):
        assert set(loader.sync(store, state=tmp_path / "state").failures) == set(pages[::8])


@pytest.mark.parametrize("inside_a_job", [False, True])
def test_an_empty_balance_stops_a_sync_and_no_other_job(vendor, tmp_path, inside_a_job):
    vendor.override = always(Reply.error(402))
    loader, job = DeepSeekSearchLoader(urls(200), client=vendor.client(fetch_qps=5)), Job()
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=2))
    with job.active() if inside_a_job else nullcontext():
        with pytest.raises(core.InsufficientBalanceError):
            loader.sync(store, state=tmp_path / "state")
        assert len(vendor.requests) < 20
        vendor.override = None
        assert loader.client.search("tides")


def test_a_coarse_clock_does_not_make_calls_look_alike(fast_vendor, monkeypatch):
    exact = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: exact() // 0.0156 * 0.0156)
    fast_vendor.override = always(Reply.error(503))
    spare = Spare()
    spare.requests_per_minute = 60_000
    pages = fast_vendor.client(fallbacks=[spare], fetch_qps=25).fetch_many(urls(80))
    assert {page.provider for page in pages} == {"spare"}
    assert len(fast_vendor.requests) <= 15


@pytest.mark.parametrize("status", [401, 402])
def test_fetch_many_keeps_what_was_paid_for_with_what_was_in_flight(vendor, client, status):
    vendor.fetch_latency = 0.5
    vendor.override = lambda _request: Reply.error(status) if len(vendor.requests) > 8 else None
    with pytest.raises(core.DeepSeekSearchError) as caught:
        client.fetch_many(urls(500))
    assert {page.url for page in caught.value.documents} == set(sent(vendor, "url")[:8])
    assert client.usage.billed_requests == 8
