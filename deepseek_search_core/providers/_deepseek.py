"""DeepSeek's Search and Fetch API."""

import re
import string
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr, ValidationError

from .._base.credentials import KEY_VARIABLE
from .._base.errors import (
    ConfigurationError,
    DeepSeekSearchError,
    InvalidRequestError,
    PageUnavailableError,
)
from .._base.models import DEEPSEEK, Balance, Endpoint
from .._base.settings import Settings
from .._base.urls import shown_url
from .._http.call import Answer, Call, Failure, HttpReply, Request
from .._request.plan import SearchPlan
from ._base import BaseProvider
from ._reading import UnexpectedReply, rows_at

_USUAL = Settings()
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ESCAPED = re.compile(rf"\\({_PUNCTUATION.pattern})")
_PDF = re.compile(r"(?:\.pdf|/pdf(?:/[^/?#]*)?)$", re.IGNORECASE)


class DeepSeek(BaseProvider):
    name = DEEPSEEK
    key_variable = KEY_VARIABLE
    fetches = gives_scores = True

    def __init__(self, key: SecretStr, base_url: str, settings: Settings) -> None:
        super().__init__(key, base_url)
        self.key, self._settings = key, settings

    def usual_rate(self, endpoint: Endpoint) -> float:
        return _USUAL.search_qps if endpoint == "search" else _USUAL.fetch_qps

    def rate(self, endpoint: Endpoint) -> float:
        return self._settings.search_qps if endpoint == "search" else self._settings.fetch_qps

    def is_final(self, error: DeepSeekSearchError) -> bool:
        # No other company should be asked about a private URL, or because of our own mistake.
        is_private_url = isinstance(error, PageUnavailableError) and error.status == 403
        return is_private_url or isinstance(error, InvalidRequestError | ConfigurationError)

    def search_requests(self, plan: SearchPlan) -> list[tuple[str, Request]]:
        optional = {
            "need_content": plan.need_content,
            "ori_question": plan.options.ori_question,
            "localization": plan.options.localization,
        }
        # The vendor refuses a blank `ori_question`, so whatever is unset is left out.
        body = {"count": plan.count} | {name: value for name, value in optional.items() if value}
        url = f"{self.base_url}/v1/tools/search"
        return [(query, Request(url, {"query": query, **body})) for query in plan.queries]

    def hits_in(self, body: Any) -> list[object]:
        return rows_at(body, "results", optional="results" in body)

    def fetch_request(self, url: str) -> Request:
        return Request(f"{self.base_url}/v1/tools/fetch", {"url": url})

    def page_in(self, body: Any, url: str) -> tuple[object, object]:
        if "content" not in body and "title" not in body:
            raise UnexpectedReply
        content = body.get("content")
        return body.get("title"), _unescaped(content) if isinstance(content, str) else ""

    def balance_call(self) -> Call:
        return Call(self, "balance", "", "", Request(f"{self.base_url}/user/balance"))

    def answer_in(self, call: Call, body: Any) -> Answer:
        if call.endpoint != "balance":
            return super().answer_in(call, body)
        try:
            return Answer(balance=Balance.model_validate(body))
        except ValidationError:
            raise UnexpectedReply from None

    def _refusal(self, call: Call, reply: HttpReply) -> Failure:
        failure = super()._refusal(call, reply)
        is_refused = reply.status == 404 and failure.error.about_the_page
        if is_refused and _PDF.search(urlsplit(call.subject).path):
            message = f"DeepSeek cannot read PDFs, such as {shown_url(call.subject)}."
            chain = self._settings.chain()
            if "local" not in [getattr(each, "name", str(each).lower()) for each in chain]:
                message += " The 'local' extra can, with fallbacks=['local']."
            failure.error.args = (message,)
        return failure


def _unescaped(content: str) -> str:
    """Undo the form in which every ASCII punctuation mark has a backslash before it.

    One bare mark shows that a body is not in that form, and that its backslashes are its own.
    """
    pieces = _ESCAPED.split(content)
    return content if _PUNCTUATION.search("".join(pieces[::2])) else "".join(pieces)
