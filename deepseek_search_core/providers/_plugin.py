"""The protocol for a provider of your own, and how the engine calls one."""

from collections.abc import Awaitable, Iterable
from typing import Any, Protocol

from .._base.errors import DeepSeekSearchError, ServiceUnavailableError
from .._base.lifetimes import token_of
from .._base.models import Page, SearchResult
from .._base.sanitize import one_line
from .._base.urls import page_key
from .._http.call import Answer, Call, Failure, Http
from .._request.plan import FetchPlan, Plan, SearchPlan
from .._runtime.loop import call_user, in_thread
from ._base import BaseProvider
from ._queries import Query, query_of
from ._reading import read_hits, read_page


class SearchProvider(Protocol):
    """Anything with a `name` and a `search`. It may also have a `FetchProvider`'s `fetch`."""

    name: str

    def search(self, query: Query) -> Iterable[SearchResult] | Awaitable[Iterable[SearchResult]]:
        """Return hits, best first, or raise to pass the call on."""


class FetchProvider(Protocol):
    """Anything with a `name` and a `fetch`."""

    name: str

    def fetch(self, url: str) -> Page | Awaitable[Page]:
        """Return the page. Raise `PageUnavailableError` when only this page is at fault."""


class Plugin(BaseProvider):
    """Runs an object that follows the protocol, away from the private loop so that it may block."""

    def __init__(self, plugin: Any, *, requests_per_minute: float | None = None) -> None:
        self.name = one_line(plugin.name, 40)
        super().__init__(requests_per_minute=requests_per_minute)
        self.searches, self.fetches = hasattr(plugin, "search"), hasattr(plugin, "fetch")
        # Two objects of one class may answer from different data, so they share no answers.
        self._plugin, self.account = plugin, token_of(plugin)

    def query_for(self, plan: SearchPlan) -> Query:
        return query_of(plan, plan.count)

    def calls(self, plan: Plan) -> list[Call]:
        if isinstance(plan, FetchPlan):
            return [Call(self, "fetch", plan.url, page_key(plan.url), plan=plan)]
        query = self.query_for(plan)
        return [Call(self, "search", query.text, repr(query), plan=plan)]

    async def send(self, call: Call, http: Http) -> Answer:
        try:
            if isinstance(call.plan, SearchPlan):
                hits = await call_user(self._plugin.search, self.query_for(call.plan))
                return await in_thread(lambda: Answer(hits=read_hits(self.name, map(dict, hits))))
            page = await call_user(self._plugin.fetch, call.subject)
            return Answer(page=read_page(self.name, call.subject, page.title, page.content))
        except Failure:
            raise
        except DeepSeekSearchError as error:
            raise Failure(error) from None
        except Exception as error:
            # Its text is left out: HTTP libraries put URLs and headers, so keys, in theirs.
            reason = f"{self.name} raised {type(error).__name__}."
            raise Failure(ServiceUnavailableError(reason)) from None
