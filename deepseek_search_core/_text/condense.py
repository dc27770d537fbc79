"""Shortening a question to fit a search engine's limit."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log2
from typing import Literal, NamedTuple

from .breaks import chopped
from .vocabulary import HEDGES, NEGATIONS, filler_for, is_everyday, without_filler
from .words import UNSPACED, fold, grams, lazy_pattern, unspaced_run

_LONGEST_COMPOUND = 12


Role = Literal["word", "phrase", "exclusion"]


class Keyword(NamedTuple):
    text: str
    role: Role = "word"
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
            return [Keyword(closed, "exclusion")]
        case "phrase" if len(piece) <= longest:
            return [Keyword(piece, "phrase")]
        case "phrase":
            # Inside the quotation marks a leading hyphen excluded nothing, so it must not now.
            inner = _leading_hyphens().sub("", piece[1:-1])
            return [word._replace(emphasised=True) for word in read_keywords(inner, longest)]
        case "flag":
            return [Keyword(piece[:longest])]
        case "unspaced":
            # With no dictionary, whatever lies between two fillers is kept as one piece.
            runs = without_filler(piece).split()
            # A run that would take most of the query is cut into pieces that can compete for it.
            size = min(longest, max(longest // 2, _LONGEST_COMPOUND))
            return [Keyword(word) for run in runs for word in chopped(run, size)]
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


_ERROR_CODE = 6.0
_IDENTIFIER = 3.0
_NAME = 1.5
_EMPHASIS = 1.3
_EVERYDAY = 0.3
_STEM = 6
_LONG_WORD = 10
_LONGEST_ACRONYM = 3  # among filler words: "WHO" and "US" are names, "PLEASE" is not

_error_code = lazy_pattern(r"[A-Z]_[A-Z]|^0x|[a-z](?:Error|Exception)$|^[A-Z]+-?\d{3}")
_identifier = lazy_pattern(r"[\d_]|\w\w[.:]+\w\w|\w[+#]|^\.\w|^--|[a-z][A-Z]|[A-Z]{2}")


@dataclass
class Candidate:
    """A keyword that may go into the query, with all its mentions counted."""

    text: str
    position: int
    role: Role = "word"
    worth: float = 0.0
    is_exact: bool = False  # an identifier, a number or a name: no other word would do
    is_asked: bool = False  # a telling word of the direct question


def weigh(keywords: Sequence[Keyword]) -> list[Candidate]:
    """Return each distinct keyword that is not filler, joined to the negation before it."""
    folded = [fold(keyword.text).split() for keyword in keywords]
    filler = filler_for([word for words in folded for word in words])
    texts = [keyword.text for keyword in keywords]
    shouted = " ".join(texts).isupper() and not any(map(unspaced_run().match, texts))

    candidates: dict[str, Candidate] = {}
    mentions: Counter[str] = Counter()
    negation = ""
    for position, (keyword, words) in enumerate(zip(keywords, folded, strict=True)):
        if keyword.opens_sentence or keyword.role == "exclusion":
            negation = ""
        if keyword.role == "word":
            lower = keyword.text.lower()
            if lower in NEGATIONS or lower.endswith(("n't", "n\u2019t")):
                negation = keyword.text
                continue
            if negation and lower in HEDGES:
                negation = ""
                continue
            if shouted:
                keyword = keyword._replace(text=lower)
            if _is_filler(keyword, words, filler):
                continue

        worth, is_exact = _worth(keyword, words, negated=bool(negation))
        # People tend to name their subject first.
        worth *= 2 - position / len(keywords)
        key = _key(keyword, words)
        mentions.update(set(_stems(key)))
        # A word is sent with its negation or not at all; a phrase must be able to fit by itself.
        negated = f"{negation} " if negation and keyword.role == "word" else ""
        first = Candidate(negated + texts[position], position, keyword.role)
        candidate = candidates.setdefault(key, first)
        if negated and not candidate.text.startswith(negated) and " " not in candidate.text:
            candidate.text, candidate.position = first.text, position
        candidate.worth = max(candidate.worth, worth)
        candidate.is_exact |= is_exact
        candidate.is_asked |= keyword.emphasised and not all(map(is_everyday, words))
        negation = ""

    for key, candidate in candidates.items():
        stems = _stems(key)
        candidate.worth *= 1 + log2(sum(mentions[stem] for stem in stems) / len(stems))
    return list(candidates.values())


def _is_filler(keyword: Keyword, words: Sequence[str], filler: frozenset[str]) -> bool:
    if not filler.issuperset(words) and "".join(words) not in filler:
        return False
    if len(words) > 1:
        return not _identifier().search(keyword.text)
    is_acronym = keyword.text.isupper() and len(keyword.text) <= _LONGEST_ACRONYM
    return not (is_acronym and _is_name(keyword) and words != ["i"])


def _is_name(keyword: Keyword) -> bool:
    return keyword.text[0].isupper() and (not keyword.opens_sentence or keyword.text[1:].isupper())


def _worth(keyword: Keyword, words: Sequence[str], *, negated: bool) -> tuple[float, bool]:
    """Return what one mention is worth, and whether it is an identifier, number or name."""
    text = keyword.text
    emphasis = _EMPHASIS if keyword.emphasised or negated else 1.0
    if _error_code().search(text):
        return _ERROR_CODE * emphasis, True
    if len(text) > 1 and _identifier().search(text):
        return _IDENTIFIER * emphasis, True
    if _is_name(keyword) or text.isdigit():
        return _NAME * emphasis, True
    is_unspaced = bool(unspaced_run().match(text))
    if (all(map(is_everyday, words)) and not negated) or (is_unspaced and len(text) == 1):
        return _EVERYDAY * emphasis, False
    # In every language longer words tend to be rarer. One Chinese character is about three letters.
    letters = len(text) * (3 if is_unspaced else 1)
    return (min(letters, _LONG_WORD) / _LONG_WORD) ** 0.5 * emphasis, False


def _key(keyword: Keyword, words: Sequence[str]) -> str:
    """Return what two mentions of the same thing have in common."""
    text = keyword.text
    if keyword.role != "word" or _identifier().search(text) or unspaced_run().match(text):
        return text.casefold()
    if _is_name(keyword) and len(text) > _STEM:  # "Austria" is not "Australia".
        return " ".join(words).removesuffix("s")
    return " ".join(word.removesuffix("s")[:_STEM] for word in words)


def _stems(key: str) -> list[str]:
    """Return the parts whose repeats count: with no spaces, a word recurs inside other pieces."""
    return grams(key, 2) if unspaced_run().match(key) else [key]


# A pasted log or JSON body is all names and quotes, and must leave room for the question itself.
_CROWDED_SHARE = 0.75


def condense(question: str, max_chars: int) -> str:
    """Return the most telling words of `question` that fit in `max_chars`, in their order.

    Quoted phrases and exclusions are kept first, then identifiers, numbers and names, then the
    words that the question repeats or opens with. A question that fits is returned unchanged.
    """
    if len(question) <= max_chars:
        return question
    if max_chars <= 0:
        return ""
    keywords = read_keywords(question, max_chars)
    return _choose(weigh(keywords), max_chars) or _last_resort(question, keywords, max_chars)


def _choose(candidates: Sequence[Candidate], max_chars: int) -> str:
    best_first = sorted(candidates, key=lambda candidate: -candidate.worth)
    explicit = [candidate for candidate in best_first if candidate.role != "word"]
    exact = [candidate for candidate in best_first if candidate.is_exact]
    crowded = int(max_chars * _CROWDED_SHARE)

    query: dict[int, str] = {}
    # Exclusions alone find nothing, so they never push out the last thing to search for.
    wanted = [each for each in explicit + exact + best_first if each.role != "exclusion"]
    _add_fitting(query, wanted[:1], max_chars)
    _add_fitting(query, explicit, max_chars if _all_fit(query, explicit, max_chars) else crowded)
    if not _all_fit(query, exact, max_chars):
        _add_fitting(query, exact, crowded)
        _add_fitting(query, [each for each in best_first if each.is_asked], max_chars)
    return _add_fitting(query, exact + best_first, max_chars)


def _all_fit(query: dict[int, str], candidates: Sequence[Candidate], max_chars: int) -> bool:
    words = query | {each.position: each.text for each in candidates}
    return len(" ".join(words.values())) <= max_chars


def _add_fitting(query: dict[int, str], candidates: Sequence[Candidate], max_chars: int) -> str:
    """Add to `query`, which holds words by their position, and return it as text."""
    room = max_chars - sum(len(word) + 1 for word in query.values())
    for each in candidates:
        if each.position not in query and len(each.text) <= room:
            query[each.position] = each.text
            room -= len(each.text) + 1
    return " ".join(word for _, word in sorted(query.items()))


def _last_resort(question: str, keywords: Sequence[Keyword], max_chars: int) -> str:
    """Make a query from nothing but filler, symbols, or exclusions too long to keep."""
    everything = [Candidate(each.text, position) for position, each in enumerate(keywords)]
    if filler := _add_fitting({}, everything, max_chars):
        return filler
    if keywords:
        exclusion = keywords[0].text
        if exclusion.endswith('"'):
            return (exclusion[: max_chars - 1].rstrip() + '"')[:max_chars]
        return exclusion[:max_chars]
    return "".join(question.replace('"', "").split()).lstrip("-")[:max_chars] or "?"
