"""What users' tools expect of httpx: mocks, traces, proxies and certificates."""

import asyncio
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager

import pytest
import respx
import trustme
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import deepseek_search_core as core
from deepseek_search_core import DeepSeekSearchClient, providers
from deepseek_search_core.testing import StandIn
from langchain_deepseek_search import DeepSeekSearchLoader, DeepSeekSearchTool

from .support import always, hit, results, run_python

GATEWAY = "gateway.test"


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def secure(authority):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", GATEWAY).configure_cert(tls)
    with StandIn(tls=tls) as stand_in:
        yield stand_in


@contextmanager
def tunnel(port):
    """A SOCKS5 and HTTP proxy that joins every caller to one loopback port."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            caller, opening = self.request, self.request.recv(4096)
            if opening.startswith(b"CONNECT"):
                caller.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                caller.sendall(b"\5\0")
                opening = caller.recv(4096)
                caller.sendall(b"\5\0\0\1" + bytes(6))
            asked.append(opening)
            with (
                socket.create_connection(("127.0.0.1", port)) as server,
                selectors.DefaultSelector() as both,
            ):
                both.register(caller, selectors.EVENT_READ, server)
                both.register(server, selectors.EVENT_READ, caller)
                while data := (ready := both.select()[0][0]).fileobj.recv(65536):
                    ready.data.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}", asked
        proxy.shutdown()


def test_respx_answers_in_the_vendors_place(vendor, client):
    client.search("opens a connection first")
    with respx.mock(base_url=vendor.base_url) as mocked:
        mocked.post("/v1/tools/search").respond(json=results(hit(title="By respx")).body)
        assert "By respx" in DeepSeekSearchTool().invoke("tides")
    assert len(vendor.requests) == 1


def test_opentelemetry_puts_each_request_under_the_callers_span(vendor, client):
    spans, tracing = InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    uses = {
        "sync": lambda: client.search("one"),
        "async": lambda: asyncio.run(DeepSeekSearchTool().ainvoke("two")),
        "load": lambda: DeepSeekSearchLoader("a.com").load(),
    }
    HTTPXClientInstrumentor().instrument(tracer_provider=tracing)
    try:
        for name, use in uses.items():
            with tracing.get_tracer("test").start_as_current_span(name):
                use()
    finally:
        HTTPXClientInstrumentor().uninstrument()
    names = {span.context.span_id: span.name for span in spans.get_finished_spans()}
    requests = [span for span in spans.get_finished_spans() if span.name == "POST"]
    assert [names[span.parent.span_id] for span in requests] == list(uses)


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("ALL_PROXY", "socks5://"), ("HTTPS_PROXY", "socks5h://"), ("HTTPS_PROXY", "")],
)
def test_a_client_follows_the_proxy_that_it_was_built_under(
    secure, authority, monkeypatch, variable, scheme
):
    with tunnel(secure.port) as (address, asked), authority.cert_pem.tempfile() as trusted:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        clients = []
        for _ in range(2):
            monkeypatch.setenv(variable, scheme + address)
            clients.append(DeepSeekSearchClient(secure.api_key, base_url=f"https://{GATEWAY}"))
            # If the variable were read again, the call would go to a closed port of loopback.
            monkeypatch.setenv(variable, "127.0.0.1:9")
            assert clients[-1].search(f"question {len(clients)}")
    assert GATEWAY.encode() in asked[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_never_proxied(vendor, monkeypatch, host):
    with StandIn() as proxy:
        for variable in ("HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(variable, proxy.base_url)
        assert DeepSeekSearchClient(base_url=f"http://{host}:{vendor.port}").search("tides")
        assert proxy.requests == []


def test_no_proxy_is_obeyed(vendor, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: look_up("127.0.0.1", *a, **k))
    vendor.override = always(results(hit(title="Direct")))
    searxng = providers.SearXNG(f"http://{GATEWAY}:{vendor.port}")
    with StandIn(override=always(results(hit(title="By proxy")))) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.base_url)
        assert DeepSeekSearchClient(providers=[searxng]).search("one")[0].title == "By proxy"
        monkeypatch.setenv("NO_PROXY", "other.test, .test")
        assert DeepSeekSearchClient(providers=[searxng]).search("two")[0].title == "Direct"


def test_an_unusable_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "ftp://ann:hunter2@127.0.0.1:9")
    client = DeepSeekSearchClient("key", base_url=f"https://{GATEWAY}")
    with pytest.raises(core.ConfigurationError, match="HTTPS_PROXY") as caught:
        client.search("tides")
    assert "hunter2" not in str(caught.value)
    assert client.usage.billed_requests == 0


def test_an_untrusted_certificate_is_said_to_be_so(secure):
    client = secure.client()
    with pytest.raises(core.ServiceUnavailableError, match=r"not trusted.*SSL_CERT_FILE"):
        client.search("tides")
    assert (client.usage.requests, client.usage.billed_requests) == (1, 0)


def test_ssl_cert_file_applies_and_one_connection_serves_calls_in_turn(
    secure, authority, monkeypatch, tmp_path
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(core.ConfigurationError, match="SSL_CERT_FILE"):
        secure.client().search("tides")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client = secure.client()
    assert all(client.search(f"question {number}") for number in range(30))
    assert len({request.connection for request in secure.requests}) == 1


@pytest.mark.parametrize("store", ["system", "certifi"])
def test_the_systems_authorities_and_certifis_are_both_trusted(
    secure, authority, monkeypatch, store
):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    code = """
        import certifi, ssl, sys
        from deepseek_search_core import DeepSeekSearchClient

        store, file, key, url = sys.argv[1:]
        if store == "certifi":
            certifi.where = lambda: file
        else:
            ssl.SSLContext.load_default_certs = lambda self, *_: self.load_verify_locations(file)
        print(len(DeepSeekSearchClient(key, base_url=url).search("tides")))
    """
    with authority.cert_pem.tempfile() as file:
        assert run_python(code, store, file, secure.api_key, secure.base_url) == "10"


def test_400_requests_can_be_in_flight(fast_vendor):
    fast_vendor.fetch_latency = 4
    pages = fast_vendor.client().fetch_many(f"example.com/{n}" for n in range(400))
    assert all(page.content for page in pages)
    assert len({request.connection for request in fast_vendor.requests}) == 400


def test_a_low_limit_on_open_files_loses_no_page(fast_vendor):
    pytest.importorskip("resource")
    fast_vendor.fetch_latency = 0.7
    code = """
        import resource
        from deepseek_search_core import DeepSeekSearchClient

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        client = DeepSeekSearchClient(max_retries=0)
        pages = client.fetch_many(f"a.com/{n}" for n in range(400))
        print(sum(bool(page.content) for page in pages))
    """
    assert run_python(code) == "400"
