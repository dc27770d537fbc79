"""Tell which kind of list some bytes are, and read it."""

import gzip
import io
import json
import re
import zlib
from typing import NoReturn

from .._base.errors import InvalidRequestError
from .._base.sanitize import one_line
from .entries import NotAListError, UrlList, starts_as_url
from .prose import read_lines, read_markdown
from .tables import read_table
from .xml import read_xml

MAX_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit
_MAX_MARKDOWN_CHARS = 5_000_000
_MOST_BAD_LINES = 20

_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")
_HTML = re.compile(r"<(?:!doctype (?:html|netscape)|html|head|body)\b", re.IGNORECASE)
_XML = re.compile(r"<\?xml|<(?:\w+:)?(?:urlset|sitemapindex|rss|RDF|feed)\b")
_MARKDOWN_LINK = re.compile(r"\]\([^\s()]{1,2000}[\s()]|^\[[^\]\n]{1,200}\]: +\S", re.MULTILINE)


def read_list(data: bytes, name: str, base: str | None = None) -> UrlList:
    """`name` is for messages, and its ending is a hint. `base` is the list's own URL, if any."""
    text = _decoded(data, name)
    listed = _parsed(text, name, base)
    if "\ufffd" in text and any("\ufffd" in f"{it.url}{it.metadata}" for it in listed.entries):
        lines = enumerate(text.splitlines(), 1)
        number = next(at for at, line in lines if "\ufffd" in line and not line.startswith("#"))
        raise InvalidRequestError(f"Line {number} of {name} is not UTF-8. Save it as UTF-8.")
    bad, good = len(listed.failures), len(listed.entries) + len(listed.sitemaps)
    if bad and (not good or bad > max(_MOST_BAD_LINES, good)):
        first = next(iter(listed.failures.values()))
        raise NotAListError(f"{name} does not look like a list of URLs. {first}")
    if not (good or base):  # on the web, one of a site's lists may well be empty
        raise InvalidRequestError(f"No URLs were found in {name}. List one on each line.")
    return listed


def _decoded(data: bytes, name: str) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidRequestError(f"{name} is a damaged gzip file: {error}.") from None
    if len(data) > MAX_BYTES:
        raise InvalidRequestError(f"{name} is over 50 MB, the limit for one list. Split it.")
    text = data.decode(json.detect_encoding(data), "replace")
    if data.startswith(_DOCUMENTS) or "\0" in text:
        _refuse(name, "a PDF, an Excel or Word file or another binary file")
    return text


def _parsed(text: str, name: str, base: str | None) -> UrlList:
    start, ending = text.lstrip()[:2000], name.lower().removesuffix(".gz")
    if start.startswith("<") and not ending.endswith(".md"):
        if _XML.search(start) and not _HTML.search(start[:200]):
            return read_xml(text, name, base)
        if _HTML.search(start):
            _refuse(name, "an HTML page")
    if start and ending.endswith(".xml") and not starts_as_url(start):
        # Such as a server's error message, whose links are not the site's pages.
        raise NotAListError(f'{name} is not XML. It starts "{one_line(start, 80)}".')
    if re.match(r'\{\s*"|\[\s*["{\[]', start):
        return read_lines("\n".join(_json_strings(text, name)), name)
    if ending.endswith((".md", ".markdown")) or (
        _MARKDOWN_LINK.search(text) and not ending.endswith((".csv", ".tsv"))
    ):
        if len(text) > _MAX_MARKDOWN_CHARS:
            raise InvalidRequestError(f"{name} is over 5 MB, the limit for Markdown. Split it.")
        return read_markdown(text, name, base)
    return read_table(text, name) or read_lines(text, name)


def _json_strings(text: str, name: str) -> list[str]:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        items = None
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        _refuse(name, "JSON other than a list of strings")
    return [one_line(item) for item in items]


def _refuse(name: str, kind: str) -> NoReturn:
    raise NotAListError(
        f"{name} is {kind}, which is not read. A list can be plain text, CSV, TSV, Markdown, "
        "a sitemap, RSS or Atom."
    )
