"""One sync: fetch what is due into the state file, then have the target brought in line with it.

Each answer is saved as it arrives, so a kill or a failing store wastes nothing that was paid for.
"""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._base.errors import DeepSeekSearchError, InvalidRequestError
from .._documents.records import Record
from .._engine.runner import run_job
from .._lists.entries import UrlList
from .._loading.options import LoaderOptions
from .._loading.sources import Hit, Sources, new_hits
from .._runtime.either import Calls
from .state import PageState, State
from .target import SyncTarget
from .writer import Writer

T = TypeVar("T")

_TRUSTED_SECONDS = 30 * 24 * 3600  # sitemaps lie
_RESUMED_SECONDS = 20 * 3600  # so that the next night's run is a new one
_FULLNESS = {"summary": 0, "indexed_text": 1, "page": 2}
_ORIGINS = ("second-best list", "guessed sitemap", "list")  # by a list's rank; these are stored


@dataclass(frozen=True)
class SyncReport:
    """What a sync did, as lists of URLs. It includes what a killed run did before it."""

    added: list[str] = field(default_factory=list)
    """New pages, and pages that were missing from the target."""
    changed: list[str] = field(default_factory=list)
    """Pages that were written again, for their text, metadata, splitter or namespace."""
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    failures: dict[str, DeepSeekSearchError] = field(default_factory=dict)
    """Each page, query, list or row that failed, with its error."""

    def __str__(self) -> str:
        counts = (f"{len(each)} {name}" for name, each in vars(self).items())
        return ", ".join(counts).replace("failures", "failed")


class Sync(Sources):
    def __init__(self, options: LoaderOptions, state: State, calls: Calls) -> None:
        super().__init__(options)
        self.refresh, self._state, self._calls, self._now = True, state, calls, time.time()
        self._paid = state.done_since(self._now - _RESUMED_SECONDS)
        self._urls: dict[str, str] = {}
        """The pages and hits of this run, by key."""

    async def run(self, target: SyncTarget[Any], allow_mass_removal: bool) -> SyncReport:
        state, calls = self._state, self._calls
        listed = await calls.wait(self.read_lists())
        writer = Writer(state, target, calls, lambda *page: self.with_extra(self.finished(*page)))
        gone = await self._gone(listed, allow_mass_removal)
        due = await self._due(_ORIGINS[listed.rank])
        await writer.clear_retired()
        await self._fetch(due)
        await self._search()

        await writer.write(self._urls, restore=True)
        if self.options.queries:
            # Older hits follow a change of splitter, but one that its owner deleted stays deleted.
            older = [it async for it in calls.paced(state.keys("search")) if it not in self._urls]
            await writer.write(older, restore=False)
        await writer.remove(gone)

        for name, error in (listed.failures | writer.failures).items():
            self.fail(name, error)
        report = SyncReport(failures=self.failures)
        async for key, url, outcome in calls.paced(state.outcomes()):
            self._urls.pop(key, None)
            getattr(report, outcome).append(url)
        report.unchanged.extend(url for url in self._urls.values() if url not in self.failures)
        state.finish()
        return report

    async def _gone(self, listed: UrlList, allow_mass_removal: bool) -> list[str]:
        if self.options.queries or not listed.whole:
            return []
        # A page has not left a sitemap just because the sitemap is not there tonight.
        origins = _ORIGINS if allow_mass_removal else _ORIGINS[: listed.rank + 1]
        known = [key for it in origins async for key in self._calls.paced(self._state.keys(it))]
        gone = [key for key in known if key not in self.entries]
        if len(gone) * 2 > len(known) and not allow_mass_removal:
            raise InvalidRequestError(
                f"This would remove {len(gone):,} of {len(known):,} pages, so nothing was changed. "
                "If the list is right, pass allow_mass_removal=True."
            )
        return gone

    async def _due(self, origin: str) -> dict[str, PageState]:
        """The pages to fetch. Every listed page now has this origin."""
        due = {}
        async for key, entry in self._calls.paced(self.entries.items()):
            self._urls[key] = entry.url
            page = self._state.page(key) or PageState(key, entry.url, origin)
            if page.origin != origin:
                self._state.save(page := page._replace(origin=origin))
            is_stale = self.options.refresh or self._now - page.checked >= _TRUSTED_SECONDS
            in_doubt = key not in self._paid and (is_stale or page.recheck or not page.lastmod)
            if in_doubt or not page.checked or page.lastmod != entry.lastmod:
                due[key] = page
        return due

    async def _fetch(self, due: dict[str, PageState]) -> None:
        async def fetch(key: str) -> Record:
            # A remembered search hit may be older than the text that is stored.
            return await self.page(self._urls[key], recover=not due[key].checked)

        self.expect(len(due))
        # Longest unchecked first, so that runs cut short by a spend cap still reach every page.
        async with self._each(fetch, sorted(due, key=lambda key: due[key].checked)) as outcomes:
            async for key, outcome in outcomes:
                self.count(self._urls[key], outcome)
                if isinstance(outcome, Record):
                    self._keep(due[key], outcome)
                    self._state.note_done(key, self._now)
                    self._state.commit()

    async def _search(self) -> None:
        taken = set(self._urls)

        async def hits_of(query: str) -> list[tuple[Hit, Record | DeepSeekSearchError]]:
            hits = list(new_hits(await self.search(query), taken))
            return [each async for each in run_job(self.hit, hits, self.job)]

        asked = dict.fromkeys(self.options.queries or [])
        queries = [query for query in asked if f"query {query}" not in self._paid]
        async with self._each(hits_of, queries) as outcomes:
            async for query, hits in outcomes:
                if isinstance(hits, DeepSeekSearchError):
                    self.fail(query, hits)
                    continue
                for (key, result, *_), outcome in hits:
                    self.count(result.url, outcome)
                    if isinstance(outcome, Record):
                        self._urls[key] = url = outcome.metadata["source"]
                        self._keep(self._state.page(key) or PageState(key, url, "search"), outcome)
                if not self.job.stopped_at and all(isinstance(it, Record) for _, it in hits):
                    self._state.note_done(f"query {query}", self._now)
                self._state.commit()

    def _keep(self, page: PageState, record: Record) -> None:
        before = self._state.record(page.key) if page.checked else None
        if before and _fullness(record) < _fullness(before):
            return  # a search's extract never replaces the whole page
        if entry := self.entries.get(page.key):
            # The provider has a cache too, which may not have caught up with a new lastmod.
            lags = bool(before and before.text == record.text) and entry.lastmod != page.lastmod
            page = page._replace(lastmod=entry.lastmod, recheck=lags)
        page = page._replace(url=self._urls[page.key], checked=self._now)
        self._state.save(page, None if record == before else record)

    def _each(
        self, work: Callable[[str], Awaitable[T]], names: list[str]
    ) -> aclosing[AsyncGenerator[tuple[str, T | DeepSeekSearchError], None]]:
        return aclosing(self._calls.each(run_job(work, names, self.job, lazy=True, in_order=False)))


def _fullness(record: Record) -> int:
    return _FULLNESS[record.metadata["content_kind"]]
