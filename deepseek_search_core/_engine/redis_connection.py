"""Redis, for the pacing, the cache and the caps that many workers share."""

import asyncio
import contextvars
import math
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import SecretStr

from .._base.errors import ConfigurationError, logger
from .._base.sanitize import one_line

if TYPE_CHECKING:
    from pyrate_limiter import RedisStateStore

T = TypeVar("T")

_PREFIX = "deepseek-search"
_TIMEOUT = 1.0
_RECONNECT_EVERY = 2.0


class RedisConnection:
    def __init__(self, url: SecretStr) -> None:
        from redis.asyncio import BlockingConnectionPool, Redis

        try:
            pool = BlockingConnectionPool.from_url(url.get_secret_value(), max_connections=16)
            # Opens nothing, but finds an option that does not exist.
            pool.connection_class(**pool.connection_kwargs)
        except (ValueError, TypeError):
            pool = None
        if pool is None:
            raise ConfigurationError("redis_url must look like redis://host:6379/0.")
        self._redis = Redis.from_pool(pool)
        self._clock_offset: float | None = None
        self._reconnecting: asyncio.Task[None] | None = None
        self.problem: str | None = None
        """Why Redis is out of use, while it is."""

    async def attempt(self, operation: Callable[[], Awaitable[T]]) -> T | None:
        """Run an operation, or return None when Redis is away."""
        from redis import RedisError

        if self.problem:
            return None
        try:
            async with asyncio.timeout(_TIMEOUT):
                if self._clock_offset is None:
                    await self._read_clock()
                return await operation()
        except (RedisError, OSError) as error:
            if not self.problem:
                self.problem = one_line(str(error), 200) or "no answer in time"
                logger.warning("Redis is away (%s): pacing and caching locally", self.problem)
                self._reconnecting = asyncio.create_task(
                    self._reconnect(), context=contextvars.Context()
                )
            return None

    def now(self) -> float:
        """Redis's clock, so that machines whose own clocks differ still take fair turns."""
        return time.monotonic() + (self._clock_offset or 0)

    def bucket_store(self, key: str) -> "RedisStateStore":
        from pyrate_limiter import RedisStateStore

        return RedisStateStore(self._redis, f"{_PREFIX}:pace:{key}")

    async def evaluate(self, script: str, key: str, *arguments: int) -> Any:
        return await self.attempt(
            lambda: self._redis.eval(script, 1, f"{_PREFIX}:{key}", *arguments)
        )

    async def close(self) -> None:
        await self._redis.aclose()

    async def get(self, key: str) -> bytes | str | None:
        return await self.attempt(lambda: self._redis.get(f"{_PREFIX}:cache:{key}"))

    async def put(self, key: str, value: str, ttl: float) -> None:
        name, ttl_ms = f"{_PREFIX}:cache:{key}", math.ceil(ttl * 1000)
        await self.attempt(lambda: self._redis.set(name, value, px=ttl_ms))

    async def _read_clock(self) -> None:
        seconds, microseconds = await self._redis.time()
        self._clock_offset = seconds + microseconds / 1e6 - time.monotonic()

    async def _reconnect(self) -> None:
        """Probe in the background, so that no call waits on a Redis that hangs."""
        from redis import RedisError

        while self.problem:
            await asyncio.sleep(_RECONNECT_EVERY)
            try:
                await asyncio.wait_for(self._read_clock(), _TIMEOUT)
            except (RedisError, OSError):
                continue
            self.problem = None
            logger.info("Redis is back")
