from typing import Any, ClassVar

from .._base.errors import PageUnavailableError
from .._http.call import HttpReply, Request
from .._request.plan import SearchPlan
from ._base import BaseProvider
from ._queries import Query, included_hosts, only_language, present
from ._reading import HitsAt, dig, page_unavailable, text_of

_MAX_HITS = 20
# It refuses a code that is not on its list. These are the commoner ones.
_PLAIN_CODES = (
    "af am ar az be bg bn bs ca cs cy da de el en es et eu fa fi fr ga gl gu ha hi hr hu hy id is "
    "it ja ka kk km kn ko lo lt lv mk ml mn mr ms ne nl no pa pl pt ro ru si sk sl sq sr sv sw ta "
    "te th tl tr uk ur uz vi yo zu"
)
_LANGUAGES = {code: code for code in _PLAIN_CODES.split()} | {"he": "iw", "nb": "no", "zh": "zh-cn"}


class Jina(BaseProvider):
    """Jina's search and reader. Key: `JINA_API_KEY`. A `base_url` replaces both of its hosts."""

    name = "jina"
    key_variable = "JINA_API_KEY"
    default_base_url = "https://s.jina.ai"
    default_fetch_url = "https://r.jina.ai"
    fetches = True
    # Not `publishedTime`, which falls back to the day the page was last modified.
    hits = HitsAt("data", snippet="description", content="content", date="date")
    own_errors: ClassVar = {("fetch", it): PageUnavailableError for it in (400, 413, 422, 451)}

    def count_for(self, plan: SearchPlan) -> int:
        options = plan.options
        filters = (options.include_domains, options.exclude_domains, options.after, options.before)
        return _MAX_HITS if any(filters) or options.sort == "date" else plan.max_results

    def search_request(self, query: Query, text: str) -> Request:
        language = only_language(query, _LANGUAGES)
        # Its dates come in the language asked for, and a date filter drops those that go unread.
        if (query.after or query.before) and language not in ("en", "zh-cn"):
            language = None
        body = present(
            q=text, num=min(query.count, _MAX_HITS), site=included_hosts(query), hl=language
        )
        headers = {} if query.need_content else {"X-Respond-With": "no-content"}
        return Request(f"{self.base_url}/", body, headers=headers)

    def means_no_results(self, reply: HttpReply) -> bool:
        return reply.status == 422 and b"No search results" in reply.body

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.fetch_url}/", {"url": url}, headers={"X-Retain-Images": "none"})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        warning = text_of(dig(body, "data", "warning"))
        if "returned error" in warning or "CAPTCHA" in warning:
            raise page_unavailable(url, warning)
        return dig(body, "data", "title"), dig(body, "data", "content")
