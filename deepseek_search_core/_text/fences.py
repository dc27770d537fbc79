"""Fenced blocks of code, and how to cut a text without breaking one."""

import re

from .breaks import natural_cut
from .words import lazy_pattern

# A longer row of tildes underlines a heading. A block that is never closed ends at the next
# fence, or at the `...` that joins a summary's extracts.
_block = lazy_pattern(
    r"(?m)^[ \t>]*+(?:[-*] |\d+\. )?(?P<mark>`{3,}+(?!.*`)|~{3,4}+(?!~)).*+"
    r"(?:(?:\n(?![ \t>]*(?P=mark)).*+)*+(?P<closer>\n[ \t>]*(?P=mark)[`~]*+[ \t\r]*+$)"
    r"|(?:\n(?![ \t>]*(?P=mark)|\.\.\.$).*+)*+)"
)


def fenced_blocks(text: str) -> list[re.Match[str]]:
    has_fence = ("`" in text and "```" in text) or ("~" in text and "~~~" in text)  # one is quicker
    return list(_block().finditer(text)) if has_fence else []


def closed(text: str) -> str:
    """The text, with a fence after each block that lacks one."""
    if all(block["closer"] for block in fenced_blocks(text)):
        return text
    return _block().sub(lambda it: it[0] if it["closer"] else f"{it[0]}\n{it['mark']}", text)


def block_at(text: str, cut: int) -> re.Match[str] | None:
    """The closed block that a cut here would split."""
    blocks = (it for it in fenced_blocks(text) if it["closer"] and it.start() < cut < it.end())
    return next(blocks, None)


def top_of(text: str, limit: int, longest: float = float("inf")) -> str:
    """The start of a text. A block of up to `longest` is whole or absent, and any other closed."""
    if not (block := block_at(text, cut := natural_cut(text, limit))):
        return text[:cut].rstrip()
    top = text[: natural_cut(text, limit - len(block["mark"]) - 1)].rstrip()
    has_code = len(block[0]) > longest and "\n" in top[block.start() :]
    return f"{top}\n{block['mark']}" if has_code else text[: block.start()].rstrip()
