"""The process's connections.

One large httpx pool takes quadratic time, and loses slots to cancelled requests. So each
connection is an httpx client of its own, which serves one request at a time.
"""

import asyncio
import contextvars
import functools
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from .._base.errors import ConfigurationError
from .network import Network

if TYPE_CHECKING:
    import httpx

_KEEP_ALIVE_SECONDS = 30
_MOST_CONNECTIONS = 4096


class _Idle(NamedTuple):
    route: tuple[Network, str]
    client: "httpx.AsyncClient"
    since: float


class ConnectionPool:
    def __init__(self) -> None:
        self.open_requests = 0
        self._idle: list[_Idle] = []
        self.closing: set[asyncio.Task[None]] = set()
        self._sweep: asyncio.TimerHandle | None = None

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
        latest = (at for at in reversed(range(len(self._idle))) if self._idle[at].route == route)
        if (at := next(latest, None)) is not None:
            client = self._idle.pop(at).client
        else:
            client = _connect(*route)
            if self._idle and len(self._idle) + self.open_requests > self.size:
                self._close(self._idle.pop(0).client)
        try:
            yield client
        except BaseException:
            self._close(client)
            raise
        self._idle.append(_Idle(route, client, time.monotonic()))
        if not self._sweep:
            self._close_stale()

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().client.aclose()
        await asyncio.gather(*self.closing)

    def _close_stale(self) -> None:
        while self._idle and self._idle[0].since < time.monotonic() - _KEEP_ALIVE_SECONDS:
            self._close(self._idle.pop(0).client)
        self._sweep = None
        if self._idle:
            self._sweep = asyncio.get_running_loop().call_later(
                5, self._close_stale, context=contextvars.Context()
            )

    def _close(self, client: "httpx.AsyncClient") -> None:
        task = asyncio.create_task(client.aclose())
        self.closing.add(task)
        task.add_done_callback(self.closing.discard)


def client_over(transport: "httpx.AsyncBaseTransport") -> "httpx.AsyncClient":
    import httpx

    # The deadline is the engine's, since httpx's timeouts start again with every read.
    return httpx.AsyncClient(transport=transport, timeout=None, trust_env=False)


def _connect(network: Network, origin: str) -> "httpx.AsyncClient":
    import httpx

    proxy = network.proxy_for(origin)
    tls_proxy = bool(proxy and proxy.lower().startswith("https:"))
    tls = network.ssl_context() if tls_proxy or origin.lower().startswith("https:") else _no_tls()
    via = parse_proxy(proxy, tls if tls_proxy else None)
    limits = httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS)
    return client_over(httpx.AsyncHTTPTransport(tls, trust_env=False, limits=limits, proxy=via))


def parse_proxy(proxy: str | None, tls: ssl.SSLContext | None = None) -> "httpx.Proxy | None":
    import httpx

    try:
        via = httpx.Proxy(proxy, ssl_context=tls) if proxy else None
    except (ValueError, httpx.InvalidURL):
        via = None  # its message holds the proxy's password
    if proxy and not via:
        raise ConfigurationError(
            "HTTPS_PROXY or ALL_PROXY must look like http://host:port or socks5://host:port."
        )
    return via


@functools.cache
def _no_tls() -> ssl.SSLContext:
    """Trusts nobody, which saves loading the authorities for a plain connection."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
