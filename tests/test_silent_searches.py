"""A search that gets no answer is sent once more."""

import asyncio

import pytest

from deepseek_search_core import DeadlineExceededError
from deepseek_search_core.testing import Reply

from .support import always, hit, results, wait_until

SILENCE = Reply(delay=600)


async def test_the_second_request_uses_a_new_connection_and_both_count(vendor):
    vendor.search_latency, records = 0.2, []
    client = vendor.client(timeout=6, on_call=records.append)
    await asyncio.gather(*map(client.asearch, "abc"))
    dead = {request.connection for request in vendor.requests}
    vendor.override = lambda request: SILENCE if request.connection in dead else None
    assert await client.asearch("tides")
    assert (len(records[-1].attempts), records[-1].cost_usd) == (2, 0.0015)
    await asyncio.to_thread(wait_until, lambda: client.usage.billed_requests == 5)


def test_a_slow_first_answer_is_still_used(vendor):
    slow = Reply(body=results(hit(title="First")).body, delay=3.5)
    vendor.script(slow, Reply.error(503))
    assert vendor.client(timeout=9).search("tides")[0].title == "First"
    assert len(vendor.requests) == 2


@pytest.mark.parametrize(
    ("method", "settings", "requests"),
    [
        ("search", {}, 2),
        ("search", {"max_retries": 0}, 1),
        ("search", {"max_spend_usd": 0.00075}, 1),
        ("fetch", {}, 1),
    ],
)
def test_it_is_sent_once_and_only_where_allowed(vendor, method, settings, requests):
    vendor.override = always(SILENCE)
    client = vendor.client(timeout=3, **settings)
    with pytest.raises(DeadlineExceededError):
        getattr(client, method)("example.com")
    assert client.usage.requests == requests


async def test_time_in_our_own_queue_is_no_silence(vendor):
    client = vendor.client(timeout=3, search_qps=2)
    assert all(await asyncio.gather(*map(client.asearch, "abcde")))
    assert len(vendor.requests) == 5
