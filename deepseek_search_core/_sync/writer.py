"""The second half of a sync: bring the target in line with the state file.

A new copy of a page is noted as retired, then added and read back, and only then trades places with
the old one. Every run begins by deleting retired copies, so a kill at any point loses and
duplicates nothing.
"""

import asyncio
import hashlib
import json
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from .._base.errors import ConfigurationError, DeepSeekSearchError, logger
from .._base.sanitize import one_line
from .._documents.records import VOLATILE_KEYS, Record
from .._runtime.either import Calls
from .state import Copy, PageState, State
from .target import SyncTarget, settings_of

Finish = Callable[[str, Record], Record]
"""From a page's key and its stored record to the record to write."""

_PAGES_AT_ONCE, _CHUNKS_AT_ONCE, _IDS_AT_ONCE = 64, 256, 500
_FAILURES_IN_A_ROW = 5
_READ_BACK_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5, 2, 2, 3)  # ten seconds, for a store that lags
# A store that its owner saves afterwards may come back with copies that were deleted.
_RETIRED_SECONDS = 30 * 24 * 3600


class _DroppedError(ConfigurationError):
    """The store took chunks without an error, and does not have them."""


class _Write(NamedTuple):
    page: PageState
    """With the fingerprint of what is written, and still with its old copy."""
    outcome: str
    copy: Copy
    chunks: dict[str, Any]


class Writer:
    def __init__(self, state: State, target: SyncTarget[Any], calls: Calls, finish: Finish) -> None:
        self._state, self._target, self._calls, self._finish = state, target, calls, finish
        self._name = target.store_name or type(target).__name__
        self._settings = [settings_of(splitter) for splitter in target.splitters]
        self._batch: list[_Write] = []
        self._keys: list[str] = []
        self._failed_in_a_row, self._patience = 0, _FAILURES_IN_A_ROW
        self.failures: dict[str, DeepSeekSearchError] = {}

    async def prepare(self) -> None:
        """Refuse a new store that cannot delete, and clear away what an earlier run left."""
        if not self._state.has_copies():
            target, id = self._target, str(uuid.uuid4())
            try:
                await self._calls.either(target.delete, target.adelete, [Copy(id, [id])])
            except (NotImplementedError, PermissionError) as error:
                message = f"{self._name} cannot delete chunks, so sync cannot keep it up to date."
                raise ConfigurationError(message) from error
            except Exception as error:  # some stores refuse an unknown id, or have no table yet
                logger.debug("%s did not delete an unknown id: %r", self._name, error)
        await self._delete([it async for it in self._calls.paced(self._state.retired_copies())])
        self._state.forget_copies(retired_before=time.time() - _RETIRED_SECONDS)

    async def write(self, keys: Collection[str], *, restore: bool) -> None:
        """Write pages that are new or changed, and with `restore` those that the target lacks."""
        self._keys += keys
        async for group in self._calls.paced(_groups(keys, _PAGES_AT_ONCE)):
            pages = list(filter(None, map(self._state.page, group)))
            copies = {page.key: self._state.copy(page.copy) for page in pages if page.copy}
            found = await self._find(copies.values())
            async for page in self._calls.paced(pages):
                record = self._finish(page.key, stored := self._state.record(page.key))
                fingerprint = self._fingerprint(record, stored)
                is_lost = page.copy and not found.issuperset(copies[page.key].chunk_ids)
                if restore if is_lost else fingerprint != page.fingerprint:
                    outcome = "added" if is_lost or not page.copy else "changed"
                    if self._state.dry_run:
                        self._state.note_outcome(page, outcome)
                    else:
                        await self._queue(page._replace(fingerprint=fingerprint), record, outcome)
        await self._replace(self._batch)
        if self.failures and not self._state.has_copies():
            raise next(iter(self.failures.values())).__cause__ or RuntimeError()

    async def remove(self, keys: Iterable[str]) -> None:
        old = []
        async for page in self._calls.paced(filter(None, map(self._state.page, keys))):
            self._state.forget(page.key)
            if page.copy:
                old.append(self._retire(page.copy))
                self._state.note_outcome(page, "removed")
        self._state.commit()
        if not self._state.dry_run:
            await self._delete(old)

    def _fingerprint(self, record: Record, stored: Record) -> str:
        """Scores and ranks are left out, unless the user has put other values in their place."""
        ours = {key: stored.metadata[key] for key in VOLATILE_KEYS & stored.metadata.keys()}
        kept = {key: it for key, it in record.metadata.items() if ours.get(key, ours) != it}
        whole = [record.id, record.text, kept, self._settings]
        return hashlib.sha256(json.dumps(whole, sort_keys=True, default=str).encode()).hexdigest()

    async def _split(self, record: Record) -> tuple[Copy, dict[str, Any]]:
        record, target = replace(record, id=str(uuid.uuid4())), self._target
        chunks = await self._calls.either(target.split, target.asplit, record)
        return Copy(record.id, [*chunks]), chunks

    async def _queue(self, page: PageState, record: Record, outcome: str) -> None:
        try:
            self._batch.append(_Write(page, outcome, *await self._split(record)))
        except Exception as error:
            await self._fail([page], error)
        size = sum(len(write.chunks) for write in self._batch)
        if size >= _CHUNKS_AT_ONCE or len(self._batch) >= _PAGES_AT_ONCE:
            await self._replace(self._batch)

    async def _replace(self, batch: list[_Write]) -> None:
        """Put new copies in the place of the old ones, and begin the next batch."""
        state, self._batch = self._state, []
        stored, error = await self._add(batch)
        old = [self._retire(write.page.copy) for write in stored if write.page.copy]
        for write in stored:
            state.save_copy(write.copy, retired=False)
            state.save(write.page._replace(copy=write.copy.id))
            state.note_outcome(write.page, write.outcome)
            self._failed_in_a_row = 0
        state.commit()
        failed = [write for write in batch if write not in stored]
        await self._delete(old + [write.copy for write in failed])
        if len(failed) > 1 and not isinstance(error, _DroppedError):
            # One page that the store refuses must not keep the others out.
            for write in failed:
                await self._replace([write])
        elif failed:
            await self._fail([write.page for write in failed], error)

    async def _add(self, batch: list[_Write]) -> tuple[list[_Write], Exception]:
        """Add copies as retired ones. Gives those that the store has, and why it lacks any rest."""
        for write in batch:
            self._state.save_copy(write.copy, retired=True)
        self._state.commit()
        try:
            if chunks := {id: chunk for write in batch for id, chunk in write.chunks.items()}:
                await self._calls.either(self._target.add, self._target.aadd, chunks)
        except Exception as error:
            return [], error
        found = await self._read_back([write.copy for write in batch], expected=True)
        stored = [write for write in batch if found.issuperset(write.chunks)]
        return stored, _DroppedError(f"{self._name} dropped chunks without an error. See its log.")

    async def _fail(self, pages: list[PageState], error: Exception) -> None:
        failure = DeepSeekSearchError(f"Could not store the page: {one_line(repr(error), 300)}")
        failure.__cause__ = error
        self.failures |= {page.url: failure for page in pages}
        self._failed_in_a_row += len(pages)
        if self._failed_in_a_row >= self._patience:
            if not await self._takes_others(together=isinstance(error, _DroppedError)):
                raise error  # it is the store or the embedding model, not the pages
            self._failed_in_a_row, self._patience = 0, self._patience * 2

    async def _takes_others(self, *, together: bool) -> bool:
        """Try spare copies of other pages: two that it once took, then some from all over the list.

        A write that is dropped takes long to find out, so after one they are tried `together`.
        """
        pages = self._calls.paced(filter(None, map(self._state.page, self._keys)))
        others = [page async for page in pages if page.url not in self.failures]
        taken = [page for page in others if page.copy]
        trials = []
        for page in dict.fromkeys(taken[:1] + taken[-1:] + others[:: -1 - len(others) // 10]):
            record = self._finish(page.key, self._state.record(page.key))
            with suppress(Exception):
                trials.append(_Write(page, "", *await self._split(record)))
        for group in _groups((it for it in trials if it.chunks), len(trials) if together else 1):
            stored, _ = await self._add(group)
            await self._delete(write.copy for write in group)
            if stored:
                return True
        return False

    def _retire(self, id: str) -> Copy:
        return self._state.save_copy(self._state.copy(id), retired=True)

    async def _delete(self, copies: Iterable[Copy]) -> None:
        async for group in self._calls.paced(_groups(copies, _PAGES_AT_ONCE)):
            found = await self._find(group)  # some stores refuse to delete what they lack
            left = [Copy(it.id, [id for id in it.chunk_ids if id in found]) for it in group]
            if left := [copy for copy in left if copy.chunk_ids]:
                answer = await self._calls.either(self._target.delete, self._target.adelete, left)
                if answer is False or await self._read_back(left, expected=False):
                    raise ConfigurationError(f"{self._name} kept chunks that it was to delete.")

    async def _read_back(self, copies: list[Copy], *, expected: bool) -> set[str]:
        """The chunks that the store has, once all of them or none are there, or time is up."""
        for pause in (*_READ_BACK_PAUSES, None):
            found = await self._find(copies, assume=expected)
            if pause is None or found == {id for it in copies for id in it.chunk_ids if expected}:
                break
            await self._calls.wait(asyncio.sleep(pause))
        return found

    async def _find(self, copies: Iterable[Copy], *, assume: bool = True) -> set[str]:
        """A store that cannot tell is taken to have them all, or without `assume` none."""
        found: set[str] = set()
        for ids in _groups((id for copy in copies for id in copy.chunk_ids), _IDS_AT_ONCE):
            try:
                answer = await self._calls.either(self._target.find, self._target.afind, ids)
            except Exception as error:
                # Some stores say that they cannot look ids up with an error of any kind.
                if self._state.can_find() or isinstance(error, OSError):
                    raise
                logger.info("%s cannot look ids up: %r", self._name, error)
                answer = None
            if answer:
                self._state.note_can_find()
                found.update(set(ids).intersection(answer))
            elif answer is None and assume:
                found.update(ids)
        return found


def _groups(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
