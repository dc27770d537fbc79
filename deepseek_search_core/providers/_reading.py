"""Make clean hits and pages from whatever a provider sent. One bad field costs only itself."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from .._base.errors import PageUnavailableError
from .._base.models import DEEPSEEK, Page, SearchResult
from .._base.sanitize import one_line, well_formed
from .._base.urls import hit_url, shown_url
from .._http.call import Failure
from .._request.days import VENDOR_ZONE, in_vendor_zone
from .._request.plan import merge_duplicates
from .._text.pages import stub_reason, without_noise

Hits = list[dict[str, Any]]

_UNITS = {
    timedelta(seconds=1): "second sec s 秒",
    timedelta(minutes=1): "minute min 分钟 分鐘",
    timedelta(hours=1): "hour hr h 小时 小時",
    timedelta(days=1): "day d 天 日",
    timedelta(weeks=1): "week wk w 周 週 星期",
    timedelta(days=30): "month mo 月",
    timedelta(days=365): "year yr y 年",
}
_LENGTHS = {name: length for length, names in _UNITS.items() for name in names.split()}
_COUNTS = {"a": 1, "an": 1, "one": 1, "a few": 3, "半": 0.5, "两": 2, "兩": 2}
_COUNTS |= {numeral: count for count, numeral in enumerate("一二三四五六七八九十", 1)}
_AGE = re.compile(
    rf"(?:about )?(\d{{1,4}}|{'|'.join(_COUNTS)}) ?[个個]?({'|'.join(_LENGTHS)})s?(?: ago|前)"
)
_TIME_OF_DAY = re.compile(r",? ?(?:at )?\d\d?:\d\d(?: ?[ap]m)?$")
_NAMED_DAYS = dict.fromkeys(("just now", "today", "刚刚", "剛剛", "今天"), 0)
_NAMED_DAYS |= {"yesterday": 1, "昨天": 1, "前天": 2}
_WRITTEN = ("%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y", "%Y年%m月%d日", "%Y/%m/%d")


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


class HitsAt:
    """Where a reply has its hits, and what it calls their fields: `snippet="description"`."""

    def __init__(self, *path: str, optional: bool = False, escaped: bool = False, **names: str):
        self._path, self._optional, self._escaped = path, optional, escaped
        self._names = {"url": "url", "title": "title", **names}

    def read(self, body: Any) -> Hits:
        hits = [
            {ours: row.get(theirs) for ours, theirs in self._names.items()}
            for row in rows_at(body, *self._path, optional=self._optional)
            if isinstance(row, dict)
        ]
        for hit in hits if self._escaped else ():
            hit |= {name: html.unescape(text_of(hit[name])) for name in ("title", "snippet")}
        return hits


def text_of(value: object) -> str:
    if not (value and isinstance(value, str)):
        return ""
    return without_noise(value if value.isascii() else well_formed(value))


def read_hits(provider: str, raw_hits: Iterable[object]) -> tuple[SearchResult, ...]:
    """Read hits given under the vendor's field names, best first."""
    return merge_duplicates(
        _read_hit(provider, url, raw)
        for raw in raw_hits
        if isinstance(raw, dict) and (url := hit_url(raw.get("url")))
    )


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


def _read_hit(provider: str, url: str, raw: dict[str, Any]) -> SearchResult:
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
        date=_read_date(raw.get("date")),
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


def _read_date(value: object) -> datetime | None:
    """The instant in UTC+8, or None when it is unknown."""
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str):
        return None
    try:
        instant = in_vendor_zone(_instant(" ".join(value[:100].split())))
    except (ValueError, OverflowError):
        return None
    # Year 1 is how some services write "unknown".
    return instant if instant.year > 1 else None


def _instant(text: str) -> datetime:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            return parse(text)
    for form in _WRITTEN:
        with suppress(ValueError):
            return datetime.strptime(text.replace("Sept ", "Sep "), form)
    if (text := _TIME_OF_DAY.sub("", text.lower())) in _NAMED_DAYS:
        age = timedelta(days=_NAMED_DAYS[text])
    elif match := _AGE.fullmatch(text):
        age = (_COUNTS.get(match[1]) or int(match[1])) * _LENGTHS[match[2]]
    else:
        raise ValueError(text)
    # Only the day is kept, so that a hit's metadata is the same each time that it is found.
    return datetime.combine((datetime.now(VENDOR_ZONE) - age).date(), time())
