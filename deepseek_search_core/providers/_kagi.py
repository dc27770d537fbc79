from .._base.errors import AuthenticationError
from .._base.models import Endpoint
from .._http.sender import HttpReply, Request
from ._base import BaseProvider, ErrorType
from ._queries import Query, day_range, excluded_hosts, included_hosts, present
from ._reading import HitsAt


class Kagi(BaseProvider):
    """Kagi's search, version 1. Key: `KAGI_API_KEY`."""

    name = "kagi"
    key_variable = "KAGI_API_KEY"
    default_base_url = "https://kagi.com"
    hits = HitsAt("data", "search", optional=True, escaped=True, snippet="snippet", date="time")

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        lens = present(sites_included=included_hosts(query), sites_excluded=excluded_hosts(query))
        body = present(
            query=text, limit=query.count, lens=lens, filters=present(after=start, before=end)
        )
        return Request(f"{self.base_url}/api/v1/search", body)

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        if b"invalid_token" in reply.body:  # reported to come with a 400
            return AuthenticationError
        return super().error_type(reply, endpoint)
