"""The best few passages across the pages of one search."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ..breaks import natural_cut
from ..pages import wording
from .page import Excerpt, Page
from .rankers import Ranker, rerank
from .scoring import scored_pages

_SHORTEST_SHARE = 120  # Fewer passages that can be read are better than `k` fragments.
_SHORTEST_REPEAT = 24  # Shorter lines, like a closing brace, recur without being copies.


def best_passages(
    texts: Sequence[str],
    question: str,
    *,
    k: int,
    max_chars: int,
    summaries: Sequence[str] = (),
    ranker: Ranker | None = None,
) -> list[tuple[int, str]]:
    """Return up to `k` passages, best first, as (index into `texts`, passage).

    `texts` are in the search engine's order, which counts towards the ranking. The passages total
    at most `max_chars` characters, and share no text but their headings and lead-ins. When the
    matches run out, the other texts follow in order, each as its summary or else as its top.
    """
    share = min(max_chars, max(max_chars // k, _SHORTEST_SHARE))
    pages = scored_pages(texts, question, share)
    for rank, summary in enumerate(summaries):
        if summary.strip() and not pages[rank].matched:
            pages[rank] = Page(summary, share)
    rerank(pages, question, ranker, max_chars=max_chars, longest=share)
    said: set[str] = set()
    hits = [_Hit(rank, page, said) for rank, page in enumerate(pages)]

    passages: list[_Passage] = []
    room = max_chars
    for hit, seed in _seeds(hits):
        if seed in hit.taken or wording(hit.page.units[seed].text) in said:
            continue
        passage = _Passage(hit, seed)
        if not passage.add(seed, room):
            if passages:  # Only the best passage of all is worth having without its context.
                break
            if not passage.excerpt.start_with(seed, room):
                text = hit.page.units[seed].text.strip()
                return [(hit.rank, text[: natural_cut(text, room)].rstrip())]
            hit.take(passage.excerpt.chosen)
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
    return [(passage.hit.rank, passage.excerpt.render()) for passage in passages]


class _Hit:
    """A page, and which of its units the passages have taken."""

    def __init__(self, rank: int, page: Page, said: set[str]) -> None:
        self.rank = rank
        self.page = page
        self.taken: set[int] = set()
        self._said = said  # the wording of all that was taken, from any page
        self._bodies = [index for index, unit in enumerate(page.units) if not unit.is_heading]
        self._bodies += [len(page.units) - 1, len(page.units)]  # for a page that ends in headings

    def body_from(self, index: int) -> int:
        """Return the first unit at or after `index` that is not a heading, or else the last."""
        return self._bodies[bisect_left(self._bodies, index)]

    def can_join(self, index: int) -> bool:
        if not 0 <= index < len(self.page.units) or index in self.taken:
            return False
        unit = self.page.units[index]
        is_copy = len(unit.text) >= _SHORTEST_REPEAT and wording(unit.text) in self._said
        return not (is_copy or unit.is_heading)

    def take(self, indexes: set[int]) -> None:
        for index in indexes - self.taken:
            self.taken.add(index)
            self._said.add(wording(self.page.units[index].text))


class _Passage:
    """A run of units that grows outwards from its best one."""

    def __init__(self, hit: _Hit, seed: int) -> None:
        self.hit = hit
        self.excerpt = Excerpt(hit.page)
        self._first = self._last = seed

    def grow(self, max_chars: int, *, past_headings: bool) -> None:
        while any(self.add(index, max_chars) for index in self._next_steps(past_headings)):
            pass

    def _next_steps(self, past_headings: bool) -> list[int]:
        """Return the units on either side that could join, the better one first."""
        hit, chosen = self.hit, self.excerpt.chosen
        while self._last + 1 in chosen:
            self._last += 1
        while self._first - 1 in chosen and not hit.page.units[self._first - 1].is_heading:
            self._first -= 1
        after = hit.body_from(self._last + 1) if past_headings else self._last + 1
        steps = filter(hit.can_join, (after, self._first - 1))
        return sorted(steps, key=hit.page.scores.__getitem__, reverse=True)

    def add(self, index: int, max_chars: int) -> bool:
        added = {*range(self._last + 1, index), *self.hit.page.with_context(index)}
        if not self.excerpt.add(added, max_chars):
            return False
        self.hit.take(self.excerpt.chosen)
        return True


def _seeds(hits: Sequence[_Hit]) -> Iterator[tuple[_Hit, int]]:
    """Yield the units to build passages around: matches by score, then the tops of pages."""
    matches = [
        (-hit.page.scores[index], hit.rank, index)
        for hit in hits
        for index, score in enumerate(hit.page.own)
        if score
    ]
    for _, rank, index in sorted(matches):
        yield hits[rank], hits[rank].body_from(index)
    for hit in hits:
        if hit.page.units and not hit.taken:
            yield hit, hit.body_from(0)
