"""The best passages across the pages of one search."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ..breaks import natural_cut
from .duplicates import Duplicates
from .excerpt import Excerpt
from .scoring import Scores, score_pages
from .units import Unit, split_units, with_leads

# The second page's scores count 87%, the fifth's 72% and the tenth's 63%.
_RANK_DECAY = 0.2
_SHORTEST_SHARE = 120  # Fewer passages that can be read are better than `k` fragments.
_SHORTEST_REPEAT = 24  # Shorter lines, like a closing brace, recur without being copies.


def best_passages(
    texts: Sequence[str], question: str, *, k: int, max_chars: int
) -> list[tuple[int, str]]:
    """Return up to `k` passages, best first, as (index into `texts`, passage).

    `texts` are in the search engine's order, which counts towards the ranking. The passages total
    at most `max_chars` characters, and share no text but their headings. When the matches run
    out, the tops of the best-ranked texts follow.
    """
    if k <= 0 or max_chars <= 0:
        return []
    share = min(max_chars, max(max_chars // k, _SHORTEST_SHARE))
    split = [(text, split_units(text, share)) for text in texts]
    duplicates = Duplicates()
    pages = [
        _Page(rank, text, units, scores, duplicates)
        for rank, ((text, units), scores) in enumerate(
            zip(split, score_pages(split, question), strict=True)
        )
    ]

    passages: list[_Passage] = []
    room = max_chars
    for page, seed in _seeds(pages):
        if seed in page.taken or duplicates.has(page.rank, page.unit_text(seed)):
            continue
        passage = _Passage(page, seed)
        if not passage.start(room):
            if passages:
                break
            text = page.unit_text(seed).strip()
            return [(page.rank, text[: natural_cut(text, room)].rstrip())]
        passage.grow(min(room, max(room // (k - len(passages)), share)), past_headings=False)
        passages.append(passage)
        room -= passage.excerpt.size
        if len(passages) == k:
            break

    # What short sections and missing passages left over goes to the best passages first.
    for passage in passages:
        room += passage.excerpt.size
        passage.grow(room, past_headings=True)
        room -= passage.excerpt.size
    return [(passage.page.rank, passage.excerpt.render()) for passage in passages]


class _Page:
    def __init__(
        self, rank: int, text: str, units: Sequence[Unit], scores: Scores, duplicates: Duplicates
    ) -> None:
        self.rank = rank
        self.text = text
        self.units = units
        self.scores = scores
        self.taken: set[int] = set()
        self._duplicates = duplicates
        self._bodies = [index for index, unit in enumerate(units) if not unit.is_heading]

    def unit_text(self, index: int) -> str:
        return self.text[self.units[index].start : self.units[index].end]

    def body_from(self, index: int) -> int:
        """Return the first unit at or after `index` that is not a heading, or else the last."""
        following = bisect_left(self._bodies, index)
        if following < len(self._bodies):
            return self._bodies[following]
        return max(index, len(self.units) - 1)

    def is_free(self, index: int) -> bool:
        if not 0 <= index < len(self.units) or index in self.taken:
            return False
        text = self.unit_text(index)
        return len(text) < _SHORTEST_REPEAT or not self._duplicates.has(self.rank, text)

    def take(self, index: int) -> None:
        self.taken.add(index)
        self._duplicates.remember(self.rank, self.unit_text(index))


class _Passage:
    """A run of units that grows outwards from its best one."""

    def __init__(self, page: _Page, seed: int) -> None:
        self.page = page
        self.excerpt = Excerpt(page.text, page.units)
        self._first = self._last = seed

    def start(self, max_chars: int) -> bool:
        started = self.excerpt.start_with(self._first, max_chars)
        if started:
            self.page.take(self._first)
        return started

    def grow(self, max_chars: int, *, past_headings: bool) -> None:
        while any(self._step(index, max_chars) for index in self._next_steps(past_headings)):
            pass

    def _next_steps(self, past_headings: bool) -> list[int]:
        """Return the units on either side that could join, the better one first."""
        page = self.page
        after = page.body_from(self._last + 1) if past_headings else self._last + 1
        steps = [
            index
            for index in (after, self._first - 1)
            if page.is_free(index) and not page.units[index].is_heading
        ]
        return sorted(steps, key=page.scores.in_context.__getitem__, reverse=True)

    def _step(self, index: int, max_chars: int) -> bool:
        skipped_headings = range(self._last + 1, index)
        if not self.excerpt.add(
            (*skipped_headings, *with_leads(self.page.units, index)), max_chars
        ):
            return False
        self.page.take(index)
        self._first, self._last = min(self._first, index), max(self._last, index)
        return True


def _seeds(pages: Sequence[_Page]) -> Iterator[tuple[_Page, int]]:
    """Yield the units to build passages around: matches by score, then the tops of pages."""
    matches = [
        (-page.scores.in_context[index] * (1 + page.rank) ** -_RANK_DECAY, page.rank, index)
        for page in pages
        for index, score in enumerate(page.scores.own)
        if score
    ]
    for _, rank, index in sorted(matches):
        yield pages[rank], pages[rank].body_from(index)
    for page in pages:
        if page.units and not page.taken:
            yield page, page.body_from(0)
