"""Days and instants. The vendor reckons days in UTC+8, so every day here is too."""

import re
from datetime import date, datetime, timedelta, timezone

from .._base.sanitize import one_line, unwrap

VENDOR_ZONE = timezone(timedelta(hours=8))

_TYPED_DAY = re.compile(r"(\d{4})(?:[-/.年](\d{1,2})(?:[-/.月](\d{1,2}))?)?[年月日]?")


def today() -> date:
    return datetime.now(VENDOR_ZONE).date()


def in_vendor_zone(instant: datetime) -> datetime:
    """The same instant in UTC+8. A time without a zone keeps its day."""
    if instant.tzinfo is None:
        return instant.replace(tzinfo=VENDOR_ZONE)
    return instant.astimezone(VENDOR_ZONE)


def parse_day(typed: object) -> date | None:
    """Read a date, a datetime, or text. A year or a month means its first day."""
    try:
        if isinstance(typed, datetime):
            return in_vendor_zone(typed).date()
        if typed is None or isinstance(typed, date):
            return typed
        text = unwrap(str(typed))
        if match := _TYPED_DAY.fullmatch(text):
            year, month, day = (int(part) for part in match.groups(default="1"))
            return date(year, month, day)
        return parse_day(datetime.fromisoformat(text)) if text else None
    except (ValueError, OverflowError):
        raise ValueError(
            f"{one_line(repr(typed), 60)} is not a real date in the form YYYY-MM-DD"
        ) from None
