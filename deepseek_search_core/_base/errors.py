"""Errors, named for what the caller does next.

DeepSeekSearchError
├── ConfigurationError         fix the set-up
├── AuthenticationError        fix the key
├── InsufficientBalanceError   top up the account
├── InvalidRequestError        fix the query, option or URL
├── BudgetExceededError        raise the cap, or stop
├── RateLimitError             try again later
├── ServiceUnavailableError    try again later
├── DeadlineExceededError      try again, or raise `timeout`
├── PageUnavailableError       use another page
├── IncompleteLoadError        see `.documents` and `.failures`
└── AllProvidersFailedError    see `.failures`
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from .sanitize import one_line

_SUMMARY_CHARS = 400


class DeepSeekSearchError(Exception):
    """Base of every error here. `status` and `request_id` are the provider's, where it sent any."""

    needs_developer = False
    """True when no other call can succeed until a person fixes the set-up."""
    about_the_page = False
    """True when the providers work, and only this page is at fault."""
    is_callers_own = False
    """True for one client's limit or one job's end, which say nothing of a provider."""
    documents: Sequence[Any] = ()
    """If this error ended a load, what had been paid for and not yet handed over."""

    def __init__(
        self, message: str, *, status: int | None = None, request_id: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.request_id = request_id


class ConfigurationError(DeepSeekSearchError, ValueError):
    """A setting is missing or wrong."""

    needs_developer = True


class AuthenticationError(DeepSeekSearchError):
    """The provider rejected the key."""

    needs_developer = True


class InsufficientBalanceError(DeepSeekSearchError):
    """The account has no credit left."""

    needs_developer = True


class InvalidRequestError(DeepSeekSearchError, ValueError):
    """A query, option or URL cannot be sent as it is."""


class BudgetExceededError(DeepSeekSearchError):
    """One more request would pass a spend cap, or the store that counts it cannot be reached."""

    is_callers_own = True


class RateLimitError(DeepSeekSearchError):
    """The provider kept refusing requests after they were slowed down, or our queue is too long."""


class ServiceUnavailableError(DeepSeekSearchError):
    """The provider could not be reached, or its answer could not be used."""


class DeadlineExceededError(DeepSeekSearchError):
    """The call and its retries took longer than `timeout`."""


class PageUnavailableError(DeepSeekSearchError):
    """The provider works, but has no text for this page."""

    about_the_page = True


class IncompleteLoadError(DeepSeekSearchError):
    """Some inputs failed. `documents` holds the rest; `failures` maps each input to its error."""

    def __init__(
        self,
        message: str,
        *,
        documents: Sequence[Any] = (),
        failures: Mapping[str, DeepSeekSearchError] | None = None,
    ) -> None:
        super().__init__(message)
        self.documents: list[Any] = list(documents)
        self.failures = dict(failures or {})


class AllProvidersFailedError(DeepSeekSearchError):
    """No provider in the chain could answer. `failures` maps each one tried to its error."""

    def __init__(
        self, message: str, *, failures: Mapping[str, DeepSeekSearchError] | None = None
    ) -> None:
        super().__init__(message)
        self.failures = dict(failures or {})
        errors = self.failures.values()
        self.needs_developer = all(error.needs_developer for error in errors)
        self.about_the_page = bool(errors) and all(error.about_the_page for error in errors)


def list_reasons(reasons: Mapping[str, object]) -> str:
    """Give every name with its reason, sharing a short message's room between them."""
    room = max(100, _SUMMARY_CHARS // len(reasons))
    return "; ".join(one_line(f"{name}: {reason}", room) for name, reason in reasons.items())


def missing_extra(extra: str) -> str:
    """The one line shown when an optional dependency is not installed."""
    return (
        f"This needs the '{extra}' extra of deepseek-search-integrations: "
        f"run pip install '.[{extra}]' in its checkout."
    )


# No NullHandler: a rejected key must be seen even where logging was never set up.
logger = logging.getLogger("deepseek_search")
