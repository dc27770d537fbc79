"""Make text from users and the web safe to encode, and to show on one line."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What copying and pasting leaves around a value: marks without width, and quotes.
_WRAPPING = " \ufeff\u200b\u200e\u200f\"'`“”‘’<>"


def well_formed(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot encode."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def one_line(text: str, max_chars: int | None = None) -> str:
    """Fold white space and control characters into single spaces, and shorten to `max_chars`."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", well_formed(text))
    line = " ".join(text.split())
    if max_chars is not None and len(line) > max_chars:
        return line[: max_chars - 1] + "…"
    return line


def unwrap(value: str) -> str:
    """Strip white space, byte-order marks, and quotes or brackets around a whole value."""
    value = value.strip().strip("\ufeff\u200b\u200e\u200f").strip()
    return value.strip(_WRAPPING) if value[:1] in _WRAPPING else value
