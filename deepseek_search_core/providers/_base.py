"""The base of every provider. A subclass builds requests and reads replies, as plain data."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from pydantic import SecretStr

from .._base.credentials import as_secret, checked_base_url, from_environment, hiding_secrets
from .._base.errors import (
    AuthenticationError,
    ConfigurationError,
    DeepSeekSearchError,
    InsufficientBalanceError,
    InvalidRequestError,
    PageUnavailableError,
    RateLimitError,
    ServiceUnavailableError,
)
from .._base.models import Endpoint
from .._base.sanitize import one_line
from .._base.urls import page_key, shown_url
from .._http.call import Answer, Call, Failure, Http, HttpReply, Oversized, Provider, Request
from .._request.plan import FetchPlan, Plan, SearchPlan
from .._runtime.loop import text_work
from .._text import condense
from ._queries import Query, query_of
from ._reading import HitsAt, UnexpectedReply, dig, page_unavailable, read_hits, read_page, rows_at

ErrorType = type[DeepSeekSearchError]
JsonPath = tuple[str | int, ...]

_BY_STATUS: dict[int, ErrorType] = {
    401: AuthenticationError,
    402: InsufficientBalanceError,
    403: AuthenticationError,
    404: ConfigurationError,
    405: ConfigurationError,
    408: ServiceUnavailableError,
    429: RateLimitError,
}
_ABOUT_THE_PAGE = (403, 404, 500, 504)
_ADVICE: dict[ErrorType, str] = {
    AuthenticationError: "Check the key in {key_variable} or api_key=.",
    ConfigurationError: "Check the base URL; redirects are not followed.",
    InsufficientBalanceError: "Top up the account.",
    InvalidRequestError: "Change the request.",
    PageUnavailableError: "Try another source.",
    RateLimitError: "Try again later.",
    ServiceUnavailableError: "Try again later.",
}
_TOWARDS_THE_MESSAGE = ("error", "errors", "message", "detail", 0)
_REQUEST_ID = re.compile(r"\s*\(request_id: ?([\w-]{1,64})\)")
_NAMED_LIMIT = re.compile(r"current QPS: ?(\d{1,6}(?:\.\d+)?)")
# Other providers' limits depend on the user's plan. Pacing slows down from here on a 429.
_USUAL_RATE = 20.0
# JSON is parsed many times faster than text is ranked.
_BYTES_PER_CHAR_OF_WORK = 20


class BaseProvider(Provider):
    key_variable: ClassVar[str] = ""
    other_key_variable: ClassVar[str] = ""
    key_header: ClassVar[tuple[str, str]] = ("Authorization", "Bearer ")
    default_base_url: ClassVar[str] = ""
    default_fetch_url: ClassVar[str] = ""
    max_query_chars: ClassVar[int] = 2000
    """The provider's limit, or one that any server takes where it states none."""
    hits: ClassVar[HitsAt]
    page_problem_at: ClassVar[JsonPath]
    """Where a fetch reply says why the page is missing from its `results`."""
    page_text_field: ClassVar[str] = "text"
    error_code_at: ClassVar[JsonPath] = ("error", "code")
    own_errors: ClassVar[dict[Any, ErrorType]] = {}
    """Where it differs from the usual: by error code, by status, or by endpoint and status."""
    own_advice: ClassVar[dict[ErrorType, str]] = {}
    searches = True
    fetches = False
    gives_dates = True
    gives_scores = False
    reads_private_hosts = False

    @hiding_secrets
    def __init__(
        self,
        api_key: str | SecretStr | None = None,
        base_url: str | None = None,
        *,
        requests_per_minute: float | None = None,
    ) -> None:
        """The key comes from the provider's usual variable unless it is given.

        `requests_per_minute` is your plan's limit, if it has one that counts by the minute.
        """
        key = as_secret(api_key, "api_key")
        self._rate = _USUAL_RATE
        if requests_per_minute is not None:
            self._rate = checked_rate("requests_per_minute", requests_per_minute)
        self._given: dict[str, Any] = {
            "api_key": key,
            "base_url": base_url,
            "requests_per_minute": requests_per_minute,
        }
        if key is None:
            found = from_environment(self.key_variable) or from_environment(self.other_key_variable)
            key = as_secret(found, self.key_variable)
        self.base_url = self._address(base_url, carries_key=bool(key))
        self.fetch_url = (not base_url and self.default_fetch_url) or self.base_url
        self._key = key
        # Names the account in caches and in Redis without giving its key away.
        identity = f"{self.name}\n{self.base_url}\n{key.get_secret_value() if key else ''}"
        self.account = hashlib.sha256(identity.encode()).hexdigest()[:32]

    def __reduce__(self) -> tuple[Any, ...]:
        # A key from the environment is read again, not written into the pickle.
        given = {name: value for name, value in self._given.items() if value is not None}
        return partial(type(self), **given), ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(base_url={getattr(self, 'base_url', None)!r})"

    # What a subclass fills in.

    def count_for(self, plan: SearchPlan) -> int:
        """How many hits to ask for. One that bills each hit asks for fewer spares."""
        return plan.count

    def text_for(self, query: Query) -> str:
        return condense(query.text, self.max_query_chars)

    def search_request(self, query: Query, text: str) -> Request:
        """Build a search. `text` is the question, condensed if the provider needs that."""
        raise NotImplementedError

    def hits_in(self, body: Any) -> Sequence[object]:
        """The hits of a search reply, under DeepSeek's field names."""
        return self.hits.read(body)

    def fetch_request(self, url: str) -> Request:
        raise NotImplementedError

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        """The title and text of a fetch reply. May raise `page_unavailable`."""
        if reason := dig(body, *self.page_problem_at):
            raise page_unavailable(url, reason)
        page = dig(rows_at(body, "results"), 0)
        return dig(page, "title"), dig(page, self.page_text_field)

    def means_no_results(self, reply: HttpReply) -> bool:
        return False

    # What the engine asks.

    def usual_rate(self, endpoint: Endpoint) -> float:
        return _USUAL_RATE

    def rate(self, endpoint: Endpoint) -> float:
        """The requests a second that this object's calls may make."""
        return self._rate

    def key_headers(self) -> dict[str, str]:
        header, prefix = self.key_header
        return {header: prefix + self._key.get_secret_value()} if self._key else {}

    def redact(self, text: str) -> str:
        return text.replace(self._key.get_secret_value(), "***") if self._key else text

    def missing(self) -> str | None:
        """What must be set up before this provider can be used."""
        needs_key = self.key_variable and not self._key
        return f"{self.key_variable} is not set" if needs_key else None

    def skip_reason(self, plan: Plan) -> str | None:
        if lack := self.missing():
            return lack
        if isinstance(plan, FetchPlan):
            if plan.is_private and not self.reads_private_hosts:
                return 'only fallbacks=["local"] can read private_hosts'
            return None if self.fetches else "it does not fetch pages"
        options = plan.options
        if not self.searches:
            return "it does not search"
        if not self.gives_scores and (options.min_score, options.min_authority) != (None, None):
            return "its hits have no score or authority, so none could pass the filters"
        if not self.gives_dates and (options.after or options.before):
            return "its hits have no dates, so none could pass the filters"
        return None

    def calls(self, plan: Plan) -> list[Call]:
        if isinstance(plan, FetchPlan):
            return [Call(self, "fetch", plan.url, page_key(plan.url), self.fetch_request(plan.url))]
        calls = []
        for text, request in self.search_requests(plan):
            # Part of the stored cache key, so it must not depend on how our classes print.
            parts = [request.url, request.body, request.params, request.headers]
            calls.append(Call(self, "search", text, json.dumps(parts, sort_keys=True), request))
        return calls

    def search_requests(self, plan: SearchPlan) -> list[tuple[str, Request]]:
        """Each request of one search, with the query that it holds."""
        query = query_of(plan, self.count_for(plan))
        text = self.text_for(query)
        return [(text, self.search_request(query, text))]

    async def send(self, call: Call, http: Http) -> Answer:
        """Make one attempt, and raise `Failure` if it fails."""
        assert call.request
        try:
            reply = await http.send(self, call.request)
        except Oversized as reason:
            if call.endpoint == "fetch":
                raise Failure(page_unavailable(call.subject, reason), maybe_billed=True) from None
            error = ServiceUnavailableError(f"{self.name} failed: {reason}. Ask for fewer results.")
            raise Failure(error, maybe_billed=True) from None
        work = len(reply.body) // _BYTES_PER_CHAR_OF_WORK
        return await text_work(work, lambda: self._read(call, reply))

    def answer_in(self, call: Call, body: Any) -> Answer:
        if call.endpoint == "fetch":
            page = read_page(self.name, call.subject, *self.page_in(body, call.subject))
            return Answer(page=page, billed=True)
        raw_hits = self.hits_in(body)
        return Answer(hits=read_hits(self.name, raw_hits), billed=bool(raw_hits))

    def _address(self, base_url: str | None, *, carries_key: bool) -> str:
        address = base_url or self.default_base_url
        return address and checked_base_url(
            address, f"{self.name}'s base_url", carries_key=carries_key
        )

    def _read(self, call: Call, reply: HttpReply) -> Answer:
        if reply.status != 200:
            if self.means_no_results(reply):
                return Answer()
            raise self._refusal(call, reply)
        try:
            if isinstance(reply.json, dict):
                return self.answer_in(call, reply.json)
        except UnexpectedReply:
            pass
        except DeepSeekSearchError as error:
            raise Failure(type(error)(self.redact(str(error)))) from None
        reason = _short_reason(self.redact(_message_in(reply)))
        message = f"{self.name} sent an answer that cannot be read: {reason}. Try again later."
        raise Failure(ServiceUnavailableError(message, status=200), retry=True, maybe_billed=True)

    def _error_type(self, reply: HttpReply, endpoint: Endpoint) -> ErrorType:
        """What a status other than 200 means."""
        status, body = reply.status, reply.body.strip()
        for sign in (str(dig(reply.json, *self.error_code_at)), status, (endpoint, status)):
            if sign in self.own_errors:
                return self.own_errors[sign]
        if status in _ABOUT_THE_PAGE and body.startswith(b"<"):
            return ServiceUnavailableError  # a gateway's or a firewall's page, not the API's answer
        # An empty 404 comes from a server that has no such endpoint.
        if endpoint == "fetch" and status in _ABOUT_THE_PAGE and (body or status != 404):
            return PageUnavailableError
        by_hundred: dict[int, ErrorType] = {3: ConfigurationError, 4: InvalidRequestError}
        return _BY_STATUS.get(status) or by_hundred.get(status // 100, ServiceUnavailableError)

    def _refusal(self, call: Call, reply: HttpReply) -> Failure:
        error_type, status = self._error_type(reply, call.endpoint), reply.status
        message = self.redact(_message_in(reply))
        request_id = found[1] if (found := _REQUEST_ID.search(message)) else None
        is_fetch = call.endpoint == "fetch"
        what = f"fetch {shown_url(call.subject)}" if is_fetch else f"serve the {call.endpoint}"
        details = f"HTTP {status}" + (f", request id {request_id}" if request_id else "")
        is_wrong_address = status == 404 and error_type is ServiceUnavailableError
        advice = (_ADVICE | self.own_advice)[ConfigurationError if is_wrong_address else error_type]
        advice = advice.format(key_variable=self.key_variable)
        error = error_type(
            f"{self.name} could not {what}: {_short_reason(message)} ({details}). {advice}",
            status=status,
            request_id=request_id,
        )
        limit = _NAMED_LIMIT.search(message)
        return Failure(
            error,
            # Not a fetch 504, which has already taken 30 s and would again.
            retry=error_type in (RateLimitError, ServiceUnavailableError) or status == 500,
            retry_after=reply.retry_after,
            named_limit=float(limit[1]) if limit else None,
        )


def checked_rate(name: str, per_minute: object) -> float:
    """The requests a second."""
    if not (isinstance(per_minute, int | float) and 0 < per_minute < 1e9):
        raise ConfigurationError(f"{name} must be a number above 0.")
    return per_minute / 60


def _message_in(reply: HttpReply) -> str:
    """The provider's own words."""
    said = body = reply.json
    while isinstance(said, dict | list):
        said = next(filter(None, map(partial(dig, said), _TOWARDS_THE_MESSAGE)), None)
    if isinstance(said, str):
        return said
    return reply.body.decode("utf-8", "replace") if body is None else str(body)


def _short_reason(message: str) -> str:
    plain = re.sub(r"<[^<>]*>", " ", _REQUEST_ID.sub("", message[:4000]))
    return one_line(plain, 160).rstrip(".") or "no reason given"
