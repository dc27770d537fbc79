"""The retriever: from a person's question to documents."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, Unpack

from pydantic import Field

from ._base.models import SearchResults
from ._client import DeepSeekSearchClient
from ._documents.calls import passage_work, search
from ._documents.keywords import RetrieverKeywords
from ._documents.options import LimitingOptions
from ._documents.records import ContentKind, Record, best_text, hit_record, shaped
from ._request.options import ResultCount
from ._runtime.loop import run
from ._text.pages import all_text, repaired
from ._text.passages.rankers import RankerOption
from ._text.passages.selection import select_across
from ._text.passages.top_k import best_passages

# Passages are chosen from this many hits even when few are wanted; it is the same one request.
_LEAST_HITS_FOR_PASSAGES = 10
_PASSAGE_CHARS = 4000


class RetrieverOptions(LimitingOptions):
    """The options of a retriever."""

    k: ResultCount = 5
    """How many documents."""
    mode: Literal["summary", "content", "passages"] = "summary"
    """Each hit's summary, each hit's indexed text, or the `k` best passages across the hits."""
    max_chars: int | None = Field(default=None, gt=0)
    """The most text in all: by default 4,000 in `mode="passages"`, and no limit in `"content"`."""
    ranker: RankerOption = None
    """Your own model, to reorder the shortlist when passages are chosen."""
    refresh: bool = False
    """Go past the cache."""


class Retriever(RetrieverOptions):
    """The web as a retriever."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[RetrieverKeywords],
        ) -> None: ...

    def retrieve(self, question: str, **overrides: Unpack[RetrieverKeywords]) -> list[Record]:
        """Find documents for a question. Any option can be set for this call alone.

        Raises:
            DeepSeekSearchError: As the client's `search` does.
        """
        return run(self.aretrieve(question, **overrides))

    async def aretrieve(
        self, question: str, **overrides: Unpack[RetrieverKeywords]
    ) -> list[Record]:
        """`retrieve`, for async code."""
        if overrides:
            return await Retriever.of(self, **overrides).aretrieve(question)
        wants_passages = self.mode == "passages"
        results = await search(
            self.client,
            question,
            self,
            max_results=max(self.k, _LEAST_HITS_FOR_PASSAGES) if wants_passages else self.k,
            need_content=self.mode != "summary",
            refresh=self.refresh,
            plain_question=True,
        )
        texts = [best_text(hit, indexed=self.mode != "summary") for hit in results]
        found = list(enumerate(texts))
        if wants_passages:
            work, whole = partial(self._passages, results), [text for _, text in texts]
            passages = await passage_work(work, question, whole, self.ranker)
            found = [(index, ("passage", passage)) for index, passage in passages]
        records = [self._record(results, index, *text) for index, text in found if text[1].strip()]
        if self.mode != "content" or not self.max_chars:
            return records
        whole = [record.text for record in records]
        select = partial(select_across, whole, results.question, self.max_chars, ranker=self.ranker)
        kept = zip(records, await passage_work(select, question, whole, self.ranker), strict=True)
        return [replace(record, text=each.text) for record, each in kept if each.text]

    def _record(self, hits: SearchResults, index: int, kind: ContentKind, text: str) -> Record:
        hit = hits[index]
        record = hit_record(hit, kind, text, position=index + 1, query=hits.query)
        if kind == "summary":  # Its id stays that of the summary as it came.
            record = replace(record, text=repaired(text, hit.snippet) or hit.title or text)
        return shaped(record, self)

    def _passages(self, hits: SearchResults) -> list[tuple[int, str]]:
        summaries = [repaired(hit.summary, hit.snippet) for hit in hits]
        return best_passages(
            list(map(all_text, hits)),
            hits.question,
            k=self.k,
            max_chars=self.max_chars or _PASSAGE_CHARS,
            summaries=summaries,
            ranker=self.ranker,
        )
