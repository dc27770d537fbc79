"""What all of a process's clients share. It lives on the private loop, and `fork` starts afresh."""

import asyncio
import atexit
import os
from contextlib import suppress
from functools import cache

from pydantic import SecretStr

from .._base.lifetimes import per_process
from .._http.network import ConnectionPool
from .._runtime.loop import run
from .cache import RecentHits, memory_cache
from .cache_file import CacheFile
from .redis_connection import RedisConnection

_EXIT_SECONDS = 1


class Process:
    def __init__(self) -> None:
        self.pool = ConnectionPool()
        self.memory = memory_cache()
        self.recent_hits = RecentHits()
        self.cache_file = cache(CacheFile)
        self._redis: dict[SecretStr, RedisConnection] = {}
        atexit.register(self._close_at_exit, os.getpid())

    def redis(self, url: SecretStr) -> RedisConnection:
        if url not in self._redis:
            self._redis[url] = RedisConnection(url)
        return self._redis[url]

    def _close_at_exit(self, owner: int) -> None:
        async def close() -> None:
            async with asyncio.timeout(_EXIT_SECONDS):
                tasks = asyncio.all_tasks() - {asyncio.current_task(), *self.pool.closing}
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                self.pool.close_idle()
                await asyncio.gather(
                    *self.pool.closing, *(it.close() for it in self._redis.values())
                )

        if os.getpid() == owner:
            with suppress(Exception):
                run(close())


process = per_process(Process)
