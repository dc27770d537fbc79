"""The rate limit of one account's endpoint, shared by everything in the process."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

from cachetools import TTLCache

from .._base.errors import RateLimitError
from .._base.lifetimes import Registry
from .._http.call import Call
from .._http.connections import ConnectionPool
from .._http.sender import Failure
from .bucket import SPREAD, Bucket
from .jobs import CallContext
from .redis_connection import RedisConnection

# Enough for the whole rate at the slowest usual answers.
_MAX_OPEN_REQUESTS = 512
# The share of them that a job may fill, so that a single call always finds one free.
_JOBS_SHARE = 0.9
_SEVERAL_DOMAINS = 3


@dataclass
class Turn:
    """One request's wait to leave."""

    call: Call
    context: CallContext
    redis: RedisConnection | None
    max_queue_seconds: float | None
    check: Callable[[], None]
    """Raises if the request is no longer to be sent."""
    queued_at: float = field(default_factory=time.monotonic)

    @property
    def rate(self) -> float:
        return self.call.provider.rate(self.call.endpoint)


class RateLimiter:
    def __init__(self, call: Call, pool: ConnectionPool) -> None:
        provider = call.provider
        key, label = f"{provider.account}:{call.endpoint}", f"{provider.name} {call.endpoint}"
        period = 1
        self._account = Bucket(key, label, period)
        self._domains = Registry[str, Bucket](
            lambda host: Bucket(f"{key}:{host}", f"{label} of {host}", period)
        )
        self._allowances = Registry[float, Bucket](lambda rate: Bucket(f"{key}:{rate:g}/s", label))
        self._refused_domains: TTLCache[str, bool] = TTLCache(_SEVERAL_DOMAINS, ttl=1)
        self._ceiling = provider.usual_rate(call.endpoint)
        self._pool = pool
        self._open = 0

    @asynccontextmanager
    async def turn(self, turn: Turn) -> AsyncIterator[None]:
        """Wait until the request may leave, then learn from how it ends."""
        self._ceiling = max(self._ceiling, turn.rate)
        domains = [self._domains[turn.call.host]] if turn.call.host else []
        allowances = [self._allowances[turn.rate]] if turn.rate < self._ceiling else []
        await self._wait(turn, domains, allowances)

        sent_at, watching = time.monotonic(), [self._account, *domains]
        for bucket in watching:
            bucket.departed(sent_at)
        self._open += 1
        self._pool.open_requests += 1
        try:
            yield
        except Failure as failure:
            if failure.error.status == 429:
                failure.self_inflicted = self._refused(turn, watching, sent_at, failure)
                watching = []
            raise
        finally:
            self._open -= 1
            self._pool.open_requests -= 1
            for bucket in watching:
                bucket.answered(sent_at)

    async def _wait(self, turn: Turn, domains: list[Bucket], allowances: list[Bucket]) -> None:
        """Pass each bucket in turn, holding a place in its queue until the last is passed."""
        job, buckets = turn.context.job, [*domains, *allowances, self._account]
        # A job's own backlog is no overload, so it is never shed for that.
        limit = None if job.bulk and job.has_departed else turn.max_queue_seconds
        for bucket in buckets:
            bucket.waiting[job] += 1
        try:
            if limit is not None and any(self._expected_wait(it, turn) > limit for it in buckets):
                raise TimeoutError
            # A late timer is not overload either.
            allowed = None if limit is None or job.bulk else limit + 0.1
            async with asyncio.timeout(allowed), AsyncExitStack() as held:
                for bucket in buckets:
                    is_first = held.enter_context(bucket.queue.place(job))
                    await self._pass(bucket, is_first, turn)
                    bucket.queue.step_aside(job)
                    if bucket in domains:
                        # A job's long and short backlogs take turns, so that many small domains
                        # starve no large one. A slow domain holds up none, as it waits above.
                        lane = job.lanes[self, bucket.queue.length.bit_length()]
                        await held.enter_async_context(lane)
                job.has_departed = turn.context.departed = True
        except TimeoutError:
            raise QueueFullError(
                f"Too many calls are waiting for {self._account.label}: this one could not leave "
                f"within max_queue_seconds ({limit:g}). Try again later."
            ) from None
        finally:
            turn.context.queued += time.monotonic() - turn.queued_at
            for bucket in buckets:
                bucket.waiting[job] -= 1
                if not bucket.waiting[job]:
                    del bucket.waiting[job]

    async def _pass(self, bucket: Bucket, is_first: asyncio.Event, turn: Turn) -> None:
        job, timeout = turn.context.job, turn.context.timeout
        while True:
            await is_first.wait()
            turn.check()
            if bucket.refusing_for(turn.queued_at) > timeout:
                message = f"{bucket.label} refused every request for {timeout:g} s (HTTP 429)."
                raise RateLimitError(f"{message} Try again later.", status=429)
            rate, delay = self._rate(bucket, turn), bucket.paused_until - time.monotonic()
            if delay <= 0 and bucket is self._account and self._is_full(job.has_departed):
                delay = 0.02
            if delay <= 0:
                if bucket is not self._account and rate >= self._ceiling:
                    return  # a domain that is no slower than the account
                if not (
                    delay := await bucket.take(rate, turn.redis, newcomer=not job.has_departed)
                ):
                    return
            await asyncio.sleep(min(delay, 1))

    def _rate(self, bucket: Bucket, turn: Turn) -> float:
        call = turn.call
        if bucket is self._account:
            return bucket.rate(self._ceiling)
        if call.host and bucket is self._domains[call.host]:
            return bucket.rate(call.provider.host_rate(call.host) or self._ceiling)
        return turn.rate

    def _expected_wait(self, bucket: Bucket, turn: Turn) -> float:
        job = turn.context.job
        rounds = 1 if job.bulk else bucket.waiting[job]
        ahead = sum(min(count, rounds) for count in bucket.waiting.values()) - 1
        pause = max(0, bucket.paused_until - time.monotonic())
        return pause + ahead * SPREAD / self._rate(bucket, turn)

    def _is_full(self, for_job: bool) -> bool:
        used = max(self._open / _MAX_OPEN_REQUESTS, self._pool.open_requests / self._pool.size)
        return used >= (_JOBS_SHARE if for_job else 1)

    def _refused(self, turn: Turn, buckets: list[Bucket], sent_at: float, failure: Failure) -> bool:
        for bucket in buckets:
            bucket.forget(sent_at)
        # A number in the message may be one domain's limit, so the account goes by counts.
        unnamed = replace(failure, named_limit=None)
        explained = buckets[-1].refused(sent_at, turn.rate, failure)
        if turn.call.host:
            self._refused_domains[turn.call.host] = True
            # Where a limit may be per minute, refusals are too far apart to be counted so.
            if (len(self._refused_domains) >= _SEVERAL_DOMAINS or 1 > 1) and self._account.refused(
                sent_at, turn.rate, unnamed
            ):
                explained, failure.retry_after = True, min(failure.retry_after, unnamed.retry_after)
        return explained


class QueueFullError(RateLimitError):
    """Shed by our own queue, under one client's `max_queue_seconds`."""
