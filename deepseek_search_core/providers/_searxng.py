from typing import Any, ClassVar

from pydantic import SecretStr

from .._base.credentials import checked_base_url, from_environment, hiding_secrets
from .._base.errors import ConfigurationError, RateLimitError, ServiceUnavailableError
from .._base.sanitize import one_line
from .._http.call import Request
from ._base import BaseProvider
from ._queries import Query, only_language, present, with_site_operators, without_bangs
from ._reading import Hits, HitsAt, dig, rows_at, text_of

_URL_VARIABLE = "SEARXNG_URL"
_MANY_ENGINES = 3


class SearXNG(BaseProvider):
    """Your own SearXNG, at `SEARXNG_URL`. Its `search.formats` must include `json`."""

    name = "searxng"
    hits = HitsAt("results", snippet="content", date="publishedDate", engine="engine")
    own_errors: ClassVar = {403: ConfigurationError}
    own_advice: ClassVar = {
        ConfigurationError: f"Check {_URL_VARIABLE}, and that its search.formats include json.",
        RateLimitError: "Set server.limiter: false in settings.yml, or add this host to pass_ip.",
    }

    @hiding_secrets
    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | SecretStr | None = None,
        *,
        requests_per_minute: float | None = None,
    ) -> None:
        """`api_key` is for a proxy in front of it that asks for a bearer token."""
        super().__init__(api_key, base_url, requests_per_minute=requests_per_minute)
        self._engines: set[str] = set()
        """Those that gave the latest hits."""

    def missing(self) -> str | None:
        return None if self.base_url else f"{_URL_VARIABLE} is not set"

    def text_for(self, query: Query) -> str:
        return without_bangs(with_site_operators(query, self.max_query_chars))

    def search_request(self, query: Query, text: str) -> Request:
        params = present(q=text, format="json", language=only_language(query))
        return Request(f"{self.base_url}/search", params=params)

    def hits_in(self, body: Any) -> Hits:
        if hits := self.hits.read(body):
            self._engines = {text_of(hit["engine"]) for hit in hits} - {""}
        elif self._all_failed(body):
            failed = body["unresponsive_engines"]
            engines = ", ".join(f"{text_of(dig(it, 0))} ({text_of(dig(it, 1))})" for it in failed)
            raise ServiceUnavailableError(
                f"searxng's engines failed: {one_line(engines, 200)}. Try again later."
            )
        return hits

    def _all_failed(self, body: Any) -> bool:
        """A reply names the engines that failed, but not those that ran and found nothing."""
        if any(map(body.get, ("answers", "corrections", "infoboxes", "suggestions"))):
            return False
        rows = rows_at(body, "unresponsive_engines", optional=True)
        failed = {text_of(dig(row, 0)) for row in rows}
        return self._engines <= failed if self._engines else len(failed) >= _MANY_ENGINES

    def _address(self, base_url: str | None, *, carries_key: bool) -> str:
        if not (address := base_url or from_environment(_URL_VARIABLE)):
            return ""
        checked = checked_base_url(address, _URL_VARIABLE, carries_key=carries_key)
        return checked.removesuffix("/search")
