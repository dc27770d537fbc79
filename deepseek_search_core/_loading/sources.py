"""What a load and a sync share: their inputs, the record of each, and the count of outcomes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from .._base.errors import AllProvidersFailedError, DeepSeekSearchError, InvalidRequestError, logger
from .._base.models import Page, SearchResult, SearchResults
from .._base.urls import normalised, public_url, shown_url
from .._documents.calls import page_or_recent_hit, search
from .._documents.records import (
    OWN_KEYS,
    Record,
    best_text,
    has_text,
    hit_record,
    in_namespace,
    page_record,
    shaped,
)
from .._engine.outages import LoadJob
from .._lists.entries import Entry, UrlList
from .._runtime.loop import in_thread
from .options import LoaderOptions

# LangChain's Milvus keeps metadata in the same row as these fields of its own.
_TAKEN = OWN_KEYS | {"text", "vector", "pk"}
_LASTMOD = re.compile(r"last[ _-]?mod(?:ified)?", re.IGNORECASE)


class Hit(NamedTuple):
    key: str
    result: SearchResult
    position: int
    query: str


def new_hits(results: SearchResults, taken: set[str]) -> Iterator[Hit]:
    for position, result in enumerate(results, 1):
        if (key := normalised(result.url)) not in taken:
            taken.add(key)
            yield Hit(key, result, position, results.query)


class Sources:
    def __init__(self, options: LoaderOptions) -> None:
        self.options, self.refresh, self.job = options, options.refresh, LoadJob()
        self.entries: dict[str, Entry] = {}
        """Each listed page once, by its normalised URL."""
        self.failures: dict[str, DeepSeekSearchError] = {}
        self._blanks: dict[str, Any] = {}
        """With `fill_unknown`, an empty value of the right type for each key that a page has."""
        self._bar: Any = None

    async def read_lists(self) -> UrlList:
        """Fill `entries` from `urls`, `url_file` and `site`."""
        options, listed = self.options, UrlList()
        if options.url_file is not None or options.site is not None:
            from .._lists.site import SiteLists
            from .._local.reader import Reader

            reader = Reader(options.client._network, options.client.settings.private_hosts)
            lists = partial(SiteLists, reader, options.max_pages, self._is_wanted)
            if options.url_file is not None:
                listed.extend(await lists().read(options.url_file))
            if options.site is not None:
                site = public_url(options.site, reader.private_hosts)
                listed.extend(await lists().discover(site))
        # Checking a long list would hold up every other call on this loop.
        await in_thread(lambda: self._merge(listed))
        return listed

    def _is_wanted(self, url: str) -> bool:
        included, excluded = self.options.include_urls, self.options.exclude_urls or []
        matches = partial(fnmatchcase, (self.address(url) or url) if included or excluded else url)
        is_included = included is None or any(map(matches, included))
        return is_included and not any(map(matches, excluded))

    def _merge(self, listed: UrlList) -> None:
        chosen = [entry for entry in listed.entries if self._is_wanted(entry.url)]
        if listed.entries and not chosen:
            raise InvalidRequestError(
                "include_urls and exclude_urls leave no page. A pattern must match the whole of "
                f"a URL, such as {shown_url(listed.entries[0].url)}."
            )
        urls = self.options.urls or []
        named = (Entry(url, None, urls[url] if isinstance(urls, dict) else None) for url in urls)
        for entry in (*named, *chosen):
            key = normalised(url) if (url := self.address(entry.url)) else entry.url
            given, lastmod = {}, entry.lastmod
            for name, value in (entry.metadata or {}).items():
                given[own := f"list_{name}" if name in _TAKEN else name] = value
                if self.options.fill_unknown and type(value) in (str, int, float, bool):
                    self._blanks[own] = type(value)()
                if value and _LASTMOD.fullmatch(name):
                    lastmod = lastmod or str(value)
            # A sitemap may have the lastmod of a page whose metadata is in `urls`.
            first = self.entries.get(key, Entry(entry.url))
            metadata = given | dict(first.metadata or {})
            self.entries[key] = Entry(first.url, first.lastmod or lastmod, metadata or None)

    def address(self, url: str) -> str | None:
        """What will be fetched, or None for a URL that will fail in its turn, with the reason."""
        with suppress(InvalidRequestError):
            return public_url(url, self.options.client.settings.private_hosts)
        return None

    async def page(self, url: str, *, recover: bool = True) -> Record:
        def after(error: DeepSeekSearchError) -> bool:
            return recover and error.about_the_page and _is_lasting(error)

        client = self.options.client
        found = await page_or_recent_hit(client, url, refresh=self.refresh, after=after)
        if isinstance(found, Page):
            return page_record(found)
        # With a page's keys, not a hit's, since it goes into the same columns as the pages.
        kind, text = best_text(found)
        url = self.address(url) or url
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
            refresh=self.refresh,
        )

    def needs_fetch(self, hit: Hit) -> bool:
        return self.options.full_pages or best_text(hit.result)[0] == "summary"

    async def hit(self, hit: Hit) -> Record:
        result = hit.result
        kind, text = best_text(result)
        if self.needs_fetch(hit):
            try:
                page = await self.options.client.afetch(result.url, refresh=self.refresh)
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

    def finished(self, key: str, record: Record) -> Record:
        """Add what the list said of the page, and apply the options."""
        given, blanks = self.entries.get(key, Entry(key)).metadata or {}, self._blanks
        listed = blanks | {k: it for k, it in given.items() if it is not None or k not in blanks}
        record = replace(record, metadata=record.metadata | listed, listed_keys=tuple(listed))
        return shaped(in_namespace(record, self.options.namespace), self.options)

    def with_extra(self, record: Record) -> Record:
        if extra := self.options.extra_metadata:
            return replace(record, metadata={**record.metadata, **extra(record.metadata["url"])})
        return record

    def expect(self, pages: int) -> None:
        if self.options.show_progress:
            from tqdm import tqdm

            total = None if self.options.queries else pages
            self._bar = tqdm(total=total, desc="Loading", unit="page")

    def count(self, name: str, outcome: object) -> None:
        if self._bar is not None:
            self._bar.update()
        if isinstance(outcome, DeepSeekSearchError):
            self.fail(name, outcome)

    def fail(self, name: str, error: DeepSeekSearchError) -> None:
        self.failures[name] = error
        if not self.options.raise_on_error:
            logger.warning("Skipped %s: %s", shown_url(name), error)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_lasting(error: DeepSeekSearchError) -> bool:
    """Whether a page cannot be fetched at all, rather than not just now."""
    if isinstance(error, AllProvidersFailedError):
        return all(map(_is_lasting, error.failures.values()))
    is_refusal = error.about_the_page or isinstance(error, InvalidRequestError)
    return is_refusal and (error.status or 0) < 500 and error.status not in (408, 429)
