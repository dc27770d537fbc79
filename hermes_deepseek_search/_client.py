"""A client whose searches obey Hermes's blocklist."""

from itertools import islice
from typing import Any

from tools.website_policy import check_website_access

from deepseek_search_core import DeepSeekSearchClient, SearchResults

from ._blocklist import patterns

MAX_RESULTS = 50
_SPARE_HITS = 15


class HermesClient(DeepSeekSearchClient):
    """Drops blocked hits before a tool sees them, so that they take no place and no budget.

    They are not given as `exclude_domains`, which would send the list to the provider.
    """

    async def asearch(
        self, query: str, max_results: int | None = 10, *arguments: Any, **options: Any
    ) -> SearchResults:
        if not (max_results and patterns()):
            return await super().asearch(query, max_results, *arguments, **options)
        with_spares = min(max_results + _SPARE_HITS, MAX_RESULTS)
        hits = await super().asearch(query, with_spares, *arguments, **options)
        allowed = (hit for hit in hits if not check_website_access(hit.url))
        hits[:] = islice(allowed, max_results)
        return hits
