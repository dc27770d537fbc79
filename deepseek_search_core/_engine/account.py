"""Who owns what: an account's state, and the process's."""

import asyncio
import atexit
import contextlib
import os
from collections.abc import Hashable
from pathlib import Path

from cachetools import LRUCache
from pydantic import SecretStr

from .._base.lifetimes import Registry, per_process
from .._http.call import Call
from .._http.connections import ConnectionPool
from .._runtime.loop import run
from .cache import memory_cache
from .cache_file import CacheFile
from .circuit_breaker import CircuitBreaker
from .in_flight import InFlight
from .limiter import RateLimiter
from .recent_hits import RecentHits
from .redis_connection import RedisConnection

_EXIT_SECONDS = 1


class Account:
    """What the clients of one provider's account share in a process. It holds no key."""

    def __init__(self, pool: ConnectionPool) -> None:
        self.in_flight = InFlight()
        self._pool = pool
        self._limiters: dict[str, RateLimiter] = {}
        self._breakers: LRUCache[Hashable, CircuitBreaker] = LRUCache(64)

    def limiter(self, call: Call) -> RateLimiter:
        if call.endpoint not in self._limiters:
            self._limiters[call.endpoint] = RateLimiter(call, self._pool)
        return self._limiters[call.endpoint]

    def breaker(self, call: Call, conditions: Hashable) -> CircuitBreaker:
        """Failures under one client's timeout or proxy say nothing to a client with another."""
        if (key := (call.endpoint, conditions)) not in self._breakers:
            self._breakers[key] = CircuitBreaker()
        return self._breakers[key]


class Process:
    """All that lives on the private loop. `fork` starts afresh."""

    def __init__(self) -> None:
        self.pool = ConnectionPool()
        self.accounts = Registry[str, Account](lambda _id: Account(self.pool))
        self.memory = memory_cache()
        self.recent_hits = RecentHits()
        self._files: dict[Path, CacheFile] = {}
        self._redis: dict[SecretStr, RedisConnection] = {}
        atexit.register(self._close_at_exit, os.getpid())

    def cache_file(self, path: Path) -> CacheFile:
        if path not in self._files:
            self._files[path] = CacheFile(path)
        return self._files[path]

    def redis(self, url: SecretStr) -> RedisConnection:
        if url not in self._redis:
            self._redis[url] = RedisConnection(url)
        return self._redis[url]

    def _close_at_exit(self, owner: int) -> None:
        async def close() -> None:
            if writers := [file.writer for file in self._files.values() if file.writer]:
                await asyncio.wait(writers, timeout=_EXIT_SECONDS)
            async with asyncio.timeout(_EXIT_SECONDS):
                await self.pool.close()
                tasks = asyncio.all_tasks() - {asyncio.current_task()}
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                await asyncio.gather(
                    self.pool.close(), *(each.close() for each in self._redis.values())
                )

        if os.getpid() == owner:
            with contextlib.suppress(Exception):
                run(close())


process = per_process(Process)
