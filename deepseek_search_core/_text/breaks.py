"""Where text can be cut."""

import unicodedata
from collections.abc import Iterator

from .words import HAN, lazy_pattern

_CLOSERS = r"\"'\u201d\u2019\u00bb)\]\u300d\u300f\uff09"
# Full stops of Chinese, Japanese, the Indic scripts, Arabic, Urdu, Armenian, Amharic, Burmese
# and Khmer. Unlike ".", they have no second use, so they need no space after them.
_PLAIN_STOPS = r"\u3002\uff01\uff1f\u0964\u0965\u061f\u06d4\u0589\u1362\u104b\u17d4"

# Not after an initial or a title ("J.", "Dr."), nor before a lower-case word ("etc. and").
_AFTER_STOP = rf"(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)[{_CLOSERS}]*(?:\[\d+\])*\s++(?![> ]*+[a-z])"

sentence_end = lazy_pattern(
    rf"[.!?{_PLAIN_STOPS}](?:"
    rf"(?<![.!?])[{_CLOSERS}]*\s*"
    rf"|(?<=[{HAN}][!?])(?![!?])[{_CLOSERS}]*\s*"  # Chinese is often typed with these too.
    rf"|{_AFTER_STOP})"
)
full_stop = lazy_pattern(rf"\.{_AFTER_STOP}")
"""`sentence_end` for text whose only stop is ".". One character is much quicker to look for."""
_BREAKS_BEST_FIRST = (
    lazy_pattern(r"\n[^\S\n]*+\n"),
    lazy_pattern(r"\n"),
    sentence_end,
    lazy_pattern(r"[\s\u200b\u3001\uff0c\uff1b]"),
)


def natural_cut(text: str, limit: int) -> int:
    """Return where to cut `text` so that at most `limit` characters come before the cut.

    The cut follows the last paragraph break in the second half of the allowance, or else the last
    line break, sentence or word. White space stays with the text before it where it fits.
    """
    if len(text) <= limit:
        return len(text)
    if limit <= 0:
        return 0
    for pattern in _BREAKS_BEST_FIRST:
        # One character past the limit shows whether a sentence or word ends exactly on it.
        for found in reversed(list(pattern().finditer(text, limit // 2, limit + 1))):
            if found.end() <= limit or text[limit].isspace():
                return min(found.end(), limit)
    # Step back so that a letter keeps its accents and vowel signs.
    cuts = range(limit, limit // 2, -1)
    return next((cut for cut in cuts if unicodedata.category(text[cut])[0] != "M"), limit)


def chopped(text: str, size: int) -> Iterator[str]:
    """Yield all of `text`, in pieces of at most `size` characters that end at natural cuts."""
    start = 0
    while ahead := text[start : start + size + 1]:
        yield (piece := ahead[: natural_cut(ahead, size)])
        start += len(piece)
