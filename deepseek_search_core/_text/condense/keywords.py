"""Reading a question as the pieces that a search query can be built from."""

import unicodedata
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ..breaks import natural_cut
from ..patterns import lazy_pattern
from ..vocabulary import without_filler
from ..words import UNSPACED

_LONGEST_COMPOUND = 12


class Role(Enum):
    WORD = "word"
    PHRASE = "phrase"
    EXCLUSION = "exclusion"


class Keyword(NamedTuple):
    text: str
    role: Role = Role.WORD
    opens_sentence: bool = False
    emphasised: bool = False
    """It stood in a direct question, or in a phrase too long to keep."""


_WIDE_PUNCTUATION = r"\u3001-\u3004\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_BETWEEN_WORDS = rf'\s"\u201c\u201d{_WIDE_PUNCTUATION}'
_QUOTED = (
    r'"[^"]*"|\u201c[^"\u201c\u201d]+\u201d|\u300c[^"\u300c\u300d]+\u300d'
    r'|\u300a[^"\u300a\u300b]+\u300b'
)
# A stack frame names the asker's own files, which no search will find; the error itself remains.
_STACK_FRAME = (
    r'Traceback \(most recent call last\):|File "[^"]{1,300}", line \d+(?:, in [^\s"]+)?'
    # Python follows each frame with its line of source.
    r'(?:.{0,200}?(?=\s(?:File "|[\w.]{0,80}(?:Error|Exception): )))?'
    r'|at (?:(?:async |new )?[^\s"]{1,200} ?\([^()"]{1,300}:\d+\)|[^\s"]{1,300}:\d+:\d+)'
)
_piece = lazy_pattern(
    rf"(?P<frame>{_STACK_FRAME})"
    r"|(?P<thanks>(?i:thank(?:s| you) in advance|good (?:morning|afternoon|evening)))"
    r"|(?P<flag>(?<!\S)--[A-Za-z][A-Za-z0-9-]*)"
    rf'|(?P<exclusion>(?<!\S)-(?!-)(?:{_QUOTED}|"?[^{_BETWEEN_WORDS}]+))'
    # Meant as an exclusion, but with no space before it not one: safest sent as neither.
    rf"|(?P<unclear>(?<=[{_WIDE_PUNCTUATION}])-(?!\d)(?:{_QUOTED}|\w+))"
    # A quotation mark straight after a letter or digit is inches, or closes something.
    rf'|(?P<phrase>(?:(?<![A-Za-z0-9])|(?!"))(?:{_QUOTED}))'
    rf"|(?P<unspaced>[{UNSPACED}]+)"
    rf"|(?P<word>[^{_BETWEEN_WORDS}{UNSPACED}]+)"
    r"|(?P<stop>[\u3002\uff01\uff1f])"
)
_word_joint = lazy_pattern(r"[()\[\]{}<>|;`*\u2014\u2026]+|\.{2,}|(?<=\w)--+|,(?!\d)|=(?=')")
_leading_hyphens = lazy_pattern(r"(?<!\S)-+")
_letters = lazy_pattern(r"\w+")
_operator = lazy_pattern(r"(?i)\b(site|lang|after|before):")


def read_keywords(question: str, longest: int) -> list[Keyword]:
    """Split a question into words, phrases and exclusions.

    Each is safe to send beside any other: none is an operator or an exclusion that the question
    did not have, and none has an open quotation mark. A phrase over `longest` becomes its words.
    """
    keywords: list[Keyword] = []
    sentence: list[Keyword] = []
    for found in _piece().finditer(question):
        piece = found.group()
        for keyword in _keywords_in(piece, found.lastgroup, longest):
            sentence.append(keyword if sentence else keyword._replace(opens_sentence=True))
        if piece[-1] in "?\uff1f\u061f":
            sentence = [keyword._replace(emphasised=True) for keyword in sentence]
        if piece[-1] in ".!?\u3002\uff01\uff1f\u061f\u0964":
            keywords += sentence
            sentence = []
    return keywords + sentence


def _keywords_in(piece: str, group: str | None, longest: int) -> list[Keyword]:
    if not any(map(str.isalnum, piece)):
        return []
    match group:
        case "exclusion":
            closed = piece + '"' if piece.count('"') == 1 else piece.rstrip(".,;:!?)")
            return [Keyword(closed, Role.EXCLUSION)]
        case "phrase" if len(piece) <= longest:
            return [Keyword(piece, Role.PHRASE)]
        case "phrase":
            # Inside the quotation marks a leading hyphen excluded nothing, so it must not now.
            inner = _leading_hyphens().sub("", piece[1:-1])
            return [word._replace(emphasised=True) for word in read_keywords(inner, longest)]
        case "flag":
            return [Keyword(piece[:longest])]
        case "unspaced":
            # With no dictionary, whatever lies between two fillers is kept as one piece.
            spaced = without_filler(piece)
            return [Keyword(word) for run in spaced.split() for word in _chop(run, longest)]
        case "word":
            return list(map(Keyword, _words(piece, longest)))
    return []


def _words(piece: str, longest: int) -> Iterator[str]:
    for part in _word_joint().split(piece):
        for word in map(_trim, _operator().sub(r"\1 ", part).split()):
            if len(word) > longest:  # an address or a path, whose parts may still be of use
                yield from (part[:longest] for part in _letters().findall(word))
            elif word:
                yield word


def _chop(run: str, longest: int) -> Iterator[str]:
    """Cut a run that would take most of the query into pieces that can compete for it."""
    size = max(1, min(longest, max(longest // 2, _LONGEST_COMPOUND)))
    while run:
        cut = natural_cut(run, size)
        yield run[:cut]
        run = run[cut:]


def _trim(word: str) -> str:
    """Strip the punctuation around a word, but not that of ".NET", "$5", "C++" or "5%"."""
    inside = [
        index
        for index, char in enumerate(word)
        if char == "_" or unicodedata.category(char)[0] in "LNM"
    ]
    if not inside:
        return ""
    start, end = inside[0], inside[-1] + 1
    if start and word[start - 1] in ".$€£¥@#":
        start -= 1
    return word[start : len(word) - len(word[end:].lstrip("+#%"))]
