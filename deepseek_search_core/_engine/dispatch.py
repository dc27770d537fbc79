"""Answer one call: from an identical call in flight, from the cache, or by sending it."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from .._base.lifetimes import token_of
from .._base.models import SearchResult
from .._base.settings import Settings
from .._http.call import Answer, Call, Provider
from .._http.network import Network
from .._http.sender import Http
from .account import Account, process
from .cache import Cache, Store
from .jobs import CallContext, Job
from .redis_connection import RedisConnection
from .retry import Retrying
from .spend import Budget

if TYPE_CHECKING:
    import httpx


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
        self._network, self._transport = network, transport
        self._scope = token_of(transport) if transport else ""
        names = tuple(provider.name for provider in providers)
        self.conditions: Hashable = (
            (settings.timeout, settings.max_retries),
            (hash(network), self._scope, names),
        )
        """What, besides the provider, decides whether this client's calls fail."""

    @property
    def http(self) -> Http:
        return Http(process().pool, self._network, self._transport)

    @property
    def redis(self) -> RedisConnection | None:
        return process().redis(url) if (url := self.settings.redis_url) else None

    def account(self, call: Call) -> Account:
        return process().accounts[call.provider.account]

    def waits_out_outages(self, job: Job) -> bool:
        return job.is_load and job.has_answer and self.settings.outage_seconds > 0

    def cache(self, call: Call) -> Cache:
        stores: list[Store] = []
        if path := self.settings.cache_path:
            stores.append(process().cache_file(path))
        if redis := self.redis:
            stores.append(redis)
        return Cache(process().memory, self._scope, stores, self.settings.ttl_for(call.endpoint))

    async def answer(self, call: Call, context: CallContext, *, refresh: bool) -> Answer:
        cache, account = self.cache(call), self.account(call)
        sent = False

        async def look_up_or_send() -> Answer:
            nonlocal sent
            if not refresh and (answer := await cache.get(call, context.job)) is not None:
                return answer
            answer = await Retrying(self, call, context).send()
            sent = True
            await cache.put(call, answer)
            return answer

        # A caller may wait on another's request only if it would have made the same one.
        settings = self.settings
        sending = (settings.timeout, settings.max_retries, context.has_fallback)
        route = (self._network, self._scope, call.provider.rate(call.endpoint))
        key = (call.key, sending, route, refresh, cache.ttl, tuple(cache.stores))
        answer = await account.in_flight.join(key, context, look_up_or_send)
        self.budget.ledger.cache_hits += not sent
        return answer

    def remember(self, provider: Provider, hits: Sequence[SearchResult]) -> None:
        process().recent_hits.remember((self._scope, provider.account), hits)

    async def recall(self, url: str) -> SearchResult | None:
        owners = {(self._scope, provider.account) for provider in self.providers}
        return process().recent_hits.recall(owners, url)
