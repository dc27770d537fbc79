"""What providers other than DeepSeek are asked, and the parts that their requests share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from .._request.operators import any_site, not_site
from .._request.plan import SearchPlan
from .._text import condense


@dataclass(frozen=True)
class Query:
    """What a provider is asked. Filters are enforced afterwards, so using them is optional."""

    text: str
    """The whole question, without named operators."""
    count: int
    need_content: bool = False
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    after: date | None = None
    before: date | None = None
    languages: tuple[str, ...] = ()
    """Codes such as `en`. They are a hint, and are not enforced."""


def query_of(plan: SearchPlan, count: int) -> Query:
    options = plan.options
    return Query(
        plan.question or " ".join(options.include_domains),
        count,
        plan.need_content,
        tuple(options.include_domains),
        tuple(options.exclude_domains),
        options.after,
        options.before,
        options.languages,
    )


def present(**fields: Any) -> dict[str, Any]:
    """Leave out what is unset."""
    return {name: value for name, value in fields.items() if value}


def included_hosts(query: Query) -> list[str]:
    """Few providers take paths: they search the whole host, and the local filter does the rest."""
    return list(dict.fromkeys(site.partition("/")[0] for site in query.include_domains))


def excluded_hosts(query: Query) -> list[str]:
    return [site for site in query.exclude_domains if "/" not in site]


def only_language(query: Query, codes: Mapping[str, str] | None = None) -> str | None:
    """The language, for a provider that takes just one and perhaps has `codes` of its own.

    One of several would shut out the others, so then there is none.
    """
    if len(query.languages) != 1:
        return None
    return query.languages[0] if codes is None else codes.get(query.languages[0])


def day_range(query: Query) -> tuple[str | None, str | None]:
    """Bounds that hold our UTC+8 days whatever zone a provider reckons in."""
    start = max(query.after, date(1970, 1, 2)) - timedelta(days=1) if query.after else None
    return str(start) if start else None, str(query.before) if query.before else None


def with_site_operators(query: Query, max_chars: int) -> str:
    """The question with `site:` clauses, for providers that have no field for domains."""
    clauses = ""
    for clause in [any_site(included_hosts(query)), *map(not_site, excluded_hosts(query))]:
        if clause and len(clauses) + len(clause) < max_chars // 2:
            clauses += f" {clause}"
    return condense(query.text, max_chars - len(clauses)) + clauses


def without_bangs(text: str) -> str:
    """A word such as `!g` or `:fr` would pick another engine, or redirect the search to it."""
    return re.sub(r"(?<!\S)[!:<]\S+", r'"\g<0>"', text)
