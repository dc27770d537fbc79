"""A page's headings with their offsets, for a model to jump by."""

from ..._sanitize import one_line
from .layout import read_blocks

_LONGEST_TITLE = 60
_BOLD_LEVEL, _PLAIN_LEVEL = 7, 8  # below Markdown's six


def outline(text: str, max_chars: int, *, start: int = 0) -> str:
    """Return a line of "offset: title" for each heading from `start` on, or "" if there are none.

    If they do not fit in `max_chars`, the lowest levels go first, and then the rest are thinned
    evenly, so that the outline still spans the page. The titles are web text.
    """
    headings: list[tuple[int, str]] = []
    for block in read_blocks(text):
        if block.start >= start and block.kind in ("heading", "plain heading"):
            line = text[block.start : block.end].partition("\n")[0]
            level = _PLAIN_LEVEL if block.kind == "plain heading" else _BOLD_LEVEL
            if title := one_line(line.strip("#*> \r"), _LONGEST_TITLE):
                level = len(line) - len(line.lstrip("#")) or level
                headings.append((level, f"{block.start}: {title}"))

    for lowest in sorted({level for level, _ in headings}, reverse=True):
        higher = [heading for heading in headings if heading[0] < lowest]
        # A page's title and one other heading would be no guide to it.
        if len(higher) <= 2 or _size([line for _, line in headings]) <= max_chars:
            break
        headings = higher
    lines = [line for _, line in headings]
    step = _size(lines) // (max(max_chars, 0) + 1) + 1
    while step < len(lines) and _size(lines[::step]) > max_chars:
        step += step // 4 + 1
    return "\n".join(lines[::step]) if _size(lines[::step]) <= max_chars else ""


def _size(lines: list[str]) -> int:
    return max(0, sum(map(len, lines)) + len(lines) - 1)
