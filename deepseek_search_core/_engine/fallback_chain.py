"""Try each provider in turn until one has results. One that seems to be down is tried last."""

import asyncio
import copy
import logging
import time
from collections import deque
from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from .._base.errors import AllProvidersFailedError, DeepSeekSearchError, list_reasons, logger
from .._http.call import Answer, Call, Provider
from .._request.plan import Plan, neutral_plan
from .dispatch import Dispatcher
from .jobs import CallContext, Job
from .outages import LoadJob, NotSentError, may_be_outage
from .spend_store import StoreUnavailableError

T = TypeVar("T", bound=Sized)

# Of the time left, what a provider gets when others follow. Of a fetch's 60 s this is 36, so
# the vendor's own 504 for a slow page (30.5 s) arrives, and is not mistaken for an outage.
_SHARE = 0.6
_CHECK_SECONDS = 20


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
        context, providers, endpoint = self.context, self.dispatcher.providers, self.plan.endpoint
        skipped = {each.name: why for each in providers if (why := each.skip_reason(self.plan))}
        usable = [provider for provider in providers if provider.name not in skipped]
        if len(usable) > 1 and not self.refresh and (result := await self._from_cache(usable)):
            return result

        failures: dict[str, DeepSeekSearchError] = {}
        empty: T | None = None
        began = time.monotonic()
        turns: deque[tuple[Provider, DeepSeekSearchError | None]]
        turns = deque((provider, None) for provider in providers)
        while turns:
            provider, earlier = turns.popleft()
            if provider.name in skipped:
                logger.info("Skipped %s: %s", provider.name, skipped[provider.name])
                continue
            try:
                if earlier:
                    result = await self._ask_again(provider, earlier, began)
                else:
                    share = _SHARE if any(it.name not in skipped for it, _ in turns) else 1
                    result = await self._ask(provider, share, provider is not usable[-1])
            except DeepSeekSearchError as error:
                if not earlier and self._may_ask_again(provider, error):
                    turns.append((provider, error))
                    continue
                if len(providers) == 1 or error.is_callers_own or provider.is_final(error):
                    raise
                level = logging.WARNING if error.needs_developer else logging.INFO
                logger.log(level, "%s failed: %s", provider.name, error)
                failures[provider.name] = error
                continue
            context.job.has_answer = True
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

    async def _ask(self, provider: Provider, share: float = 1, has_fallback: bool = False) -> T:
        calls, context = provider.calls(self.plan), self.context
        seconds = (context.timeout - context.spent) * share
        own = {"timeout": seconds, "has_fallback": has_fallback, "spent": 0, "queued": 0}
        parts = [replace(context, **own) for _ in calls]  # type: ignore[arg-type]
        asking = list(map(self._answer, calls, parts))
        try:
            if len(asking) == 1:
                return self.read(calls, [await asking[0]])
            # All are awaited before any error is raised, so that what was paid for is cached.
            answers = []
            for outcome in await asyncio.gather(*asking, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                answers.append(outcome)
            return self.read(calls, answers)
        finally:
            context.spent += min(max(part.spent for part in parts), seconds)
            context.queued += max(part.queued for part in parts)

    async def _answer(self, call: Call, context: CallContext) -> Answer:
        """A load waits for the store of a cap as it does for a provider."""
        job, settings = context.job, self.dispatcher.settings
        while True:
            try:
                return await self.dispatcher.answer(call, context, refresh=self.refresh)
            except StoreUnavailableError as error:
                if not (isinstance(job, LoadJob) and job.waits_for_store(error, settings)):
                    raise
            await asyncio.sleep(1)

    def _may_ask_again(self, provider: Provider, error: DeepSeekSearchError) -> bool:
        in_load = isinstance(self.context.job, LoadJob)
        return isinstance(error, NotSentError) or (in_load and may_be_outage(provider, error))

    async def _ask_again(self, provider: Provider, error: DeepSeekSearchError, began: float) -> T:
        """Ask a provider that was passed over. A load first waits until that one works."""
        context, settings = self.context, self.dispatcher.settings
        if not isinstance(context.job, LoadJob):
            return await self._ask(provider)
        watch = context.job.watches[provider.account, self.plan.endpoint]
        [neutral] = provider.calls(neutral_plan(self.plan.endpoint))
        is_last_try = False
        while self._may_ask_again(provider, error):
            if is_last_try and not (watch.is_held or isinstance(error, NotSentError)):
                break
            waiting_since = time.monotonic()
            await watch.wait(error, neutral, self._check, settings)
            # With no outage found, a brief one may have just ended. But a 504 takes 30 s again.
            is_last_try = watch.down_at < began and not isinstance(error, NotSentError)
            if is_last_try and (error.status == 504 or not context.max_retries):
                break
            context.max_retries = 0 if is_last_try else settings.max_retries
            began = time.monotonic()
            context.spent, context.queued = 0, context.queued + began - waiting_since
            try:
                return await self._ask(provider)
            except DeepSeekSearchError as caught:
                error = caught
        raise error

    async def _check(self, call: Call) -> DeepSeekSearchError | None:
        seconds = min(self.context.timeout, _CHECK_SECONDS)
        try:
            await self.dispatcher.send(call, CallContext(Job(), seconds, 0, self.context.attempts))
        except DeepSeekSearchError as error:
            return copy.copy(error) if may_be_outage(call.provider, error) else None
        return None

    async def _from_cache(self, providers: list[Provider]) -> T | None:
        """What a fallback has rescued once is served again without asking those that failed."""
        for provider in providers:
            calls, job = provider.calls(self.plan), self.context.job
            cached = [await self.dispatcher.cache(call).get(call, job) for call in calls]
            answers = [answer for answer in cached if answer]
            if len(answers) == len(calls) and (result := self.read(calls, answers)):
                self.dispatcher.budget.ledger.cache_hits += len(calls)
                self.context.provider, job.has_answer = provider.name, True
                return result
        return None
