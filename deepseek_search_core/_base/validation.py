"""Read values as people and models type them, and report what is wrong in one line."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import ValidationError

from .errors import ConfigurationError, DeepSeekSearchError, InvalidRequestError
from .sanitize import one_line, unwrap

T = TypeVar("T")

_LIST_SEPARATOR = re.compile(r"[,;，、\r\n]")
_QUOTED = r"""'[^']*+'|"[^"]*+"|“[^”]*+”|‘[^’]*+’"""
_QUOTED_ITEMS = re.compile(rf"(?:(?:{_QUOTED})[\s,，、]*+)*+")
_BARE_SEPARATOR = re.compile(r"[,，、](?=\s|https?://|[\w-]+\.[a-z])")


def as_list(value: object, separator: re.Pattern[str] = _LIST_SEPARATOR) -> list[Any]:
    """Accept a list, one string for a list, or a list written out. Blank items are dropped."""
    if isinstance(value, str):
        written = _written_list(value.strip())
        value = separator.split(value.strip()) if written is None else written
    if value is None:
        return []
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        return [value]
    return [item for item in value if (unwrap(item) if isinstance(item, str) else item)]


def _written_list(text: str) -> list[Any] | None:
    """Read a list as JSON or Python writes one, or as a model does with no quotes at all."""
    if text[:1] + text[-1:] not in ("[]", "()", "{}"):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return items
    inside = text[1:-1].strip()
    if _QUOTED_ITEMS.fullmatch(inside):
        return [item[1:-1] for item in re.findall(_QUOTED, inside)]
    if text[0] == "[" and "[" not in inside and "]" not in inside:
        return [item.strip() for item in _BARE_SEPARATOR.split(inside)]
    return None


def validated(
    build: Callable[..., T],
    values: Mapping[str, Any],
    error_type: type[DeepSeekSearchError] = InvalidRequestError,
    shown_name: Callable[[str], str] = str,
) -> T:
    """Build a pydantic model, raising one of our errors in place of pydantic's."""
    try:
        return build(**values)
    except ValidationError as error:
        problems = error.errors(include_input=False)
    # Raised out here because pydantic's error keeps its input, which may be a key.
    lines: dict[object, str] = {}
    for problem in problems:
        if isinstance(problem.get("ctx", {}).get("error"), ConfigurationError):
            error_type = ConfigurationError
        name = str(problem["loc"][0]) if problem["loc"] else ""
        message = re.sub(r"^Value error, | after validation", "", problem["msg"])
        message = "no such option" if problem["type"] == "extra_forbidden" else message
        # One for each field. The later ones are about the other types that it could have.
        lines.setdefault(name, f"{shown_name(name)}: {message}" if name else message)
    raise error_type(one_line("; ".join(lines.values()), 400))
