from typing import Any, ClassVar

from .._base.errors import InvalidRequestError
from .._base.models import EXTRACT_SEPARATOR
from .._http.call import Request
from .._request.plan import SearchPlan
from ._base import BaseProvider
from ._queries import Query, day_range, excluded_hosts, included_hosts, present
from ._reading import Hits, HitsAt, dig, text_of


class Exa(BaseProvider):
    """Exa's search and contents. Key: `EXA_API_KEY`."""

    name = "exa"
    key_variable = "EXA_API_KEY"
    key_header = ("x-api-key", "")
    default_base_url = "https://api.exa.ai"
    fetches = True
    hits = HitsAt("results", summary="highlights", content="text", date="publishedDate")
    page_problem_at = ("statuses", 0, "error", "tag")
    own_errors: ClassVar = {("search", 403): InvalidRequestError}  # its content filter, not the key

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

    def hits_in(self, body: Any) -> Hits:
        for hit in (hits := self.hits.read(body)):
            extracts = hit["summary"] if isinstance(hit["summary"], list) else []
            hit["summary"] = EXTRACT_SEPARATOR.join(map(text_of, extracts))
            hit["snippet"] = dig(extracts, 0)
        return hits

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/contents", {"urls": [url], "text": True})
