"""Splitting a page into the units that are kept or dropped whole: sentences, rows and lines."""

from collections.abc import Iterator
from typing import NamedTuple

from ..breaks import natural_cut, sentence_end
from ..patterns import lazy_pattern
from .layout import LONGEST_ROW, Block, Kind, read_blocks

_SHORT_LINE = 120  # Code has often lost its fence, so a line this short is never split.
_SHORTEST_SENTENCE = 12  # Anything shorter is a list number or an aside, and joins the next.
_LONGEST_SENTENCE = 400
_PIECE_SIZES = (40, 200)  # for text that has to be cut inside a sentence
_LONGEST_PARAGRAPH = 1_200
_DEEPEST_INDENT = 16
_SCAN = 50_000  # characters given to one regular expression call, which holds the GIL

_announces_list = lazy_pattern(r"\b(?:following|follows|below)\b|如下|以下|下列")


class Unit(NamedTuple):
    start: int
    end: int
    kind: Kind
    """Only the first sentence of a list item is an "item"."""
    paragraph: int
    headings: tuple[int, ...]
    leads: tuple[int, ...]
    """What else it stands under: the sentence that introduces it, and its table's first row."""

    @property
    def is_heading(self) -> bool:
        return self.kind in ("heading", "plain heading")


def split_units(text: str, max_chars: int) -> list[Unit]:
    """Split `text` into units that, where possible, each fit in `max_chars`."""
    units: list[Unit] = []
    heading: tuple[int, ...] = ()
    headings: tuple[int, ...] = ()
    table_head: tuple[int, ...] = ()
    lead_ins = _LeadIns(text, units)
    paragraph, paragraph_start = -1, 0
    room = max(max_chars, _PIECE_SIZES[0])
    whole_prose, whole_other = min(_SHORT_LINE, room), min(LONGEST_ROW, room)
    for block in read_blocks(text):
        kind = block.kind
        if kind != "row" or block.opens_paragraph:
            table_head = ()
        if kind == "heading":
            heading = headings = ()
        elif kind == "plain heading":
            headings = heading
        leads = lead_ins.of(block) + table_head
        first = len(units)
        if kind in ("prose", "item"):  # A Chinese full stop shows that a short line is not code.
            has_stop = text.find("\u3002", block.start, block.end - 1) >= 0
            is_whole = block.end - block.start <= whole_prose and not has_stop
        else:
            is_whole = block.end - block.start <= whole_other
        for start, end in [block[:2]] if is_whole else _pieces(text, block, max_chars):
            opens = block.opens_paragraph and len(units) == first
            if opens or not units or start - paragraph_start > _LONGEST_PARAGRAPH:
                paragraph, paragraph_start = paragraph + 1, start
            units.append(Unit(start, end, kind, paragraph, headings, leads))
            if kind == "item":
                kind, leads = "prose", (*leads, first)
            elif block.kind == "prose":  # Its later sentences would not follow on from a lead-in.
                leads = lead_ins.of_lists
        if len(units) != first + 1:
            continue
        if kind == "heading":
            heading = headings = (first,)
        elif kind == "plain heading":
            headings = (*heading, first)
        elif kind == "row" and not table_head:
            table_head = (first,)
    return units


class _LeadIns:
    """Follows which sentences introduce each block, as the blocks go by."""

    def __init__(self, text: str, units: list[Unit]) -> None:
        self._text = text
        self._units = units
        self._lists: list[tuple[int, int]] = []  # each open list's indent and lead-in
        self._of_block: tuple[int, ...] = ()
        self._previous: Kind = "heading"
        self._item_indent = 0

    @property
    def of_lists(self) -> tuple[int, ...]:
        return tuple(lead_in for _, lead_in in self._lists) if self._lists else ()

    def of(self, block: Block) -> tuple[int, ...]:
        previous, self._previous = self._previous, block.kind
        last = len(self._units) - 1
        above = ""
        if previous in ("prose", "item"):
            above = self._text[self._units[last].start : self._units[last].end]
        if block.kind in ("heading", "plain heading"):
            self._lists, self._of_block = [], ()
        elif block.kind == "item":
            start = self._text[block.start : block.start + _DEEPEST_INDENT]
            indent = len(start) - len(start.lstrip("> \t"))
            while self._lists and self._lists[-1][0] > indent:
                self._lists.pop()
            opens_list = previous == "prose" or indent > self._item_indent
            if opens_list and (ends_in_colon(above) or _announces_list().search(above)):
                self._lists = [*(each for each in self._lists if each[0] < indent), (indent, last)]
            self._of_block, self._item_indent = (), indent
        else:
            if block.kind == "prose" and block.opens_paragraph:
                self._lists = []
            if ends_in_colon(above):
                self._of_block = (last,)
            elif block.opens_paragraph or block.kind != previous or block.kind == "prose":
                self._of_block = ()
        return self.of_lists + self._of_block


def ends_in_colon(sentence: str) -> bool:
    return sentence.rstrip("* ").endswith((":", "\uff1a"))


def _pieces(text: str, block: Block, max_chars: int) -> Iterator[tuple[int, int]]:
    smallest, largest = _PIECE_SIZES
    longest = min(_LONGEST_SENTENCE, max(max_chars, smallest))
    piece_size = min(max(max_chars // 3, smallest), largest)
    for start, end in _sentences(text, block.start, block.end):
        if end - start <= longest:
            if length := len(text[start:end].rstrip()):
                yield start, start + length
            continue
        while start < end:
            ahead = text[start : min(end, start + piece_size + 1)]
            cut = natural_cut(ahead, piece_size)
            if length := len(ahead[:cut].rstrip()):
                yield start, start + length
            start += cut


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for scan_start in range(start, end, _SCAN):
        for found in sentence_end().finditer(text, scan_start, min(end, scan_start + _SCAN)):
            if found.end() - start >= _SHORTEST_SENTENCE:
                yield start, found.end()
                start = found.end()
    if start < end:
        yield start, end
