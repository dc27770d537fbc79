"""Send one call: retries within a deadline, each attempt under the rate limit and the spend cap."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._base.errors import (
    ConfigurationError,
    DeadlineExceededError,
    DeepSeekSearchError,
    InvalidRequestError,
    logger,
)
from .._base.models import Attempt
from .._http.call import Answer, Call, Failure, Http
from .jobs import CallContext, JobStoppedError
from .limiter import RateLimiter
from .outages import NotSentError, Watch
from .spend import Budget

REST_SECONDS = 30.0

_FAILED_CALLS = 3
# In a large load every retry joins a long queue, so it would be long before any call had failed.
_FAILING_CALLS = 10
_FIRST_BACKOFF, _LONGEST_BACKOFF = 1.0, 8.0
# While all calls fail, two retries are spread over at least three seconds, or ten in a batch.
_OUTAGE_BACKOFF, _BULK_OUTAGE_BACKOFF = 1.5, 5.0
_MAX_REQUEUES = 20


@dataclass
class CircuitBreaker:
    """Counts the calls that have failed since the last success. Tenants share it.

    It can put a provider last in a chain, and delay a retry. It never fails a call.
    """

    failing: int = 0
    failed: int = 0
    rests_until: float = 0
    """0 while the circuit is closed."""

    def record_failure(self, *, is_first: bool, is_last: bool) -> None:
        self.failing += is_first
        self.failed += is_last
        if self.failing >= _FAILING_CALLS or self.failed >= _FAILED_CALLS:
            self.rests_until = self.rests_until or time.monotonic() + REST_SECONDS

    def claim_probe(self) -> bool:
        """Whether this call is the one to find out if the provider is back."""
        if is_due := 0 < self.rests_until < time.monotonic():
            self.rests_until = time.monotonic() + REST_SECONDS
        return is_due


@dataclass
class Retrying:
    call: Call
    context: CallContext
    limiter: RateLimiter
    breaker: CircuitBreaker
    budget: Budget
    http: Http
    watch: Watch | None
    may_repeat: bool
    """Whether a request that gets no answer is sent once more, beside the first."""
    is_probe: bool = False

    async def send(self) -> Answer:
        context, breaker = self.context, self.breaker
        self.is_probe = context.has_fallback and breaker.claim_probe()
        retries, requeues = 0, _MAX_REQUEUES if context.max_retries else 0
        while True:
            try:
                return await (self._attempt_or_two() if self.may_repeat else self._attempt())
            except Failure as caught:
                failure, context.departed = caught, False
            wait, left = failure.retry_after, context.timeout - context.spent
            may_retry = failure.retry and retries < context.max_retries
            if failure.retry and failure.self_inflicted and requeues:
                requeues, may_retry = requeues - 1, True  # part of queueing, so it is no retry
            else:
                backoff = min(_FIRST_BACKOFF * 2 ** min(retries, 10), _LONGEST_BACKOFF)
                if self._blames_provider(failure):
                    breaker.record_failure(is_first=not retries, is_last=not may_retry)
                if breaker.rests_until and not self.watch:
                    backoff = 2 * (_BULK_OUTAGE_BACKOFF if context.job.bulk else _OUTAGE_BACKOFF)
                wait = max(wait, min(random.uniform(backoff / 2, backoff), left / 2))
                retries += 1
            if not may_retry or wait >= left or (breaker.rests_until and context.has_fallback):
                raise failure.error
            logger.info("Retrying in %.1f s: %s", wait, failure.error)
            context.spent += wait
            await asyncio.sleep(wait)

    async def _attempt_or_two(self) -> Answer:
        """A connection may have died silently, so a second request may follow. Either can win."""
        context, delay = self.context, self.budget.settings.timeout_for("search") / 3
        is_late = asyncio.get_running_loop().create_future()
        timers: list[Any] = []

        def start_timer() -> None:
            timers.append(is_late.get_loop().call_later(delay, is_late.set_result, None))

        tasks = [asyncio.create_task(self._attempt(start_timer))]
        try:
            await asyncio.wait([*tasks, is_late], return_when=asyncio.FIRST_COMPLETED)
            if not tasks[0].done():
                self.may_repeat = False
                self.http.pool.close_idle()  # whatever killed one has probably killed those too
                own = replace(context, spent=context.spent + delay)
                tasks.append(asyncio.create_task(replace(self, context=own)._attempt()))
                for outcome in asyncio.as_completed(tasks):
                    with suppress(Failure, DeepSeekSearchError):
                        return await outcome
                context.spent = max(context.spent, own.spent)
            return tasks[0].result()
        finally:
            for each in (*timers, *tasks):
                each.cancel()

    async def _attempt(self, on_departure: Callable[[], object] = lambda: None) -> Answer:
        call, context, watch, provider = self.call, self.context, self.watch, self.call.provider
        self._check()
        self.http.prepare(call.request)
        async with (
            self.limiter.turn(call, context, self.budget.settings, self._check),
            self.budget.reserve(call) as charge,
        ):
            # Until an answer says otherwise, it counts as billed.
            attempt, at = Attempt(provider.name, cost_usd=charge.price), len(context.attempts)
            context.attempts.append(attempt)
            started, number = time.monotonic(), 0
            on_departure()
            if watch:
                watch.sent = number = watch.sent + 1
            try:
                answer = await self._send_in_time()
            except Failure as failure:
                charge.billed = failure.maybe_billed
                attempt = replace(attempt, status=failure.error.status, error=str(failure.error))
                if watch:
                    watch.record(number, call, failure.error)
                raise
            except ConfigurationError:
                charge.billed = False  # a proxy or a CA file that cannot be used
                raise
            else:
                charge.billed, attempt = answer.billed, replace(attempt, status=200)
                self.breaker.failing = self.breaker.failed = self.breaker.rests_until = 0
                if watch:
                    watch.record(number, call, None)
                return answer
            finally:
                context.spent += (seconds := time.monotonic() - started)
                cost = charge.price if charge.billed else 0
                context.attempts[at] = replace(attempt, seconds=seconds, cost_usd=cost)

    async def _send_in_time(self) -> Answer:
        provider, context = self.call.provider, self.context
        with suppress(TimeoutError):
            async with asyncio.timeout(context.timeout - context.spent):
                return await provider.send(self.call, self.http)
        message = f"{provider.name} did not answer within {context.timeout:.3g} s."
        error = DeadlineExceededError(f"{message} Try again, or raise the client's timeout.")
        raise Failure(error, maybe_billed=True)

    def _check(self) -> None:
        """Raise if the request is not to be sent after all."""
        if self.context.job.stopped_at or self.context.has_left:
            raise JobStoppedError("The call was not sent, since its job had stopped.")
        self.budget.check(self.call)
        is_resting = self.breaker.rests_until and self.context.has_fallback and not self.is_probe
        if is_resting or (self.watch and self.watch.is_held):
            raise NotSentError(f"{self.call.provider.name} was not asked, as it seems to be down.")

    def _blames_provider(self, failure: Failure) -> bool:
        error = failure.error
        # A fetch's 429 may be one domain's limit.
        is_limit = failure.self_inflicted or (error.status == 429 and self.call.host)
        is_own_fault = error.about_the_page or isinstance(error, InvalidRequestError)
        return self.call.provider.can_be_down and not (is_limit or is_own_fault)
