"""One call to a provider: its request, how that is sent, and its answer or failure.

Sending follows no redirect, has a size cap, and lets no secret into what comes out.
"""

import hashlib
import json
import re
import time
import zlib
from collections.abc import AsyncIterable, Mapping
from contextlib import aclosing, nullcontext
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Protocol, cast

from pydantic import BaseModel

from .._base.errors import DeepSeekSearchError, ServiceUnavailableError
from .._base.models import Balance, Endpoint, Page, SearchResult
from .._base.sanitize import one_line
from .._base.urls import host_of
from .._request.plan import Plan
from .network import ConnectionPool, Network, client_over

if TYPE_CHECKING:
    import httpx

MAX_RESPONSE_BYTES = 32 * 1024 * 1024

_HEADERS = {
    "Accept": "application/json",
    # Only what can be decoded a bounded amount at a time.
    "Accept-Encoding": "gzip",
    "User-Agent": "deepseek-search-integrations",
}
_CERTIFICATE_ADVICE = (
    "Its certificate is not trusted. If a company's proxy signs it, set SSL_CERT_FILE to a file "
    "that holds that authority's certificate."
)
# There are only a few endpoints, and httpx is slow to parse one.
_parsed = lru_cache(64)(lambda kind, url: kind(url))


@dataclass(frozen=True)
class Request:
    """A POST if it has a `body`, else a GET. The key is added when it is sent."""

    url: str
    body: Mapping[str, Any] | None = None
    params: Mapping[str, Any] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Failure(Exception):
    """One failed attempt: the error to raise if it is the last, and how to treat it until then."""

    error: DeepSeekSearchError
    retry: bool = False
    maybe_billed: bool = False
    retry_after: float = 0
    named_limit: float | None = None
    self_inflicted: bool = False
    """A 429 that only means that our other requests used up the limit."""


@dataclass(frozen=True)
class HttpReply:
    status: int
    body: bytes = field(repr=False)
    retry_after: float = 0

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None when it is not JSON."""
        try:
            return json.loads(self.body.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return None


class Oversized(Exception):
    """A response, packed or unpacked, passed its limit."""


@dataclass(frozen=True)
class Http:
    """One client's way out."""

    pool: ConnectionPool
    network: Network
    transport: "httpx.AsyncBaseTransport | None"

    def prepare(self, request: Request | None) -> None:
        """Load the certificates before the request takes its turn, so that it leaves on time."""
        if request and not self.transport and request.url.lower().startswith("https:"):
            self.network.ssl_context()

    async def send(self, provider: "Provider", request: Request) -> HttpReply:
        import httpx
        from socksio import SOCKSError

        method, body, headers = "GET", None, {**_HEADERS, **request.headers}
        if request.body is not None:
            # Not httpx's own JSON: cassettes match on these bytes.
            method, body = "POST", json.dumps(request.body, ensure_ascii=False).encode()
            headers["Content-Type"] = "application/json"
        message = httpx.Request(
            method,
            _parsed(httpx.URL, request.url),
            params=request.params,
            headers=headers | provider.key_headers(),
            content=body,
        )
        unsent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError)
        status = None
        try:
            with (
                nullcontext(client_over(self.transport))
                if self.transport
                else self.pool.lease(self.network, request.url)
            ) as client:
                async with aclosing(await client.send(message, stream=True)) as response:
                    status = response.status_code
                    body = await read_body(response, MAX_RESPONSE_BYTES)
                    return HttpReply(status, body, retry_after_in(response.headers))
        except (httpx.HTTPError, SOCKSError, OSError, zlib.error) as error:
            sent = not isinstance(error, unsent)
            detail = one_line(provider.redact(str(error)), 200) or type(error).__name__
        # Raised out here, so that it has no link to the library's error, which holds the key.
        untrusted = not sent and "certificate" in detail.lower()
        advice = _CERTIFICATE_ADVICE if untrusted else "Check the network and try again."
        problem = f"The connection to {provider.name} failed: {detail.rstrip('.')}. {advice}"
        raise Failure(
            ServiceUnavailableError(re.sub(r"//[^/\s]*@", "//***@", problem)),
            retry=not untrusted,
            maybe_billed=sent and status in (None, 200),
        )


async def read_body(response: "httpx.Response", max_bytes: int) -> bytes:
    """Read and unzip a body. httpx's own decoding has no bound on what one chunk may become."""
    is_gzip = "gzip" in response.headers.get("content-encoding", "").lower()
    gunzip = zlib.decompressobj(wbits=31) if is_gzip else None
    body, received = bytearray(), 0
    async for chunk in cast(AsyncIterable[bytes], response.stream):
        body += gunzip.decompress(chunk, max_bytes + 1 - len(body)) if gunzip else chunk
        if max(len(body), received := received + len(chunk)) > max_bytes:
            raise Oversized(f"the answer is over the limit of {max_bytes // 2**20} MB")
    if gunzip and (not gunzip.eof or gunzip.unused_data.strip(b"\0\r\n")):
        raise zlib.error("its gzip data is incomplete")
    return bytes(body)


def retry_after_in(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0, mktime_tz(when) - time.time()) if (when := parsedate_tz(value)) else 0
    except (ValueError, OverflowError):
        return 0


@dataclass(frozen=True)
class Call:
    """One thing to ask of one provider."""

    provider: "Provider"
    endpoint: Endpoint
    subject: str
    """The query as sent, or the page's URL."""
    identity: str
    """Equal for calls that would get the same answer."""
    request: Request | None = None
    plan: Plan | None = None
    """In place of a request, for a provider that does its own sending."""

    @cached_property
    def key(self) -> str:
        text = f"{self.provider.account}\n{self.endpoint}\n{self.identity}"
        return hashlib.sha256(text.encode()).hexdigest()

    @cached_property
    def host(self) -> str:
        """The host of the page to fetch, which has a limit of its own."""
        return host_of(self.subject) if self.endpoint == "fetch" else ""


class Answer(BaseModel, frozen=True):
    """A provider's cleaned answer. Nothing in it can be changed, so callers share one."""

    hits: tuple[SearchResult, ...] = ()
    page: Page | None = None
    balance: Balance | None = None
    billed: bool = False


class Provider(Protocol):
    name: str
    account: str
    """Stands for the provider, its address and the key together."""
    can_be_down: bool = True
    """False where every failure is one site's own."""

    def usual_rate(self, endpoint: Endpoint) -> float:
        """The requests a second that its accounts are taken to allow."""

    def rate(self, endpoint: Endpoint) -> float:
        """The requests a second that this object's calls may make."""

    def skip_reason(self, plan: Plan) -> str | None:
        """Why it should not be asked at all."""

    def calls(self, plan: Plan) -> list[Call]:
        """What to ask of it: one call, or several for a search that must be spread."""

    async def send(self, call: Call, http: Http) -> Answer:
        """Make one attempt, and raise `Failure` if it fails."""

    def key_headers(self) -> dict[str, str]:
        """What carries its key, which no `Request` holds."""

    def redact(self, text: str) -> str:
        """The text without its key."""

    def host_rate(self, host: str) -> float | None:
        """The fetches a second that one host may get, if that is less."""
        return None

    def is_final(self, error: DeepSeekSearchError) -> bool:
        """Whether this error of its own must keep the call from the providers after it."""
        return False
