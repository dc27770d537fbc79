from collections.abc import Iterable
from typing import Any

from .._base.errors import InsufficientBalanceError
from .._base.models import Endpoint
from .._http.sender import HttpReply, Request
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, only_language, present
from ._reading import dig, page_unavailable, renamed, rows_at
from ._refusals import ErrorType


class TinyFish(BaseProvider):
    """TinyFish's search and fetch. Key: `TINYFISH_API_KEY`."""

    name = "tinyfish"
    key_variable = "TINYFISH_API_KEY"
    key_header = ("X-API-Key", "")
    default_base_url = "https://api.search.tinyfish.ai"
    default_fetch_url = "https://api.fetch.tinyfish.ai"
    fetches = True

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        params = present(
            query=text,
            include_domains=",".join(included_hosts(query)),
            exclude_domains=",".join(excluded_hosts(query)),
            language=only_language(query),
            after_date=start,
            before_date=end,
        )
        return Request(self.base_url + self._path("search"), params=params)

    def hits_in(self, body: Any) -> Iterable[object]:
        rows = rows_at(body, "results")
        return renamed(rows, snippet="snippet", date="date", site_name="site_name")

    def fetch_request(self, url: str) -> Request:
        return Request(self.fetch_url + self._path("fetch"), {"urls": [url], "format": "markdown"})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if reason := dig(body, "errors", 0, "error"):
            raise page_unavailable(url, reason)
        page = dig(rows_at(body, "results"), 0)
        return dig(page, "title"), dig(page, "text")

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        if dig(reply.json, "error", "details", "reason") == "free_allowance_exhausted":
            return InsufficientBalanceError
        return super().error_type(reply, endpoint)

    def _path(self, endpoint: Endpoint) -> str:
        """Its own hosts serve at the root; its SDK puts both under `/v1` on any other."""
        return "/" if self.base_url == self.default_base_url else f"/v1/{endpoint}"
