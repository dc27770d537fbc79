"""Errors, retries and faults."""

import asyncio
import gzip
import logging
import pickle
import time
from email.utils import formatdate

import httpx
import pytest

import deepseek_search_core as core
from deepseek_search_core.testing import Reply

from .support import always, free_port, hit, page, results, urls

HTML = "<html><head><title>Bad Gateway</title></head><body>" + "<p>Sorry.</p>" * 500


def make(client, endpoint):
    return client.search("tides") if endpoint == "search" else client.fetch("example.com/a")


@pytest.mark.parametrize(
    ("endpoint", "status", "error", "attempts", "advice"),
    [
        ("search", 400, core.InvalidRequestError, 1, "Change the request"),
        ("search", 413, core.InvalidRequestError, 1, "Change the request"),
        ("search", 401, core.AuthenticationError, 1, "DEEPSEEK_API_KEY"),
        ("fetch", 402, core.InsufficientBalanceError, 1, "Top up"),
        ("fetch", 403, core.PageUnavailableError, 1, "another source"),
        ("fetch", 404, core.PageUnavailableError, 1, "another source"),
        ("fetch", 500, core.PageUnavailableError, 2, "another source"),
        ("fetch", 504, core.PageUnavailableError, 1, "another source"),
        ("fetch", 503, core.ServiceUnavailableError, 2, "again later"),
        ("search", 408, core.ServiceUnavailableError, 2, "again later"),
        ("search", 504, core.ServiceUnavailableError, 2, "again later"),
        ("search", 429, core.RateLimitError, 2, "again later"),
    ],
)
def test_each_status_has_its_error_and_its_retries(
    vendor, endpoint, status, error, attempts, advice
):
    reply = Reply.error(status)
    vendor.override = always(reply)
    client = vendor.client(max_retries=1)
    with pytest.raises(error, match=advice) as caught:
        make(client, endpoint)
    for each in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert each.status == status
        assert f"(request_id: {each.request_id})" in reply.body["error"]["message"]
        assert f"HTTP {status}, request id {each.request_id}" in str(each)
    assert len(vendor.requests) == attempts
    assert client.usage.billed_requests == 0


@pytest.mark.parametrize("endpoint", ["search", "fetch"])
def test_an_empty_404_is_about_the_base_url(vendor, endpoint):
    client = core.DeepSeekSearchClient(base_url=f"{vendor.base_url}/wrong")
    with pytest.raises(core.ConfigurationError, match="base URL"):
        make(client, endpoint)


FAULTS = {
    "reset": Reply(fault="reset"),
    "cut off": Reply(body={"results": [hit()]}, fault="truncate"),
    "truncated JSON": Reply(body='{"results": [{"url": "https://a.c'),
    "other JSON": Reply(body={"status": "ok"}),
    "deep JSON": Reply(body="[" * 100_000),
    "HTML 200": Reply(body=HTML),
    "HTML 502": Reply(502, HTML),
    "HTML 403": Reply(403, HTML),
    "HTML 404": Reply(404, HTML),
    "bad gzip": Reply(body="not gzip", headers={"Content-Encoding": "gzip"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_retried_and_then_reported_briefly(vendor, fault, caplog):
    caplog.set_level(logging.INFO, "deepseek_search")
    client = vendor.client(max_retries=1)
    vendor.script(FAULTS[fault])
    assert len(client.search("once")) == 10
    assert "Retrying" in caplog.text

    vendor.override = always(FAULTS[fault])
    with pytest.raises(core.ServiceUnavailableError) as caught:
        client.search("for ever")
    assert len(vendor.requests) == 4
    assert len(str(caught.value)) < 500
    assert "<p>" not in str(caught.value)


def test_a_refused_connection_is_retried_and_not_billed():
    client = core.DeepSeekSearchClient("key", base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(core.ServiceUnavailableError, match="connection"):
        client.search("tides")
    assert (client.usage.requests, client.usage.billed_requests) == (3, 0)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(vendor, client, as_date):
    wait = formatdate(time.time() + 3, usegmt=True) if as_date else "1.5"
    vendor.script(Reply.error(503, headers={"Retry-After": wait}))
    client.search("tides")
    first, second = vendor.requests
    assert second.time - first.time >= 1.4


def test_a_retry_after_beyond_the_deadline_is_not_waited_for(vendor, client):
    vendor.script(Reply.error(429, headers={"Retry-After": "3600"}))
    with pytest.raises(core.RateLimitError):
        client.search("tides")
    assert len(vendor.requests) == 1


def test_a_dripping_server_cannot_stretch_the_deadline(vendor):
    vendor.override = always(Reply(body={"results": [hit(summary="x" * 10_000)]}, fault="drip"))
    client = vendor.client(timeout=0.5, max_retries=0)
    with pytest.raises(core.DeadlineExceededError, match=r"0\.5 s"):
        client.search("tides")
    assert (client.usage.requests, client.usage.billed_requests) == (1, 1)


@pytest.mark.parametrize("zipped", [False, True])
def test_the_decoded_size_is_capped(vendor, client, zipped):
    def reply(megabytes):
        body = b'{"content": "' + b"a" * megabytes * 2**20 + b'"}'
        headers = {"Content-Encoding": "gzip"} if zipped else {}
        return Reply(body=gzip.compress(body, 1) if zipped else body, headers=headers)

    vendor.script(reply(1), reply(33))
    assert len(client.fetch("example.com/small").content) == 2**20
    with pytest.raises(core.PageUnavailableError, match="32 MB"):
        client.fetch("example.com/large")
    assert [request.headers["accept-encoding"] for request in vendor.requests] == ["gzip"] * 2


async def test_the_client_works_as_before_after_a_thousand_cancelled_calls(fast_vendor):
    client = fast_vendor.client()
    fast_vendor.search_latency = 60
    calls = [asyncio.create_task(client.asearch(f"question {n}")) for n in range(1000)]
    while len(fast_vendor.requests) < 400:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    for each in calls:
        each.cancel()
    await asyncio.gather(*calls, return_exceptions=True)

    fast_vendor.search_latency = 0
    again = await asyncio.gather(*(client.asearch(f"question {n}", 1) for n in range(450)))
    assert all(len(hits) == 1 for hits in again)


@pytest.mark.parametrize(
    ("status", "error"), [(401, core.AuthenticationError), (402, core.InsufficientBalanceError)]
)
def test_a_bad_key_or_an_empty_balance_stops_a_large_load(vendor, client, status, error):
    vendor.script(Reply(body=page("The first page is slow.").body, delay=1))
    vendor.override = always(Reply.error(status))
    with pytest.raises(error):
        client.fetch_many(urls(10_000, hosts=50))
    assert len(vendor.requests) < 10


def test_a_transport_of_your_own_is_used_and_its_errors_are_ours():
    replies = [httpx.ConnectError("no route"), httpx.Response(200, json=results(hit()).body)]

    def answer(request):
        assert request.url == "http://127.0.0.1:9/v1/tools/search"
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return reply

    transport = httpx.MockTransport(answer)
    client = core.DeepSeekSearchClient(
        "own-key", base_url="http://127.0.0.1:9", transport=transport
    )
    assert len(client.search("tides")) == 1
    assert (client.usage.requests, client.usage.billed_requests) == (2, 1)
