"""Make clean hits and pages from whatever a provider sent. One bad field costs only itself."""

import html
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._base.errors import PageUnavailableError
from .._base.models import DEEPSEEK, Page, SearchResult
from .._base.sanitize import one_line, well_formed
from .._base.urls import hit_url, shown_url
from .._http.sender import Failure
from .._request.plan import merge_duplicates
from .._text.pages import stub_reason, without_noise
from ._dates import read_date

Fields = Mapping[str, Any]


class UnexpectedReply(Exception):
    """A reply that is not of the documented shape, such as truncated JSON."""


def dig(body: Any, *path: str | int) -> Any:
    """Follow keys and indexes into JSON; None where the path does not exist."""
    try:
        for step in path:
            body = body[step]
    except (LookupError, TypeError):
        return None
    return body


def rows_at(body: Any, *path: str, optional: bool = False) -> list[Any]:
    """The list of hits in a reply. `optional` is for providers that omit an empty one."""
    rows = dig(body, *path)
    if isinstance(rows, list):
        return rows
    if rows is None and optional:
        return []
    raise UnexpectedReply


def renamed(rows: list[Any], **names: str) -> Iterator[dict[str, Any]]:
    """Give each row's fields the vendor's names: `snippet="description"`."""
    names = {"url": "url", "title": "title", **names}
    for row in rows:
        if isinstance(row, dict):
            yield {ours: row.get(theirs) for ours, theirs in names.items()}


def without_entities(hit: dict[str, Any]) -> dict[str, Any]:
    return hit | {name: html.unescape(text_of(hit[name])) for name in ("title", "snippet")}


def text_of(value: object) -> str:
    return without_noise(well_formed(value)) if isinstance(value, str) else ""


def read_hits(provider: str, raw_hits: Iterable[object]) -> tuple[SearchResult, ...]:
    """Read hits given under the vendor's field names, best first."""
    hits = (_read_hit(provider, raw) for raw in raw_hits if isinstance(raw, dict))
    return merge_duplicates(filter(None, hits))


def read_page(provider: str, url: str, title: object, content: object) -> Page:
    text = text_of(content)
    if not text or text.isspace():
        raise page_unavailable(url, "the page has no text")
    page = Page(url=url, title=one_line(text_of(title)), content=text, provider=provider)
    if reason := stub_reason(page.title, text):
        raise Failure(page_unavailable(url, f"{provider} gave {reason}"), maybe_billed=True)
    return page


def page_unavailable(url: str, reason: object) -> PageUnavailableError:
    return PageUnavailableError(
        f"Could not fetch {shown_url(url)}: {one_line(str(reason), 200)}. Try another source."
    )


def _read_hit(provider: str, raw: Fields) -> SearchResult | None:
    url = hit_url(raw.get("url"))
    if url is None:
        return None
    # Other providers' scores are on other scales, so they are never passed off as these.
    scores = raw if provider == DEEPSEEK else {}
    authority = _number(scores.get("authority"))
    snippet = text_of(raw.get("snippet"))
    return SearchResult(
        url=url,
        title=one_line(text_of(raw.get("title"))),
        snippet=snippet,
        summary=text_of(raw.get("summary")) or snippet,
        content=text_of(raw.get("content")),
        rerank_score=_number(scores.get("rerank_score")),
        authority=None if authority is None else int(authority),
        date=read_date(raw.get("date")),
        site_name=one_line(text_of(raw.get("site_name"))) or None,
        site_icon=text_of(raw.get("site_icon")) or None,
        provider=provider,
    )


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < 1e6 and not isinstance(value, bool) else None
