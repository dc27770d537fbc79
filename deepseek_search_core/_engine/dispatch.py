"""Answer one call: from an identical call in flight, from the cache, or by sending it."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._base.errors import DeepSeekSearchError
from .._base.lifetimes import per_process, registry, token_of
from .._base.settings import Settings
from .._http.call import Answer, Call, Http, Provider
from .._http.network import Network
from .cache import Cache, Store
from .jobs import CallContext
from .limiter import RateLimiter
from .outages import LoadJob
from .process import process
from .retry import CircuitBreaker, Retrying
from .spend import Budget

if TYPE_CHECKING:
    import httpx


@dataclass
class _Shared:
    """Work that identical calls wait for together."""

    task: asyncio.Task[Answer]
    call: Call
    context: CallContext
    waiters: int = 0
    is_dropped: bool = False


_in_flight = per_process(dict[Hashable, _Shared])


class Dispatcher:
    """One client's settings, joined to the process's state. Use it on the private loop."""

    def __init__(
        self,
        settings: Settings,
        providers: Sequence[Provider],
        budget: Budget,
        network: Network,
        transport: "httpx.AsyncBaseTransport | None",
    ) -> None:
        self.settings, self.providers, self.budget = settings, providers, budget
        self.network, self._transport = network, transport
        self.scope = token_of(transport) if transport else ""
        """Keeps apart, in memory, the answers that came through a transport of the user's."""
        self._route = (hash(network), self.scope, settings.timeout)
        # One tenant's failures, or those under another timeout or proxy, say nothing to the rest.
        names = tuple(provider.name for provider in providers)
        self._conditions = (self._route, settings.max_retries, settings.budget_id, names)

    def cache(self, call: Call) -> Cache:
        state, settings = process(), self.settings
        stores: list[Store] = [state.cache_file(settings.cache_path)] if settings.cache_path else []
        stores += [state.redis(settings.redis_url)] if settings.redis_url else []
        return Cache(state.memory, self.scope, tuple(stores), settings.ttl_for(call.endpoint))

    def send(self, call: Call, context: CallContext) -> Awaitable[Answer]:
        """Send a call, with no look at the cache."""
        state, job, endpoint = process(), context.job, (call.provider.account, call.endpoint)
        return Retrying(
            call,
            context,
            _limiters()(endpoint),
            _breakers()((endpoint, self._conditions)),
            self.budget,
            Http(state.pool, self.network, self._transport),
            job.watches[endpoint] if isinstance(job, LoadJob) else None,
            may_repeat=call.endpoint == "search" and bool(call.request and context.max_retries),
        ).send()

    async def answer(self, call: Call, context: CallContext, *, refresh: bool) -> Answer:
        cache, sent = self.cache(call), False

        async def look_up_or_send() -> Answer:
            nonlocal sent
            if not refresh and (answer := await cache.get(call, context.job)) is not None:
                return answer
            answer = await self.send(call, context)
            sent = True
            await cache.put(call, answer)
            return answer

        # A caller may wait on another's request only if it would have made the same one.
        sending = (context.max_retries, context.has_fallback, call.provider.rate(call.endpoint))
        key = (call.key, sending, self._route, refresh, cache.ttl, cache.stores)
        answer = await _join(key, call, context, look_up_or_send)
        self.budget.ledger.cache_hits += not sent
        return answer


_limiters = per_process(lambda: registry(lambda _endpoint: RateLimiter()))
_breakers = per_process(lambda: registry(lambda _conditions: CircuitBreaker()))


async def _join(
    key: Hashable, call: Call, context: CallContext, work: Callable[[], Coroutine[Any, Any, Answer]]
) -> Answer:
    """Wait for the work, starting it if need be. It ends when its last waiter leaves."""
    calls = _in_flight()
    while True:
        shared = calls.get(key)
        if shared and _would_hold_up(shared.context, context):
            shared.is_dropped = shared.task.cancel()
        if not shared or shared.is_dropped or shared.task.done():
            shared = calls[key] = _Shared(asyncio.create_task(work()), call, context)
        shared.waiters += 1
        try:
            await asyncio.wait([shared.task])
        finally:
            shared.waiters -= 1
            context.has_left = shared.context is context and not shared.task.done()
            if not shared.waiters:
                shared.task.cancel()
                shared.task.add_done_callback(lambda task: task.cancelled() or task.exception())
                if calls.get(key) is shared:
                    del calls[key]
        if shared.is_dropped:
            continue
        error = shared.task.exception()
        if isinstance(error, DeepSeekSearchError):
            if shared.context is not context and not _shares(error, shared, call, context):
                continue
            context.spent = shared.context.spent
            # Each caller gets its own, with no traceback through frames that held the key.
            raise copy.copy(error)
        return shared.task.result()


def _shares(error: DeepSeekSearchError, leader: _Shared, call: Call, context: CallContext) -> bool:
    """Whether another caller's error is the one that this call would have got."""
    # The error names the URL as its caller spelt it, and a load goes by its own requests.
    is_same = leader.call.subject == call.subject and not isinstance(context.job, LoadJob)
    return is_same and not error.is_callers_own


def _would_hold_up(leader: CallContext, follower: CallContext) -> bool:
    """Whether a single call would wait for a request that is still deep in a job's queue."""
    is_behind_a_job = leader.job.bulk or leader.job.has_departed
    is_single = not (follower.job.bulk or follower.job.has_departed)
    return is_behind_a_job and is_single and not leader.departed
