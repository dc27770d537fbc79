"""What the client returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

Endpoint = Literal["search", "fetch", "balance"]

DEEPSEEK = "deepseek"
MAX_SCORE = 3.0
GOOD_SCORE = 1.5
AUTHORITATIVE = 3
EXTRACT_SEPARATOR = "\n...\n"


class SearchResult(BaseModel, frozen=True):
    """One hit, under the vendor's field names."""

    url: str
    title: str = ""
    snippet: str = ""
    """A short extract for display."""
    summary: str = ""
    """Longer extracts for a model."""
    content: str = ""
    """The search index's copy of the page, possibly partial. Empty without `need_content`."""
    rerank_score: float | None = None
    """Relevance from 0 to 3; 1.5 and up is good. None from other providers."""
    authority: int | None = None
    """Trust in the host from 0 to 4, or -1 for unknown. None from other providers."""
    date: datetime | None = None
    """Publication time in UTC+8, so that `.date()` is the publication day."""
    site_name: str | None = None
    site_icon: str | None = None
    provider: str = DEEPSEEK


class SearchResults(list[SearchResult]):
    """The hits of one search, best first."""

    def __init__(
        self,
        hits: Iterable[SearchResult] = (),
        *,
        query: str = "",
        condensed: bool = False,
        question: str = "",
        below_limits: int = 0,
    ) -> None:
        super().__init__(hits)
        self.query = query
        """What was sent. A search that took several requests has them joined by ` | `."""
        self.condensed = condensed
        """True when the question was too long and `query` holds only its key words."""
        self.question = question
        """The whole question, without its named operators."""
        self.below_limits = below_limits
        """How many hits were dropped only for falling under `min_score` or `min_authority`."""


class Page(BaseModel, frozen=True):
    """A fetched page."""

    url: str
    title: str = ""
    content: str
    provider: str = DEEPSEEK


class Usage(BaseModel, frozen=True):
    """What one client and its copies have used. Other processes count if there is a cap."""

    requests: int
    """Searches and fetches sent to DeepSeek, retries included."""
    billed_requests: int
    """Those that DeepSeek charges for, and those cut off before the outcome was known."""
    cache_hits: int
    """Answers that came from the cache, or from an identical call in flight."""
    cost_usd: float
    """The price of `billed_requests`. Other providers are not priced."""
    by_provider: dict[str, int]
    """Requests sent to each provider, retries included."""


@dataclass(frozen=True)
class Attempt:
    """One request that was sent."""

    provider: str
    status: int | None = None
    """The HTTP status, if an answer came."""
    seconds: float = 0
    cost_usd: float = 0
    error: str | None = None


@dataclass(frozen=True)
class CallRecord:
    """What became of one search or fetch. It holds no key."""

    endpoint: Endpoint
    """`"search"` or `"fetch"`."""
    subject: str
    """The query or the URL."""
    provider: str | None
    """The one that answered, or else the last one asked."""
    cached: bool
    """The answer came from the cache, or from an identical call in flight."""
    attempts: tuple[Attempt, ...]
    """Each request sent, to any provider."""
    queued_seconds: float
    """The time in our own queue."""
    seconds: float
    """From the call to its end, with the time in the queue."""
    cost_usd: float
    error: BaseException | None


class BalanceInfo(BaseModel, frozen=True):
    """The account's credit in one currency."""

    currency: str
    total_balance: Decimal
    granted_balance: Decimal | None = None
    topped_up_balance: Decimal | None = None


class Balance(BaseModel, frozen=True):
    """The account's credit. It lags and can read 0 while calls work: show it, never gate on it."""

    is_available: bool
    balance_infos: tuple[BalanceInfo, ...] = ()
