"""The stand-in's server, as any HTTP client sees it."""

import asyncio

import httpx
import pytest

from deepseek_search_core.testing import Reply, StandIn

from .support import always, run_python, wait_until


def test_a_connection_is_kept_and_a_proxy_request_is_understood(vendor):
    vendor.override = always(Reply(201, "made", {"Content-Type": "text/plain"}))
    with httpx.Client(proxy=vendor.base_url) as http:
        replies = [http.get(f"{vendor.base_url}/a%20b?q=潮&empty=") for _ in range(3)]
    assert {(r.status_code, r.text, r.headers["content-type"]) for r in replies} == {
        (201, "made", "text/plain")
    }
    assert (vendor.requests[0].path, vendor.requests[0].body) == ("/a b", {"q": "潮", "empty": ""})
    assert len({request.connection for request in vendor.requests}) == 1


def test_faults_break_the_answer_as_named(vendor):
    vendor.script(*(Reply(body="ab", fault=fault) for fault in ("reset", "truncate", "drip")))
    with httpx.Client(base_url=vendor.base_url) as http:
        with pytest.raises(httpx.RemoteProtocolError, match="without sending a response"):
            http.get("/")
        with pytest.raises(httpx.RemoteProtocolError, match="received 1 bytes, expected 2"):
            http.get("/")
        assert http.get("/").text == "ab"


def test_an_override_that_raises_is_a_logged_500(vendor, caplog):
    vendor.override = lambda request: request.body["missing"]
    assert httpx.get(vendor.base_url).status_code == 500
    assert "KeyError" in caplog.text


def test_an_answer_stops_when_its_client_leaves(vendor):
    vendor.script(Reply(body="x" * 600, fault="drip"))
    with httpx.stream("GET", vendor.base_url):
        assert asyncio.all_tasks(vendor._loop)
    wait_until(lambda: not asyncio.all_tasks(vendor._loop))


async def test_many_slow_requests_wait_together_and_are_dropped_at_the_end():
    async def ask(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
        return reader, writer

    with StandIn(override=always(Reply(delay=600))) as web:
        streams = await asyncio.gather(*(ask(web.port) for _ in range(100)))
        wait_until(lambda: len(web.requests) == 100)
    for reader, writer in streams:
        assert await reader.read() == b""
        writer.close()


def test_it_leaves_no_socket_open():
    code = """
        import gc, socket
        from deepseek_search_core.testing import StandIn

        for _ in range(30):
            with StandIn() as web:
                client = socket.create_connection(("127.0.0.1", web.port))
            client.close()
        gc.collect()
        print("quiet")
    """
    assert run_python(code) == "quiet"
