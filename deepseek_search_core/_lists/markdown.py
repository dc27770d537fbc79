"""`llms.txt` and other Markdown: its links, and URLs written out, but no images or code."""

from markdown_it import MarkdownIt

from .entries import Entry, UrlList, has_scheme, resolved
from .lines import urls_in


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # as written, like a URL in any other list


def read_markdown(text: str, name: str, base: str | None) -> UrlList:
    listed = UrlList()
    for block in _Parser().enable("table").parse(text):
        tokens = block.children or []
        links = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
        for link in links:
            if has_scheme(link):
                listed.entries.append(Entry(link))
            elif link and not link.startswith("#") and ":" not in link.partition("/")[0]:
                if base:
                    listed.entries.append(Entry(resolved(link, base)))
                else:
                    place = f"Line {(block.map or [0])[0] + 1} of {name}"
                    listed.refuse(place, link, "is a relative link, and a file has no address")
        in_link = False
        for token in tokens:
            in_link = token.type == "link_open" or (in_link and token.type != "link_close")
            if token.type == "text" and not in_link:
                urls = filter(has_scheme, urls_in(token.content))
                listed.entries += (Entry(url.rstrip(".!?")) for url in urls)
    return listed
