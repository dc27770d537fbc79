"""The quoted phrases of a question, which are looked for as they are written."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..._base.sanitize import one_line
from ..words import UNSPACED, lazy_pattern, unspaced_run

_MOST_PHRASES = 8  # Each costs a pass over the text.

_quoted = lazy_pattern(r'(?<![0-9A-Za-z])(-?)["“「]([^"“”「」]{1,300})["”」]')
_token = lazy_pattern(rf"( ?)([^\W_{UNSPACED}]+|\S)")
# Emphasis, code, escapes, a link's two ends, and the margin of a quotation.
_MARKUP = {mark: re.escape(mark) for mark in "*_`\\["} | {
    "]": r"\]\((?:[^\n()]|\([^\n()]{0,99}+\)){0,500}+\)",
    ">": r"(?<![^\s>])>",
}
_ALIKE = ("'’", "-\u2010\u2011\u2013", ",，", ":：", ";；", "?？", "!！", "(（", ")）")


def phrases_in(question: str) -> dict[str, re.Pattern[str]]:
    """Each phrase, with the pattern that finds it in lower-case text. `-"this"` is none."""
    quoted = [one_line(it) for minus, it in _quoted().findall(question) if not minus]
    return {phrase: _pattern(phrase.lower()) for phrase in quoted[:_MOST_PHRASES] if phrase}


def _pattern(phrase: str) -> re.Pattern[str]:
    """Find the phrase as a reader would see it, through Markdown's marks and wrapped lines."""
    # A mark that the phrase has is text. So no run of marks can be read in two ways.
    marks = [markup for mark, markup in _MARKUP.items() if mark not in phrase]
    unseen = f"(?:{'|'.join(marks)})*+"
    tokens = _token().findall(phrase)
    parts = [_spellings(tokens[0][1])]
    for (_, before), (space, token) in pairwise(tokens):
        # Chinese may have a space anywhere, or none.
        times = "*+" if unspaced_run().search(before + token) else "++" if space else "{0}"
        parts += rf"{unseen}(?:\s{unseen}){times}", _spellings(token)
    # `ZX-99` is not in `ZX-999`. This look back comes second, so that `re` can skip ahead.
    start = f"(?<![0-9a-z]{parts[0]})" if re.match("[0-9a-z]", phrase) else ""
    end = "(?![0-9a-z])" if re.match("[0-9a-z]", phrase[-1]) else ""
    return re.compile("".join([parts[0], start, *parts[1:], end]))


def _spellings(token: str) -> str:
    return next((f"[{alike}]" for alike in _ALIKE if token in alike), re.escape(token))


def absence_notes(question: str, texts: Sequence[str]) -> list[str]:
    """A line for each phrase that none of the texts holds."""
    return [
        f'The exact phrase "{phrase}" is absent from the text that was read.'
        for phrase, pattern in phrases_in(question).items()
        if not any(pattern.search(text.lower()) for text in texts)
    ]
