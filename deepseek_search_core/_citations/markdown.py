"""Find the code in a Markdown answer, and write web text into Markdown as text."""

import re
from urllib.parse import quote

from .._base.sanitize import one_line
from .._base.urls import hit_url

_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+(?=[^`]*$)|~{3,}+)(.*)", re.DOTALL)
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_TICKS_OR_BREAK = re.compile(r"(?<!\\)`++|\n[^\S\n]*+\n")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&!|~$@#]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENDS_A_LINK = re.compile(r"[()\[\]\\`|'{}]")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_HIDDEN = "\x00"


def without_code(markdown: str) -> str:
    """The same text at the same offsets, with its code blocks and spans blanked."""
    return _without_spans("".join(_without_blocks(markdown.splitlines(keepends=True))))


def as_text(web_text: str) -> str:
    """Escape a title, so that it can start no link, image, tag or table cell."""
    return _SPECIAL.sub(r"\\\g<0>", one_line(web_text))


def link(text: str, url: str) -> str:
    """Link Markdown `text` to a web address. Any other kind of address gets no link."""
    address = hit_url(url)
    if address is None:
        return text
    scheme, host, rest = re.split(r"(?<=://)([^/?#]*)", address, maxsplit=1)
    host = host if re.fullmatch(r"\[[\da-fA-F:.]+\](?::\d+)?", host) else _encoded(host)
    return f"[{text}]({scheme}{host}{_encoded(rest)})"


def _encoded(part: str) -> str:
    return _ENTITY.sub("&amp;", _ENDS_A_LINK.sub(lambda found: quote(found[0]), part))


def _without_blocks(lines: list[str]) -> list[str]:
    kept = []
    fence, margin, may_be_code = "", 0, True
    for line in lines:
        marks = _FENCE.match(line)
        indent = len(wide := line.expandtabs(4)) - len(wide.lstrip())
        if fence:
            is_code = True
            if marks and marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif not line.strip():
            is_code, may_be_code = False, True
        elif marks:
            is_code, fence = True, marks[1]
        else:
            # An indented line is code only after a blank one, and counts from its list item.
            is_code = may_be_code = may_be_code and indent >= margin + 4
            if not is_code:
                item = _LIST_ITEM.match(wide)
                margin = item.end() if item else min(margin, indent)
        text = line.rstrip("\r\n")
        kept.append(_HIDDEN * len(text) + line[len(text) :] if is_code else line)
    return kept


def _without_spans(text: str) -> str:
    marks = list(_TICKS_OR_BREAK.finditer(text))
    # Each run of backticks is closed by the next of its length in the paragraph.
    ends: dict[int, int] = {}
    later: dict[str, int] = {}
    for mark in reversed(marks):
        if mark[0].isspace():
            later = {}
            continue
        if mark[0] in later:
            ends[mark.start()] = later[mark[0]]
        later[mark[0]] = mark.end()
    parts, done = [], 0
    for start, end in reversed(ends.items()):
        if start >= done:
            parts += [text[done:start], _HIDDEN * (end - start)]
            done = end
    return "".join([*parts, text[done:]])
