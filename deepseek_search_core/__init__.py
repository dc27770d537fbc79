"""DeepSeek's Search and Fetch API: one client for sync and async code, with no framework."""

from ._base.errors import (
    AllProvidersFailedError,
    AuthenticationError,
    BudgetExceededError,
    ConfigurationError,
    DeadlineExceededError,
    DeepSeekSearchError,
    IncompleteLoadError,
    InsufficientBalanceError,
    InvalidRequestError,
    PageUnavailableError,
    RateLimitError,
    ServiceUnavailableError,
)
from ._base.models import (
    Attempt,
    Balance,
    BalanceInfo,
    CallRecord,
    Page,
    SearchResult,
    SearchResults,
    Usage,
)
from ._base.settings import Settings
from ._client import DeepSeekSearchClient
from ._text.passages.selection import select_passages

__all__ = [
    "AllProvidersFailedError",
    "Attempt",
    "AuthenticationError",
    "Balance",
    "BalanceInfo",
    "BudgetExceededError",
    "CallRecord",
    "ConfigurationError",
    "DeadlineExceededError",
    "DeepSeekSearchClient",
    "DeepSeekSearchError",
    "IncompleteLoadError",
    "InsufficientBalanceError",
    "InvalidRequestError",
    "Page",
    "PageUnavailableError",
    "RateLimitError",
    "SearchResult",
    "SearchResults",
    "ServiceUnavailableError",
    "Settings",
    "Usage",
    "select_passages",
]
