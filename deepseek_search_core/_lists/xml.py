"""Sitemaps, sitemap indexes, RSS and Atom."""

import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from .._base.errors import InvalidRequestError
from .._base.urls import without_anchor
from .entries import Entry, NotAListError, UrlList, has_scheme, resolved

_ITEMS = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "RDF": "item", "feed": "entry"}


def read_xml(text: str, name: str, base: str | None) -> UrlList:
    listed = UrlList()
    for number, item in enumerate(_items(text, name), 1):
        kind, url = _name(item), _address(item)
        if base and url.startswith("/"):
            url = resolved(url, base)
        listed.whole &= kind not in ("item", "entry")  # a feed shows only the latest pages
        if not has_scheme(url):
            listed.refuse(f"Entry {number} of {name}", url)
            listed.whole &= kind != "sitemap"
        elif kind == "sitemap":
            listed.sitemaps.append(url)
        else:
            # RSS's pubDate is left out, since it stays as it is when a page is edited.
            lastmod = _text(item, "lastmod") or _text(item, "updated")
            listed.entries.append(Entry(without_anchor(url), lastmod or None))
    return listed


def _items(text: str, name: str) -> Iterator[Element]:
    try:
        events = iterparse(io.StringIO(text.lstrip()), ("start", "end"))
        if not (tag := _ITEMS.get(_name(next(events)[1]))):
            raise NotAListError(f"{name} is XML, but not a sitemap, RSS or Atom.")
        for event, element in events:
            if event == "end" and _name(element) == tag and len(element):
                yield element
                element.clear()
    except DefusedXmlException:
        raise InvalidRequestError(f"{name} declares XML entities, which are not read.") from None
    except ParseError as error:
        raise InvalidRequestError(f"{name} is not well-formed XML: {error}.") from None


def _address(item: Element) -> str:
    links = (
        child.get("href") or (child.text or "")
        for child in item
        if _name(child) == "link" and child.get("rel", "alternate") == "alternate"
    )
    return _text(item, "loc") or next(links, "").strip() or _text(item, "guid")


def _text(item: Element, name: str) -> str:
    return next(((child.text or "").strip() for child in item if _name(child) == name), "")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
