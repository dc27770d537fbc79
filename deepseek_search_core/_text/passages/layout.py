"""Reading a page's layout: its headings, list items, table rows, code lines and prose."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal

from ..._base.sanitize import one_line
from ..fences import fenced_blocks
from ..words import lazy_pattern

LONGEST_ROW = 4_000
_LONGEST_CODE_LINE = 400
_LONGEST_HEADING = 200
_LONGEST_PLAIN_HEADING = 60
_NARROWEST_WRAP, _WIDEST_WRAP = 50, 120
_LONGEST_TITLE = 60
_BOLD_LEVEL, _PLAIN_LEVEL = 7, 8  # below Markdown's six

_marked_heading = lazy_pattern(r"#{1,6}\s+\S|\*\*[^*]+\*\*:?$")
_code_sign = lazy_pattern(r" = |\w\((?!\d?\))")  # Prose names `open()` and kill(2) too.
_code_span = lazy_pattern(r'`[^`]*+`|"[^"]*+"')
_plain_word = lazy_pattern(r" [a-z]++[,.]?(?= )")
_list_marker = lazy_pattern(
    r"[>\s]*+(?:[-*+\u2022]\s|(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]\s|\d{1,2}[\u3001.\uff09](?!\d)"
    r"|[(\uff08]\w{1,2}[)\uff09])"
)
_rule = lazy_pattern(r"[-=|:+ ]{3,}$")
# A line and the empty lines after it. A word list, or a table flattened to one cell a line, is
# read several lines at a time.
_line = lazy_pattern(r"(?:(?!\.\.\.)[^\s#`~|][^\n|]{0,6}+\n{1,2}+){4,12}+|.++\n*+|\n++")

Kind = Literal["prose", "item", "code", "fenced", "row", "rule", "heading", "plain heading"]
HEADINGS = ("heading", "plain heading")
Block = tuple[int, int, Kind, bool]
"""Its start, its end, its kind, and whether it opens a paragraph."""


def read_blocks(text: str) -> Iterator[Block]:
    """Yield the lines, with wrapped lines joined and a rule joined to the line above it."""
    start = end = 0
    kind: Kind | None = None
    opens = True
    previous, margin = "", 0
    for line_start, line, line_kind, after_blank in _lines(text):
        if line_kind == "rule" and kind and not after_blank:
            if kind == "prose" and end - start <= _LONGEST_HEADING and "|" not in line:
                kind = "heading"
        elif after_blank or not _continues(kind, margin, previous, line, line_kind):
            if kind == "prose" and opens and _titles(text[start:end], line):
                kind = "plain heading"
            if kind:
                yield start, end, kind, opens
            start, kind, opens = line_start, line_kind, after_blank or line_kind == "heading"
            marker = _list_marker().match(line) if kind == "item" else None
            margin = marker.end() if marker else _indent(line)
        end, previous = line_start + len(line), line
    if kind:
        yield start, end, kind, opens


def _lines(text: str) -> Iterator[tuple[int, str, Kind, bool]]:
    """Yield each line that has text: its start, the line, its kind, and if a blank is above."""
    after_blank, edges = True, [edge for block in fenced_blocks(text) for edge in block.span()]
    for found in _line().finditer(text):
        line, (start, end) = found[0].rstrip(), found.span()
        fenced = edges and bisect_right(edges, start) % 2
        if not line.lstrip("> ") or (line == "..." and not fenced):  # It joins extracts.
            after_blank = True
        else:
            before_blank = found[0].endswith("\n\n")
            next_char = "" if before_blank else text[end : end + 1]
            yield start, line, "fenced" if fenced else _kind_of(line, next_char), after_blank
            after_blank = before_blank


def _kind_of(line: str, next_char: str) -> Kind:
    if len(line) > _LONGEST_CODE_LINE:
        if len(line) <= LONGEST_ROW and " | " in line:
            return "row"
        return "item" if _list_marker().match(line) else "prose"
    if line[0] in "#*" and len(line) <= _LONGEST_HEADING and _marked_heading().match(line):
        # "# text" straight above a lower-case line is a comment in code that lost its fence.
        return "code" if line[1] == " " and next_char.islower() else "heading"
    if line[0] in "-=|:+" and _rule().match(line):
        return "rule"
    if _list_marker().match(line):
        return "item"
    # Quoted mail may be wrapped straight after a semicolon.
    if line[-1] in ";{}" and line[0] != ">":
        return "code"
    if line.startswith(("    ", "\t")):  # Manuals indent their prose too.
        is_prose = line.lstrip()[0].isupper() and _is_full_of_prose(line)
        return "prose" if is_prose and not _has_bare_code(line) else "code"
    # Looking for one character is far quicker, so that comes first.
    is_row = "\t" in line or ("|" in line and (line[0] == "|" or " | " in line))
    return "row" if is_row else "prose"


def _continues(kind: Kind | None, margin: int, above: str, line: str, line_kind: Kind) -> bool:
    """Tell whether a line is part of the block above it, whose text starts at `margin`."""
    if kind not in ("prose", "item") or line_kind not in ("prose", "code"):
        return False
    if 0 < margin == _indent(line):
        return (kind == "item" and above[-1] != ":") or _wraps(above, line)
    return line_kind == "prose" and _wraps(above, line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_full_of_prose(line: str) -> bool:
    is_link = line[0] == "[" and line[-1] == ")"
    return len(line) >= _NARROWEST_WRAP and len(_plain_word().findall(line)) > 2 and not is_link


def _has_bare_code(text: str) -> bool:
    return bool(_code_sign().search(text) and _code_sign().search(_code_span().sub("", text)))


def _wraps(line: str, following: str) -> bool:
    """Tell whether a sentence runs on from one line to the next."""
    if max(len(line), len(following)) > _WIDEST_WRAP:
        return False
    if line[0] == ">" or following[0] == ">":  # In quoted mail only a blank line ends a paragraph.
        return line[-1] not in "{}" and _quote_depth(line) == _quote_depth(following)
    if line[-1] in ".!?:":
        return False
    start = following.lstrip(' \t"(`[*_\u201c\u2018')[:1]
    ends_in_a_word = line[-1].isalnum() or line[-1] in ",%"
    if (len(line) >= _NARROWEST_WRAP and ends_in_a_word) or _is_full_of_prose(line):
        runs_on = start.isalnum()
    else:  # Mail that was wrapped twice has a stray word on every other line.
        runs_on = start.islower() and len(line) + len(following) >= _NARROWEST_WRAP
    return runs_on and not _has_bare_code(line + following)


def _quote_depth(line: str) -> int:
    return line.count(">", 0, len(line) - len(line.lstrip("> ")))


def _titles(block: str, following: str) -> bool:
    """Tell whether a block without markup reads as the title of the longer line after it."""
    return (
        len(block) <= _LONGEST_PLAIN_HEADING < len(following)
        and block[0].isalnum()
        and not block[0].islower()
        and (block[-1].isalnum() or block[-1] in "?\uff1f")
        and not following[0].islower()
    )


def outline(text: str, max_chars: int, *, start: int = 0) -> str:
    """Return a line of "offset: title" for each heading from `start` on, or "" if there are none.

    The highest levels have first call on `max_chars`. The one that does not fit is thinned evenly,
    so that the outline still spans the page. The titles are web text.
    """
    levels: dict[int, list[tuple[int, str]]] = {}
    for offset, end, kind, _ in read_blocks(text):
        if offset >= start and kind in HEADINGS:
            line = text[offset:end].partition("\n")[0]
            if title := one_line(line.strip("#*> \r"), _LONGEST_TITLE):
                unmarked = _PLAIN_LEVEL if kind == "plain heading" else _BOLD_LEVEL
                level = len(line) - len(line.lstrip("#")) or unmarked
                levels.setdefault(level, []).append((offset, f"{offset}: {title}\n"))

    chosen: list[tuple[int, str]] = []
    room = max_chars + 1  # The last line has no line break.
    for _, lines in sorted(levels.items()):
        step = 1
        while (size := sum(len(line) for _, line in lines[::step])) > room and step <= len(lines):
            step += step // 4 + 1
        if size <= room:
            chosen += lines[::step]
            room -= size
        if step > 1:
            break
    return "".join(line for _, line in sorted(chosen)).rstrip()
