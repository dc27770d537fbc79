from typing import ClassVar

from .._base.errors import InsufficientBalanceError, ServiceUnavailableError
from .._http.call import Request
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, only_language, present
from ._reading import HitsAt


class Tavily(BaseProvider):
    """Tavily's search and extract. Key: `TAVILY_API_KEY`."""

    name = "tavily"
    key_variable = "TAVILY_API_KEY"
    default_base_url = "https://api.tavily.com"
    max_query_chars = 400
    fetches = True
    hits = HitsAt("results", snippet="content", content="raw_content", date="published_date")
    page_problem_at = ("failed_results", 0, "error")
    page_text_field = "raw_content"
    own_errors: ClassVar = {
        432: InsufficientBalanceError,
        433: InsufficientBalanceError,
        434: ServiceUnavailableError,
    }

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

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/extract", {"urls": [url], "format": "markdown"})
