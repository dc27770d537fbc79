"""How this machine reaches others: its proxies, certificate authorities and connections.

One large httpx pool takes quadratic time, and loses slots to cancelled requests. So each
connection is an httpx client of its own, which serves one request at a time.
"""

import asyncio
import contextvars
import os
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Self
from urllib import request
from urllib.parse import urlsplit

from .._base.errors import ConfigurationError
from .._base.urls import host_of, is_loopback

if TYPE_CHECKING:
    import httpx

_KEEP_ALIVE_SECONDS = 30
_MOST_CONNECTIONS = 4096
# Trusts nobody, which saves loading the authorities for a plain connection.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@dataclass(frozen=True)
class Network:
    """The variables as they stood when a client was built. httpx alone would read them later."""

    proxies: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # they may hold passwords
    ca_file: str | None = None
    ca_folder: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            tuple(sorted(request.getproxies().items())),
            os.environ.get("SSL_CERT_FILE") or None,
            os.environ.get("SSL_CERT_DIR") or None,
        )

    def proxy_for(self, url: str) -> str | None:
        """Never one for loopback, where a key may travel without TLS."""
        parts, proxies = urlsplit(url), dict(self.proxies)
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        if not proxy or is_loopback(host_of(url)):
            return None
        if request.proxy_bypass_environment(parts.netloc, proxies):  # type: ignore[attr-defined]
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def ssl_context(self) -> ssl.SSLContext:
        """Trusts what the variables name, or else both the system's authorities and certifi's."""
        try:
            return _ssl_context(self.ca_file, self.ca_folder)
        except OSError as error:
            raise ConfigurationError(
                f"Cannot read SSL_CERT_FILE ({self.ca_file}): {error}"
            ) from None


@lru_cache(maxsize=8)
def _ssl_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    import certifi

    if sys.platform == "darwin":  # OpenSSL cannot read the keychain
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


class ConnectionPool:
    def __init__(self) -> None:
        self.open_requests = 0
        self._idle: dict[httpx.AsyncClient, tuple[object, asyncio.TimerHandle]] = {}
        """Each idle connection's route and the timer that will close it, oldest first."""
        self.closing: set[asyncio.Task[None]] = set()

    @property
    def size(self) -> int:
        """Half of the files that the process may open. The rest are the application's."""
        if sys.platform == "win32":
            return _MOST_CONNECTIONS
        import resource

        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return min(files // 2, _MOST_CONNECTIONS) if files > 0 else _MOST_CONNECTIONS

    @contextmanager
    def lease(self, network: Network, url: str) -> Iterator["httpx.AsyncClient"]:
        route = (network, "/".join(url.split("/", 3)[:3]))
        if client := next((it for it in reversed(self._idle) if self._idle[it][0] == route), None):
            self._idle.pop(client)[1].cancel()
        else:
            client = _connect(*route)
            if self._idle and len(self._idle) + self.open_requests > self.size:
                self._close(next(iter(self._idle)))
        try:
            yield client
        except BaseException:
            self._close(client)
            raise
        later, no_callers = asyncio.get_running_loop().call_later, contextvars.Context()
        timer = later(_KEEP_ALIVE_SECONDS, self._close, client, context=no_callers)
        self._idle[client] = route, timer

    def close_idle(self) -> None:
        for client in list(self._idle):
            self._close(client)

    def _close(self, client: "httpx.AsyncClient") -> None:
        if client in self._idle:
            self._idle.pop(client)[1].cancel()
        task = asyncio.create_task(client.aclose())
        self.closing.add(task)
        task.add_done_callback(self.closing.discard)


def client_over(transport: "httpx.AsyncBaseTransport") -> "httpx.AsyncClient":
    import httpx

    # The deadline is the engine's, since httpx's timeouts start again with every read.
    client = httpx.AsyncClient(transport=transport, timeout=None, trust_env=False)
    # No cookie is ever sent, and looking for them in each reply is slow.
    vars(client.cookies)["extract_cookies"] = lambda _response: None
    return client


def _connect(network: Network, origin: str) -> "httpx.AsyncClient":
    import httpx

    proxy = network.proxy_for(origin)
    tls_proxy = bool(proxy and proxy.lower().startswith("https:"))
    tls = network.ssl_context() if tls_proxy or origin.lower().startswith("https:") else _NO_TLS
    via = parse_proxy(proxy, tls if tls_proxy else None)
    limits = httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS)
    return client_over(httpx.AsyncHTTPTransport(tls, trust_env=False, limits=limits, proxy=via))


def parse_proxy(proxy: str | None, tls: ssl.SSLContext | None = None) -> "httpx.Proxy | None":
    import httpx

    with suppress(ValueError, httpx.InvalidURL):  # their messages hold the proxy's password
        return httpx.Proxy(proxy, ssl_context=tls) if proxy else None
    raise ConfigurationError(
        "HTTPS_PROXY or ALL_PROXY must look like http://host:port or socks5://host:port."
    )
