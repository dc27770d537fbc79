from collections.abc import Iterable
from typing import Any

from .._engine.call import Request
from .._engine.http import HttpReply
from .._errors import PageUnavailableError
from .._models import Endpoint
from ._base import Provider
from ._queries import Query, included_hosts, present
from ._reading import dig, page_unavailable, renamed, rows_at, text_of
from ._refusals import ErrorType


class Jina(Provider):
    """Jina's search and reader. Key: `JINA_API_KEY`. A `base_url` replaces both of its hosts."""

    name = "jina"
    key_variable = "JINA_API_KEY"
    default_base_url = "https://s.jina.ai"
    default_fetch_url = "https://r.jina.ai"
    fetches = True
    bills_each_hit = True

    def search_request(self, query: Query, text: str) -> Request:
        body = present(q=text, num=min(query.count, 20), site=included_hosts(query))
        headers = {} if query.need_content else {"X-Respond-With": "no-content"}
        return Request(f"{self.base_url}/", body, headers=headers)

    def hits_in(self, body: Any) -> Iterable[object]:
        # Not `publishedTime`, which falls back to the day the page was last modified.
        rows = rows_at(body, "data")
        return renamed(rows, snippet="description", content="content", date="date")

    def means_no_results(self, reply: HttpReply) -> bool:
        return reply.status == 422 and b"No search results" in reply.body

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.fetch_url}/", {"url": url}, headers={"X-Retain-Images": "none"})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        warning = text_of(dig(body, "data", "warning"))
        if "returned error" in warning or "CAPTCHA" in warning:
            raise page_unavailable(url, warning)
        return dig(body, "data", "title"), dig(body, "data", "content")

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        if endpoint == "fetch" and reply.status in (400, 413, 422, 451):
            return PageUnavailableError
        return super().error_type(reply, endpoint)
