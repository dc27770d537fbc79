"""What every kind of list is read into."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from .._base.errors import DeepSeekSearchError, InvalidRequestError
from .._base.sanitize import one_line, unwrap
from .._base.urls import is_file_name

_WITH_SCHEME = re.compile(r"https?://\S", re.IGNORECASE)
_BARE = re.compile(
    r"(?://)?(?:(?:[\w-]{1,63}\.){1,20}(?P<ending>[^\W\d_]{2,24}|xn--[\w-]+)\.?"
    r"|\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?(?P<path>[/?#]|$)",
    re.IGNORECASE,
)
# `.md` and `.py` are countries' domains too, but in a list they are nearly always files.
# `page.url` is a column's name.
_NOT_DOMAINS = ("md", "py", "url")
# A spreadsheet's error, in any language, or an address whose scheme is mistyped.
BROKEN = re.compile(
    r"(?:#[^\sa-z]{2,20}[!?]|#[NН]/?[ADVBД]|Err:\d+|Loading\.\.\.)(?![^,;\t])"
    r"|(?!https?://\S)h?\w?t\w?ps?(?::/|;?//)"
)
# Plain words, a date or `N/A` were never a page. Anything with these marks may have been.
_DAMAGED = re.compile(
    rf"{BROKEN.pattern}|(?i:^#|(?<!\bn)(?<!\d)/|\.[a-z]+[,;|]|\b(?:https?|www)\b)"
)

# A list of a lower rank may name fewer pages than one above it that is missing tonight.
SECOND_BEST, GUESSED_SITEMAP, NAMED = range(3)


class NotAListError(InvalidRequestError):
    """This is some other kind of thing, rather than a damaged list."""


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    lastmod: str | None = None
    metadata: Mapping[str, Any] | None = None


@dataclass
class UrlList:
    entries: list[Entry] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    """The further lists that a sitemap index names."""
    failures: dict[str, DeepSeekSearchError] = field(default_factory=dict)
    """Cells that are not URLs, and lists that could not be read."""
    whole: bool = True
    """False if a page may still belong although it is not here."""
    rank: int = NAMED

    def extend(self, other: "UrlList") -> None:
        self.entries += other.entries
        self.failures |= other.failures
        self.whole &= other.whole
        self.rank = min(self.rank, other.rank)

    def refuse(self, place: str, text: str, why: str = "is not a URL", lost: bool = False) -> None:
        """`lost` says that a page may be missing, whatever the text looks like."""
        self.failures[place] = InvalidRequestError(f'{place}: "{one_line(text, 80)}" {why}.')
        self.whole &= not (lost or _DAMAGED.search(text))


def resolved(link: str, base: str) -> str:
    """A link's whole address. A malformed one stays as it is, and fails in its turn."""
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def has_scheme(text: str) -> bool:
    return bool(_WITH_SCHEME.match(unwrap(text)))


def starts_as_url(text: str) -> bool:
    """Whether text is meant as a web address. The client judges whether it is a good one."""
    if not (bare := _BARE.match(unwrap(text))):
        return has_scheme(text)
    return bool(bare["path"]) or not (is_file_name(bare[0]) or bare["ending"] in _NOT_DOMAINS)
