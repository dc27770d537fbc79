"""Which hits a search shows: those of all its queries, without copies, the best first."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from .._base.models import SearchResult, SearchResults
from .._documents.labels import page_of
from .._documents.model_text import shown_title
from .._request.plan import merged, newest_first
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
    pages: dict[str, Hit] = {}
    weights: dict[str, float] = {}
    for hit in sorted(chain(*ranked), key=lambda hit: hit.position):
        first = pages.get(page := page_of(hit.result.url), hit)
        pages[page] = first._replace(result=merged(first.result, hit.result))
        weights[page] = weights.get(page, 0) + 1 / (_FUSION + hit.position)
    return [pages[page] for page in sorted(pages, key=weights.__getitem__, reverse=True)]
