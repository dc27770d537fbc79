"""The second half of a sync: bring the target in line with the state file.

A new copy of a page is noted as retired, then added, and only then trades places with the old one.
Every run begins by deleting retired copies, so a kill at any point loses and duplicates nothing.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from .._base.errors import DeepSeekSearchError
from .._base.sanitize import one_line
from .._documents.records import VOLATILE_KEYS, Record
from .._runtime.either import Calls
from .state import Copy, PageState, State
from .target import SyncTarget, settings_of

Finish = Callable[[str, Record], Record]
"""From a page's key and its stored record to the record to write."""

_PAGES_AT_ONCE, _CHUNKS_AT_ONCE, _IDS_AT_ONCE = 64, 256, 500
_FAILURES_IN_A_ROW = 5
_REFUSED = ""
# A store that its owner saves afterwards may come back with copies that were deleted.
_RETIRED_SECONDS = 30 * 24 * 3600


class _Write(NamedTuple):
    page: PageState
    fingerprint: str
    outcome: str
    copy: Copy
    chunks: dict[str, Any]


class Writer:
    def __init__(self, state: State, target: SyncTarget[Any], calls: Calls, finish: Finish) -> None:
        self._state, self._target, self._calls, self._finish = state, target, calls, finish
        self._settings = [settings_of(splitter) for splitter in target.splitters]
        self._batch: list[_Write] = []
        self._failed_in_a_row = 0
        self.failures: dict[str, DeepSeekSearchError] = {}

    async def clear_retired(self) -> None:
        await self._delete([it async for it in self._calls.paced(self._state.retired_copies())])
        self._state.forget_copies(retired_before=time.time() - _RETIRED_SECONDS)

    async def write(self, keys: Iterable[str], *, restore: bool) -> None:
        """Write pages that are new or changed, and with `restore` those that the target lacks."""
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
                    await self._queue(page, record, fingerprint, outcome)
        await self._flush()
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
        await self._delete(old)

    def _fingerprint(self, record: Record, stored: Record) -> str:
        """Scores and ranks are left out, unless the user has put other values in their place."""
        ours = {key: stored.metadata[key] for key in VOLATILE_KEYS & stored.metadata.keys()}
        kept = {key: it for key, it in record.metadata.items() if ours.get(key, ours) != it}
        whole = [record.id, record.text, kept, self._settings]
        return hashlib.sha256(json.dumps(whole, sort_keys=True, default=str).encode()).hexdigest()

    async def _queue(self, page: PageState, record: Record, fingerprint: str, outcome: str) -> None:
        record, target = replace(record, id=str(uuid.uuid4())), self._target
        try:
            chunks = await self._calls.either(target.split, target.asplit, record)
        except Exception as error:
            self._fail(page, error)
            return
        self._batch.append(_Write(page, fingerprint, outcome, Copy(record.id, [*chunks]), chunks))
        size = sum(len(write.chunks) for write in self._batch)
        if size >= _CHUNKS_AT_ONCE or len(self._batch) >= _PAGES_AT_ONCE:
            await self._flush()

    async def _flush(self) -> None:
        batch, self._batch = self._batch, []
        if batch and (error := await self._add(batch)):
            # One page that the store refuses must not keep the others out.
            for write in batch:
                if error := error if len(batch) == 1 else await self._add([write]):
                    self._fail(write.page, error)

    async def _add(self, batch: list[_Write]) -> Exception | None:
        state, target = self._state, self._target
        for write in batch:
            state.save_copy(write.copy, retired=True)
        state.commit()
        try:
            if chunks := {id: chunk for write in batch for id, chunk in write.chunks.items()}:
                await self._calls.either(target.add, target.aadd, chunks)
        except Exception as error:
            await self._delete([write.copy for write in batch])
            return error
        old = [self._retire(write.page.copy) for write in batch if write.page.copy]
        for write in batch:
            state.save_copy(write.copy, retired=False)
            state.save(write.page._replace(fingerprint=write.fingerprint, copy=write.copy.id))
            state.note_outcome(write.page, write.outcome)
        state.commit()
        self._failed_in_a_row = 0
        await self._delete(old)
        return None

    def _fail(self, page: PageState, error: Exception) -> None:
        # Pages that are refused every night must not pass for a broken store, and block the rest.
        self._failed_in_a_row += page.fingerprint != _REFUSED
        self._state.save(page._replace(fingerprint=_REFUSED))
        self._state.commit()
        if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
            raise error  # it is the store or the embedding model, not the page
        failure = DeepSeekSearchError(f"Could not store the page: {one_line(repr(error), 300)}")
        failure.__cause__ = error
        self.failures[page.url] = failure

    def _retire(self, id: str) -> Copy:
        return self._state.save_copy(self._state.copy(id), retired=True)

    async def _delete(self, copies: Iterable[Copy]) -> None:
        async for group in self._calls.paced(_groups(copies, _PAGES_AT_ONCE)):
            found = await self._find(group)  # some stores refuse to delete what they lack
            left = [Copy(it.id, [id for id in it.chunk_ids if id in found]) for it in group]
            if left := [copy for copy in left if copy.chunk_ids]:
                await self._calls.either(self._target.delete, self._target.adelete, left)

    async def _find(self, copies: Iterable[Copy]) -> set[str]:
        found: set[str] = set()
        for ids in _groups((id for copy in copies for id in copy.chunk_ids), _IDS_AT_ONCE):
            answer = await self._calls.either(self._target.find, self._target.afind, ids)
            found.update(ids if answer is None else answer)
        return found


def _groups(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
