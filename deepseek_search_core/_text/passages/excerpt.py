"""A set of units from one page, and the text that they make."""

from collections.abc import Iterable

from .page import Page

GAP = "[…]"
_GAP_LINE = f"\n{GAP}\n"
_LONGEST_BLANK = 20  # More white space than this between two units is not worth its room.


class Excerpt:
    """Chosen units in page order. `size` is always the length of `render()`."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.chosen: set[int] = set()
        self.size = 0

    def add(self, indexes: Iterable[int], max_chars: int) -> bool:
        """Add all of these units if the result fits in `max_chars`, or else none."""
        size = self.size
        added = []
        for index in indexes:
            if index not in self.chosen:
                size += self._cost(index)
                self.chosen.add(index)
                added.append(index)
        if size > max_chars:
            self.chosen.difference_update(added)
            return False
        self.size = size
        return True

    def start_with(self, index: int, max_chars: int) -> bool:
        """Add a first unit, giving up its context only if that does not fit beside it."""
        unit = self.page.units[index]
        return (
            self.add(self.page.with_context(index), max_chars)
            or self.add((*unit.headings, *unit.leads, index), max_chars)
            or self.add((*unit.headings[:1], index), max_chars)
            or self.add((index,), max_chars)
        )

    def render(self) -> str:
        parts: list[str] = []
        for index in sorted(self.chosen):
            if parts:
                parts.append(self._joint(index - 1) if index - 1 in self.chosen else _GAP_LINE)
            parts.append(self.page[index])
        return "".join(parts)

    def _cost(self, index: int) -> int:
        unit = self.page.units[index]
        cost = unit.end - unit.start + (len(_GAP_LINE) if self.chosen else 0)
        # A chosen neighbour turns a gap line into the page's own white space.
        if index - 1 in self.chosen:
            cost += len(self._joint(index - 1)) - len(_GAP_LINE)
        if index + 1 in self.chosen:
            cost += len(self._joint(index)) - len(_GAP_LINE)
        return cost

    def _joint(self, index: int) -> str:
        """Return what stands between a unit and the next."""
        start, end = self.page.units[index].end, self.page.units[index + 1].start
        return self.page.text[start:end] if end - start <= _LONGEST_BLANK else _GAP_LINE
