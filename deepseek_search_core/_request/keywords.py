"""The search options, for type checkers and editors.

Written by scripts/generate.py from the option classes: change those, and run it.
"""

from collections.abc import Iterable
from datetime import date
from typing import Literal, TypedDict


class SearchKeywords(TypedDict, total=False):
    """The fields of `SearchOptions`, as keyword arguments."""

    include_domains: str | Iterable[str] | None
    """Keep only hits on these domains and their subdomains. A path prefix may follow."""
    exclude_domains: str | Iterable[str] | None
    """Leave out hits on these."""
    after: date | str | int | None
    """Keep hits published on or after this day. Any date filter drops undated hits."""
    before: date | str | int | None
    """Keep hits published before this day."""
    max_age_days: int | None
    """Keep hits published today or in this many days before."""
    languages: str | Iterable[str] | None
    """A hint to the vendor, not a filter."""
    min_score: float | None
    """The least `rerank_score`, from 0 to 3."""
    min_authority: int | None
    """The least `authority`, from 0 to 4."""
    ori_question: str | None
    """The user's own question, cut to the 128 characters that the vendor takes."""
    localization: str | None
    """The user's IP address."""
    long_query: Literal["condense", "error"] | None
    """What to do with a query of over 128 characters."""
    sort: Literal["relevance", "date"] | None
    """`"date"` gives the newest of up to 50 hits first, and undated ones last."""
