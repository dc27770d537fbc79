"""The stand-in's web: pages that a test added, or else made-up ones for any query and URL."""

import re
import zlib
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from .._request.days import VENDOR_ZONE, today

_OPERATOR = re.compile(r'(-?site|lang|after|before):(\S+)|(-?)("[^"]*"|\S+)')
_TERM = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


@dataclass
class WebPage:
    url: str
    title: str
    content: str
    summary: str
    published: date | None = None
    authority: int = 3
    rerank_score: float | None = None
    fetch_status: int = 200
    indexed: bool = True


class _VendorQuery:
    """A query as the vendor reads it. Written apart from the client's parser, to check it."""

    def __init__(self, text: str) -> None:
        self.operators: dict[str, list[str]] = {}
        self.excluded: list[str] = []
        words = []
        for name, value, minus, word in _OPERATOR.findall(text):
            if name:
                self.operators.setdefault(name, []).append(value)
            elif minus:
                self.excluded.append(word.strip('"').lower())
            elif word != "OR":
                words.append(word)
        self.words = " ".join(words)

    def day(self, name: str) -> date | None:
        value = self.operators.get(name, [""])[0]
        if re.fullmatch(r"\d{4}", value):
            return date(int(value) + (name == "after"), 1, 1)
        try:
            return date.fromisoformat(value)
        except ValueError:
            return None

    def admits(self, page: WebPage) -> bool:
        # By substring, since the vendor's `site:` leaks too.
        included = self.operators.get("site", [""])
        after, before = self.day("after"), self.day("before")
        return (
            any(site in page.url for site in included)
            and not any(site in page.url for site in self.operators.get("-site", []))
            and not any(word in page.content.lower().split() for word in self.excluded)
            and (not after or bool(page.published and page.published >= after))
            and (not before or bool(page.published and page.published < before))
        )


def search(pages: list[WebPage], text: str, count: int, need_content: bool) -> list[dict[str, Any]]:
    if "(site:" in text:  # the vendor finds nothing for a bracketed group
        return []
    query = _VendorQuery(text)
    terms = set(_TERM.findall(query.words.lower()))
    scored = []
    for page in filter(query.admits, pages or _made_up_hits(query, count)):
        found = terms & set(_TERM.findall(f"{page.title} {page.content}".lower()))
        if found or not terms or not pages:
            overlap = 0.2 + 2.1 * len(found) / (len(terms) or 1)
            scored.append((overlap if page.rerank_score is None else page.rerank_score, page))
    scored.sort(key=lambda pair: -pair[0])
    return [_hit(page, score, need_content) for score, page in scored[:count]]


def made_up_page(url: str, topic: str) -> WebPage:
    content = f"# {topic}\n\nThis is the stand-in's made-up text about {topic}.\n\nIt is at {url}."
    return WebPage(url, f"Stand-in: {topic}", content, content)


def _made_up_hits(query: _VendorQuery, count: int) -> list[WebPage]:
    sites = query.operators.get("site") or ["example.com", "example.org", "example.net"]
    newest = min(
        today(), max(query.day("before") or date.max, date(1970, 1, 1)) - timedelta(days=1)
    )
    hits = []
    for rank in range(count):
        url = f"https://{sites[rank % len(sites)]}/{zlib.crc32(query.words.encode()):x}/{rank + 1}"
        page = made_up_page(url, query.words)
        page.published = None if rank % 4 == 3 else newest - timedelta(days=rank)
        page.authority = (4, 3, 3, 2, -1)[rank % 5]
        page.rerank_score = round(2.4 - rank * 0.04, 2)
        hits.append(page)
    return hits


def _hit(page: WebPage, score: float, need_content: bool) -> dict[str, Any]:
    midnight = datetime.combine(page.published, time(), VENDOR_ZONE) if page.published else None
    return {
        "title": page.title,
        "url": page.url,
        "snippet": page.summary[:200],
        "summary": page.summary,
        "content": page.content if need_content and page.indexed else "",
        "rerank_score": score,
        "authority": page.authority,
        "date": midnight.astimezone(UTC).isoformat() if midnight else None,
        "site_name": page.url.split("/")[2],
        "site_icon": None,
    }
