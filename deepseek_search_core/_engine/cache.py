"""What has been paid for: in memory, and in the SQLite file and Redis where a client has them."""

import asyncio
import time
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self, TypeVar
from zlib import crc32

from cachetools import TLRUCache, TTLCache
from pydantic import BaseModel, ValidationError

from .._base.models import Page, SearchResult
from .._base.urls import host_of, page_key
from .._http.call import Answer, Call
from .._text.pages import stub_reason, without_noise
from .jobs import Job

Model = TypeVar("Model", bound=BaseModel)

MEMORY_BYTES = 64 * 1024 * 1024

_OBJECT_BYTES = 1500
_HITS_BYTES, _HITS_SECONDS = 16 * 1024 * 1024, 3600
_LEAST_SECONDS_IN_MEMORY = 300


class Store(Hashable, Protocol):
    async def get(self, key: str) -> bytes | str | None: ...
    async def put(self, key: str, value: str, ttl: float) -> None: ...


class _Stored(BaseModel):
    """Users keep these: a change needs a new `format` and a migration."""

    format: Literal[1]
    stored_at: float
    answer: str
    crc32: int


@dataclass
class _Entry:
    answer: Answer
    stored_at: float
    saved_in: set[Store] = field(default_factory=set)
    longest_ttl: float = 0

    def seconds_left(self, ttl: float) -> float:
        # Judged by the reader's `cache_ttl`, as clients with different ones share entries.
        return self.stored_at + ttl - time.time()

    def dump(self) -> str:
        answer = self.answer.model_dump_json()
        stored = _Stored(
            format=1, stored_at=self.stored_at, answer=answer, crc32=crc32(answer.encode())
        )
        return stored.model_dump_json()

    @classmethod
    def load(cls, value: bytes | str, store: Store) -> Self | None:
        with suppress(ValidationError):
            stored = _Stored.model_validate_json(value)
            if crc32(stored.answer.encode()) == stored.crc32:
                answer = Answer.model_validate_json(stored.answer)
                return cls(_without_noise(answer), stored.stored_at, {store})
        return None


def weight(hits: Sequence[SearchResult], page: Page | None = None) -> int:
    """About how many bytes of memory an answer takes."""
    texts = [text for hit in hits for text in vars(hit).values() if isinstance(text, str)]
    texts += [page.url, page.title, page.content] if page else []
    return _OBJECT_BYTES * (len(hits) + 1) + sum(map(str.__sizeof__, texts))


MemoryCache = TLRUCache[tuple[str, str], _Entry]


def memory_cache() -> MemoryCache:
    return TLRUCache(
        MEMORY_BYTES,
        ttu=lambda _key, entry, now: now + entry.seconds_left(entry.longest_ttl),
        getsizeof=lambda entry: weight(entry.answer.hits, entry.answer.page),
    )


@dataclass(frozen=True)
class Cache:
    """One client's view of the cache."""

    memory: MemoryCache
    scope: str
    stores: tuple[Store, ...]
    ttl: float

    async def get(self, call: Call, job: Job) -> Answer | None:
        if not self.ttl:
            return None
        entry = self.memory.get((self.scope, call.key))
        if entry is None or entry.seconds_left(self.ttl) <= 0:
            entry = await self._load(call, job) if self.stores else None
        if entry is None:
            return None
        await self._keep(call, entry)
        return entry.answer

    async def put(self, call: Call, answer: Answer) -> None:
        if self.ttl:
            await self._keep(call, _Entry(answer, time.time()))

    async def _load(self, call: Call, job: Job) -> _Entry | None:
        for store in self.stores:
            async with job.look_ups:
                value = await store.get(call.key)
            entry = _Entry.load(value, store) if value else None
            if entry and entry.seconds_left(self.ttl) > 0 and _is_sound(entry.answer.page, call):
                return entry
        return None

    async def _keep(self, call: Call, entry: _Entry) -> None:
        if entry.longest_ttl < self.ttl:
            entry.longest_ttl = max(self.ttl, _LEAST_SECONDS_IN_MEMORY)
            with suppress(ValueError):  # larger than the whole bound
                self.memory[self.scope, call.key] = entry
        if lacking := [store for store in self.stores if store not in entry.saved_in]:
            entry.saved_in.update(lacking)
            value, ttl = entry.dump(), max(1, entry.seconds_left(self.ttl))
            # It is paid for, so it is saved even if the caller has just gone.
            await asyncio.shield(
                asyncio.gather(*(store.put(call.key, value, ttl) for store in lacking))
            )


def _is_sound(page: Page | None, call: Call) -> bool:
    """A store may have been filled by a version that took a notice, or another host, for a page."""
    return page is None or (
        page_key(page.url) == page_key(call.subject) and not stub_reason(page.title, page.content)
    )


def _without_noise(answer: Answer) -> Answer:
    def clean(item: Model, *names: str) -> Model:
        return item.model_copy(update={name: without_noise(getattr(item, name)) for name in names})

    hits = tuple(clean(hit, "title", "snippet", "summary", "content") for hit in answer.hits)
    page = answer.page and clean(answer.page, "title", "content")
    return answer.model_copy(update={"hits": hits, "page": page})


Owner = tuple[str, str]
"""The cache's scope, and the account that gave the hits."""


class RecentHits:
    """Hits that recent searches returned, kept in case their pages cannot be fetched."""

    def __init__(self) -> None:
        self._searches: TTLCache[tuple[Owner, object], tuple[SearchResult, ...]] = TTLCache(
            _HITS_BYTES, _HITS_SECONDS, getsizeof=weight
        )

    def remember(self, owner: Owner, hits: Sequence[SearchResult]) -> None:
        # Every search pays for this and few fetches need it, so the work is left to `recall`.
        with suppress(ValueError):  # larger than the whole bound
            self._searches[owner, tuple(map(id, hits))] = tuple(hits)

    def recall(self, owners: Collection[Owner], url: str) -> SearchResult | None:
        """The hit for this page that has the most text."""
        host, key = host_of(url), page_key(url)
        found = (
            hit
            for (owner, _), hits in self._searches.items()
            for hit in (hits if owner in owners else ())
            if (host in hit.url.lower() or not hit.url.isascii()) and page_key(hit.url) == key
        )
        return max(found, key=lambda hit: (len(hit.content), len(hit.summary)), default=None)
