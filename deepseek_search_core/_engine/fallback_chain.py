"""Try each provider in turn until one has results, and wait out an outage where a call may."""

import asyncio
import logging
import time
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._base.errors import AllProvidersFailedError, DeepSeekSearchError, list_reasons, logger
from .._base.models import SearchResults
from .._http.call import Answer, Call, Provider
from .._request.plan import Plan
from .circuit_breaker import JOB_WAIT, SINGLE_CALL_WAIT
from .dispatch import Dispatcher
from .in_flight import is_callers_own
from .jobs import CallContext
from .spend_store import StoreUnavailableError

T = TypeVar("T", bound=Sized)

# Of the time left, what a provider gets when others follow. Of a fetch's 60 s this is 36, so
# the vendor's own 504 for a slow page (30.5 s) arrives, and is not mistaken for an outage.
_SHARE = 0.6


@dataclass(frozen=True)
class FallbackChain(Generic[T]):
    """One search or fetch, on its way through a client's providers."""

    dispatcher: Dispatcher
    plan: Plan
    context: CallContext
    read: Callable[[list[Call], list[Answer]], T]
    """Makes the result of one provider's answers. An empty one moves on to the next provider."""
    refresh: bool

    async def serve(self) -> T:
        context, job = self.context, self.context.job
        while True:
            in_outage = job.waiting_since is not None
            try:
                result = await self._first_result()
            except DeepSeekSearchError as error:
                if not await self._outage_may_be_over(error):
                    raise
            else:
                job.has_answer = True
                # Neither the cache nor a fallback shows that the outage is over.
                if in_outage and context.attempts and context.provider == self._first_usable():
                    job.waiting_since, job.has_warned = None, False
                return result

    def _first_usable(self) -> str:
        return next(each.name for each in self.dispatcher.providers if not self._skip_reason(each))

    def _skip_reason(self, provider: Provider) -> str | None:
        return provider.skip_reason(self.plan)

    async def _first_result(self) -> T:
        context, providers, endpoint = self.context, self.dispatcher.providers, self.plan.endpoint
        skipped = {
            provider.name: reason
            for provider in providers
            if (reason := self._skip_reason(provider))
        }
        usable = [provider for provider in providers if provider.name not in skipped]
        if len(usable) > 1 and not self.refresh and (result := await self._from_cache(usable)):
            return result

        failures: dict[str, DeepSeekSearchError] = {}
        empty: T | None = None
        for provider in providers:
            if provider.name in skipped:
                logger.info("Skipped %s: %s", provider.name, skipped[provider.name])
                continue
            try:
                result = await self._ask(provider, has_fallback=provider is not usable[-1])
            except DeepSeekSearchError as error:
                if len(providers) == 1 or is_callers_own(error) or provider.is_final(error):
                    raise
                level = logging.WARNING if error.needs_developer else logging.INFO
                logger.log(level, "%s failed: %s", provider.name, error)
                failures[provider.name] = error
                continue
            if result:
                if provider is not usable[0]:
                    logger.info("%s served a %s as a fallback", provider.name, endpoint)
                context.provider = provider.name
                return result
            logger.info("%s had no results", provider.name)
            if empty is None:
                empty, context.provider = result, provider.name
        if empty is not None:
            return empty
        reasons = {**failures, **{name: f"skipped, {why}" for name, why in skipped.items()}}
        raise AllProvidersFailedError(
            f"No provider could {endpoint}. {list_reasons(reasons)}", failures=failures
        )

    async def _ask(self, provider: Provider, *, has_fallback: bool) -> T:
        calls, context = provider.calls(self.plan), self.context
        seconds = context.seconds_left * (_SHARE if has_fallback else 1)
        parts = [context.part(seconds, has_fallback=has_fallback) for _ in calls]
        asking = [
            self.dispatcher.answer(call, part, refresh=self.refresh)
            for call, part in zip(calls, parts, strict=True)
        ]
        try:
            if len(asking) == 1:
                return self._result(calls, [await asking[0]])
            # All are awaited before any error is raised, so that what was paid for is cached.
            answers = []
            for outcome in await asyncio.gather(*asking, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                answers.append(outcome)
            return self._result(calls, answers)
        finally:
            context.absorb(parts)

    async def _from_cache(self, providers: list[Provider]) -> T | None:
        """What a fallback has rescued once is served again without asking those that failed."""
        for provider in providers:
            calls, job = provider.calls(self.plan), self.context.job
            cached = [await self.dispatcher.cache(call).get(call, job) for call in calls]
            answers = [answer for answer in cached if answer]
            if len(answers) == len(calls) and (result := self._result(calls, answers)):
                self.dispatcher.budget.ledger.cache_hits += len(calls)
                self.context.provider = provider.name
                return result
        return None

    def _result(self, calls: list[Call], answers: list[Answer]) -> T:
        result = self.read(calls, answers)
        if isinstance(result, SearchResults):
            self.dispatcher.remember(calls[0].provider, result)
        return result

    async def _outage_may_be_over(self, error: DeepSeekSearchError) -> bool:
        """Wait, if an outage ended the call and it may. Returns whether to try again."""
        context, job, settings = self.context, self.context.job, self.dispatcher.settings
        outage, context.outage, context.probing = context.outage, None, None
        began, since = time.monotonic(), job.waiting_since if job.bulk else None
        is_patient = self.dispatcher.waits_out_outages(job)
        if is_patient and isinstance(error, StoreUnavailableError):
            outage = None
        elif outage is None or is_callers_own(error):
            return False
        if since is None:
            job.waiting_since = since = began
        if is_patient and not job.has_warned:
            job.has_warned, wait = True, settings.outage_seconds
            logger.warning("Waiting up to %g s for an outage to end: %s", wait, error)
        limit = min(context.seconds_left / 2, JOB_WAIT if job.bulk else SINGLE_CALL_WAIT)
        seconds = since + (settings.outage_seconds if is_patient else limit) - began
        if seconds <= 0:
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if outage is None:
                    await asyncio.sleep(1)
                elif await outage.wait(job):
                    context.probing = outage
        waited = time.monotonic() - began
        # A load's first answer may have come meanwhile.
        if self.dispatcher.waits_out_outages(job):
            context.spent, context.queued = 0, context.queued + waited
            return True
        context.spent += waited
        return context.probing is not None or not (outage and outage.is_outage)
