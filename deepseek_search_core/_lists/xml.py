"""Sitemaps, sitemap indexes, RSS and Atom."""

import html
import io
import re
from collections.abc import Iterator
from html.entities import html5
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from .._base.errors import InvalidRequestError
from .._base.urls import hit_url, without_anchor
from .entries import Entry, NotAListError, UrlList, resolved

_ITEMS = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "RDF": "item", "feed": "entry"}
_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_MAX_BASE_CHARS = 500  # it is copied into every link
_CDATA, _XML_ENTITY = r"<!\[CDATA\[.*?(?:\]\]>|\Z)", r"(?:amp|lt|gt|#\d+|#x[\da-fA-F]+);"
_AMPERSAND = re.compile(rf"({_CDATA})|&(?!{_XML_ENTITY})(\w+;)?", re.DOTALL)


def read_xml(text: str, name: str, base: str | None) -> UrlList:
    listed = UrlList()
    for number, (root, item) in enumerate(_items(text, name), 1):
        kind, url = _name(item), _address(root, item, base or "")
        listed.whole &= kind not in ("item", "entry")  # a feed shows only the latest pages
        if not hit_url(url):
            listed.refuse(f"Entry {number} of {name}", url, lost=True)
        elif kind == "sitemap":
            listed.sitemaps.append(url)
        else:
            # RSS's pubDate is left out, since it stays as it is when a page is edited.
            lastmod = _text(item, "lastmod") or _text(item, "updated")
            listed.entries.append(Entry(without_anchor(url), lastmod or None))
    return listed


def _items(text: str, name: str) -> Iterator[tuple[Element, Element]]:
    """Each entry, with the document's root."""
    # The declaration has done its work, and some sites put a comment or a blank line before it.
    text = re.sub(r"<\?xml\s[^<>]*>", "", text, count=1)
    # Feeds have HTML's entities and bare ampersands.
    text = _AMPERSAND.sub(lambda it: it[1] or html.escape(html5.get(it[2], it[0])), text)
    try:
        events = iterparse(io.StringIO(text), ("start", "end"))
        if not (tag := _ITEMS.get(_name(root := next(events)[1]))):
            raise NotAListError(f"{name} is XML, but not a sitemap, RSS or Atom.")
        own = root.tag.removesuffix(_name(root)) + tag  # an extension may have a plain `url` too
        for event, element in events:
            if event == "end" and _name(element) == tag and (len(element) or element.tag == own):
                yield root, element
                element.clear()
    except DefusedXmlException:
        raise InvalidRequestError(f"{name} declares XML entities, which are not read.") from None
    except ParseError as error:
        raise InvalidRequestError(f"{name} is not well-formed XML: {error}.") from None


def _address(root: Element, item: Element, base: str) -> str:
    links = (it for it in item if _name(it) == "link" and it.get("rel", "alternate") == "alternate")
    link = next(links, Element("link"))
    target = (link.get("href") or link.text or "").strip()
    url = _text(item, "loc") or target or _text(item, "guid")
    # A page's `loc` such as `None`, or a `guid` such as `42`, is no relative address.
    if not url or "://" in url or not (url == target or url[0] == "/" or _name(item) == "sitemap"):
        return url
    for own in (each.get(_BASE, "") for each in (root, item, link)):
        base = resolved(own, base) if len(own) <= _MAX_BASE_CHARS else ""
    return resolved(url, base)


def _text(item: Element, name: str) -> str:
    return next(((child.text or "").strip() for child in item if _name(child) == name), "")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
