from dataclasses import replace
from importlib.util import find_spec

from .._base.errors import ServiceUnavailableError, missing_extra
from .._base.models import SearchResult
from .._request.plan import SearchPlan
from ._plugin import Plugin
from ._queries import Query, only_language, with_site_operators, without_bangs

_BACKEND = "duckduckgo"
_MAX_QUERY_CHARS = 480
# It takes a language only as part of a region.
_REGIONS = {code: f"{code}-{code}" for code in ("de", "es", "fr", "it", "nl", "pl", "ru", "tr")}
_REGIONS |= {"en": "us-en", "ja": "jp-jp", "ko": "kr-kr", "pt": "br-pt", "zh": "cn-zh"}


class DuckDuckGo(Plugin):
    """DuckDuckGo, without a key, through the `duckduckgo` extra. It brings its own HTTP."""

    name = _BACKEND
    gives_dates = False

    def __init__(self, *, requests_per_minute: float | None = None) -> None:
        super().__init__(_Ddgs(), requests_per_minute=requests_per_minute)
        self.account = self.name

    def missing(self) -> str | None:
        return None if find_spec("ddgs") else missing_extra("duckduckgo")

    def query_for(self, plan: SearchPlan) -> Query:
        query = super().query_for(plan)
        return replace(query, text=without_bangs(with_site_operators(query, _MAX_QUERY_CHARS)))


class _Ddgs:
    name = _BACKEND

    def search(self, query: Query) -> list[SearchResult]:
        from ddgs import DDGS
        from ddgs.engines import ENGINES
        from ddgs.exceptions import DDGSException

        # Given a backend that it has switched off, ddgs sends the query to every other engine.
        if _BACKEND not in ENGINES["text"]:
            raise ServiceUnavailableError("This version of ddgs has no duckduckgo backend.")
        region = only_language(query, _REGIONS) or _REGIONS["en"]
        try:
            rows = DDGS().text(query.text, region=region, backend=_BACKEND, max_results=query.count)
        except DDGSException as error:
            if "No results found" in str(error):
                return []
            raise
        return [
            SearchResult(url=row["href"], title=row["title"], snippet=row["body"]) for row in rows
        ]
