"""Send one call: retries within a deadline, each attempt under the rate limit and the spend cap."""

import asyncio
import copy
import random
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from .._base.errors import (
    ConfigurationError,
    DeadlineExceededError,
    DeepSeekSearchError,
    InvalidRequestError,
    PageUnavailableError,
    ServiceUnavailableError,
    logger,
)
from .._base.models import DEEPSEEK, Attempt
from .._http.call import Answer, Call
from .._http.sender import Failure
from . import circuit_breaker
from .jobs import CallContext, Job, JobStoppedError
from .limiter import Turn
from .spend import PRICE_USD

if TYPE_CHECKING:
    from .dispatch import Dispatcher

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 8.0
_MAX_REQUEUES = 20
_CHECK_SECONDS = 20


class Retrying:
    def __init__(self, dispatcher: "Dispatcher", call: Call, context: CallContext) -> None:
        self._dispatcher, self._call, self._context = dispatcher, call, context
        self._account = dispatcher.account(call)
        self._breaker = self._account.breaker(call, dispatcher.conditions)
        self._priced = call.provider.name == DEEPSEEK and call.endpoint != "balance"
        self._retries_left = dispatcher.settings.max_retries
        self._requeues_left = _MAX_REQUEUES if self._retries_left else 0
        self._may_restart = bool(
            self._retries_left and call.provider.can_be_down and not context.has_fallback
        )
        self._backoff = _FIRST_BACKOFF
        self._is_probe = False
        # The circuit breaker's numbers for this call's requests, and its name for the call.
        self._first_failure = self._latest = 0
        self._subject = object()

    async def send(self) -> Answer:
        breaker, context = self._breaker, self._context
        gap = breaker.gap(bulk=context.job.bulk)
        self._is_probe = context.probing is breaker or breaker.claim_probe(
            circuit_breaker.REST_SECONDS if context.has_fallback else gap
        )
        while True:
            try:
                return await self._attempt()
            except Failure as caught:
                failure = caught
            wait = self._wait_after(failure)
            if self._blames_provider(failure):
                await self._judge(failure.error, final=wait is None)
                if self._is_cut_off():
                    # Once an outage has lasted, a failed probe is all that a single call gets.
                    may_wait = wait is not None and (not self._is_probe or breaker.is_new)
                    may_wait |= context.job.bulk and self._dispatcher.settings.max_retries > 0
                    raise self._cut_off(failure.error, may_wait=may_wait)
            if wait is None:
                raise failure.error
            logger.info("Retrying in %.1f s: %s", wait, failure.error)
            context.spent += wait
            await asyncio.sleep(wait)

    def _wait_after(self, failure: Failure) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        wait, context = failure.retry_after, self._context
        if failure.retry and failure.self_inflicted and self._requeues_left:
            self._requeues_left -= 1  # part of queueing, so it uses up no retry
        elif failure.retry and self._retries_left:
            self._retries_left -= 1
            wait = max(wait, random.uniform(self._backoff / 2, self._backoff))
            self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)
        elif (
            isinstance(failure.error, DeadlineExceededError)
            and self._may_restart
            and self._dispatcher.waits_out_outages(context.job)
        ):
            # A provider that hung for less than the timeout is back before anything has failed.
            self._may_restart, context.spent = False, 0
        else:
            return None
        return wait if wait < context.seconds_left else None

    async def _attempt(self, *, is_check: bool = False) -> Answer:
        dispatcher, call, context = self._dispatcher, self._call, self._context
        self._check()
        if call.request:
            dispatcher.http.prepare(call.request)
        turn = Turn(
            call, context, dispatcher.redis, dispatcher.settings.max_queue_seconds, self._check
        )
        async with (
            self._account.limiter(call).turn(turn),
            dispatcher.budget.reserve(priced=self._priced) as charge,
        ):
            if call.endpoint != "balance":
                dispatcher.budget.ledger.requests[call.provider.name] += 1
            # Until an answer says otherwise, it counts as billed.
            price = float(PRICE_USD) if self._priced else 0
            attempt, at = Attempt(call.provider.name, cost_usd=price), len(context.attempts)
            context.attempts.append(attempt)
            started, self._latest = time.monotonic(), self._breaker.sending()
            try:
                answer = await self._send_in_time()
            except Failure as failure:
                charge.billed, attempt = (
                    failure.maybe_billed,
                    replace(attempt, status=failure.error.status, error=str(failure.error)),
                )
                if not self._blames_provider(failure) and not failure.self_inflicted:
                    self._breaker.record_success(self._latest, was_check=is_check)
                raise
            except ConfigurationError:
                charge.billed = False  # a proxy or a CA file that cannot be used
                raise
            else:
                charge.billed, attempt = answer.billed, replace(attempt, status=200)
                self._breaker.record_success(self._latest, was_check=is_check)
                self._breaker.remember(call)
                return answer
            finally:
                self._breaker.ended(self._latest)
                context.spent += (seconds := time.monotonic() - started)
                cost = price if charge.billed else 0
                context.attempts[at] = replace(attempt, seconds=seconds, cost_usd=cost)

    async def _send_in_time(self) -> Answer:
        provider, context = self._call.provider, self._context
        with suppress(TimeoutError):
            async with asyncio.timeout(context.seconds_left):
                return await provider.send(self._call, self._dispatcher.http)
        message = f"{provider.name} did not answer within {context.timeout:.3g} s."
        error = DeadlineExceededError(f"{message} Try again, or raise the client's timeout.")
        raise Failure(error, maybe_billed=True)

    def _check(self) -> None:
        """Raise if the request is not to be sent after all."""
        if self._context.job.stopped_at:
            raise JobStoppedError("The call was not sent, since its job had stopped.")
        if self._priced:
            self._dispatcher.budget.check()
        if self._breaker.error and self._is_cut_off() and not self._is_probe:
            raise self._cut_off(self._breaker.error, may_wait=True)

    def _is_cut_off(self) -> bool:
        # With no fallback, a provider that refuses the key is still a call's only chance.
        return self._breaker.is_outage or bool(self._breaker.error and self._context.has_fallback)

    def _cut_off(self, error: DeepSeekSearchError, *, may_wait: bool) -> DeepSeekSearchError:
        context, breaker = self._context, self._breaker
        if breaker.is_outage and (
            self._dispatcher.waits_out_outages(context.job)
            or (may_wait and not context.has_fallback)
        ):
            context.outage = breaker
        return copy.copy(breaker.error or error if _is_ambiguous(error) else error)

    def _blames_provider(self, failure: Failure) -> bool:
        about_the_request = isinstance(failure.error, PageUnavailableError | InvalidRequestError)
        is_possible = self._call.provider.can_be_down and not failure.self_inflicted
        return is_possible and (not about_the_request or _is_ambiguous(failure.error))

    async def _judge(self, error: DeepSeekSearchError, *, final: bool) -> None:
        """Open the circuit if this failure shows that the provider is down."""
        breaker, call = self._breaker, self._call
        self._first_failure = self._first_failure or self._latest
        # One domain's limit says nothing about the provider.
        subject = (error.status == 429 and call.host) or self._subject
        breaker.record_failure(subject, self._first_failure, final=final)
        if breaker.error and (not self._is_probe or breaker.checking.locked()):
            return
        # A load must neither lose a page to an outage, nor wait for pages that are at fault.
        in_load = self._dispatcher.waits_out_outages(self._context.job)
        if in_load and error.status == 504 and breaker.failure_run(subject, self._latest) == "one":
            await asyncio.sleep(1)  # it is not retried, so this is when others may fail too
        async with breaker.checking:
            run, good = breaker.failure_run(subject, self._latest), breaker.good_call(call)
            is_long = run == "many" or (final and run == "several failed")
            if breaker.error and not self._is_probe:
                return
            if _is_ambiguous(error):
                suspect = breaker.error or is_long or (in_load and final and run == "several")
                is_down = bool(suspect and good and await self._fails_too(good))
                message = f"{call.provider.name} fails for pages that it served before."
                error = ServiceUnavailableError(f"{message} Try again later.", status=error.status)
            elif not (in_load and isinstance(error, circuit_breaker.OUTAGES)):
                is_down = bool(breaker.error or is_long)
            elif not (breaker.error or is_long or (final and run != "none")):
                is_down = False
            elif good:
                if is_long and isinstance(error, DeadlineExceededError):
                    breaker.open(error, self._latest)  # as the check may hang too
                is_down = await self._fails_too(good)
            else:
                is_down = run != "one"
            if is_down:
                breaker.open(error, self._latest)

    async def _fails_too(self, call: Call) -> bool:
        """Repeat a call that succeeded, to tell an outage from requests that are at fault."""
        context = self._context
        in_load = self._dispatcher.waits_out_outages(context.job)
        seconds = min(context.timeout if in_load else context.seconds_left, _CHECK_SECONDS)
        own = replace(context.part(seconds, has_fallback=False), job=Job(bulk=False))
        check = Retrying(self._dispatcher, call, own)
        check._is_probe = True
        try:
            await check._attempt(is_check=True)
        except Failure as failure:
            timed_out = isinstance(failure.error, DeadlineExceededError)
            return self._blames_provider(failure) and (in_load or not timed_out)
        except DeepSeekSearchError:
            pass  # never sent, so nothing is known
        return False


def _is_ambiguous(error: DeepSeekSearchError) -> bool:
    """A fetch's 500 or 504 comes from a dead or slow site, but also in an outage."""
    return isinstance(error, PageUnavailableError) and error.status in (500, 504)
