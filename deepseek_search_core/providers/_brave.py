from typing import ClassVar

from .._base.errors import AuthenticationError, InsufficientBalanceError
from .._http.call import Request
from .._request.days import today
from ._base import BaseProvider
from ._queries import Query, day_range, only_language, present, with_site_operators
from ._reading import HitsAt

_MAX_WORDS = 50
# It refuses any code but these.
_PLAIN_CODES = (
    "ar bg bn ca cs da de en es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nb nl pa "
    "pl ro ru sk sl sr sv ta te th tr uk vi"
)
_LANGUAGES = {code: code for code in _PLAIN_CODES.split()} | {
    "ja": "jp",
    "no": "nb",
    "pt": "pt-br",
    "zh": "zh-hans",
}


class Brave(BaseProvider):
    """Brave's web search. Key: `BRAVE_API_KEY`, or `BRAVE_SEARCH_API_KEY`."""

    name = "brave"
    key_variable = "BRAVE_API_KEY"
    other_key_variable = "BRAVE_SEARCH_API_KEY"
    key_header = ("X-Subscription-Token", "")
    default_base_url = "https://api.search.brave.com"
    max_query_chars = 400
    hits = HitsAt(
        "web", "results", optional=True, escaped=True, snippet="description", date="page_age"
    )
    own_errors: ClassVar = {
        "SUBSCRIPTION_TOKEN_INVALID": AuthenticationError,
        "QUOTA_LIMITED": InsufficientBalanceError,
    }

    def text_for(self, query: Query) -> str:
        max_chars = self.max_query_chars
        while len((text := with_site_operators(query, max_chars)).split()) > _MAX_WORDS:
            max_chars -= 50
        return text

    def search_request(self, query: Query, text: str) -> Request:
        start, end = day_range(query)
        params = present(
            q=text,
            count=min(query.count, 20),
            freshness=(start or end) and f"{start or '1970-01-01'}to{end or today()}",
            search_lang=only_language(query, _LANGUAGES),
            result_filter="web",
            text_decorations="false",
        )
        return Request(f"{self.base_url}/res/v1/web/search", params=params)
