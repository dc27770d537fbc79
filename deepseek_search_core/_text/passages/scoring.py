"""How well each unit of some pages answers a question."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from ..patterns import lazy_pattern
from ..words import fold
from .dictionary import language_of
from .page import Page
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

# Such sections repeat a page's key words, and say nothing about them.
_index_title = lazy_pattern(
    r"[\d ]*(references|bibliography|(?:table of )?contents|external links|see also|further reading"
    r"|footnotes|citations|参考(?:文献|资料)|目录|外部链接|相关(?:阅读|文章|推荐)) *"
)


def scored_pages(texts: Sequence[str], question: str, max_chars: int) -> list[Page]:
    """Split several texts and score their units on one scale. The earlier ones count for more."""
    pages = [Page(text, max_chars) for text in texts]
    terms = search_terms(question, frozenset(language_of(page.text) for page in pages))
    folded = [[f" {fold(text)} " for text in page.texts] for page in pages]
    matched = [any(map("".join(units).__contains__, terms.anchors)) for units in folded]
    if not any(matched):
        return pages
    paragraphs: list[int] = []
    for page in pages:
        first = paragraphs[-1] + 1 if paragraphs else 0
        paragraphs += [first + unit.paragraph for unit in page.units]
    own, shared = _bm25([unit for units in folded for unit in units], paragraphs, terms)

    end = 0
    for rank, page in enumerate(pages):
        start, end = end, end + len(page.units)
        if matched[rank]:
            page.own = own[start:end]
            scores = _with_surroundings(page, shared[start:end])
            has_figure = [bool(terms.figure and terms.figure.search(each)) for each in folded[rank]]
            priors = _priors(page, folded[rank], terms, has_figure)
            order = (1 + rank) ** -_RANK_DECAY
            page.scores = [order * a * b for a, b in zip(scores, priors, strict=True)]
            _lift_best(page, [i for i, has in enumerate(has_figure) if has and page.own[i]])
    return pages


def _lift_best(page: Page, indexes: Sequence[int]) -> None:
    """Give the best of these units a place beside the page's best."""
    if indexes:
        page.scores[max(indexes, key=page.scores.__getitem__)] = max(page.scores)


def _bm25(
    folded: Sequence[str], paragraphs: Sequence[int], terms: Terms
) -> tuple[list[float], list[float]]:
    """Return, for each unit, its own score and its paragraph's."""
    own = [0.0] * len(folded)
    # Searching one string for a few terms is far quicker than indexing every word in it.
    joined = "".join(folded)
    sizes = list(map(len, folded))
    ends = list(accumulate(sizes))
    paragraph_sizes = [0] * (paragraphs[-1] + 1)
    for paragraph, size in zip(paragraphs, sizes, strict=True):
        paragraph_sizes[paragraph] += size
    paragraph_norms = _length_norms(paragraph_sizes)
    shared = [0.0] * len(paragraph_sizes)

    for spellings, weight in terms.weights.items():
        holders = set()
        for spelling in spellings:
            found = joined.find(spelling)
            while found >= 0:
                index = bisect_right(ends, found)
                holders.add(index)
                found = joined.find(spelling, ends[index])
        if not holders:
            continue
        gain = weight * _rarity(len(holders), len(own))
        own[min(holders)] += _FIRST_MENTION * gain
        for index in holders:
            own[index] += gain
        counts = Counter(map(paragraphs.__getitem__, holders))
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


def _with_surroundings(page: Page, shared: list[float]) -> list[float]:
    units, own = page.units, page.own
    total = [alone + paragraph for alone, paragraph in zip(own, shared, strict=True)]
    for index, unit in enumerate(units):
        for lead in unit.headings + unit.leads:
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
    return total


def _priors(
    page: Page, folded: Sequence[str], terms: Terms, has_figure: Sequence[bool]
) -> list[float]:
    """Return how likely each unit is to be an answer, whichever words it has."""
    indexes = set()
    priors = []
    for index, (unit, text) in enumerate(zip(page.units, folded, strict=True)):
        prior = _WITH_FIGURE if has_figure[index] else 1.0
        if unit.is_heading and _index_title().fullmatch(text):
            if not any(map(text.__contains__, terms.anchors)):  # The question may ask for it.
                indexes.add(index)
        elif not unit.is_heading and page.texts[index].endswith(("?", "\uff1f")):
            prior *= _ITSELF_A_QUESTION
        if indexes and not indexes.isdisjoint((index, *unit.headings)):
            prior *= _IN_AN_INDEX
        priors.append(prior)
    return priors
