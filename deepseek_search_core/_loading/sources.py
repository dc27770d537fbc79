"""From one URL, query or hit to its record, for a load and for a sync."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._base.errors import AllProvidersFailedError, DeepSeekSearchError, InvalidRequestError, logger
from .._base.models import Page, SearchResult, SearchResults
from .._base.urls import normalised
from .._documents.calls import page_or_recent_hit, search
from .._documents.records import (
    Record,
    best_text,
    has_text,
    hit_record,
    in_namespace,
    page_record,
    shaped,
)
from .inputs import Inputs, address
from .options import LoaderOptions


@dataclass(frozen=True, eq=False)
class Hit:
    key: str
    result: SearchResult
    position: int
    query: str


def new_hits(results: SearchResults, taken: set[str]) -> Iterator[Hit]:
    for position, result in enumerate(results, 1):
        if (key := normalised(result.url)) not in taken:
            taken.add(key)
            yield Hit(key, result, position, results.query)


@dataclass(frozen=True)
class Sources:
    options: LoaderOptions
    fresh: bool = False
    """Go past the cache, whatever the options say."""

    async def page(self, url: str, *, recover: bool = True) -> Record:
        found = await page_or_recent_hit(
            self.options.client,
            url,
            refresh=self._refresh,
            after=lambda error: recover and error.about_the_page and _is_lasting(error),
        )
        if isinstance(found, Page):
            return page_record(found)
        # With a page's keys, not a hit's, since it goes into the same columns as the pages.
        kind, text = best_text(found)
        url = address(url, self.options) or url
        page = Page(url=url, title=found.title, content=text, provider=found.provider)
        return page_record(page, kind)

    async def search(self, query: str) -> SearchResults:
        options = self.options
        return await search(
            options.client,
            query,
            options,
            max_results=options.max_results,
            need_content=True,
            refresh=self._refresh,
        )

    def needs_fetch(self, hit: Hit) -> bool:
        return self.options.full_pages or best_text(hit.result)[0] == "summary"

    async def hit(self, hit: Hit) -> Record:
        result = hit.result
        kind, text = best_text(result)
        if self.needs_fetch(hit):
            try:
                page = await self.options.client.afetch(result.url, refresh=self._refresh)
            except DeepSeekSearchError as error:
                # After a passing failure, the next load would store the page under a second id.
                if not (_is_lasting(error) and has_text(result)):
                    raise
                logger.info("Keeping the text that the search gave: %s", error)
            else:
                kind, text = "page", page.content
                from_page = {"title": result.title or page.title, "provider": page.provider}
                result = result.model_copy(update=from_page)
        return hit_record(result, kind, text, position=hit.position, query=hit.query)

    def finished(self, record: Record, key: str, inputs: Inputs) -> Record:
        """Add what the list said of the page, and apply the options."""
        entry = inputs.entries.get(key)
        blanks = inputs.blanks if self.options.fill_unknown else {}
        given = (entry and entry.metadata) or {}
        listed = blanks | {
            key: it for key, it in given.items() if it is not None or key not in blanks
        }
        record = replace(record, metadata=record.metadata | listed, listed_keys=tuple(listed))
        return shaped(in_namespace(record, self.options.namespace), self.options)

    def with_extra(self, record: Record) -> Record:
        if extra := self.options.extra_metadata:
            return replace(record, metadata={**record.metadata, **extra(record.metadata["url"])})
        return record

    @property
    def _refresh(self) -> bool:
        return self.fresh or self.options.refresh


def _is_lasting(error: DeepSeekSearchError) -> bool:
    """Whether a page cannot be fetched at all, rather than not just now."""
    if isinstance(error, AllProvidersFailedError):
        return all(map(_is_lasting, error.failures.values()))
    is_refusal = error.about_the_page or isinstance(error, InvalidRequestError)
    return is_refusal and (error.status or 0) < 500 and error.status not in (408, 429)
