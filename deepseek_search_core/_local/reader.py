"""Download a URL from this machine: public addresses only, bounded, and with no key or cookie."""

import asyncio
import contextlib
import socket
import zlib
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field

import httpx
from socksio import SOCKSError

from .._base.errors import (
    DeadlineExceededError,
    InvalidRequestError,
    PageUnavailableError,
    ServiceUnavailableError,
)
from .._base.sanitize import one_line
from .._base.urls import MAX_URL_CHARS, hit_url, host_of, is_listed, shown_url
from .._http.call import Oversized, read_body, retry_after_in
from .._http.network import Network, parse_proxy
from .addresses import address_problem

USER_AGENT = "deepseek-search-integrations"
MAX_BYTES = 32 * 1024 * 1024
MAX_REDIRECTS = 10
MAX_SECONDS = 30.0

_CONNECT_SECONDS = 5
_MAX_REFRESH_SECONDS = 10
_HEADERS = {
    "Accept": "*/*",
    # Only what can be decoded a bounded amount at a time.
    "Accept-Encoding": "gzip",
    "User-Agent": USER_AGENT,
}

HopCheck = Callable[[str], Awaitable[None]]
"""Awaited with each URL before it is asked for, the first included. It raises to refuse one."""


class SiteBusyError(ServiceUnavailableError):
    retry_after = 0.0


@dataclass(frozen=True)
class Download:
    url: str
    """Where the redirects ended."""
    body: bytes = field(repr=False)
    media_type: str
    """In lower case and without parameters, or "" when the server named none."""
    charset: str | None


@dataclass(frozen=True)
class Reader:
    network: Network
    private_hosts: Collection[str] = ()

    async def read(
        self,
        url: str,
        *,
        check: HopCheck | None = None,
        max_bytes: int = MAX_BYTES,
        seconds: float = MAX_SECONDS,
    ) -> Download:
        """Download `url`, following redirects. `seconds` leaves out the time spent in `check`.

        With a `check` it is read as a page: a `<meta>` refresh is a redirect too, which needs the
        `local` extra.

        Raises `InvalidRequestError` for an address that may not be read, `PageUnavailableError`
        when asking again would not help, and otherwise `ServiceUnavailableError` or
        `DeadlineExceededError`. An error's `status` is the site's.
        """
        clock, left = asyncio.get_running_loop().time, seconds
        for _ in range(MAX_REDIRECTS + 1):
            target = _parse(url)
            if check:
                await check(str(target))
            started = clock()
            try:
                async with asyncio.timeout(left):
                    answer = await self._ask(target, max_bytes)
            except TimeoutError:
                reason = f"it took over {seconds:g} s"
                raise DeadlineExceededError(cannot_read(url, reason)) from None
            except Oversized:
                reason = f"it is larger than {max_bytes:,} bytes"
                raise PageUnavailableError(cannot_read(url, reason)) from None
            except (httpx.HTTPError, SOCKSError, OSError, zlib.error) as error:
                reason = f"the connection failed ({one_line(str(error), 150) or 'no answer'})"
                raise ServiceUnavailableError(cannot_read(url, reason)) from None
            if check and isinstance(answer, Download) and "html" in answer.media_type:
                answer = _refresh(answer) or answer
            if isinstance(answer, Download):
                return answer
            url, left = answer, left - (clock() - started)
        raise PageUnavailableError(cannot_read(url, f"it redirects over {MAX_REDIRECTS} times"))

    async def _ask(self, url: httpx.URL, max_bytes: int) -> Download | str:
        """The page, or the URL that it redirects to."""
        proxy = parse_proxy(self.network.proxy_for(str(url)))
        listed = is_listed(host_of(str(url)), self.private_hosts)
        addresses = [] if proxy and listed else await _resolve(url)
        if not listed and (problem := next(filter(None, map(address_problem, addresses)), None)):
            raise InvalidRequestError(cannot_read(url, problem))

        # A pool is keyed by address here, so a shared one would skip a second host's TLS check.
        transport = httpx.AsyncHTTPTransport(verify=self.network.ssl_context(), proxy=proxy)
        async with transport:
            if proxy:
                request = httpx.Request("GET", url, headers=_HEADERS)
                response = await transport.handle_async_request(request)
            else:
                response = await _ask_at(transport, url, addresses)
            async with contextlib.aclosing(response):
                return await _answer(url, response, max_bytes)


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and hit_url(str(parsed))
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or len(url) > MAX_URL_CHARS:
        raise InvalidRequestError(cannot_read(url, "it is not a valid http or https URL"))
    if parsed.userinfo:
        raise InvalidRequestError(cannot_read(url, "it holds a user name or password"))
    return parsed.copy_with(fragment=None)


async def _resolve(url: httpx.URL) -> list[str]:
    loop = asyncio.get_running_loop()
    try:
        found = await loop.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        reason = "its host's name does not resolve"
        raise ServiceUnavailableError(cannot_read(url, reason)) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _ask_at(
    transport: httpx.AsyncBaseTransport, url: httpx.URL, addresses: list[str]
) -> httpx.Response:
    """Connect to the very addresses that were checked: a second look-up could give others."""

    headers = {"Host": url.netloc.decode(), **_HEADERS}
    name = url.raw_host.decode().removesuffix(".")

    async def ask(address: str, connect_seconds: float | None) -> httpx.Response:
        request = httpx.Request("GET", url.copy_with(host=address), headers=headers)
        request.extensions = {"sni_hostname": name, "timeout": {"connect": connect_seconds}}
        return await transport.handle_async_request(request)

    # IPv4 first, since a broken IPv6 route is the commoner fault.
    *others, last = sorted(addresses, key=lambda address: ":" in address)
    for address in others:
        with contextlib.suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await ask(address, _CONNECT_SECONDS)
    return await ask(last, None)


async def _answer(url: httpx.URL, response: httpx.Response, max_bytes: int) -> Download | str:
    status = response.status_code
    if response.has_redirect_location:
        try:
            return str(url.join(response.headers["location"]))
        except (httpx.InvalidURL, ValueError):
            raise PageUnavailableError(cannot_read(url, "it redirects to no valid URL")) from None
    if status not in (200, 203):
        message = cannot_read(url, f"the site answered {status}")
        if status < 500 and status not in (408, 429):
            raise PageUnavailableError(message, status=status)
        busy = SiteBusyError(message, status=status)
        busy.retry_after = retry_after_in(response.headers)
        raise busy
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        reason = f"it is encoded as {one_line(encoding, 20)}, which was not asked for"
        raise PageUnavailableError(cannot_read(url, reason))
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    body = await read_body(response, max_bytes)
    return Download(str(url), body, media_type, response.charset_encoding)


def _refresh(page: Download) -> str | None:
    """The other page that a `<meta>` refresh near the top soon leads to."""
    from w3lib.html import get_meta_refresh

    delay, url = get_meta_refresh(page.body[:65_536], page.url)
    leaves = url and url.startswith("http") and url.partition("#")[0] != page.url
    return url if leaves and (delay or 0) <= _MAX_REFRESH_SECONDS else None


def cannot_read(url: object, reason: str) -> str:
    return f"Cannot read {shown_url(str(url))} from this machine: {reason}."
