"""Hits that recent searches returned, kept in case their pages cannot be fetched."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from cachetools import TTLCache

from .._base.models import SearchResult
from .._base.urls import host_of, page_key
from .cache import weight

_BYTES = 16 * 1024 * 1024
_SECONDS = 3600

Owner = tuple[str, str]
"""The cache's scope, and the account that gave the hits."""


class RecentHits:
    def __init__(self) -> None:
        self._searches: TTLCache[tuple[Owner, object], tuple[SearchResult, ...]] = TTLCache(
            _BYTES, _SECONDS, getsizeof=weight
        )

    def remember(self, owner: Owner, hits: Sequence[SearchResult]) -> None:
        # Every search pays for this and few fetches need it, so the work is left to `recall`.
        with suppress(ValueError):  # larger than the whole bound
            self._searches[owner, tuple(map(id, hits))] = tuple(hits)

    def recall(self, owners: Collection[Owner], url: str) -> SearchResult | None:
        """The hit for this page that has the most text."""
        host, key = host_of(url), page_key(url)
        found = (
            hit
            for (owner, _), hits in self._searches.items()
            for hit in (hits if owner in owners else ())
            if (host in hit.url.lower() or not hit.url.isascii()) and page_key(hit.url) == key
        )
        return max(found, key=lambda hit: (len(hit.content), len(hit.summary)), default=None)
