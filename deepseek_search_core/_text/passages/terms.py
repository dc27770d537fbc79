"""Turning a question into the strings, and the kind of figure, to look for in folded text."""

import re
from itertools import pairwise
from typing import NamedTuple

from ..condense import condense
from ..vocabulary import filler_for, without_filler
from ..words import HAN, HANGUL, KANA, UNSPACED_ALPHABETS, fold, grams, lazy_pattern
from .dictionary import translations

# Every term costs a pass over the page, so their number must not grow with the question.
_LONGEST_QUESTION = 200
_LONGEST_QUESTION_READ = 20_000
_MAX_TERMS = 200
_MAX_TRANSLATED = 40

_GRAM = 4
_SUPPORTING = 0.5  # the weight of a term that is only part of a word, or spans two
_FILLER_WEIGHT = 0.25

_SYLLABLES = HAN + KANA + HANGUL
_script_run = lazy_pattern(
    f"([{_SYLLABLES}]+)|([{UNSPACED_ALPHABETS}]+)|([^ {_SYLLABLES}{UNSPACED_ALPHABETS}]+)"
)

# These patterns read folded text, in which a word starts after a space.
_NUMBER_WORD = (
    r" (?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    r"|eigh|nine)(?:teen|ty)|twenty|forty|(?:hundred|thousand|million|billion|dozen)s?)(?= )"
)
_HAN_NUMBER = "[两兩二三四五六七八九十百千万萬亿半]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+"

# What a question says when it asks for a duration, a date or an amount, and what an answer has.
_ASKS_DURATION = lazy_pattern(
    r"how (?:long|often|soon)|duration"
    r"|多久|多[长長少][时時][间間]|[几幾](?:天|年|周|[个個]月)|多少[天年]"
)
_DURATION = lazy_pattern(
    r" (?:(?:milli)?second|minute|hour|day|week|month|year|decade)s? |\d ?(?:ms|s|min|h) "
    rf"|(?:\d|一|{_HAN_NUMBER}) ?(?:[个個](?:月|小时|星期|工作日)|[天周秒]|分[钟鐘]|小[时時]"
    r"|(?<!\d{4})年)"
)
_ASKS_DATE = lazy_pattern(
    r"^ *when\b|\bwhen (?:did|does|do|is|was|were|will)\b|(?:what|which) (?:year|date|day)"
    r"|release date|\b(?:wann|cuando|quand|quando|когда)\b"
    r"|什[么麼][时時][候间間]|何[时時]|哪一?[年天]|[几幾][月号]"
)
_DATE = lazy_pattern(rf"\d(?:(?<!\d\d)(?<=[12])\d{{3}}(?!\d)| ?[年月日]| {_MONTH} )| {_MONTH} +\d")
_ASKS_AMOUNT = lazy_pattern(
    r"how (?:many|much|big|large|old|far|high|tall|fast)"
    r"|\b(?:size|price|cost|percent(?:age)?|number of)\b"
    r"|\b(?:wie ?viele?|cuant[oa]s?|combien|сколько)\b"
    r"|多[少大高远重]|[几幾][个個种次]|[价價]格|[费費]用|比例|人[数數]"
)
# Digits after a letter are part of a name.
_AMOUNT = lazy_pattern(rf"\d(?<![a-z\d]\d)|{_NUMBER_WORD}|{_HAN_NUMBER}")
_FIGURES = {_ASKS_DURATION: _DURATION, _ASKS_DATE: _DATE, _ASKS_AMOUNT: _AMOUNT}


class Terms(NamedTuple):
    weights: dict[tuple[str, ...], float]
    """Each term is one string, or else a word's translations, any of which counts as the word."""
    anchors: list[str]
    """A page with none of these shares only stray letters with the question."""
    figure: re.Pattern[str] | None
    """Finds the kind of figure that the question asks for."""


def search_terms(question: str, languages: frozenset[str]) -> Terms:
    """Return the overlapping groups of letters in a question, with their weights.

    Such groups match across endings, prefixes and compounds, so no language needs a stemmer.
    The question is also translated into the pages' `languages`, if there is a dictionary.
    """
    whole = fold(question[:_LONGEST_QUESTION_READ])
    figure = next((answer() for asks, answer in _FIGURES.items() if asks().search(whole)), None)
    if len(question) > _LONGEST_QUESTION:
        question = condense(question[:_LONGEST_QUESTION_READ], _LONGEST_QUESTION)
    question = fold(question)
    weights, anchors = _letter_groups(without_filler(question).strip() or question)
    heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:_MAX_TERMS]
    terms: dict[tuple[str, ...], float] = {(term,): weights[term] for term in heaviest}
    del anchors[_MAX_TERMS:]
    for language in sorted(languages):
        for word, glosses in translations(question, language)[:_MAX_TRANSLATED]:
            # A single Chinese character has many meanings, and stands inside many words.
            terms[glosses] = 1.0 if len(word) > 1 else _SUPPORTING
            anchors += glosses if len(word) > 1 else ()
    return Terms(terms, anchors, figure)


def _letter_groups(question: str) -> tuple[dict[str, float], list[str]]:
    weights: dict[str, float] = {}
    anchors: list[str] = []
    words: list[str] = []
    for syllables, letters, word in _script_run().findall(question):
        if syllables:
            pairs = grams(syllables, 2)
            weights |= dict.fromkeys(syllables, _SUPPORTING) | dict.fromkeys(pairs, 1.0)
            anchors += pairs
        elif letters:
            weights |= dict.fromkeys(grams(letters, 3), _SUPPORTING)
            anchors += grams(letters, _GRAM)
        else:
            words.append(word)

    filler = filler_for(words)
    if not anchors and filler.issuperset(words):
        filler = frozenset()
    for word in words:
        if word in filler:
            weights[f" {word} "] = _FILLER_WEIGHT
            continue
        parts = grams(f" {word} ", _GRAM)
        # A long word has more parts, and tells more than a short one, but not in proportion.
        weights |= dict.fromkeys(parts, len(parts) ** -0.5)
        anchors += _anchors(word)
    for left, right in pairwise(words):
        if left not in filler or right not in filler:
            weights[f"{left[-_GRAM:]} {right[:_GRAM]}"] = _SUPPORTING
    return weights, anchors


def _anchors(word: str) -> list[str]:
    """Return the start of a word, and as much of it as marks it out inside another."""
    if len(word) <= 2:
        return [f" {word} "]
    start = " " + word[:_GRAM]
    if len(word) <= _GRAM:
        return [start.removesuffix("s") if len(word) == _GRAM else start]
    # Arabic and Hebrew join the article to the word, so there the end is what stays the same.
    return [start, word[-_GRAM:] if "\u0590" <= word < "\u0700" else word[: _GRAM + 1]]
