"""The values that pass between providers and the engine, and the one that travels with a call."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from .._errors import DeepSeekSearchError
from .._models import Attempt, Balance, Endpoint, Page, SearchResult
from .._request.plan import Plan
from .._request.urls import host_of
from .jobs import Job

if TYPE_CHECKING:
    from ..providers._base import Provider
    from .circuit_breaker import CircuitBreaker

# No NullHandler: a rejected key must be seen even where logging was never set up.
logger = logging.getLogger("deepseek_search")


@dataclass(frozen=True)
class Request:
    """A POST if it has a `body`, else a GET. The key is added when it is sent."""

    url: str
    body: Mapping[str, Any] | None = None
    params: Mapping[str, Any] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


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


@dataclass(eq=False)
class CallContext:
    """A call's deadline, its job and its attempts so far."""

    job: Job
    timeout: float
    """Requests and backoff use this up; our own queue does not."""
    attempts: list[Attempt] = field(default_factory=list)
    provider: str | None = None
    """The one that answered."""
    has_fallback: bool = False
    spent: float = 0
    queued: float = 0
    departed: bool = False
    outage: "CircuitBreaker | None" = None
    """The outage that ended the call, if the call may wait for its end."""
    probing: "CircuitBreaker | None" = None
    """The outage that it is this call's turn to test."""

    @property
    def seconds_left(self) -> float:
        return self.timeout - self.spent

    def part(self, timeout: float, *, has_fallback: bool) -> Self:
        """The context of one request within this call. It adds to the same attempts."""
        return replace(
            self, timeout=timeout, has_fallback=has_fallback, spent=0, queued=0, outage=None
        )

    def absorb(self, parts: "list[CallContext]") -> None:
        """Take account of parts that ran side by side."""
        self.spent += max(min(part.spent, part.timeout) for part in parts)
        self.queued += max(part.queued for part in parts)
        self.outage = next((each.outage for each in [self, *parts] if each.outage), None)
