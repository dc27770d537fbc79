"""When each request may leave: evenly spaced, at a rate that adapts to 429s."""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from inspect import isawaitable
from typing import TYPE_CHECKING

from cachetools import TTLCache

from .._base.errors import RateLimitError, logger
from .._base.lifetimes import registry
from .._base.settings import Settings
from .._http.call import Call, Failure
from .fair_queue import FairQueue
from .jobs import CallContext, Job
from .process import process
from .redis_connection import RedisConnection

if TYPE_CHECKING:
    from pyrate_limiter import StateBucket

# A second's requests are spread over a little more, as some are delayed on the way.
_SPREAD = 1.04
# A departure may be this early, so that slow timers do not eat into the rate. A newcomer may be
# earlier than a job, and so wins the next turn even from a job in another process.
_EARLY_MS, _NEWCOMER_EARLY_MS = 15, 25
# The library counts whole units; a request weighs many so that rates can be fractions.
_WEIGHT = 100
_MIN_RATE = 0.5
_FIRST_HOLD, _NAMED_HOLD, _LONGEST_HOLD = 3.0, 10.0, 30.0
_LONGEST_PAUSE = 65.0
_ROUNDS_TO_STALL = _SEVERAL_DOMAINS = 3
# Enough for the whole rate at the slowest usual answers.
_MAX_OPEN_REQUESTS = 512
# The share of them that a job may fill, so that a single call always finds one free.
_JOBS_SHARE = 0.9


class QueueFullError(RateLimitError):
    """Shed by our own queue, under one client's `max_queue_seconds`."""

    is_callers_own = True


class Bucket:
    """The pace of an account's endpoint, of one domain, or of the clients that set one rate."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.queue = FairQueue()
        self.waiting: Counter[Job] = Counter()
        """The calls that have yet to pass, those still in an earlier queue included."""
        self.accepted: deque[float] = deque(maxlen=2 * _MAX_OPEN_REQUESTS)
        """When the latest requests left, less those that were refused."""
        self.paused_until = self.refused_since = -math.inf
        self.refused_rounds = 0
        self._local: StateBucket | None = None
        self._slowed_to, self._slowed_at, self._hold = math.inf, -math.inf, _FIRST_HOLD

    def rate(self, ceiling: float) -> float:
        """A lowered rate holds for a while, then doubles each second."""
        seconds = time.monotonic() - self._slowed_at - self._hold
        return min(ceiling, self._slowed_to * math.pow(2, min(max(0, seconds), 30)))

    async def take(
        self, rate: float, early_ms: int, redis: RedisConnection | None, key: str
    ) -> float:
        """Take a departure, or return the seconds until there is one."""
        from pyrate_limiter import Rate, RateItem, StateBucket

        per_minute = max(1, round(60 * rate * _WEIGHT))
        burst = _WEIGHT + int(per_minute * early_ms / (60_000 * _SPREAD))
        rates = [Rate(per_minute, round(60_000 * _SPREAD), burst=burst)]

        async def take_from(bucket: StateBucket, now: float) -> float:
            bucket.rates = rates
            taken = bucket.put(item := RateItem("", int(now * 1000), _WEIGHT))
            if await taken if isawaitable(taken) else taken:
                return 0
            wait_ms = bucket.waiting(item)
            return max(1, await wait_ms if isawaitable(wait_ms) else wait_ms) / 1000

        if redis:
            shared = StateBucket(rates, store=redis.bucket_store(key + self.name))
            if (delay := await redis.attempt(lambda: take_from(shared, redis.now()))) is not None:
                return delay
        self._local = self._local or StateBucket(rates)
        return await take_from(self._local, time.monotonic())

    def refused(self, label: str, sent_at: float, ceiling: float, failure: Failure) -> bool:
        """React to a 429. Returns whether our other requests explain it."""
        now, rate = time.monotonic(), self.rate(ceiling)
        accepted = [each for each in self.accepted if 0 < sent_at - each < 1]
        # Refused straight after a pause: the server may count the requests that it refused too.
        is_first_since = not accepted or accepted[-1] < self._slowed_at
        too_soon = is_first_since and self._slowed_at < sent_at < self._slowed_at + 1
        reopens_at = (accepted[0] if accepted and not too_soon else sent_at) + _SPREAD
        pause = min(failure.retry_after, _LONGEST_PAUSE)
        self.paused_until = max(self.paused_until, reopens_at, now + pause)

        # Requests that left before the last slow-down say nothing about the new rate.
        if sent_at > self._slowed_at and not too_soon:
            if rate >= ceiling:
                self._hold = _FIRST_HOLD
            elif now > self._slowed_at + self._hold:
                self._hold = min(2 * self._hold, _LONGEST_HOLD)
            guess = max(len(accepted), rate / 2, _MIN_RATE)
            if failure.named_limit and failure.named_limit < rate:
                guess, self._hold = failure.named_limit, max(self._hold, _NAMED_HOLD)
            self._slowed_to, self._slowed_at = min(rate, guess), now
            logger.info("%s answered 429: slowing to %.3g a second", label, self._slowed_to)
            self.refused_since = self.refused_since if self.refused_rounds else now
            self.refused_rounds += 1
        return bool(accepted or too_soon)


class RateLimiter:
    """The rate limit of one account's endpoint, shared by everything in the process."""

    def __init__(self) -> None:
        self._account, self._narrower = Bucket(""), registry(Bucket)
        self._refused_domains: TTLCache[str, bool] = TTLCache(_SEVERAL_DOMAINS, ttl=1)
        self._ceiling = 0.0
        self._open = 0

    @asynccontextmanager
    async def turn(
        self, call: Call, context: CallContext, settings: Settings, check: Callable[[], None]
    ) -> AsyncIterator[None]:
        """Wait until the request may leave, then learn from how it ends.

        `check` raises if the request is no longer to be sent.
        """
        provider, pool = call.provider, process().pool
        rate = provider.rate(call.endpoint)
        self._ceiling = max(self._ceiling or provider.usual_rate(call.endpoint), rate)
        domains = [self._narrower(f":{call.host}")] if call.host else []
        # Each bucket to pass, with the most that it allows.
        limits = {domain: provider.host_rate(call.host) for domain in domains}
        if rate < self._ceiling:
            limits[self._narrower(f":{rate:g}/s")] = rate
        limits[self._account] = None
        await self._wait(limits, call, context, settings, check)

        sent_at, watching = time.monotonic(), [self._account, *domains]
        for bucket in watching:
            bucket.accepted.append(sent_at)
        self._open += 1
        pool.open_requests += 1
        try:
            yield
        except Failure as failure:
            if failure.error.status == 429:
                self._refused(call, watching, sent_at, failure)
                watching = []
            raise
        finally:
            self._open -= 1
            pool.open_requests -= 1
            for bucket in watching:
                bucket.refused_rounds = 0

    async def _wait(
        self,
        limits: dict[Bucket, float | None],
        call: Call,
        context: CallContext,
        settings: Settings,
        check: Callable[[], None],
    ) -> None:
        """Pass each bucket in turn, holding a place in its queue until the last is passed."""
        job, queued_at = context.job, time.monotonic()
        redis = process().redis(settings.redis_url) if settings.redis_url else None
        label = f"{call.provider.name} {call.endpoint}"

        async def delay_at(bucket: Bucket) -> float:
            """Take a departure, or return how long to wait before trying again."""
            check()
            now, rate = time.monotonic(), bucket.rate(limits[bucket] or self._ceiling)
            refusing_for = now - max(bucket.refused_since, queued_at)
            if bucket.refused_rounds >= _ROUNDS_TO_STALL and refusing_for > context.timeout:
                message = f"{label} refused every request for {context.timeout:g} s (HTTP 429)."
                raise RateLimitError(f"{message} Try again later.", status=429)
            if now < bucket.paused_until:
                return bucket.paused_until - now
            if bucket is self._account:
                pool = process().pool
                used = max(self._open / _MAX_OPEN_REQUESTS, pool.open_requests / pool.size)
                if used >= (_JOBS_SHARE if job.has_departed else 1):
                    return 0.02
            elif rate >= self._ceiling:
                return 0  # a domain that is no slower than the account
            early_ms = _EARLY_MS if job.has_departed else _NEWCOMER_EARLY_MS
            return await bucket.take(
                rate, early_ms, redis, f"{call.provider.account}:{call.endpoint}"
            )

        # A job's own backlog is no overload, so it is never shed for that.
        most = None if job.bulk and job.has_departed else settings.max_queue_seconds
        for bucket in limits:
            bucket.waiting[job] += 1
        try:
            if most is not None and self._expected_wait(limits, job) > most:
                raise TimeoutError
            # A late timer is not overload either.
            allowed = None if most is None or job.bulk else most + 0.1
            async with asyncio.timeout(allowed), AsyncExitStack() as held:
                for bucket in limits:
                    is_first = held.enter_context(bucket.queue.place(job))
                    await is_first.wait()
                    while delay := await delay_at(bucket):
                        await asyncio.sleep(min(delay, 1))
                        await is_first.wait()
                    bucket.queue.step_aside(job)
                job.has_departed = context.departed = True
        except TimeoutError:
            raise QueueFullError(
                f"Too many calls are waiting for {label}: this one could not leave "
                f"within max_queue_seconds ({most:g}). Try again later."
            ) from None
        finally:
            context.queued += time.monotonic() - queued_at
            for bucket in limits:
                bucket.waiting[job] -= 1
                if not bucket.waiting[job]:
                    del bucket.waiting[job]

    def _expected_wait(self, limits: dict[Bucket, float | None], job: Job) -> float:
        waits = []
        for bucket, limit in limits.items():
            rounds = 1 if job.bulk else bucket.waiting[job]
            ahead = sum(min(count, rounds) for count in bucket.waiting.values()) - 1
            pause = max(0, bucket.paused_until - time.monotonic())
            waits.append(pause + ahead * _SPREAD / bucket.rate(limit or self._ceiling))
        return max(waits)

    def _refused(self, call: Call, buckets: list[Bucket], sent_at: float, failure: Failure) -> None:
        label, rate = f"{call.provider.name} {call.endpoint}", call.provider.rate(call.endpoint)
        for bucket in buckets:
            with suppress(ValueError):
                bucket.accepted.remove(sent_at)
        # A domain that has been refused ever since its last answer says nothing of the account.
        of_host, is_news = call.host and f" of {call.host}", not buckets[-1].refused_rounds
        failure.self_inflicted = buckets[-1].refused(label + of_host, sent_at, rate, failure)
        if call.host and is_news:
            self._refused_domains[call.host] = True
            if len(self._refused_domains) >= _SEVERAL_DOMAINS:
                # A number in the message may be one domain's limit, so the account goes by counts.
                unnamed = replace(failure, named_limit=None)
                failure.self_inflicted |= self._account.refused(label, sent_at, rate, unnamed)
        if failure.self_inflicted and failure.retry_after <= _LONGEST_PAUSE:
            failure.retry_after = 0  # the queue waits, so the call's deadline need not
