"""Plain text and Markdown: URLs among bullets, labels, links and notes."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .._base.errors import InvalidRequestError
from .._base.sanitize import unwrap
from .._base.urls import without_anchor
from .entries import BROKEN, Entry, UrlList, has_scheme, resolved, starts_as_url

_MAX_MARKDOWN_CHARS = 5_000_000

_BULLET = re.compile(r"(?:[-*+•]|\d{1,6}[.)])\s+(?:\[[ x]\]\s+)?|\d{1,6}、")
# A `#` starts a comment only after a space, as it is also part of URLs.
_COMMENT = re.compile(r"(?:^|\s)(?:#|//\s)")
_NOTE = re.compile(r"\s[-–—|]{1,2}\s|\s\(")
# A comma may be part of a URL, so it separates only before a space or another URL.
# Chinese needs no space, but its marks are part of a URL only among Chinese words.
_GAP = re.compile(
    r"\s+|(?<=[,;|，；、：（])(?=[\"']?https?://)|(?<=\w:|\]\()(?=https?://)"
    r"|(?<=[!-~])[，；、。（]"
)
_FILE_WITH_SPACES = re.compile(r"https?://[^/\s]+/[^,;:]*\.(?:pdf|html?|docx?|txt)", re.IGNORECASE)
_COLUMNS = re.compile(r"[^?]*?[,;][^\W\d_]")
_BARRED = re.compile(r"[^?#]*\|")
MARKDOWN_LINK = re.compile(r"\]\([^\s()]{1,2000}[\s()]|^\[[^\]\n]{1,200}\]: +\S", re.MULTILINE)
_WRITTEN_OUT = re.compile(r"(?<!<)https?://\S+")
_COMMENTED_OUT = re.compile(r"(?m)^#+ *https?://.*|^ *<!--(?s:(?!<!--).)*?-->")
_HTML_LINK = re.compile(r"""<a\s[^<>]*?(?<![\w-])href=["']?([^\s"'<>]+)""", re.IGNORECASE)


def read_lines(text: str, name: str, *, comments: bool = True) -> UrlList:
    listed = UrlList()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if comments and not BROKEN.match(line):
            line = _COMMENT.split(line, maxsplit=1)[0].strip()
        if not re.search(r"\w", line):
            continue
        place, urls = f"Line {number} of {name}", urls_in(line)
        if len(urls) == 1 and _may_be_a_row(urls[0], line):
            listed.refuse(place, line, "may be a URL or a table's row. Give it a header", lost=True)
        elif urls and not line.startswith("#"):
            listed.entries += map(Entry, urls)
        elif not (line.endswith((":", "：")) or (not listed.entries and _is_heading(line))):
            listed.refuse(place, line)
    return listed


def urls_in(line: str) -> list[str]:
    """The URLs on a line, without what a person wrote around them."""
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    return _urls(_before_note(line)) or [url for url in _urls(line) if has_scheme(url)][:1]


def _may_be_a_row(url: str, line: str) -> bool:
    return bool(
        _BARRED.match(url) or (_COLUMNS.match(url) and re.search(r"\s\w", _before_note(line)))
    )


def _before_note(line: str) -> str:
    return _NOTE.split(line, maxsplit=1)[0].strip()


def _urls(text: str) -> list[str]:
    words = _GAP.split(text)
    if _FILE_WITH_SPACES.fullmatch(text) and not words[0].endswith(("/", ".html", ".htm")):
        return [text]
    words = [word for word in map(_trimmed, words) if word]
    # Among other words, only a scheme tells `example.com` from `Node.js`.
    if all(map(starts_as_url, words)):
        return words
    return [word for word in words if has_scheme(word)] or [*filter(is_typed_address, words[:1])]


def is_typed_address(word: str) -> bool:
    """Among prose, a host with capitals is a name, such as `ASP.NET` or `Amazon.com`."""
    host = word.partition("/")[0]
    return starts_as_url(word) and host == host.lower()


def _trimmed(word: str) -> str:
    word = re.sub(r'^\[(".*)|(^".*")\]$', r"\1\2", word)  # a JSON array below a comment
    word = unwrap(word.rstrip(",;|，；、。").lstrip("(（")).removesuffix(":")
    unpaired = word.endswith((")", "）")) and "(" not in word and "（" not in word
    return word[:-1] if unpaired else word


def _is_heading(line: str) -> bool:
    return not (BROKEN.match(line) or re.search(r"/|[^\W\d][.,]\w", line))


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # as written, like a URL in any other list


def read_markdown(text: str, name: str, base: str | None) -> UrlList:
    """Its links, and URLs written out, but no images or code."""
    if len(text) > _MAX_MARKDOWN_CHARS:
        raise InvalidRequestError(f"{name} is over 5 MB, the limit for Markdown. Split it.")
    listed = UrlList()
    text = _COMMENTED_OUT.sub(lambda it: "\n" * it[0].count("\n"), text)
    text = _WRITTEN_OUT.sub(_without_emphasis, text)
    # A block of HTML would hide the links in it, and an unclosed one all that follow.
    for block in _Parser().enable("table").disable("html_block").parse(f"{text}\n"):
        start, end = block.map or (0, 0)
        place, code = f"Line {start + 1} of {name}", f"\n{block.content}"
        # An unclosed fence runs to the end, or through the start of the next one.
        is_open = code.count("\n") == end - start or f"\n{block.markup}" in code
        if block.type == "fence" and is_open:
            listed.refuse(place, block.markup, "is never closed, and may hide links", lost=True)
        for link in _links(block):
            if has_scheme(link):
                listed.entries.append(Entry(without_anchor(link)))
            elif BROKEN.match(link):
                listed.refuse(place, link)
            elif link and not link.startswith("#") and ":" not in link.partition("/")[0]:
                if base:
                    listed.entries.append(Entry(without_anchor(resolved(link, base))))
                else:
                    listed.refuse(place, link, "is a relative link, and a file has no address")
    return listed


def _without_emphasis(url: re.Match[str]) -> str:
    """Markdown would cut `/__init__.html` at a word in bold."""
    return url[0].replace("/__", r"/\_\_").replace("/_", r"/\_")


def _links(block: Token) -> Iterator[str]:
    alone = {line for line in block.content.splitlines() if " " not in line}
    in_link = False
    for token in block.children or []:
        if token.type in ("link_open", "link_close"):
            if in_link := token.type == "link_open":
                yield str(token.attrs["href"])
        elif token.type == "html_inline":
            yield from map(html.unescape, _HTML_LINK.findall(token.content))
        elif token.type == "text" and not in_link:
            for url in urls_in(token.content):
                if has_scheme(url):
                    yield url.rstrip(".!?")
                elif url in alone and is_typed_address(url):
                    yield f"https://{url.removeprefix('//')}"
