"""What the stand-in can answer, faults included."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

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
