"""`llms.txt` and other Markdown: its links, and URLs written out, but no images or code."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .._base.urls import without_anchor
from .entries import Entry, UrlList, has_scheme, resolved
from .lines import is_typed_address, urls_in

_WRITTEN_OUT = re.compile(r"(?<!<)https?://\S+")
_COMMENTED_OUT = re.compile(r"^#+ *https?://.*", re.MULTILINE)


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # as written, like a URL in any other list


def read_markdown(text: str, name: str, base: str | None) -> UrlList:
    listed = UrlList()
    text = _WRITTEN_OUT.sub(_without_emphasis, _COMMENTED_OUT.sub("", text))
    for block in _Parser().enable("table").parse(text):
        for link in _links(block):
            if has_scheme(link):
                listed.entries.append(Entry(without_anchor(link)))
            elif link and not link.startswith("#") and ":" not in link.partition("/")[0]:
                if base:
                    listed.entries.append(Entry(without_anchor(resolved(link, base))))
                else:
                    place = f"Line {(block.map or [0])[0] + 1} of {name}"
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
        elif token.type == "text" and not in_link:
            for url in urls_in(token.content):
                if has_scheme(url):
                    yield url.rstrip(".!?")
                elif url in alone and is_typed_address(url):
                    yield f"https://{url.removeprefix('//')}"
