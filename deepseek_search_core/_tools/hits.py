"""Which hits a search shows: those of all its queries, without copies, the best first."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from .._base.models import SearchResult, SearchResults
from .._documents.labels import page_of
from .._documents.model_text import shown_title
from .._request.plan import merge_duplicates, newest_first
from .._text.pages import all_text, originals
from .._text.passages.scoring import by_evidence

_FUSION = 60  # reciprocal rank fusion's usual constant


class Hit(NamedTuple):
    """A result, with its rank under the query that ranked it highest."""

    result: SearchResult
    position: int
    query: str

    @property
    def title(self) -> str:
        """The title as it is shown."""
        return shown_title(self.result.title)


class Found(NamedTuple):
    """The `hits` to show, the `answers` of the queries, and `notes` on what failed or is absent."""

    hits: list[Hit]
    answers: list[SearchResults]
    notes: list[str]


def chosen(answers: Sequence[SearchResults], count: int, focus: str, sort: str) -> list[Hit]:
    """The best `count` hits, or more if that is too few for the first hit of each of several."""
    ranked = [[Hit(it, rank, each.query) for rank, it in enumerate(each, 1)] for each in answers]
    hits = _fused(ranked) if len(ranked) > 1 else ranked[0]
    firsts = [len(ranked) > 1 and hit.position == 1 for hit in hits]
    texts = [all_text(it) if it.content else it.summary for it, _, _ in hits]
    order = list(range(len(hits)))
    distinct = originals((at, texts[at]) for at in sorted(order, key=lambda at: not firsts[at]))
    if focus and hits:
        order = sorted(distinct)
        order = [order[place] for place in by_evidence([texts[at] for at in order], focus)]
        distinct = iter(sorted(order, key=lambda at: not firsts[at]))
    shown = set(islice(distinct, max(count, sum(firsts))))
    hits = [hits[at] for at in order if at in shown]
    return sorted(hits, key=lambda hit: newest_first(hit.result)) if sort == "date" else hits


def _fused(ranked: list[list[Hit]]) -> list[Hit]:
    """Each page once, with the text that every query brought for it."""
    hits = [hit for same_rank in zip_longest(*ranked) for hit in same_rank if hit]
    pages: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        pages[page_of(hit.result.url)].append(hit)
    merged = merge_duplicates((hit.result for hit in hits), page_of)
    pairs = sorted(zip(pages.values(), merged, strict=True), key=lambda pair: -_weight(pair[0]))
    return [same[0]._replace(result=result) for same, result in pairs]


def _weight(same_page: list[Hit]) -> float:
    ranks = {hit.query: hit.position for hit in reversed(same_page)}
    return sum(1 / (_FUSION + rank) for rank in ranks.values())
