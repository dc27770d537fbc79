from collections.abc import Iterable
from typing import Any

from .._base.errors import InsufficientBalanceError, ServiceUnavailableError
from .._base.models import Endpoint
from .._http.sender import HttpReply, Request
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, only_language, present
from ._reading import dig, page_unavailable, renamed, rows_at
from ._refusals import ErrorType


class Tavily(BaseProvider):
    """Tavily's search and extract. Key: `TAVILY_API_KEY`."""

    name = "tavily"
    key_variable = "TAVILY_API_KEY"
    default_base_url = "https://api.tavily.com"
    max_query_chars = 400
    fetches = True

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        body = present(
            query=text,
            max_results=min(query.count, 20),
            include_domains=included_hosts(query)[:300],
            exclude_domains=excluded_hosts(query)[:150],
            start_date=start,
            end_date=end,
            language=only_language(query),
            include_published_date=True,
            include_raw_content=query.need_content and "markdown",
        )
        return Request(f"{self.base_url}/search", body)

    def hits_in(self, body: Any) -> Iterable[object]:
        rows = rows_at(body, "results")
        return renamed(rows, snippet="content", content="raw_content", date="published_date")

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/extract", {"urls": [url], "format": "markdown"})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if reason := dig(body, "failed_results", 0, "error"):
            raise page_unavailable(url, reason)
        page = dig(rows_at(body, "results"), 0)
        return dig(page, "title"), dig(page, "raw_content")

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        own: dict[int, ErrorType] = {
            432: InsufficientBalanceError,
            433: InsufficientBalanceError,
            434: ServiceUnavailableError,
        }
        return own.get(reply.status) or super().error_type(reply, endpoint)
