"""A page as the units that are kept or dropped whole, and the excerpts that they make."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from ..breaks import chopped, full_stop, sentence_end
from ..fences import fenced_blocks
from ..words import lazy_pattern
from .layout import HEADINGS, LONGEST_ROW, Block, Kind, read_blocks

GAP = "[…]"
_GAP_LINE = f"\n{GAP}\n"
_LONGEST_BLANK = 20  # More white space than this between two units is not worth its room.
_SHORT_LINE = 120  # Code has often lost its fence, so a line this short is never split.
_SHORTEST_SENTENCE = 12  # Anything shorter is a list number or an aside, and joins the next.
_LONGEST_SENTENCE = 400
_SMALLEST_PIECE, _LARGEST_PIECE = 40, 200  # for text that has to be cut inside a sentence
_LONGEST_PARAGRAPH = 1_200
_DEEPEST_INDENT = 16
_SCAN = 50_000  # characters given to one regular expression call, which holds the GIL
_INTRODUCED = 300  # How much of what a lead-in introduces must come with it, in characters.
_MOST_INTRODUCED = 30  # units

_announces_list = lazy_pattern(r"\b(?:following|follows|below)\b|如下|以下|下列")
_points_back = lazy_pattern(
    r"(?i)\W*(?:\w+\W+){0,2}(?:them|they|these|those|both|either|former|latter)\b"
    r"|.{0,6}(?:它们|这些|两者|二者|以上|上述|前者|后者)"
)

Indexes = tuple[int, ...]


@dataclass(slots=True)
class Unit:
    """A sentence, a row or a line."""

    text: str
    start: int
    joint: str
    """What stands between it and the unit before."""
    kind: Kind
    """Only the first sentence of a list item is an "item"."""
    is_heading: bool
    paragraph: int
    headings: Indexes
    leads: Indexes
    """What else it stands under: the sentence that introduces it, and its table's first row."""


class Page:
    """One text as units, their scores, and which of them cannot be read apart."""

    def __init__(self, text: str, max_chars: int) -> None:
        self.text = text
        self.units = split_units(text, max_chars)
        self.room = max_chars
        """A block of code up to this long comes whole or not at all."""
        self.blocks: dict[int, range] = {}
        """For each unit of fenced code, all those of its block."""
        for span in (found.span() for found in fenced_blocks(text) if found["closer"]):
            block = range(*(bisect_left(self.units, at, key=lambda it: it.start) for at in span))
            self.blocks |= dict.fromkeys(block, block)
        self.own = [0.0] * len(self.units)
        """For each unit, how well its own words match the question."""
        self.scores = [0.0] * len(self.units)
        """The same, plus what it gains from its surroundings. All are 0 if nothing matches."""
        self.matched = False

    def with_context(self, index: int) -> set[int]:
        """Return a unit with all that it cannot be understood without."""
        units, unit, group = self.units, self.units[index], {index}
        before, after = units[index - 1], units[(index + 1) % len(units)]
        is_near_list = before.kind == "item" or before.leads or unit.leads or after.leads
        if not (is_near_list or unit.is_heading or ends_in_colon(unit.text)):
            return {index, *unit.headings}  # Most units are like this, and need no search.
        if not (unit.is_heading or unit.leads) and _points_back().match(unit.text):
            group.update(self._list_before(index))
        for member in list(group):
            group.update(self._introduced(member))
        for member in list(group):
            group.update(units[member].headings, units[member].leads)
        return group

    def _list_before(self, index: int) -> Iterator[int]:
        """Yield the opening of each item in the list that ends just before this unit."""
        for before in range(index - 1, max(-1, index - _MOST_INTRODUCED), -1):
            if self.units[before].kind == "item":
                yield before
            elif not any(self.units[lead].kind == "item" for lead in self.units[before].leads):
                break

    def _introduced(self, index: int) -> Iterator[int]:
        """Yield the start of what a heading or a lead-in promises."""
        size, source, last = 0, index, index
        for after in range(index + 1, min(len(self.units), index + _MOST_INTRODUCED)):
            unit, above = self.units[after], self.units[last]
            if after == last + 1 and (above.is_heading or ends_in_colon(above.text)):
                source = last
            elif source not in unit.leads or size + len(unit.text) > _INTRODUCED:
                break
            elif unit.kind == "prose":  # An item's first sentence stands for the rest.
                continue
            yield after
            size, last = size + len(unit.text), after


class Excerpt:
    """Chosen units of a page. `size` is always the length of `render()`."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.chosen: set[int] = set()
        self.size = 0

    def add(self, indexes: set[int], max_chars: int) -> bool:
        """Add all of these units if the result fits in `max_chars`, or else none."""
        units, chosen, size = self.page.units, self.chosen, self.size
        if self.page.blocks:
            indexes = self._with_code(indexes)
        for index in (added := indexes - chosen):
            size += len(units[index].text) + (len(_GAP_LINE) if chosen else 0)
            # A chosen neighbour turns a gap line into the page's own white space.
            if index - 1 in chosen:
                size += len(units[index].joint) - len(_GAP_LINE)
            if index + 1 in chosen:
                size += len(units[index + 1].joint) - len(_GAP_LINE)
            chosen.add(index)
        if size > max_chars:
            chosen -= added
            return False
        self.size = size
        return True

    def _with_code(self, indexes: set[int]) -> set[int]:
        """A line brings its whole block. Of a block too long for that, one run is kept, fenced."""
        page = self.page
        for block in {page.blocks[index] for index in indexes if index in page.blocks}:
            first, last, lines = page.units[block[0]], page.units[block[-1]], block[1:-1]
            if lines and last.start + len(last.text) - first.start > page.room:
                run = [index for index in indexes | self.chosen if index in lines] or lines[:1]
                lines = range(min(run), max(run) + 1)
            indexes = {*indexes, block[0], *lines, block[-1]}
        return indexes

    def start_with(self, index: int, max_chars: int) -> bool:
        """Add a first unit, giving up its context only if that does not fit beside it."""
        unit = self.page.units[index]
        contexts = self.page.with_context(index), unit.headings + unit.leads, unit.headings[:1], ()
        return any(self.add({index, *context}, max_chars) for context in contexts)

    def render(self) -> str:
        units, chosen = self.page.units, self.chosen
        parts: list[str] = []
        for index in sorted(chosen):
            parts += units[index].joint if index - 1 in chosen else _GAP_LINE, units[index].text
        return "".join(parts[1:])


def split_units(text: str, max_chars: int) -> list[Unit]:
    """Split `text` into units that, where possible, each fit in `max_chars`."""
    units: list[Unit] = []
    paragraph, paragraph_start, end = -1, 0, 0
    room = max(max_chars, _SMALLEST_PIECE)
    whole_prose, whole_other = min(_SHORT_LINE, room), min(LONGEST_ROW, room)
    longest = min(_LONGEST_SENTENCE, room)
    piece_size = min(max(max_chars // 3, _SMALLEST_PIECE), _LARGEST_PIECE)
    for (start, stop, kind, opens), headings, leads, later_leads in _in_context(text, units):
        block, is_heading = text[start:stop], kind in HEADINGS
        if kind in ("prose", "item"):  # A Chinese full stop shows that a short line is not code.
            is_whole = len(block) <= whole_prose and "\u3002" not in block[:-1]
        else:
            is_whole = len(block) <= whole_other
        for piece in [block] if is_whole else _pieces(text, start, block, longest, piece_size):
            if words := piece.rstrip():
                if opens or not units or start - paragraph_start > _LONGEST_PARAGRAPH:
                    paragraph, paragraph_start, opens = paragraph + 1, start, False
                joint = text[end:start] if start - end <= _LONGEST_BLANK else _GAP_LINE
                unit = Unit(words, start, joint, kind, is_heading, paragraph, headings, leads)
                units.append(unit)
                end, leads = start + len(words), later_leads
                if kind == "item":
                    kind = "prose"
            start += len(piece)
    return units


def _in_context(text: str, units: list[Unit]) -> Iterator[tuple[Block, Indexes, Indexes, Indexes]]:
    """Yield each block with its headings, its first unit's leads, and its later units' leads.

    The caller adds a block's units to `units` before it asks for the next.
    """
    heading: Indexes = ()
    headings = table_head = lead_in = heading
    lists: dict[int, int] = {}  # the lead-in of the list that is open at each indent
    previous, item_indent = "heading", 0
    for block in read_blocks(text):
        start, _, kind, opens = block
        first = len(units)
        above = units[-1].text if previous in ("prose", "item") else ""
        if kind != "row" or opens:
            table_head = ()
        if kind in HEADINGS:
            headings = heading = () if kind == "heading" else heading
            lists, lead_in = {}, ()
        elif kind == "item":
            margin = text[start : start + _DEEPEST_INDENT]
            indent = len(margin) - len(margin.lstrip("> \t"))
            lists = {depth: lead for depth, lead in lists.items() if depth <= indent}
            opens_list = previous == "prose" or indent > item_indent
            if opens_list and (ends_in_colon(above) or _announces_list().search(above)):
                lists[indent] = first - 1
            lead_in, item_indent = (), indent
        else:
            if kind == "prose" and opens:
                lists = {}
            if ends_in_colon(above):
                lead_in = (first - 1,)
            elif opens or kind != previous or kind == "prose":
                lead_in = ()
        of_lists = tuple(lists.values()) if lists else ()
        leads = of_lists + lead_in + table_head
        # The later sentences of prose would not follow on from a lead-in.
        later = of_lists if kind == "prose" else (*leads, first) if kind == "item" else leads
        yield block, headings, leads, later
        previous = kind
        if len(units) == first + 1:
            if kind in HEADINGS:
                headings = (*heading, first)
                heading = headings if kind == "heading" else heading
            elif kind == "row" and not table_head:
                table_head = (first,)


def ends_in_colon(sentence: str) -> bool:
    return sentence.rstrip("* ").endswith((":", "\uff1a"))


def _pieces(text: str, start: int, block: str, longest: int, piece_size: int) -> list[str]:
    """Return all of the block at `start` as sentences, with those over `longest` in pieces."""
    end = start + len(block)
    only_dots = block.isascii() and "!" not in block and "?" not in block
    find_ends = (full_stop() if only_dots else sentence_end()).finditer
    stops: list[int] = []
    for scan in range(start, end, _SCAN):
        stops += map(re.Match.end, find_ends(text, scan, min(end, scan + _SCAN)))
    pieces: list[str] = []
    for stop in (*stops, end):
        if stop - start >= _SHORTEST_SENTENCE or stop == end:
            sentence, start = text[start:stop], stop
            pieces += [sentence] if len(sentence) <= longest else chopped(sentence, piece_size)
    return pieces
