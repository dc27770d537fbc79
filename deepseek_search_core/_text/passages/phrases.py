"""The quoted phrases of a question, which are looked for as they are written."""

import re
from collections.abc import Sequence

from ..._base.sanitize import one_line
from ..words import lazy_pattern

_MOST_PHRASES = 8  # Each costs a pass over the text.

_quoted = lazy_pattern(r'(?<![0-9A-Za-z])(-?)["“「]([^"“”「」]{1,300})["”」]')
# Markdown's emphasis, or a wrapped line of a quotation, may stand between two words.
_BETWEEN_WORDS = r"[*`]*+\s[\s*`>]*?"


def phrases_in(question: str) -> dict[str, re.Pattern[str]]:
    """Each phrase, with the pattern that finds it in lower-case text. `-"this"` is none."""
    quoted = [one_line(it) for minus, it in _quoted().findall(question) if not minus]
    return {phrase: _pattern(phrase.lower()) for phrase in quoted[:_MOST_PHRASES] if phrase}


def _pattern(phrase: str) -> re.Pattern[str]:
    first, *rest = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    # `ZX-99` is not in `ZX-999`. This look back comes second, so that `re` can skip ahead.
    start = f"(?<![0-9a-z]{first})" if re.match("[0-9a-z]", phrase) else ""
    end = "(?![0-9a-z])" if re.match("[0-9a-z]", phrase[-1]) else ""
    return re.compile(_BETWEEN_WORDS.join([first + start, *rest]) + end)


def absence_notes(question: str, texts: Sequence[str]) -> list[str]:
    """A line for each phrase that none of the texts holds."""
    return [
        f'The exact phrase "{phrase}" is absent from the text that was read.'
        for phrase, pattern in phrases_in(question).items()
        if not any(pattern.search(text.lower()) for text in texts)
    ]
