"""One sync: fetch what is due into the state file, then have the target brought in line with it.

Each answer is saved as it arrives, so a kill or a failing store wastes nothing that was paid for.
"""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._base.errors import DeepSeekSearchError, InvalidRequestError, PageUnavailableError
from .._documents.records import Record
from .._engine.records import collect_calls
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
_MISSING_RUNS = 2
_ONE_TEXT = (
    "Three or more pages that differed now have one text, as behind a login wall, so this one "
    "keeps its old text. If the change is real, pass allow_mass_removal=True."
)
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
    cost_usd: float = 0
    """What this run's own requests to DeepSeek cost, without those of a killed run before it."""

    def __str__(self) -> str:
        counts = (f"{len(it)} {name}" for name, it in vars(self).items() if name != "cost_usd")
        return ", ".join(counts).replace("failures", "failed")


class _MissingError(PageUnavailableError):
    """The site itself says that the page is not there."""


class Sync(Sources):
    def __init__(self, options: LoaderOptions, state: State, calls: Calls) -> None:
        super().__init__(options)
        self.refresh, self._state, self._calls, self._now = True, state, calls, time.time()
        self._paid = state.done_since(self._now - _RESUMED_SECONDS)
        self._urls: dict[str, str] = {}
        """The pages and hits of this run, by key."""
        self._cost = 0.0

    async def run(self, target: SyncTarget[Any], allow_mass_removal: bool) -> SyncReport:
        state, calls = self._state, self._calls
        listed = await calls.wait(self.read_lists())
        writer = Writer(state, target, calls, lambda *page: self.with_extra(self.finished(*page)))
        gone = await self._gone(listed, allow_mass_removal)
        due = await self._due(_ORIGINS[listed.rank])
        if state.dry_run:
            async for page in calls.paced(due.values()):
                state.note_outcome(page, "changed" if page.copy else "added")
        else:
            known = sum(len(state.keys(origin)) for origin in _ORIGINS)
            await writer.prepare()
            dead = await self._fetch(due)
            await self._search()
            state.settle_changes(accept_all=allow_mass_removal)
            for key in sorted(state.changes() & self._urls.keys()):
                self.fail(self._urls[key], PageUnavailableError(_ONE_TEXT))
            if allow_mass_removal or (len(gone) + len(dead)) * 2 <= known:
                gone += dead

        await writer.write(self._urls, restore=True)
        if self.options.queries:
            # Older hits follow a change of splitter, but one that its owner deleted stays deleted.
            older = [key for key in state.keys("search") if key not in self._urls]
            await writer.write(older, restore=False)
        await writer.remove(gone)

        for name, error in (listed.failures | writer.failures).items():
            self.fail(name, error)
        report = SyncReport(failures=self.failures, cost_usd=round(self._cost, 10))
        async for key, url, outcome in calls.paced(state.outcomes()):
            name = self._urls.pop(key, url)
            getattr(report, outcome).append(url)
            if outcome == "removed":
                self.failures.pop(name, None)
        report.unchanged.extend(url for url in self._urls.values() if url not in self.failures)
        state.finish()
        return report

    async def _gone(self, listed: UrlList, allow_mass_removal: bool) -> list[str]:
        if self.options.queries or not listed.whole:
            return []
        # A page has not left a sitemap just because the sitemap is not there tonight.
        origins = _ORIGINS if allow_mass_removal else _ORIGINS[: listed.rank + 1]
        known = [key for origin in origins for key in self._state.keys(origin)]
        gone = [key for key in known if key not in self.entries]
        if len(gone) * 2 > len(known) and not allow_mass_removal:
            raise InvalidRequestError(
                f"This would remove {len(gone):,} of {len(known):,} pages, so nothing was changed. "
                "If the list is right, pass allow_mass_removal=True."
            )
        return gone

    async def _due(self, origin: str) -> dict[str, PageState]:
        """The pages to fetch. Every listed page now has this origin."""
        due, changes = {}, self._state.changes()
        async for key, entry in self._calls.paced(self.entries.items()):
            self._urls[key] = entry.url
            page = self._state.page(key) or PageState(key, entry.url, origin)
            if page.origin != origin:
                self._state.save(page := page._replace(origin=origin))
            is_stale = self.options.refresh or self._now - page.checked >= _TRUSTED_SECONDS
            in_doubt = is_stale or page.recheck or not page.lastmod or key in changes
            is_owed = not page.checked or page.lastmod != entry.lastmod or page.missing
            if is_owed or (in_doubt and key not in self._paid):
                due[key] = page
        return due

    async def _page(self, page: PageState) -> Record:
        with collect_calls() as calls:
            try:
                # A remembered search hit may be older than the text that is stored.
                return await self.page(self._urls[page.key], recover=not page.checked)
            finally:
                # The site's own word outweighs a copy that a later provider or a search still has.
                for attempt in (attempt for call in calls for attempt in call.attempts):
                    if attempt.provider == "local" and attempt.status in (404, 410):
                        raise _MissingError(str(attempt.error), status=attempt.status)

    async def _fetch(self, due: dict[str, PageState]) -> list[str]:
        """Gives the pages that the site has now denied having on enough runs in a row."""
        self.expect(len(due))
        # Longest unchecked first, so that runs cut short by a spend cap still reach every page.
        keys, dead = sorted(due, key=lambda key: due[key].checked), []
        async with self._each(lambda key: self._page(due[key]), keys) as outcomes:
            async for key, outcome in outcomes:
                self.count(self._urls[key], outcome)
                page = due[key]._replace(missing=0)
                if isinstance(outcome, _MissingError):
                    is_new = f"missing {key}" not in self._paid  # a resumed run is not a second one
                    page = page._replace(missing=due[key].missing + is_new)
                    self._state.note_done(f"missing {key}", self._now)
                if isinstance(outcome, Record):
                    self._keep(page, outcome)
                    self._state.note_done(key, self._now)
                elif page.checked:
                    self._state.save(page)
                self._state.commit()
                if page.missing >= _MISSING_RUNS:
                    dead.append(key)
        return dead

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
        self._state.save(page._replace(url=self._urls[page.key], checked=self._now))
        self._state.save_record(page.key, record, before)

    def _each(
        self, work: Callable[[str], Awaitable[T]], names: list[str]
    ) -> aclosing[AsyncGenerator[tuple[str, T | DeepSeekSearchError], None]]:
        async def priced(name: str) -> T:
            with collect_calls() as calls:
                try:
                    return await work(name)
                finally:
                    self._cost += sum(call.cost_usd for call in calls)

        outcomes = run_job(priced, names, self.job, lazy=True, in_order=False)
        return aclosing(self._calls.each(outcomes))


def _fullness(record: Record) -> int:
    return _FULLNESS[record.metadata["content_kind"]]
