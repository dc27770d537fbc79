"""Splitting a page into the units that are kept or dropped whole: sentences, rows and lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..breaks import natural_cut, sentence_end
from .layout import LONGEST_ROW, Block, read_blocks

_SHORT_LINE = 120  # Code has often lost its fence, so a line this short is never split.
_MUCH_KEPT = 3  # With room for a third of the text, short paragraphs are kept or dropped whole.
_SHORTEST_SENTENCE = 12  # Anything shorter is a list number or an aside, and joins the next.
_LONGEST_SENTENCE = 400
_PIECE_SIZES = (40, 200)  # for text that has to be cut inside a sentence
_LONGEST_PARAGRAPH = 1_200
_SCAN = 50_000  # characters given to one regular expression call, which holds the GIL


class Unit(NamedTuple):
    start: int
    end: int
    paragraph: int
    leads: tuple[int, ...]
    """The units it cannot be understood without: its headings and its table's first row."""
    is_heading: bool


def split_units(text: str, max_chars: int) -> list[Unit]:
    """Split `text` into units that, where possible, each fit in `max_chars`."""
    units: list[Unit] = []
    heading: tuple[int, ...] = ()
    headings: tuple[int, ...] = ()
    table_head: tuple[int, ...] = ()
    paragraph, paragraph_start = -1, 0
    room = max(max_chars, _PIECE_SIZES[0])
    whole_prose, whole_other = min(_SHORT_LINE, room), min(LONGEST_ROW, room)
    if len(text) <= _MUCH_KEPT * max_chars:
        whole_prose = max(whole_prose, max_chars // _MUCH_KEPT)
    for block in read_blocks(text):
        kind = block.kind
        if kind != "row" or block.opens_paragraph:
            table_head = ()
        if kind == "heading":
            heading = headings = ()
        elif kind == "plain heading":
            headings = heading
        is_heading = kind in ("heading", "plain heading")
        first = len(units)
        is_whole = block.end - block.start <= (whole_prose if kind == "prose" else whole_other)
        for start, end in [block[:2]] if is_whole else _pieces(text, block, max_chars):
            opens = block.opens_paragraph and len(units) == first
            if opens or not units or start - paragraph_start > _LONGEST_PARAGRAPH:
                paragraph, paragraph_start = paragraph + 1, start
            units.append(Unit(start, end, paragraph, headings + table_head, is_heading))
        if len(units) != first + 1:
            continue
        if kind == "heading":
            heading = headings = (first,)
        elif kind == "plain heading":
            headings = (*heading, first)
        elif kind == "row" and not table_head:
            table_head = (first,)
    return units


def _pieces(text: str, block: Block, max_chars: int) -> Iterator[tuple[int, int]]:
    smallest, largest = _PIECE_SIZES
    room = max(max_chars, smallest)
    piece_size = min(max(max_chars // 3, smallest), largest)
    for start, end in _sentences(text, block.start, block.end):
        size = piece_size if end - start > min(_LONGEST_SENTENCE, room) else end - start
        while start < end:
            ahead = text[start : min(end, start + size + 1)]
            cut = natural_cut(ahead, size)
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


def with_leads(units: Sequence[Unit], index: int) -> tuple[int, ...]:
    """Return a unit with what must go with it: its leads or, for a heading, the text under it."""
    if units[index].is_heading and index + 1 < len(units):
        return (*units[index + 1].leads, index, index + 1)
    return (*units[index].leads, index)
