"""One sync: fetch what is due into the state file, then have the target brought in line with it.

Each answer is saved as it arrives, so a kill or a failing store wastes nothing that was paid for.
"""

import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing, closing
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .._base.errors import DeepSeekSearchError, InvalidRequestError
from .._documents.records import Record
from .._engine.outages import LoadJob
from .._engine.runner import run_job
from .._lists.entries import Entry, Rank
from .._loading.inputs import Inputs, read_inputs
from .._loading.options import LoaderOptions
from .._loading.progress import Progress
from .._loading.sources import Hit, Sources, new_hits
from .._runtime.either import Calls
from .state import Origin, PageState, State
from .target import SyncTarget
from .writer import Writer

T = TypeVar("T")

_TRUSTED_SECONDS = 30 * 24 * 3600  # sitemaps lie
_RESUMED_SECONDS = 20 * 3600  # so that the next night's run is a new one
_FULLNESS = {"summary": 0, "indexed_text": 1, "page": 2}
_ORIGINS: dict[Rank, Origin] = {
    Rank.NAMED: "list",
    Rank.GUESSED_SITEMAP: "guessed sitemap",
    Rank.LLMS_TXT: "second-best list",
}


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


async def synchronize(
    options: LoaderOptions,
    target: SyncTarget[Any],
    path: str | os.PathLike[str],
    *,
    allow_mass_removal: bool,
    progress: Progress,
    calls: Calls,
) -> SyncReport:
    with closing(State(path)) as state, closing(progress):
        run = _Run(options, await calls.wait(read_inputs(options)), state, progress, calls)
        return await run.sync(Writer(state, target, calls), allow_mass_removal)


class _Run:
    def __init__(
        self,
        options: LoaderOptions,
        inputs: Inputs,
        state: State,
        progress: Progress,
        calls: Calls,
    ) -> None:
        self._options, self._inputs, self._state = options, inputs, state
        self._progress, self._calls = progress, calls
        self._sources, self._job = Sources(options, fresh=True), LoadJob()
        self._origin = _ORIGINS[inputs.rank]
        self._now = time.time()
        self._paid = state.done_since(self._now - _RESUMED_SECONDS)
        self._urls = {key: entry.url for key, entry in inputs.entries.items()}

    async def sync(self, writer: Writer, allow_mass_removal: bool) -> SyncReport:
        state = self._state
        gone = self._gone(allow_mass_removal)
        state.set_origin(self._urls, self._origin)
        await writer.clear_retired()
        await self._fetch_pages()
        await self._search()

        await writer.write(list(self._urls), self._finished, restore=True)
        if self._options.queries:
            # Older hits follow a change of splitter, but one that its owner deleted stays deleted.
            older = [key for key in state.keys("search") if key not in self._urls]
            await writer.write(older, self._finished, restore=False)
        await writer.remove(gone)

        for name, error in (self._inputs.failures | writer.failures).items():
            self._progress.fail(name, error)
        report = self._report()
        state.finish()
        return report

    def _gone(self, allow_mass_removal: bool) -> list[str]:
        if self._options.queries or not self._inputs.whole:
            return []
        # A page has not left a sitemap just because the sitemap is not there tonight.
        ranks = [rank for rank in Rank if rank <= self._inputs.rank or allow_mass_removal]
        known = [key for rank in ranks for key in self._state.keys(_ORIGINS[rank])]
        gone = [key for key in known if key not in self._urls]
        if len(gone) * 2 > len(known) and not allow_mass_removal:
            raise InvalidRequestError(
                f"This would remove {len(gone):,} of {len(known):,} pages, so nothing was changed. "
                "If the list is right, pass allow_mass_removal=True."
            )
        return gone

    async def _fetch_pages(self) -> None:
        entries, due = self._inputs.entries, {}
        for key, entry in entries.items():
            if self._is_due(page := self._state.page(key), entry):
                due[key] = page.checked if page else 0
        self._progress.expect(len(due))

        async def fetch(key: str) -> Record:
            # A remembered search hit may be older than the text that is stored.
            return await self._sources.page(entries[key].url, recover=not due[key])

        # Longest unchecked first, so that runs cut short by a spend cap still reach every page.
        async with aclosing(self._each(fetch, sorted(due, key=due.__getitem__))) as outcomes:
            async for key, outcome in outcomes:
                self._progress.count(entries[key].url, outcome)
                if isinstance(outcome, Record):
                    self._keep(key, entries[key], outcome)
                    self._state.note_done(key, self._now)

    def _is_due(self, page: PageState | None, entry: Entry) -> bool:
        if page is None or page.lastmod != entry.lastmod:
            return True
        is_stale = self._options.refresh or self._now - page.checked >= _TRUSTED_SECONDS
        return page.key not in self._paid and (is_stale or page.recheck or not page.lastmod)

    async def _search(self) -> None:
        taken = set(self._urls)

        async def hits_of(query: str) -> list[tuple[Hit, Record | DeepSeekSearchError]]:
            hits = list(new_hits(await self._sources.search(query), taken))
            return [each async for each in run_job(self._sources.hit, hits, self._job)]

        asked = dict.fromkeys(self._options.queries or [])
        queries = [query for query in asked if f"query {query}" not in self._paid]
        async with aclosing(self._each(hits_of, queries)) as outcomes:
            async for query, hits in outcomes:
                if isinstance(hits, DeepSeekSearchError):
                    self._progress.fail(query, hits)
                    continue
                for hit, outcome in hits:
                    self._progress.count(hit.result.url, outcome)
                    if isinstance(outcome, Record):
                        self._urls[hit.key] = outcome.metadata["source"]
                        self._keep(hit.key, None, outcome)
                if not self._job.stopped_at and all(isinstance(it, Record) for _, it in hits):
                    self._state.note_done(f"query {query}", self._now)

    def _finished(self, key: str, record: Record) -> Record:
        return self._sources.with_extra(self._sources.finished(record, key, self._inputs))

    def _keep(self, key: str, entry: Entry | None, record: Record) -> None:
        old = self._state.page(key)
        page = old or PageState(key, "", self._origin if entry else "search", None, 0, False)
        before = self._state.record(key) if old else None
        if before and _fullness(record) < _fullness(before):
            return  # a search's extract never replaces the whole page
        if entry:
            # The provider has a cache too, which may not have caught up with a new lastmod.
            same = before is not None and before.text == record.text
            page = replace(
                page, lastmod=entry.lastmod, recheck=same and entry.lastmod != page.lastmod
            )
        page = replace(page, url=self._urls[key], checked=self._now)
        self._state.save(page, None if record == before else record)

    async def _each(
        self, work: Callable[[str], Awaitable[T]], names: Iterable[str]
    ) -> AsyncGenerator[tuple[str, T | DeepSeekSearchError], None]:
        """Yield outcomes as they arrive, and commit what the caller has made of them."""
        async with aclosing(
            self._calls.each(run_job(work, names, self._job, lazy=True, in_order=False))
        ) as outcomes:
            async for outcome in outcomes:
                yield outcome
                self._state.commit()

    def _report(self) -> SyncReport:
        report, outcomes = SyncReport(failures=self._progress.failures), self._state.outcomes()
        unchanged = {key: (url, "unchanged") for key, url in self._urls.items()}
        for url, outcome in (unchanged | outcomes).values():
            if outcome != "unchanged" or url not in report.failures:
                getattr(report, outcome).append(url)
        return report


def _fullness(record: Record) -> int:
    return _FULLNESS[record.metadata["content_kind"]]
