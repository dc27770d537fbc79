"""Pacing loses nothing. How fast it is, the benchmarks measure."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from deepseek_search_core import Page, RateLimitError
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchRetriever, DeepSeekSearchTool

from .support import always, refusals, sent, urls, wait_until


def questions(count, word="question"):
    return [f"{word} {number}" for number in range(count)]


async def search_all(client, queries):
    return await asyncio.gather(*map(client.asearch, queries), return_exceptions=True)


def test_tools_retrievers_threads_and_loops_share_one_pace(vendor):
    vendor.search_qps = 25

    def client():
        return vendor.client(search_qps=20, max_retries=0)

    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(DeepSeekSearchTool(client=client()).batch, questions(12, "tool")),
            pool.submit(DeepSeekSearchRetriever(client=client()).batch, questions(12, "retriever")),
            pool.submit(asyncio.run, search_all(client(), questions(12, "loop"))),
        ]
        assert [len(job.result()) for job in jobs] == [12] * 3
    assert (len(vendor.requests), refusals(vendor)) == (36, 0)


async def test_our_own_queue_does_not_use_up_the_deadline(vendor):
    answers = await search_all(vendor.client(search_qps=5, timeout=1), questions(10))
    assert [len(hits) for hits in answers] == [10] * 10


def test_a_lower_limit_is_adopted_and_later_given_up(vendor, caplog):
    caplog.set_level(logging.INFO, "deepseek_search")
    vendor.search_qps = 5
    client = vendor.client(max_retries=1)
    answers = asyncio.run(search_all(client, questions(15)))
    assert [len(hits) for hits in answers] == [10] * 15
    assert refusals(vendor) <= 15
    assert "slowing to 5 a second" in caplog.text

    vendor.search_qps = 100

    def twenty_leave_within_a_second():
        asyncio.run(search_all(client, questions(20, time.monotonic())))
        return vendor.requests[-1].time - vendor.requests[-20].time < 1

    wait_until(twenty_leave_within_a_second)


def test_a_slow_domain_loses_nothing_and_holds_up_no_other(vendor, caplog):
    caplog.set_level(logging.INFO, "deepseek_search")
    vendor.domain_qps["slow.example.com"] = 3
    slow, others = [f"https://slow.example.com/{n}" for n in range(13)], urls(20, hosts=4)
    pages = vendor.client(max_retries=1).fetch_many(slow + others)
    assert [page.url for page in pages] == slow + others
    assert sent(vendor, "url")[-1] in slow
    assert "fetch of slow.example.com answered 429" in caplog.text
    assert "deepseek fetch answered 429" not in caplog.text


def test_refusals_for_several_domains_slow_the_account(vendor, client, caplog):
    caplog.set_level(logging.INFO, "deepseek_search")
    vendor.fetch_qps = 8
    assert all(isinstance(page, Page) for page in client.fetch_many(urls(30, hosts=30)))
    assert "deepseek fetch answered 429" in caplog.text
    assert refusals(vendor) < 20


async def test_a_service_that_refuses_for_ever_ends_every_call(vendor):
    vendor.override = always(Reply.error(429))
    answers = await search_all(vendor.client(timeout=2), questions(300))
    assert {type(answer) for answer in answers} == {RateLimitError}
    assert len(vendor.requests) < 100


def test_a_domain_that_refuses_for_ever_costs_only_its_own_pages(vendor):
    vendor.domain_qps["site0.example.com"] = 0
    outcomes = vendor.client(timeout=2).fetch_many(urls(40, hosts=2))
    assert list(map(type, outcomes)) == [RateLimitError, Page] * 20


def test_nor_do_many_such_domains_slow_the_account_for_long(vendor):
    refusing = urls(20, hosts=10)
    vendor.override = lambda it: Reply.error(429) if it.body["url"] in refusing else None
    outcomes = vendor.client().fetch_many([*refusing, "example.org"])
    assert list(map(type, outcomes)) == [RateLimitError] * 20 + [Page]
    assert len(vendor.requests) <= 5 * 20


def test_batch_is_not_held_to_langchains_few_threads(fast_vendor):
    fast_vendor.search_latency = 2
    assert all(DeepSeekSearchRetriever().batch(questions(60)))
    assert len({request.connection for request in fast_vendor.requests}) == 60


def test_batch_still_obeys_max_concurrency(vendor):
    vendor.search_latency = 0.05
    list(DeepSeekSearchTool().batch_as_completed(questions(5), {"max_concurrency": 1}))
    assert len({request.connection for request in vendor.requests}) == 1
