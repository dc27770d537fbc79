"""What each keyword of a question is worth to a search."""

from collections import Counter
from collections.abc import Sequence
from math import log2

from ..patterns import lazy_pattern
from ..vocabulary import HEDGES, NEGATIONS, filler_for, is_everyday
from ..words import fold, grams, unspaced_run
from .keywords import Keyword, Role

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


class Candidate:
    """A keyword that may go into the query, with all its mentions counted."""

    def __init__(self, text: str, position: int, role: Role = Role.WORD) -> None:
        self.text = text
        self.position = position
        self.role = role
        self.worth = 0.0
        self.is_exact = False  # an identifier, a number or a name: no other word would do
        self.is_asked = False  # a telling word of the direct question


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
        if keyword.opens_sentence or keyword.role is Role.EXCLUSION:
            negation = ""
        if keyword.role is Role.WORD:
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
        negated = f"{negation} " if negation and keyword.role is Role.WORD else ""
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
    if keyword.role is not Role.WORD or _identifier().search(text) or unspaced_run().match(text):
        return text.casefold()
    if _is_name(keyword) and len(text) > _STEM:  # "Austria" is not "Australia".
        return " ".join(words).removesuffix("s")
    return " ".join(word.removesuffix("s")[:_STEM] for word in words)


def _stems(key: str) -> list[str]:
    """Return the parts whose repeats count: with no spaces, a word recurs inside other pieces."""
    return grams(key, 2) if unspaced_run().match(key) else [key]
