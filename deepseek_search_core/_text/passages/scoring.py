"""How well each unit of some pages answers a question."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import add

from ..words import fold, lazy_pattern, roughly_folded
from .dictionary import language_of
from .page import Page
from .phrases import phrases_in
from .terms import Terms, search_terms

_SATURATION = 1.2  # BM25's k1
_LENGTH_PENALTY = 0.75  # BM25's b
# Above BM25's 1, because groups of letters often match by chance, and mostly the common ones.
_RARITY_POWER = 1.5
_FIRST_MENTION = 0.3  # A page says what a thing is where it first names it.
_FROM_LEADS = 0.5
# An answer follows the words that match more often than it comes before them.
_FROM_PREVIOUS, _FROM_NEXT = 0.4, 0.25
_ACROSS_PARAGRAPHS = 0.5
# The second page's scores count 87%, the fifth's 72% and the tenth's 63%.
_RANK_DECAY = 0.2
_WITH_FIGURE = 1.75
_ITSELF_A_QUESTION = 0.6
_IN_AN_INDEX = 0.3
_LIFTED = 10  # Further units with a phrase gain less, or a common one would take all the room.
_STRETCH, _STRETCHES = 400, 3  # in characters, and to a paragraph
_PART = 3  # letters that neighbouring terms have in common

# Such sections repeat a page's key words, and say nothing about them.
_index_title = lazy_pattern(
    r"[\d ]*(references|bibliography|(?:table of )?contents|external links|see also|further reading"
    r"|footnotes|citations|参考(?:文献|资料)|目录|外部链接|相关(?:阅读|文章|推荐)) *"
)


def scored_pages(texts: Sequence[str], question: str, max_chars: int) -> list[Page]:
    """Split several texts and score their units on one scale. The earlier ones count for more."""
    pages = [Page(text, max_chars) for text in texts]
    terms = search_terms(question, frozenset(language_of(page.text) for page in pages))
    folded = [f" {fold(unit.text)} " for page in pages for unit in page.units]
    if not folded:
        return pages
    paragraphs: list[int] = []
    for page in pages:
        first = paragraphs[-1] + 1 if paragraphs else 0
        paragraphs += [first + unit.paragraph for unit in page.units]
    finder = _Finder(folded)
    own, shared = _bm25(finder, paragraphs, terms)
    anchored = finder.holders(terms.anchors)

    end = 0
    for rank, page in enumerate(pages):
        start, end = end, end + len(page.units)
        if not anchored.isdisjoint(range(start, end)):
            page.own = own[start:end]
            page.scores = _with_surroundings(page, shared[start:end])
            _apply_priors(page, folded[start:end], terms, (1 + rank) ** -_RANK_DECAY)
            page.matched = any(page.scores)
    for phrase in phrases_in(question).values():
        _lift(pages, phrase)
    return pages


def _lift(pages: Sequence[Page], phrase: re.Pattern[str]) -> None:
    """Put the units that hold a quoted phrase before all others."""
    holders: list[tuple[Page, int]] = []
    for page in pages:
        texts = [(unit.joint + unit.text).lower() for unit in page.units]
        ends = list(accumulate(map(len, texts)))
        for found in phrase.finditer("".join(texts)):
            first, last = bisect_right(ends, found.start()), bisect_right(ends, found.end() - 1)
            holders += [(page, index) for index in range(first, last + 1)]
    top = 1 + max(max(page.scores, default=0) for page in pages)
    holders = sorted(dict.fromkeys(holders), key=lambda each: -each[0].scores[each[1]])
    for place, (page, index) in enumerate(holders):
        page.scores[index] += top * min(1, _LIFTED / (1 + place))
        page.own[index] += top
        page.matched = True


def by_evidence(texts: Sequence[str], question: str) -> list[int]:
    """Return the indexes of `texts`, in order of their best matches. The earlier count for more.

    It scores stretches of a fixed length, since splitting into units is most of the work.
    """
    terms = search_terms(question, frozenset(map(language_of, texts)))
    stretches: list[str] = []
    paragraphs: list[int] = []
    ends = [0]
    for folded in map(roughly_folded, texts):
        starts, first = range(0, len(folded) + 1, _STRETCH), len(stretches)
        stretches += [f" {folded[start : start + _STRETCH]} ".ljust(_STRETCH) for start in starts]
        paragraphs += [first + place // _STRETCHES for place in range(len(starts))]
        ends.append(len(stretches))
    scores = list(map(add, *_bm25(_Finder(stretches), paragraphs, terms)))
    phrases = phrases_in(question).values()

    def evidence(rank: int) -> tuple[int, float]:
        held = sum(bool(phrase.search(texts[rank].lower())) for phrase in phrases)
        return held, max(scores[ends[rank] : ends[rank + 1]]) * (1 + rank) ** -_RANK_DECAY

    return sorted(range(len(texts)), key=evidence, reverse=True)


class _Finder:
    """Searching one string for a few terms is far quicker than indexing every word in it."""

    def __init__(self, folded: Sequence[str]) -> None:
        self._folded, self._joined = folded, "".join(folded)
        self.sizes = list(map(len, folded))
        self._ends = list(accumulate(self.sizes))
        self._passes: dict[str, list[int]] = {}

    def holders(self, terms: Iterable[str]) -> set[int]:
        """Return the units that hold any of these terms."""
        return {at for term in terms for at in self._candidates(term) if term in self._folded[at]}

    def _candidates(self, term: str) -> list[int]:
        # Terms overlap, so one pass over the text for "wor" serves " wor", "word" and " word".
        for part in (term[:_PART], term[1 : _PART + 1], term[-_PART:], term):
            if part in self._passes:
                return self._passes[part]
        part = term.strip()[-_PART:] if len(term.strip()) in (_PART, _PART + 1) else term
        self._passes[part] = candidates = []
        found = self._joined.find(part)
        while found >= 0:
            candidates.append(index := bisect_right(self._ends, found))
            found = self._joined.find(part, self._ends[index])
        return candidates


def _bm25(finder: _Finder, paragraphs: list[int], terms: Terms) -> tuple[list[float], list[float]]:
    """Return, for each unit, its own score and its paragraph's."""
    paragraph_sizes = [0] * (paragraphs[-1] + 1)
    for paragraph, size in zip(paragraphs, finder.sizes, strict=True):
        paragraph_sizes[paragraph] += size
    norms, paragraph_norms = _length_norms(finder.sizes), _length_norms(paragraph_sizes)
    own, shared = [0.0] * len(norms), [0.0] * len(paragraph_norms)

    for spellings, weight in terms.weights.items():
        if holders := finder.holders(spellings):
            gain = weight * _rarity(len(holders), len(own))
            own[min(holders)] += _FIRST_MENTION * gain
            counts: dict[int, int] = {}
            for index in holders:
                own[index] += gain
                counts[paragraphs[index]] = counts.get(paragraphs[index], 0) + 1
            gain = weight * _rarity(len(counts), len(shared))
            for paragraph, count in counts.items():
                shared[paragraph] += gain * count / (count + paragraph_norms[paragraph])

    own = [score / (1 + norm) for score, norm in zip(own, norms, strict=True)]
    return own, [shared[paragraph] for paragraph in paragraphs]


def _rarity(holders: int, total: int) -> float:
    return math.pow(math.log(1 + (total - holders + 0.5) / (holders + 0.5)), _RARITY_POWER)


def _length_norms(sizes: Sequence[int]) -> list[float]:
    fixed = _SATURATION * (1 - _LENGTH_PENALTY)
    per_char = _SATURATION * _LENGTH_PENALTY * len(sizes) / sum(sizes)
    return [fixed + per_char * size for size in sizes]


def _with_surroundings(page: Page, shared: list[float]) -> list[float]:
    units, own = page.units, page.own
    total = list(map(add, own, shared))
    for index, unit in enumerate(units):
        for lead in unit.headings + unit.leads:
            total[index] += _FROM_LEADS * own[lead]
    forward = range(len(units))
    for order, share in ((forward, _FROM_PREVIOUS), (forward[::-1], _FROM_NEXT)):
        carried, paragraph = 0.0, -1
        for index in order:
            if units[index].paragraph != paragraph:
                paragraph = units[index].paragraph
                carried *= _ACROSS_PARAGRAPHS
            total[index] += carried
            carried = (own[index] if own[index] > carried else carried) * share
    return total


def _apply_priors(page: Page, folded: Sequence[str], terms: Terms, weight: float) -> None:
    """Scale each score by the page's `weight`, and by how likely the unit is to be any answer."""
    scores, figure, indexes, with_figure = page.scores, terms.figure, set(), []
    for index, unit in enumerate(page.units):
        prior, text = 1.0, folded[index]
        if figure and figure.search(text):
            prior = _WITH_FIGURE
            with_figure += [index] if page.own[index] else []
        if unit.is_heading and _index_title().fullmatch(text):
            if not any(map(text.__contains__, terms.anchors)):  # The question may ask for it.
                indexes.add(index)
        elif not unit.is_heading and unit.text[-1] in "?\uff1f":
            prior *= _ITSELF_A_QUESTION
        if indexes and not indexes.isdisjoint((index, *unit.headings)):
            prior *= _IN_AN_INDEX
        scores[index] = weight * scores[index] * prior
    if with_figure:  # The best match that has a figure gets a place beside the page's best.
        scores[max(with_figure, key=scores.__getitem__)] = max(scores)
