"""What an HTTP status and an error body mean, unless a provider knows better."""

import re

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
from .._http.sender import HttpReply
from ._reading import dig

ErrorType = type[DeepSeekSearchError]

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
ADVICE: dict[ErrorType, str] = {
    AuthenticationError: "Check the key in {key_variable} or api_key=.",
    ConfigurationError: "Check the base URL; redirects are not followed.",
    InsufficientBalanceError: "Top up the account.",
    InvalidRequestError: "Change the request.",
    PageUnavailableError: "Try another source.",
    RateLimitError: "Try again later.",
    ServiceUnavailableError: "Try again later.",
}
_MESSAGE_PATHS: list[tuple[str | int, ...]] = [
    ("error", "message"),
    ("error", "detail"),
    ("error", 0, "message"),
    ("errors", 0, "message"),
    ("detail", "error"),
    ("error",),
    ("message",),
]
REQUEST_ID = re.compile(r"\s*\(request_id: ?([\w-]{1,64})\)")
NAMED_LIMIT = re.compile(r"current QPS: ?(\d{1,6}(?:\.\d+)?)")


def usual_error_type(reply: HttpReply, endpoint: Endpoint) -> ErrorType:
    body = reply.body.strip()
    if reply.status in _ABOUT_THE_PAGE and body.startswith(b"<"):
        return ServiceUnavailableError  # a gateway's or a firewall's page, not the API's answer
    # An empty 404 comes from a server that has no such endpoint.
    if endpoint == "fetch" and reply.status in _ABOUT_THE_PAGE and (body or reply.status != 404):
        return PageUnavailableError
    if 300 <= reply.status < 400:
        return ConfigurationError
    default = InvalidRequestError if reply.status // 100 == 4 else ServiceUnavailableError
    return _BY_STATUS.get(reply.status, default)


def message_in(reply: HttpReply) -> str:
    """The provider's own words."""
    body = reply.json
    for path in _MESSAGE_PATHS:
        if isinstance(text := dig(body, *path), str):
            return text
    return reply.body.decode("utf-8", "replace") if body is None else str(body)


def short_reason(message: str) -> str:
    plain = re.sub(r"<[^<>]*>", " ", REQUEST_ID.sub("", message[:4000]))
    return one_line(plain, 160).rstrip(".") or "no reason given"
