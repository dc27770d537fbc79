"""One thing to ask of a provider, its answer, and what the engine needs of a provider."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from pydantic import BaseModel

from .._base.errors import DeepSeekSearchError
from .._base.models import Balance, Endpoint, Page, SearchResult
from .._base.urls import host_of
from .._request.plan import Plan
from .sender import Http, Request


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

    def host_rate(self, host: str) -> float | None:
        """The fetches a second that one host may get, if that is less."""
        return None

    def is_final(self, error: DeepSeekSearchError) -> bool:
        """Whether this error of its own must keep the call from the providers after it."""
        return False
