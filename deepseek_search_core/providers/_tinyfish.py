from typing import ClassVar

from .._base.errors import InsufficientBalanceError
from .._base.models import Endpoint
from .._http.call import Request
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, only_language, present
from ._reading import HitsAt


class TinyFish(BaseProvider):
    """TinyFish's search and fetch. Key: `TINYFISH_API_KEY`."""

    name = "tinyfish"
    key_variable = "TINYFISH_API_KEY"
    key_header = ("X-API-Key", "")
    default_base_url = "https://api.search.tinyfish.ai"
    default_fetch_url = "https://api.fetch.tinyfish.ai"
    fetches = True
    hits = HitsAt("results", snippet="snippet", date="date", site_name="site_name")
    page_problem_at = ("errors", 0, "error")
    error_code_at = ("error", "details", "reason")
    own_errors: ClassVar = {"free_allowance_exhausted": InsufficientBalanceError}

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

    def fetch_request(self, url: str) -> Request:
        return Request(self.fetch_url + self._path("fetch"), {"urls": [url], "format": "markdown"})

    def _path(self, endpoint: Endpoint) -> str:
        """Its own hosts serve at the root; its SDK puts both under `/v1` on any other."""
        return "/" if self.base_url == self.default_base_url else f"/v1/{endpoint}"
