from typing import ClassVar

from .._base.errors import AuthenticationError
from .._http.call import Request
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, present
from ._reading import HitsAt


class Kagi(BaseProvider):
    """Kagi's search, version 1. Key: `KAGI_API_KEY`."""

    name = "kagi"
    key_variable = "KAGI_API_KEY"
    default_base_url = "https://kagi.com"
    hits = HitsAt("data", "search", optional=True, escaped=True, snippet="snippet", date="time")
    error_code_at = ("errors", 0, "code")
    own_errors: ClassVar = {"general.invalid_token": AuthenticationError}  # reported with a 400

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        lens = present(sites_included=included_hosts(query), sites_excluded=excluded_hosts(query))
        body = present(
            query=text, limit=query.count, lens=lens, filters=present(after=start, before=end)
        )
        return Request(f"{self.base_url}/api/v1/search", body)
