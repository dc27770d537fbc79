"""One text as units, their scores, and which of them cannot be read apart."""

from ..patterns import lazy_pattern
from .units import ends_in_colon, split_units

_INTRODUCED = 300  # How much of what a lead-in introduces must come with it, in characters.
_MOST_INTRODUCED = 30  # units

_points_back = lazy_pattern(
    r"(?i)\W*(?:\w+\W+){0,2}(?:them|they|these|those|both|either|former|latter)\b"
    r"|.{0,6}(?:它们|这些|两者|二者|以上|上述|前者|后者)"
)


class Page:
    def __init__(self, text: str, max_chars: int) -> None:
        self.text = text
        self.units = split_units(text, max_chars)
        self.texts = [text[unit.start : unit.end] for unit in self.units]
        self.own = [0.0] * len(self.units)
        """For each unit, how well its own words match the question."""
        self.scores = [0.0] * len(self.units)
        """The same, plus what it gains from its surroundings. All are 0 if nothing matches."""

    @property
    def matched(self) -> bool:
        return any(self.scores)

    def __getitem__(self, index: int) -> str:
        return self.texts[index]

    def with_context(self, index: int) -> list[int]:
        """Return a unit with all that it cannot be understood without, in page order."""
        units, group = self.units, {index}
        unit = units[index]
        if index and not unit.is_heading and (items := self._list_before(index)):
            group.update(items if _points_back().match(self.texts[index]) else ())
        for member in list(group):
            group.update(self._introduced(member))
        for member in list(group):
            group.update(units[member].headings, units[member].leads)
        return sorted(group)

    def _list_before(self, index: int) -> list[int]:
        """Return the opening of each item in the list that ends just before this unit."""
        items = []
        for before in range(index - 1, max(-1, index - _MOST_INTRODUCED), -1):
            unit = self.units[before]
            if unit.kind == "item":
                items.append(before)
            elif not (unit.leads and any(self.units[lead].kind == "item" for lead in unit.leads)):
                break
        return items if self.units[index].leads == () else []

    def _introduced(self, index: int) -> list[int]:
        """Return the start of what a heading or a lead-in promises."""
        found: list[int] = []
        size = 0
        source = index
        for after in range(index + 1, min(len(self.units), index + _MOST_INTRODUCED)):
            unit, last = self.units[after], found[-1] if found else index
            if after == last + 1 and (
                self.units[last].is_heading or ends_in_colon(self.texts[last])
            ):
                source = last
            elif source not in unit.leads or size + unit.end - unit.start > _INTRODUCED:
                break
            elif unit.kind == "prose":  # An item's first sentence stands for the rest.
                continue
            found.append(after)
            size += unit.end - unit.start
        return found
