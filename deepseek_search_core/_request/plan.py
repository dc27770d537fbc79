"""Turn a question and its options into queries that fit the vendor's 128 characters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from .._base.errors import InvalidRequestError
from .._base.models import DEEPSEEK, EXTRACT_SEPARATOR, Endpoint, SearchResult, SearchResults
from .._base.sanitize import one_line
from .._base.urls import host_of, is_listed, normalised
from .._text import condense
from .operators import any_site, as_plain_question, language_and_dates, not_site, parse_query
from .options import MAX_QUERY_CHARS, MAX_RESULTS, SearchOptions, clears_floors, narrowed, passes

MAX_QUESTION_CHARS = 20_000
MAX_REQUESTS = 5

# Room kept for the question beside `site:` clauses: at the least to stay with one request,
# and in order of preference once the domains must be spread.
_ROOM_IN_ONE_REQUEST = 32
_ROOM_WHEN_SPREAD = (56, 40, 24)
_ROOM_BESIDE_EXCLUSIONS = 64
_SENT = ("include_domains", "exclude_domains", "after", "before", "languages")


@dataclass(frozen=True)
class FetchPlan:
    endpoint: ClassVar[Endpoint] = "fetch"

    url: str
    limits: SearchOptions = field(default_factory=SearchOptions)
    """The domains that redirects may lead to, for a provider that sees them."""
    private_hosts: tuple[str, ...] = ()

    @property
    def is_private(self) -> bool:
        return is_listed(host_of(self.url), self.private_hosts)


@dataclass(frozen=True)
class SearchPlan:
    endpoint: ClassVar[Endpoint] = "search"

    question: str
    """The whole question, without named operators."""
    options: SearchOptions
    """The typed options and the query's operators, combined."""
    queries: tuple[str, ...]
    """What to send to DeepSeek: one query, unless the included domains need more."""
    condensed: bool
    max_results: int
    need_content: bool

    @property
    def count(self) -> int:
        """How many hits to ask for. Spares are free, and round counts share cache entries."""
        options = self.options
        filters = (options.include_domains, options.exclude_domains, options.after, options.before)
        if any(filters) or options.min_authority is not None or options.sort == "date":
            return MAX_RESULTS
        return next((count for count in (10, 20) if count >= 2 * self.max_results), MAX_RESULTS)

    def results(
        self,
        answers: Sequence[Sequence[SearchResult]],
        sent: Sequence[str],
        provider: str,
        most: int,
    ) -> SearchResults:
        """Merge, filter and sort the hits that one provider gave for the queries `sent`."""
        hits = [hit for answer in answers for hit in answer]
        if len(answers) > 1:
            hits = list(merge_duplicates(sorted(hits, key=lambda hit: -(hit.rerank_score or 0))))
        hits = [hit for hit in hits if passes(self.options, hit)]
        kept = [hit for hit in hits if clears_floors(self.options, hit)]
        if self.options.sort == "date":
            kept.sort(key=newest_first)
        return SearchResults(
            kept[:most],
            query=" | ".join(sent),
            question=self.question,
            condensed=self.condensed if provider == DEEPSEEK else len(sent[0]) < len(self.question),
            below_limits=len(hits) - len(kept),
        )


Plan = SearchPlan | FetchPlan


def plan_search(
    query: str,
    options: SearchOptions,
    *,
    max_results: int,
    need_content: bool,
    plain_question: bool = False,
) -> SearchPlan:
    """Plan one search. In a `plain_question`, `-word` is text and not an exclusion."""
    typed = _one_line_question(query)
    line = as_plain_question(typed) if plain_question else typed
    parsed = parse_query(line)
    options = narrowed(options, parsed.filters)
    if not parsed.words and not options.include_domains:
        raise InvalidRequestError("The query is empty: give some words to search for.")

    adds_nothing = all(getattr(options, name) == getattr(parsed.filters, name) for name in _SENT)
    if parsed.sound and adds_nothing and len(line) <= MAX_QUERY_CHARS:
        return SearchPlan(parsed.words, options, (line,), False, max_results, need_content)

    clauses = [_clauses(parsed.words, sites, options) for sites in _spread(parsed.words, options)]
    room = _room_beside(max(clauses, key=len))
    condensed = len(parsed.words) > room
    if condensed and options.long_query == "error":
        raise InvalidRequestError(
            f"The query has {len(parsed.words)} characters, but only {room} fit in DeepSeek's "
            f"{MAX_QUERY_CHARS} with its operators. Shorten it, or use long_query='condense'."
        )
    if condensed and not options.ori_question:
        options = options.model_copy(update={"ori_question": typed[:MAX_QUERY_CHARS].rstrip()})
    words = condense(parsed.words, room) if condensed else parsed.words
    queries = tuple(_join(words, clause) for clause in clauses)
    return SearchPlan(parsed.words, options, queries, condensed, max_results, need_content)


def neutral_plan(endpoint: Endpoint) -> Plan:
    """What any provider that works can answer, and is no caller's."""
    if endpoint == "fetch":
        return FetchPlan("https://example.com/")
    return plan_search("example", SearchOptions(), max_results=1, need_content=False)


def _one_line_question(query: object) -> str:
    if not isinstance(query, str):
        raise InvalidRequestError(f"The query must be a string, not {type(query).__name__}.")
    if len(query) > MAX_QUESTION_CHARS:
        raise InvalidRequestError(
            f"The query has {len(query):,} characters; the most is {MAX_QUESTION_CHARS:,}. "
            "Pass the question, not the whole document."
        )
    return one_line(query.replace("\ufeff", "").replace("\u200b", ""))


def _spread(words: str, options: SearchOptions) -> list[list[str]]:
    """Group the included domains, one group a request."""
    room = _room_beside(language_and_dates(options))
    tries = [(_ROOM_IN_ONE_REQUEST, 1), *((kept, MAX_REQUESTS) for kept in _ROOM_WHEN_SPREAD)]
    for kept, most_requests in tries:
        room_for_sites = room - min(len(words), kept) - 1
        groups: list[list[str]] = [[]]
        for site in options.include_domains:
            if groups[-1] and len(any_site([*groups[-1], site])) > room_for_sites:
                groups.append([])
            groups[-1].append(site)
        if len(groups) <= most_requests and all(
            len(any_site(group)) <= room_for_sites for group in groups
        ):
            return groups
    raise InvalidRequestError(
        f"The filters ({len(options.include_domains)} included domains) do not fit in "
        f"{MAX_REQUESTS} requests of {MAX_QUERY_CHARS} characters. Use fewer or shorter domains."
    )


def _clauses(words: str, sites: list[str], options: SearchOptions) -> str:
    """The operators of one request. Exclusions that do not fit are left to the local filter."""
    clauses = _join(any_site(sites), language_and_dates(options))
    kept = len(words) if len(words) <= _room_beside(clauses) else _ROOM_BESIDE_EXCLUSIONS
    # Only a few can fit, so a block list of thousands is not read to its end.
    for site in options.exclude_domains[:MAX_QUERY_CHARS]:
        longer = _join(clauses, not_site(site))
        if _room_beside(longer) >= kept:
            clauses = longer
    return clauses


def _room_beside(clauses: str) -> int:
    return MAX_QUERY_CHARS - (len(clauses) + 1 if clauses else 0)


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))


def newest_first(hit: SearchResult) -> tuple[bool, float]:
    return not hit.date, -hit.date.timestamp() if hit.date else 0


def merge_duplicates(hits: Iterable[SearchResult]) -> tuple[SearchResult, ...]:
    """Keep each page once, at its best rank, with all the text that its duplicates brought."""
    pages: dict[str, SearchResult] = {}
    for hit in hits:
        key = normalised(hit.url)
        pages[key] = merged(pages[key], hit) if key in pages else hit
    return tuple(pages.values())


def merged(best: SearchResult, other: SearchResult) -> SearchResult:
    update = {name: value for name, value in other if getattr(best, name) in (None, "")}
    for name in ("summary", "content"):
        kept, more = getattr(best, name), getattr(other, name)
        if more not in kept:
            update[name] = more if kept in more else kept + EXTRACT_SEPARATOR + more
    return best.model_copy(update=update)
