import re
from typing import Any, ClassVar

from .._base.errors import PageUnavailableError
from .._http.call import Request
from .._request.plan import SearchPlan
from ._base import BaseProvider
from ._queries import (
    Query,
    excluded_hosts,
    included_hosts,
    only_language,
    present,
    query_of,
    with_site_operators,
)
from ._reading import Hits, HitsAt, UnexpectedReply, dig, page_unavailable

_HOST_NAME = re.compile(r"(?=.{,253}$)(?:(?!-)[a-z0-9-]{1,63}(?<!-)\.)+(?!-)[a-z0-9-]{2,63}(?<!-)")
_HITS_WITH_SPARES = 20


class Firecrawl(BaseProvider):
    """Firecrawl's search and scrape. Key: `FIRECRAWL_API_KEY`."""

    name = "firecrawl"
    key_variable = "FIRECRAWL_API_KEY"
    default_base_url = "https://api.firecrawl.dev"
    max_query_chars = 500
    fetches = True
    gives_dates = False
    hits = HitsAt("data", "web", optional=True, snippet="description", content="markdown")
    own_errors: ClassVar = {("fetch", 408): PageUnavailableError}  # the page was too slow

    def count_for(self, plan: SearchPlan) -> int:
        query = query_of(plan, plan.max_results)
        is_all_sent = _domains(query) == (list(query.include_domains), list(query.exclude_domains))
        return query.count if is_all_sent else max(query.count, _HITS_WITH_SPARES)

    def text_for(self, query: Query) -> str:
        if query.include_domains and not _domains(query)[0]:
            return with_site_operators(query, self.max_query_chars)
        return super().text_for(query)

    def search_request(self, query: Query, text: str) -> Request:
        included, excluded = _domains(query)
        body = present(
            query=text,
            limit=query.count,
            includeDomains=included,
            excludeDomains=excluded,
            lang=only_language(query),
            scrapeOptions=query.need_content and {"formats": ["markdown"]},
        )
        return Request(f"{self.base_url}/v2/search", body)

    def hits_in(self, body: Any) -> Hits:
        if body.get("success") is False:
            raise UnexpectedReply
        return self.hits.read(body)

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/v2/scrape", {"url": url, "formats": ["markdown"]})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if body.get("success") is False:
            raise page_unavailable(url, body.get("error"))
        status = dig(body, "data", "metadata", "statusCode")
        if isinstance(status, int) and status >= 400:
            raise page_unavailable(url, f"the site answered HTTP {status}")
        return dig(body, "data", "metadata", "title"), dig(body, "data", "markdown")


def _domains(query: Query) -> tuple[list[str], list[str]]:
    """What to include and exclude. It takes one list, of whole host names, so not `gov`."""
    included = included_hosts(query)
    if included and all(map(_HOST_NAME.fullmatch, included)):
        return included, []
    return [], list(filter(_HOST_NAME.fullmatch, excluded_hosts(query)))
