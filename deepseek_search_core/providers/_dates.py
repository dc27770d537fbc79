"""Read a hit's date in the forms that providers give."""

import re
from datetime import date, datetime, time, timedelta
from email.utils import parsedate_to_datetime

from .._request.days import VENDOR_ZONE, in_vendor_zone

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
_NAMED_DAYS = {
    "just now": 0,
    "today": 0,
    "yesterday": 1,
    "last week": 7,
    "last month": 30,
    "last year": 365,
    "刚刚": 0,
    "剛剛": 0,
    "今天": 0,
    "昨天": 1,
    "前天": 2,
    "上周": 7,
    "上週": 7,
    "上个月": 30,
    "上個月": 30,
    "去年": 365,
}
_WRITTEN = ("%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y", "%Y年%m月%d日", "%Y/%m/%d")


def read_date(value: object) -> datetime | None:
    """The instant in UTC+8, or None when it is unknown."""
    if isinstance(value, date):
        day = value if isinstance(value, datetime) else datetime.combine(value, time())
        return in_vendor_zone(day)
    if isinstance(value, str) and (text := " ".join(value[:100].split())):
        for parse in (datetime.fromisoformat, parsedate_to_datetime, _relative, _written):
            try:
                instant = in_vendor_zone(parse(text))
            except (ValueError, OverflowError):
                continue
            # Year 1 is how some services write "unknown".
            return instant if instant.year > 1 else None
    return None


def _relative(text: str) -> datetime:
    if (text := _TIME_OF_DAY.sub("", text.lower())) in _NAMED_DAYS:
        age = timedelta(days=_NAMED_DAYS[text])
    elif match := _AGE.fullmatch(text):
        age = (_COUNTS.get(match[1]) or int(match[1])) * _LENGTHS[match[2]]
    else:
        raise ValueError(text)
    # Only the day is kept, so that a hit's metadata is the same each time that it is found.
    return datetime.combine((datetime.now(VENDOR_ZONE) - age).date(), time())


def _written(text: str) -> datetime:
    for form in _WRITTEN:
        try:
            return datetime.strptime(text.replace("Sept ", "Sep "), form)
        except ValueError:
            continue
    raise ValueError(text)
