from collections.abc import Iterable
from typing import Any

from .._base.errors import InvalidRequestError
from .._base.models import EXTRACT_SEPARATOR, Endpoint
from .._http.sender import HttpReply, Request
from .._request.plan import SearchPlan
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, present
from ._reading import dig, page_unavailable, renamed, rows_at, text_of
from ._refusals import ErrorType


class Exa(BaseProvider):
    """Exa's search and contents. Key: `EXA_API_KEY`."""

    name = "exa"
    key_variable = "EXA_API_KEY"
    key_header = ("x-api-key", "")
    default_base_url = "https://api.exa.ai"
    fetches = True

    def count_for(self, plan: SearchPlan) -> int:
        return plan.max_results

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        included = included_hosts(query)
        body = present(
            query=text,
            numResults=query.count,
            includeDomains=included,
            excludeDomains=not included and excluded_hosts(query),
            startPublishedDate=start and f"{start}T00:00:00.000Z",
            endPublishedDate=end and f"{end}T00:00:00.000Z",
            # Without `contents` a hit has no text at all.
            contents=present(highlights=True, text=query.need_content),
        )
        return Request(f"{self.base_url}/search", body)

    def hits_in(self, body: Any) -> Iterable[object]:
        rows = rows_at(body, "results")
        for hit in renamed(rows, summary="highlights", content="text", date="publishedDate"):
            extracts = hit["summary"] if isinstance(hit["summary"], list) else []
            summary = EXTRACT_SEPARATOR.join(map(text_of, extracts))
            yield hit | {"summary": summary, "snippet": dig(extracts, 0)}

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/contents", {"urls": [url], "text": True})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if reason := dig(body, "statuses", 0, "error", "tag"):
            raise page_unavailable(url, reason)
        page = dig(rows_at(body, "results"), 0)
        return dig(page, "title"), dig(page, "text")

    def error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        if endpoint == "search" and reply.status == 403:  # its content filter, not the key
            return InvalidRequestError
        return super().error_type(reply, endpoint)
