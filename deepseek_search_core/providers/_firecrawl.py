from collections.abc import Iterable
from typing import Any

from .._engine.call import Request
from .._engine.http import HttpReply
from .._errors import PageUnavailableError
from .._models import Endpoint
from ._base import Provider
from ._queries import Query, excluded_hosts, included_hosts, present
from ._reading import UnexpectedReply, dig, page_unavailable, renamed, rows_at
from ._refusals import ErrorType


class Firecrawl(Provider):
    """Firecrawl's search and scrape. Key: `FIRECRAWL_API_KEY`."""

    name = "firecrawl"
    key_variable = "FIRECRAWL_API_KEY"
    default_base_url = "https://api.firecrawl.dev"
    fetches = True
    gives_dates = False
    bills_each_hit = True

    def search_request(self, query: Query, text: str) -> Request:
        included = included_hosts(query)
        body = present(
            query=text,
            limit=query.count,
            includeDomains=included,
            # It refuses both lists at once.
            excludeDomains=not included and excluded_hosts(query),
            scrapeOptions=query.need_content and {"formats": ["markdown"]},
        )
        return Request(f"{self.base_url}/v2/search", body)

    def hits_in(self, body: Any) -> Iterable[object]:
        if body.get("success") is False:
            raise UnexpectedReply
        rows = rows_at(body, "data", "web", optional=True)
        return renamed(rows, snippet="description", content="markdown")

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/v2/scrape", {"url": url, "formats": ["markdown"]})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if body.get("success") is False:
            raise page_unavailable(url, body.get("error"))
        status = dig(body, "data", "metadata", "statusCode")
        if isinstance(status, int) and status >= 400:
            raise page_unavailable(url, f"the site answered HTTP {status}")
        return dig(body, "data", "metadata", "title"), dig(body, "data", "markdown")

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        if endpoint == "fetch" and reply.status == 408:  # the page was too slow
            return PageUnavailableError
        return super().error_type(reply, endpoint)
