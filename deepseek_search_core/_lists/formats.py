"""Tell which kind of list some bytes are, and read it."""

import gzip
import io
import re
import zlib
from urllib.parse import urlsplit

import chardet
from pydantic import TypeAdapter

from .._base.errors import InvalidRequestError
from .._base.sanitize import one_line
from .entries import NotAListError, UrlList, starts_as_url
from .prose import MARKDOWN_LINK, read_lines, read_markdown
from .tables import read_table
from .xml import read_xml

MAX_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit
_MOST_BAD_LINES = 20

_ESCAPED_ASCII = ("hz", "utf-7")  # encodings that a plain URL can look like
_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")
_HTML = re.compile(r"<(?:!doctype (?:html|netscape)|html|head|body)\b", re.IGNORECASE)
_XML = re.compile(r"<\?xml|<(?:\w+:)?(?:urlset|sitemapindex|rss|RDF|feed)\b")


def read_list(data: bytes, name: str, base: str | None = None, is_sitemap: bool = False) -> UrlList:
    """`base` is the list's own URL, if any. `is_sitemap` says that a site gave it as one."""
    text, is_guess = _decoded(data, name)
    listed = _parsed(text, name, base, is_sitemap)
    bad, good = len(listed.failures), len(listed.entries) + len(listed.sitemaps)
    if not good or bad > max(_MOST_BAD_LINES, good):
        first = next(iter(listed.failures.values()), "No URLs were found in it.")
        raise NotAListError(f"{name} does not look like a list of URLs. {first}")
    unusual = (entry.url for entry in listed.entries if not entry.url.isascii())
    if url := next((each for each in unusual if is_guess or "\ufffd" in each), None):
        listed.refuse(name, url, "may be misread. Save the list as UTF-8", lost=True)
    return listed


def _decoded(data: bytes, name: str) -> tuple[str, bool]:
    """The text, and whether its encoding is a guess."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidRequestError(f"{name} is a damaged gzip file: {error}.") from None
    if len(data) > MAX_BYTES:
        raise InvalidRequestError(f"{name} is over 50 MB, the limit for one list. Split it.")
    found = chardet.detect(data, max_bytes=MAX_BYTES, exclude_encodings=_ESCAPED_ASCII)
    text = data.decode(encoding, "replace") if (encoding := found["encoding"]) else ""
    if not encoding or data.startswith(_DOCUMENTS) or "\0" in text:
        raise _not_read(name, "a PDF, an Excel or Word file or another binary file")
    # It names XML only where it took the encoding from the declaration.
    is_sure = encoding.lower().startswith("utf") or found["mime_type"] == "text/xml"
    return text, not (is_sure or data.isascii())


def _parsed(text: str, name: str, base: str | None, is_sitemap: bool) -> UrlList:
    start = text.lstrip()[:2000]
    path = (urlsplit(base).path if base else name).lower().removesuffix(".gz")
    if path.endswith((".md", ".markdown")) and not _HTML.match(start):
        return read_markdown(text, name, base)
    if start.startswith("<") and _HTML.search(start[:200] if _XML.search(start) else start):
        raise _not_read(name, "an HTML page")
    if path.endswith((".csv", ".tsv")):
        return read_table(text, name, is_sheet=True) or read_lines(text, name, comments=False)
    if start.startswith("<") and _XML.search(start):
        return read_xml(text, name, base)
    if (is_sitemap or "sitemap" in path) and starts_as_url(start):
        return read_lines(text, name)  # it has no columns, so its commas are part of its URLs
    if (is_sitemap or path.endswith(".xml")) and start[:1] not in "#" and not starts_as_url(start):
        # Such as a server's error message, whose links are not the site's pages.
        raise NotAListError(f'{name} is not XML. It starts "{one_line(start, 80)}".')
    if re.match(r'\{\s*"|\[\s*["{\[]', start):
        return read_lines("\n".join(_json_strings(text, name)), name)
    if table := read_table(text, name, is_sheet=False):
        return table
    return read_markdown(text, name, base) if MARKDOWN_LINK.search(text) else read_lines(text, name)


def _json_strings(text: str, name: str) -> list[str]:
    try:
        return [one_line(item) for item in TypeAdapter(list[str]).validate_json(text)]
    except ValueError:
        raise _not_read(name, "JSON other than a list of strings") from None


def _not_read(name: str, kind: str) -> NotAListError:
    return NotAListError(
        f"{name} is {kind}, which is not read. A list can be plain text, CSV, TSV, Markdown, "
        "a sitemap, RSS or Atom."
    )
