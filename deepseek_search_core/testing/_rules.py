"""What the vendor answers: its errors, its checks on a request, and its limits."""

import ipaddress
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import urlsplit

_ERRORS = {
    400: ("invalid_request_error", "Invalid request"),
    401: ("authentication_error", "Authentication Fails, Your api key is invalid"),
    402: ("unknown_error", "Insufficient Balance"),
    403: ("permission_error", "URL is not allowed"),
    404: ("not_found_error", "failed to fetch URL"),
    429: ("rate_limit_error", "Too many requests. Please pace your requests reasonably."),
    504: ("gateway_timeout_error", "Request timeout"),
}


@dataclass(frozen=True)
class Reply:
    """A scripted answer. A `body` of text or bytes is sent as it is, anything else as JSON."""

    status: int = 200
    body: Any = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    fault: Literal["reset", "truncate", "drip"] | None = None
    """Drop the connection with no answer, or half-way through; or send ten bytes a second."""

    @classmethod
    def error(cls, status: int, message: str | None = None, **options: Any) -> Self:
        """An error body in the vendor's shape."""
        kind, usual = _ERRORS.get(status, ("internal_error", "Internal server error"))
        error = {
            "message": f"{message or usual} (request_id: {uuid.uuid4()})",
            "type": kind,
            "param": None,
            "code": "invalid_request_error" if status < 500 else kind,
        }
        return cls(status, {"error": error}, **options)


class Limiter:
    """At most `limit` requests in any one second. The vendor's own algorithm is unknown."""

    def __init__(self) -> None:
        self._accepted: defaultdict[str, deque[float]] = defaultdict(deque)

    def refusal(self, limits: dict[str, int | None]) -> Reply | None:
        """Count a request against every limit, or refuse it if one is full."""
        now = time.monotonic()
        for name, limit in limits.items():
            accepted = self._accepted[name]
            while accepted and accepted[0] <= now - 1:
                accepted.popleft()
            if limit is not None and len(accepted) >= limit:
                # What the vendor says of a domain's limit is unknown, so it gets no number.
                named = f" Your current QPS: {limit}" if name in ("search", "fetch") else ""
                return Reply.error(429, _ERRORS[429][1] + named)
        for name in limits:
            self._accepted[name].append(now)
        return None


def check_search(body: dict[str, Any]) -> Reply | None:
    for name in ("query", "ori_question"):
        text = body.get(name, None if name == "query" else "absent")
        if not isinstance(text, str) or not text.strip():
            return Reply.error(400, f"'{name}' must not be blank")
        if len(text) > 128:
            return Reply.error(400, f"'{name}' must be at most 128 characters")
    count = body.get("count", 10)
    if type(count) is not int or not 1 <= count <= 50:
        return Reply.error(400, "'count' must be an integer from 1 to 50")
    if not isinstance(body.get("need_content", False), bool):
        return Reply.error(400, "'need_content' must be a boolean")
    if "localization" in body and not _address(body["localization"]):
        return Reply.error(400, "'localization' must be an IP address")
    return None


def check_fetch(body: dict[str, Any]) -> Reply | None:
    url = str(body.get("url"))
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        return Reply.error(400, "'url' must be an http(s) URL without credentials")
    if len(url) > 8192:
        return Reply.error(400, "'url' must be at most 8192 characters")
    address = _address(parts.hostname)
    return Reply.error(403) if address and not address.is_global else None


def _address(text: Any) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
