"""The search options: how each is read, how two sets combine, and which hits pass them.

A site is a host with its subdomains, and perhaps a path: `github.com/psf`.
"""

import ipaddress
import posixpath
import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from .._base.errors import InvalidRequestError
from .._base.models import MAX_SCORE, SearchResult
from .._base.sanitize import one_line, unwrap
from .._base.urls import host_of
from .._base.validation import as_list, validated
from .days import parse_day, today

MAX_RESULTS = 50
MAX_QUERY_CHARS = 128

_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,4})*")
_TYPED_SITE = re.compile(
    r"""(?:https?://)?(?:\*?\.)?(?P<host>\w[\w.\u200c\u200d-]*)(?::\d+)?
        (?P<path>/[^\s"():?#\x00-\x1f\ud800-\udfff]*)?(?:[?#]\S*)?""",
    re.IGNORECASE | re.VERBOSE,
)


def parse_site(typed: object) -> str:
    """Read `https://www.Example.com/docs/` as `example.com/docs`."""
    match = _TYPED_SITE.fullmatch(unwrap(typed)) if isinstance(typed, str) else None
    host = host_of(f"//{match['host']}") if match else ""
    if not match or not host:
        raise ValueError(f"{one_line(repr(typed), 60)} is not a domain such as example.com")
    if host.count(".") > 1:
        host = host.removeprefix("www.")
    return host + (match["path"] or "").rstrip("/*")


class Sites(tuple[str, ...]):
    """Parsed sites, each once. A block list of thousands costs no more to check than one."""

    def __new__(cls, sites: Iterable[str] = ()) -> Self:
        return super().__new__(cls, dict.fromkeys(sites))

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: GetCoreSchemaHandler) -> Any:
        # LangChain makes a schema of a configurable field's bare type.
        return handler.generate_schema(tuple[str, ...])

    def cover(self, site: str) -> bool:
        """Whether one of these holds the whole of `site`."""
        host, path = _split(site)
        labels = host.split(".")
        parents = (".".join(labels[start:]) for start in range(len(labels)))
        return any(path.startswith(self._paths.get(parent, ())) for parent in parents)

    def overlap(self, others: Iterable[str]) -> "Sites":
        """The sites that both lists cover."""
        shared = []
        for one, other in product(self, others):
            # The narrower host with the narrower path: one may give each.
            host = max(one.partition("/")[0], other.partition("/")[0], key=len)
            path = max(one.partition("/")[2], other.partition("/")[2], key=len)
            site = f"{host}/{path}".removesuffix("/")
            if Sites([one]).cover(site) and Sites([other]).cover(site):
                shared.append(site)
        return Sites(shared)

    @cached_property
    def _paths(self) -> dict[str, tuple[str, ...]]:
        paths: dict[str, tuple[str, ...]] = {}
        for host, path in map(_split, self):
            paths[host] = (*paths.get(host, ()), path)
        return paths


def _split(site: str) -> tuple[str, str]:
    host, _, path = site.partition("/")
    if not path:
        return host, "/"
    # Resolved as a server would, so that `/docs/../admin` is not within `/docs`.
    resolved = posixpath.normpath("/" + unquote(path).replace("\\", "/").lstrip("/"))
    return host, resolved.casefold().rstrip("/") + "/"


def _parse_sites(typed: object) -> Sites:
    return typed if isinstance(typed, Sites) else Sites(map(parse_site, as_list(typed)))


def parse_languages(typed: object) -> tuple[str, ...]:
    """Read `"en-US, zh"` as `("en", "zh")`: the vendor finds nothing for a code it lacks."""
    codes = []
    for language in as_list(typed):
        match = _LANGUAGE.fullmatch(unwrap(str(language)).lower())
        if not match:
            raise ValueError(f"{one_line(repr(language), 40)} is not a language code such as en")
        codes.append(match[1])
    return tuple(dict.fromkeys(codes))


def _parse_ip_address(typed: object) -> str | None:
    text = unwrap(str(typed or ""))
    try:
        return str(ipaddress.ip_address(text)) if text else None
    except ValueError:
        raise ValueError("must be the user's IP address, not a locale or a country") from None


def _parse_question(typed: object) -> str | None:
    return one_line(str(typed or ""))[:MAX_QUERY_CHARS].rstrip() or None


# `json_schema_input_type` states what may be passed, where that is more than what is held.
Texts = str | Iterable[str]
Domains = Annotated[
    Sites,
    PlainValidator(_parse_sites, json_schema_input_type=Texts),
    PlainSerializer(lambda sites: list(sites) or None),
]
_Day = Annotated[
    date | None,
    BeforeValidator(parse_day, json_schema_input_type=date | str | int),
    # Dumped as text in any mode, since LlamaIndex hands a plain dump to `json`.
    PlainSerializer(str, when_used="unless-none"),
]
_Languages = Annotated[
    tuple[str, ...], BeforeValidator(parse_languages, json_schema_input_type=Texts)
]
ResultCount = Annotated[int, Field(ge=1, le=MAX_RESULTS)]


class SearchOptions(BaseModel):
    """Options that every surface takes under the same names. No filter is on by default."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    include_domains: Domains = Sites()
    """Keep only hits on these domains and their subdomains. A path prefix may follow."""
    exclude_domains: Domains = Sites()
    """Leave out hits on these."""
    after: _Day = None
    """Keep hits published on or after this day. Any date filter drops undated hits."""
    before: _Day = None
    """Keep hits published before this day."""
    max_age_days: int | None = Field(default=None, ge=0, le=100_000)
    """Keep hits published today or in this many days before."""
    languages: _Languages = ()
    """A hint to the vendor, not a filter."""
    min_score: float | None = Field(default=None, ge=0, le=MAX_SCORE)
    """The least `rerank_score`, from 0 to 3."""
    min_authority: int | None = Field(default=None, ge=-1, le=4)
    """The least `authority`, from 0 to 4."""
    ori_question: Annotated[str | None, BeforeValidator(_parse_question)] = None
    """The user's own question, cut to the 128 characters that the vendor takes."""
    localization: Annotated[str | None, BeforeValidator(_parse_ip_address)] = None
    """The user's IP address."""
    long_query: Literal["condense", "error"] = "condense"
    """What to do with a query of over 128 characters."""
    sort: Literal["relevance", "date"] = "relevance"
    """`"date"` gives the newest of up to 50 hits first, and undated ones last."""

    @model_validator(mode="after")
    def _leaves_a_day(self) -> Self:
        if self.after and self.before and self.after >= self.before:
            raise ValueError(f"no day is both on or after {self.after} and before {self.before}")
        return self


NO_OPTIONS = SearchOptions()


def options_from(values: Mapping[str, Any]) -> SearchOptions:
    """Read the search options among `values`."""
    return validated(SearchOptions, options_in(values))


def options_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """The search options that are set among `values`."""
    return {
        name: values[name]
        for name, unset in vars(NO_OPTIONS).items()
        if values.get(name) not in (None, unset)
    }


def narrowed(limits: SearchOptions, wishes: SearchOptions) -> SearchOptions:
    """Combine filters so that a hit must pass both. `max_age_days` becomes `after`."""
    included = limits.include_domains or wishes.include_domains
    if limits.include_domains and wishes.include_domains:
        included = limits.include_domains.overlap(wishes.include_domains)
    excluded = limits.exclude_domains
    if wishes.exclude_domains:
        excluded = Sites(wishes.exclude_domains + excluded)
    if included and excluded:
        included = Sites(site for site in included if not excluded.cover(site))
    if not included and (limits.include_domains or wishes.include_domains):
        raise InvalidRequestError(f"No domain is left to search. {describe_domains(limits)}")

    ages = [age for age in (limits.max_age_days, wishes.max_age_days) if age is not None]
    starts = [limits.after, wishes.after, *(today() - timedelta(days=age) for age in ages)]
    after = max(filter(None, starts), default=None)
    before = min(filter(None, [limits.before, wishes.before]), default=None)
    if after and before and after >= before:
        raise InvalidRequestError(
            f"The date filters leave no day: hits must be from {after} on, and before {before}."
        )
    languages = tuple(code for code in wishes.languages if code in limits.languages)
    return limits.model_copy(
        update={
            "include_domains": included,
            "exclude_domains": excluded,
            "after": after,
            "before": before,
            "max_age_days": None,
            "languages": languages or limits.languages or wishes.languages,
        }
    )


def describe_domains(options: SearchOptions) -> str:
    lists = {"Allowed": options.include_domains, "Excluded": options.exclude_domains}
    parts = [
        f"{name}: {one_line(', '.join(sites), 160)}." for name, sites in lists.items() if sites
    ]
    return " ".join(parts) or "Every included domain is also excluded."


def allows_url(options: SearchOptions, url: str) -> bool:
    if not options.include_domains and not options.exclude_domains:
        return True
    site = host_of(url) + urlsplit(url).path
    included = not options.include_domains or options.include_domains.cover(site)
    return included and not options.exclude_domains.cover(site)


def passes(options: SearchOptions, hit: SearchResult) -> bool:
    """Enforce narrowed options on a hit: operators leak, and some never reach the provider."""
    if (options.after or options.before) and not (
        hit.date and (options.after or date.min) <= hit.date.date() < (options.before or date.max)
    ):
        return False
    return allows_url(options, hit.url)


def clears_floors(options: SearchOptions, hit: SearchResult) -> bool:
    floors = [(hit.rerank_score, options.min_score), (hit.authority, options.min_authority)]
    return all(floor is None or (value is not None and value >= floor) for value, floor in floors)
