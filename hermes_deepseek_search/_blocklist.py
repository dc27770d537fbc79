"""Hermes's `security.website_blocklist`."""

import re
from typing import Any
from urllib.parse import urlsplit

from tools.website_policy import WebsitePolicyError, check_website_access, load_website_blocklist

from deepseek_search_core import DeepSeekSearchClient, SearchResults

MAX_RESULTS = 50
_SPARE_HITS = 15
# Our limits drop a leading `www.`, so `*.www.a.com` would shut out all of a.com.
_DOMAIN = re.compile(r"(?!www\.)[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*")


def _patterns() -> list[str]:
    try:
        policy = load_website_blocklist()
    except WebsitePolicyError:  # Hermes warns of it, and blocks nothing
        return []
    return [rule["pattern"] for rule in policy["rules"]] if policy["enabled"] else []


def blocked_domains(url: str) -> list[str]:
    """The blocklist as a tool's limit, which also holds where `url` redirects."""
    domains = {pattern.removeprefix("*.") for pattern in _patterns()}
    # Hermes's `*.a.com` allows a.com itself, and our limits cannot say that.
    host = (urlsplit(url).hostname or "").removesuffix(".")
    return sorted(filter(_DOMAIN.fullmatch, domains - {host}))


class HermesClient(DeepSeekSearchClient):
    """Drops blocked hits before a tool sees them, so that they take no place and no budget.

    They are not given as `exclude_domains`, which would send the list to the provider.
    """

    async def asearch(
        self, query: str, max_results: int | None = 10, *arguments: Any, **options: Any
    ) -> SearchResults:
        if not (max_results and _patterns()):
            return await super().asearch(query, max_results, *arguments, **options)
        with_spares = min(max_results + _SPARE_HITS, MAX_RESULTS)
        hits = await super().asearch(query, with_spares, *arguments, **options)
        hits[:] = [hit for hit in hits if not check_website_access(hit.url)]  # The tool chooses.
        return hits
