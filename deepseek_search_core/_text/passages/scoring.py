"""How well each unit of some pages answers a question."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ..words import fold
from .terms import search_terms
from .units import Unit

_SATURATION = 1.2  # BM25's k1
_LENGTH_PENALTY = 0.75  # BM25's b
# Above BM25's 1, because groups of letters often match by chance, and mostly the common ones.
_RARITY_POWER = 1.5
_FROM_LEADS = 0.5
# An answer follows the words that match more often than it comes before them.
_FROM_PREVIOUS, _FROM_NEXT = 0.4, 0.25
_ACROSS_PARAGRAPHS = 0.5


class Scores(NamedTuple):
    own: list[float]
    """For each unit, the match of its own words."""
    in_context: list[float]
    """The same, plus what it gains from its paragraph, its leads and its neighbours."""


def score_pages(pages: Sequence[tuple[str, Sequence[Unit]]], question: str) -> list[Scores]:
    """Score the units of several pages on one scale. All are 0 if nothing matches."""
    folded = [f" {fold(text[unit.start : unit.end])} " for text, units in pages for unit in units]
    paragraphs: list[int] = []
    for _, units in pages:
        first = paragraphs[-1] + 1 if paragraphs else 0
        paragraphs += [first + unit.paragraph for unit in units]
    own, shared = _bm25(folded, paragraphs, question)

    scores = []
    end = 0
    for _, units in pages:
        start, end = end, end + len(units)
        scores.append(_with_context(units, own[start:end], shared[start:end]))
    return scores


def _bm25(
    folded: Sequence[str], paragraphs: Sequence[int], question: str
) -> tuple[list[float], list[float]]:
    """Return, for each unit, its own score and its paragraph's."""
    own = [0.0] * len(folded)
    terms = search_terms(question)
    # Searching one string for a few terms is far quicker than indexing every word in it.
    joined = "".join(folded)
    if not any(anchor in joined for anchor in terms.anchors):
        return own, own

    sizes = list(map(len, folded))
    ends = list(accumulate(sizes))
    paragraph_sizes = [0] * (paragraphs[-1] + 1)
    for paragraph, size in zip(paragraphs, sizes, strict=True):
        paragraph_sizes[paragraph] += size
    paragraph_norms = _length_norms(paragraph_sizes)
    shared = [0.0] * len(paragraph_sizes)

    for term, weight in terms.weights.items():
        if (found := joined.find(term)) < 0:
            continue
        holders = []
        counts: dict[int, int] = {}
        while found >= 0:
            index = bisect_right(ends, found)
            holders.append(index)
            paragraph = paragraphs[index]
            counts[paragraph] = counts.get(paragraph, 0) + 1
            found = joined.find(term, ends[index])
        gain = weight * _rarity(len(holders), len(own))
        for index in holders:
            own[index] += gain
        gain = weight * _rarity(len(counts), len(shared))
        for paragraph, count in counts.items():
            shared[paragraph] += gain * count / (count + paragraph_norms[paragraph])

    own = [score / (1 + norm) for score, norm in zip(own, _length_norms(sizes), strict=True)]
    return own, [shared[paragraph] for paragraph in paragraphs]


@lru_cache(maxsize=1024)
def _rarity(holders: int, total: int) -> float:
    return math.pow(math.log(1 + (total - holders + 0.5) / (holders + 0.5)), _RARITY_POWER)


def _length_norms(sizes: Sequence[int]) -> list[float]:
    fixed = _SATURATION * (1 - _LENGTH_PENALTY)
    per_char = _SATURATION * _LENGTH_PENALTY * len(sizes) / sum(sizes)
    return [fixed + per_char * size for size in sizes]


def _with_context(units: Sequence[Unit], own: list[float], shared: list[float]) -> Scores:
    total = [alone + paragraph for alone, paragraph in zip(own, shared, strict=True)]
    for index, unit in enumerate(units):
        for lead in unit.leads:
            total[index] += _FROM_LEADS * own[lead]
    forward = range(len(units))
    for order, share in ((forward, _FROM_PREVIOUS), (forward[::-1], _FROM_NEXT)):
        carried = 0.0
        paragraph = -1
        for index in order:
            if units[index].paragraph != paragraph:
                paragraph = units[index].paragraph
                carried *= _ACROSS_PARAGRAPHS
            total[index] += carried
            carried = max(carried, own[index]) * share
    return Scores(own, total)
