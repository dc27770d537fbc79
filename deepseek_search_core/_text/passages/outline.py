"""A page's headings with their offsets, for a model to jump by."""

from ..._base.sanitize import one_line
from .layout import read_blocks

_LONGEST_TITLE = 60
_BOLD_LEVEL, _PLAIN_LEVEL = 7, 8  # below Markdown's six


def outline(text: str, max_chars: int, *, start: int = 0) -> str:
    """Return a line of "offset: title" for each heading from `start` on, or "" if there are none.

    The highest levels have first call on `max_chars`. The one that does not fit is thinned evenly,
    so that the outline still spans the page. The titles are web text.
    """
    levels: dict[int, list[tuple[int, str]]] = {}
    for block in read_blocks(text):
        if block.start >= start and block.kind in ("heading", "plain heading"):
            line = text[block.start : block.end].partition("\n")[0]
            if title := one_line(line.strip("#*> \r"), _LONGEST_TITLE):
                unmarked = _PLAIN_LEVEL if block.kind == "plain heading" else _BOLD_LEVEL
                level = len(line) - len(line.lstrip("#")) or unmarked
                levels.setdefault(level, []).append((block.start, f"{block.start}: {title}\n"))

    chosen: list[tuple[int, str]] = []
    room = max_chars + 1  # The last line has no line break.
    for _, headings in sorted(levels.items()):
        step = 1
        while (size := sum(len(line) for _, line in headings[::step])) > room:
            if step > len(headings):
                break
            step += step // 4 + 1
        if size <= room:
            chosen += headings[::step]
            room -= size
        if step > 1:
            break
    return "".join(line for _, line in sorted(chosen)).rstrip()
