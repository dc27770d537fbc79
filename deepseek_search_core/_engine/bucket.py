"""Evenly spaced departures, at a rate that adapts to 429s."""

import math
import time
from collections import Counter, deque
from inspect import isawaitable
from typing import TYPE_CHECKING

from .._base.errors import logger
from .._http.sender import Failure
from .fair_queue import FairQueue
from .jobs import Job
from .redis_connection import RedisConnection

if TYPE_CHECKING:
    from pyrate_limiter import StateBucket

# A second's requests are spread over a little more, as some are delayed on the way.
SPREAD = 1.04
# A departure may be this early, so that slow timers do not eat into the rate. A newcomer may be
# earlier than a job, and so wins the next turn even from a job in another process.
_EARLY_MS, _NEWCOMER_EARLY_MS = 15, 25
# The library counts whole units; a request weighs many so that rates can be fractions.
_WEIGHT = 100
_MIN_RATE = 0.5
_FIRST_HOLD, _NAMED_HOLD, _LONGEST_HOLD = 3.0, 10.0, 30.0
_LONGEST_PAUSE = 10.0
_ROUNDS_TO_STALL = 3
_SMALLEST_QUOTA = 5


class Bucket:
    """The pace of an account's endpoint, of one domain, or of the clients that set one rate."""

    def __init__(self, key: str, label: str, longest_period: float = 1) -> None:
        self.label = label
        self.queue = FairQueue()
        self.waiting: Counter[Job] = Counter()
        """The calls that have yet to pass, those still in an earlier queue included."""
        self.paused_until = -math.inf
        self._key, self._longest_period = key, longest_period
        self._local: StateBucket | None = None
        self._departures: deque[float] = deque()
        self._slowed_to = math.inf
        self._slowed_at = self._refused_since = self._last_refused = -math.inf
        self._hold, self._period = _FIRST_HOLD, 1.0
        self._refused_rounds = 0
        self._quota: list[float] = []
        """The departures that seem to have used up a limit of longer than a second."""

    def rate(self, ceiling: float) -> float:
        """A lowered rate holds for a while, then doubles with each period of the limit."""
        periods = (time.monotonic() - self._slowed_at - self._hold) / self._period
        return min(ceiling, self._slowed_to * math.pow(2, min(max(0, periods), 30)))

    def refusing_for(self, queued_at: float) -> float:
        """For how long every request has been refused, with no quota to explain it."""
        if self._refused_rounds < _ROUNDS_TO_STALL or self._quota:
            return 0
        return time.monotonic() - max(self._refused_since, queued_at)

    async def take(self, rate: float, redis: RedisConnection | None, *, newcomer: bool) -> float:
        """Take a departure, or return the seconds until there is one."""
        from pyrate_limiter import Rate, RateItem, StateBucket

        per_minute = max(1, round(60 * rate * _WEIGHT))
        early = per_minute * (_NEWCOMER_EARLY_MS if newcomer else _EARLY_MS) / (60_000 * SPREAD)
        rates = [Rate(per_minute, round(60_000 * SPREAD), burst=_WEIGHT + int(early))]

        async def take_from(bucket: StateBucket, now: float) -> float:
            bucket.rates = rates
            taken = bucket.put(item := RateItem("", int(now * 1000), _WEIGHT))
            if await taken if isawaitable(taken) else taken:
                return 0
            wait_ms = bucket.waiting(item)
            return max(1, await wait_ms if isawaitable(wait_ms) else wait_ms) / 1000

        if redis:
            shared = StateBucket(rates, store=redis.bucket_store(self._key))
            if (delay := await redis.attempt(lambda: take_from(shared, redis.now()))) is not None:
                return delay
        self._local = self._local or StateBucket(rates)
        return await take_from(self._local, time.monotonic())

    def departed(self, now: float) -> None:
        self._departures.append(now)
        while self._departures[0] < now - self._longest_period - 4:
            self._departures.popleft()

    def answered(self, sent_at: float) -> None:
        if self._quota and sent_at > self._last_refused:
            # The quota has come back, which shows its period.
            self._period = self._hold = max(1, sent_at - self._quota[0])
            self._slow_to(len(self._quota) / self._period)
            self._quota = []
        self._refused_rounds = 0

    def forget(self, sent_at: float) -> None:
        """A refused request did not use up any of the limit."""
        if sent_at in self._departures:
            self._departures.remove(sent_at)

    def refused(self, sent_at: float, ceiling: float, failure: Failure) -> bool:
        """React to a 429. Returns whether our other requests explain it."""
        now, rate = time.monotonic(), self.rate(ceiling)
        earlier = [each for each in self._departures if 0 < sent_at - each < self._longest_period]
        accepted = [each for each in earlier if sent_at - each < 1]
        self._quota = earlier if len(earlier) >= _SMALLEST_QUOTA and not accepted else []
        # Refused straight after a pause: the server may count the requests that it refused too.
        is_first_since = not accepted or accepted[-1] < self._slowed_at
        too_soon = is_first_since and self._slowed_at < sent_at < self._last_refused + 1
        self._last_refused = max(self._last_refused, sent_at)

        reopens_at = (accepted[0] if accepted and not too_soon else sent_at) + SPREAD
        if self._quota:
            reopens_at = sent_at + min(max(SPREAD, (sent_at - earlier[-1]) / 2), _LONGEST_PAUSE)
        pause = min(failure.retry_after, max(_LONGEST_PAUSE, self._longest_period))
        self.paused_until = max(self.paused_until, reopens_at, now + pause)

        # Requests that left before the last slow-down say nothing about the new rate.
        if sent_at > self._slowed_at and not too_soon:
            if rate >= ceiling:
                self._hold, self._period = _FIRST_HOLD, 1
            elif now > self._slowed_at + self._hold:
                self._hold = max(self._period, min(2 * self._hold, _LONGEST_HOLD))
            guess = max(len(accepted), rate / 2, _MIN_RATE)
            if failure.named_limit and failure.named_limit < rate:
                guess, self._hold = failure.named_limit, max(self._hold, _NAMED_HOLD)
            self._slow_to(min(rate, guess))
            if not self._refused_rounds:
                self._refused_since = now
            self._refused_rounds += 1

        explained = bool(accepted or too_soon or self._quota)
        if explained and pause == failure.retry_after:
            failure.retry_after = 0  # the queue waits, so the call's deadline need not
        return explained

    def _slow_to(self, rate: float) -> None:
        self._slowed_to, self._slowed_at = rate, time.monotonic()
        logger.info("%s answered 429: slowing to %.3g a second", self.label, rate)
