"""The public client. Every search goes through `asearch`, and every fetch through `afetch`."""

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from pydantic import SecretStr

from ._base.credentials import VENDOR_URL, as_secret, hiding_secrets, resolve_base_url, resolve_key
from ._base.errors import ConfigurationError, DeepSeekSearchError
from ._base.lifetimes import registry
from ._base.models import (
    DEEPSEEK,
    Balance,
    CallRecord,
    Endpoint,
    Page,
    SearchResult,
    SearchResults,
    Usage,
)
from ._base.settings import Settings, read_settings, settings_in_environment
from ._base.urls import public_url, shown_url, url_list
from ._base.validation import validated
from ._engine.cache_file import check_cache_file
from ._engine.dispatch import Dispatcher
from ._engine.fallback_chain import FallbackChain
from ._engine.jobs import CallContext, current_job
from ._engine.outages import LoadJob
from ._engine.process import process
from ._engine.records import recording
from ._engine.runner import run_job
from ._engine.spend import Budget, Ledger
from ._engine.sqlite import files_lock
from ._http.call import Answer, Call, Provider
from ._http.network import Network
from ._request.keywords import SearchKeywords
from ._request.options import NO_OPTIONS, ResultCount, SearchOptions
from ._request.plan import MAX_QUESTION_CHARS, FetchPlan, SearchPlan, neutral_plan, plan_search
from ._runtime.loop import arun, run, text_work
from .providers import FetchProvider, SearchProvider
from .providers._deepseek import DeepSeek
from .providers._registry import resolve_providers

if TYPE_CHECKING:
    import httpx

Providers = str | Sequence[str | Provider | SearchProvider | FetchProvider]

redirect_limits: ContextVar[SearchOptions] = ContextVar("redirect_limits", default=NO_OPTIONS)
"""The domains of the tool that is fetching, for a provider that can see where redirects lead."""

_ARGUMENTS = {"api_key", "base_url", "transport", *Settings.model_fields}


class _SearchCall(SearchOptions):
    max_results: ResultCount = 10
    need_content: bool = False


class DeepSeekSearchClient:
    """DeepSeek's Search and Fetch API, paced, cached and retried.

    It holds no connection or thread, so it can be shared, copied and pickled, and needs no closing.

    Args:
        api_key: Else `DEEPSEEK_API_KEY`. Not needed if DeepSeek is not among the `providers`.
        base_url: An https gateway. Else `DEEPSEEK_BASE_URL`, else the vendor.
        transport: An httpx transport to send through, in place of the shared connections.

    `Settings` describes the rest. One left as None comes from its `DEEPSEEK_SEARCH_*` variable or
    its default. Each can be assigned later.

    Raises:
        ConfigurationError: If the key is missing, or a setting is wrong.
    """

    settings: Settings = Settings()
    """The settings in force, from code, variables and defaults."""

    @hiding_secrets
    def __init__(
        self,
        api_key: str | SecretStr | None = None,
        *,
        base_url: str | None = None,
        timeout: float | None = None,
        max_retries: int | None = None,
        search_qps: float | None = None,
        fetch_qps: float | None = None,
        max_queue_seconds: float | None = None,
        outage_seconds: float | None = None,
        cache_ttl: float | None = None,
        cache_path: str | os.PathLike[str] | None = None,
        redis_url: str | SecretStr | None = None,
        max_spend_usd: float | None = None,
        daily_spend_usd: float | None = None,
        budget_id: str | int | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        providers: Providers | None = None,
        fallbacks: Providers | None = None,
        private_hosts: str | Iterable[str] | None = None,
        on_call: Callable[[CallRecord], object] | None = None,
        transport: "httpx.AsyncBaseTransport | None" = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name in _ARGUMENTS}
        self._network, self._inherited = Network.from_environment(), settings_in_environment()
        self._deepseek: DeepSeek | None = None
        self._named: dict[str, Provider] = {}
        self._configure(arguments, Ledger())

    @property
    def base_url(self) -> str:
        return self._deepseek.base_url if self._deepseek else VENDOR_URL

    @property
    def usage(self) -> Usage:
        """A snapshot of what this client and its copies have used."""
        return self._dispatcher.budget.usage()

    def search(
        self,
        query: str,
        max_results: int | None = 10,
        need_content: bool | None = False,
        *,
        refresh: bool = False,
        **options: Unpack[SearchKeywords],
    ) -> SearchResults:
        """Search the web. A query over 128 characters is condensed; `.query` is what was sent.

        Args:
            query: Words, with any of the vendor's operators.
            max_results: From 1 to 50.
            need_content: Adds each page's indexed text, at no extra price.
            refresh: Goes past the cache.

        Raises:
            InvalidRequestError: If the query or an option cannot be sent.
            DeepSeekSearchError: Any other of a call's errors.
        """
        return run(self.asearch(query, max_results, need_content, refresh=refresh, **options))

    async def asearch(
        self,
        query: str,
        max_results: int | None = 10,
        need_content: bool | None = False,
        *,
        refresh: bool = False,
        plain_question: bool = False,
        spares: bool = False,
        **options: Unpack[SearchKeywords],
    ) -> SearchResults:
        """`search`, for async code. In a `plain_question`, `-m` is text and not an exclusion.

        With `spares`, the extra hits that the request brings anyway are returned too.
        """
        context, settings = self._context("search"), self.settings
        given = {**options, "max_results": max_results, "need_content": need_content}

        async def search() -> SearchResults:
            subject = str(query)[:MAX_QUESTION_CHARS]
            async with recording("search", subject, context, settings):
                call = validated(_SearchCall, {k: v for k, v in given.items() if v is not None})
                plan = await text_work(
                    4 * len(subject),  # condensing costs a few times what ranking does
                    lambda: plan_search(
                        query,
                        call,
                        max_results=call.max_results,
                        need_content=call.need_content,
                        plain_question=plain_question,
                    ),
                )
                most = max(10, 2 * plan.max_results) if spares else plan.max_results
                read = partial(self._hits, plan, most)
                return await FallbackChain(self._dispatcher, plan, context, read, refresh).serve()

        return await arun(search())

    def fetch(self, url: str, *, refresh: bool = False) -> Page:
        """Get the text of a public page.

        Raises:
            InvalidRequestError: If the URL is malformed or private.
            PageUnavailableError: If there is no text for this page.
            DeepSeekSearchError: Any other of a call's errors.
        """
        return run(self.afetch(url, refresh=refresh))

    async def afetch(self, url: str, *, refresh: bool = False) -> Page:
        """`fetch`, for async code."""
        context, settings = self._context("fetch"), self.settings
        private_hosts = settings.private_hosts

        async def fetch() -> Page:
            async with recording("fetch", shown_url(url, None), context, settings):
                plan = FetchPlan(
                    public_url(url, private_hosts), redirect_limits.get(), private_hosts
                )
                chain = FallbackChain(self._dispatcher, plan, context, _pages, refresh)
                return (await chain.serve())[0]

        return await arun(fetch())

    def fetch_many(
        self, urls: Iterable[str], *, refresh: bool = False
    ) -> list[Page | DeepSeekSearchError]:
        """Get a page or an error for each URL, in order.

        Raises:
            AuthenticationError, InsufficientBalanceError, ConfigurationError: With the pages that
                were fetched by then in `.documents`.
        """
        return run(self.afetch_many(_each(urls), refresh=refresh))

    async def afetch_many(
        self, urls: Iterable[str], *, refresh: bool = False
    ) -> list[Page | DeepSeekSearchError]:
        """`fetch_many`, for async code."""
        urls, fetch = _each(urls), partial(self.afetch, refresh=refresh)
        outcomes: dict[str, Page | DeepSeekSearchError] = {}
        try:
            async for url, outcome in run_job(fetch, dict.fromkeys(urls), LoadJob()):
                outcomes[url] = outcome
        except DeepSeekSearchError as error:
            error.documents = [each for each in outcomes.values() if isinstance(each, Page)]
            raise
        return [outcomes[url] for url in urls]

    async def arecall(self, url: str) -> SearchResult | None:
        """The hit for this page, if this client's providers gave one in the last hour. It is free.

        Raises:
            InvalidRequestError: If the URL is malformed or private.
        """
        url = public_url(url, self.settings.private_hosts)
        owners = {(self._dispatcher.scope, provider.account) for provider in self._providers}

        async def recall() -> SearchResult | None:
            return process().recent_hits.recall(owners, url)

        return await arun(recall())

    def balance(self) -> Balance:
        """Get the account's credit.

        Raises:
            ConfigurationError: If DeepSeek is not among the providers.
            DeepSeekSearchError: Any other of a call's errors.
        """
        return run(self.abalance())

    async def abalance(self) -> Balance:
        """`balance`, for async code."""
        if self._deepseek is None:
            raise ConfigurationError("There is no balance, as deepseek is not among the providers.")
        call, context = self._deepseek.balance_call(), self._context("balance")

        async def balance() -> Balance:
            try:
                answer = await self._dispatcher.send(call, context)
            except DeepSeekSearchError as error:
                problem = copy.copy(error)  # with no traceback through frames that held the key
            else:
                assert answer.balance
                return answer.balance
            raise problem

        return await arun(balance())

    def spent_today(self) -> float:
        """The dollars counted against `daily_spend_usd` for this account and `budget_id` today.

        Raises:
            BudgetExceededError: If the store that counts them cannot be reached.
        """
        return run(self._dispatcher.budget.spent_today())

    def provider_status(self) -> dict[str, str | None]:
        """Each provider's name, in order, with what it lacks if it will be skipped."""
        return {provider.name: provider.missing() for provider in self._providers}

    def is_fallback(self, provider: str, endpoint: Endpoint) -> bool:
        """Whether another provider is asked before this one, for a `"search"` or a `"fetch"`."""
        usable = (it.name for it in self._providers if not it.skip_reason(neutral_plan(endpoint)))
        return next(usable, provider) != provider

    def _context(self, endpoint: Endpoint) -> CallContext:
        settings = self.settings
        return CallContext(current_job(), settings.timeout_for(endpoint), settings.max_retries)

    def _hits(
        self, plan: SearchPlan, most: int, calls: list[Call], answers: list[Answer]
    ) -> SearchResults:
        provider, hits = calls[0].provider, [answer.hits for answer in answers]
        results = plan.results(hits, [call.subject for call in calls], provider.name, most)
        process().recent_hits.remember((self._dispatcher.scope, provider.account), results)
        return results

    def _configure(self, arguments: dict[str, Any], ledger: Ledger, assigned: str = "") -> None:
        """What an assignment does not name stays as it is, though the environment has changed."""
        given = {name: value for name, value in arguments.items() if value is not None}
        api_key = as_secret(given.pop("api_key", None), "api_key")
        base_url, transport = given.pop("base_url", None), given.pop("transport", None)
        settings = read_settings(given, self._inherited)
        if transport is not None:
            _check_transport(transport)
        if settings.cache_path:
            with files_lock():
                check_cache_file(settings.cache_path)

        def deepseek() -> DeepSeek:
            old = self._deepseek
            key = old.key if old and assigned != "api_key" else resolve_key(api_key)
            # A key that is newly taken from the environment may be a gateway's.
            if old and assigned != "base_url" and (api_key or assigned != "api_key"):
                return DeepSeek(key, old.base_url, settings)
            return DeepSeek(key, resolve_base_url(base_url, key_is_given=bool(api_key)), settings)

        # A provider that is given by name reads its key when it is built, so it is built once.
        chain = settings.chain()
        kept = (self._named.get(each, each) if isinstance(each, str) else each for each in chain)
        providers = self._providers = resolve_providers(kept, deepseek)
        self._named = {
            each: provider
            for each, provider in zip(chain, providers, strict=True)
            if isinstance(each, str) and provider.name != DEEPSEEK
        }
        self._deepseek = next((each for each in providers if isinstance(each, DeepSeek)), None)
        account = self._deepseek.account if self._deepseek else ""
        budget = Budget(settings, account, ledger, cap_is_in_code="max_spend_usd" in given)
        self._dispatcher = Dispatcher(settings, providers, budget, self._network, transport)
        self._arguments: dict[str, Any] = {name: getattr(settings, name) for name in given} | {
            "api_key": api_key,
            # Left unsaid, the vendor's address is checked again wherever a pickle is loaded.
            "base_url": self.base_url if base_url or self.base_url != VENDOR_URL else None,
            "transport": transport,
        }
        vars(self)["settings"] = settings

    @hiding_secrets
    def __setattr__(self, name: str, value: Any) -> None:
        if name == "settings":
            raise AttributeError("Assign a setting to the client itself: client.timeout = 5.")
        # A subclass may keep a value of its own under such a name before it is built.
        if name in _ARGUMENTS and "_arguments" in vars(self):
            ledger = self._dispatcher.budget.ledger
            # Other objects' calls are in a shared usage, and must not count against this one's cap.
            if ledger.is_shared and name in ("max_spend_usd", "api_key", "base_url"):
                ledger = Ledger()
            self._configure(self._arguments | {name: value}, ledger, name)
        elif type(self) is DeepSeekSearchClient and name[0] != "_" and not hasattr(self, name):
            raise ConfigurationError(f"{name}: no such setting")
        else:
            super().__setattr__(name, value)

    if not TYPE_CHECKING:  # or a misspelt method would pass the type check

        def __getattr__(self, name):
            if name not in Settings.model_fields:
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return getattr(self.settings, name)

    def __repr__(self) -> str:
        address = self.base_url if "_deepseek" in vars(self) else None
        return f"{type(self).__name__}(base_url={address!r})"

    def __copy__(self, _memo: object = None) -> Self:
        """A copy has the same usage, and settings of its own."""
        vars(twin := object.__new__(type(self))).update(vars(self))
        return twin

    __deepcopy__ = __copy__

    def __reduce__(self) -> tuple[Any, ...]:
        # Built again from its arguments, so a key from the environment stays out of the pickle.
        return partial(type(self), **self._arguments), (), self._dispatcher.budget.ledger

    def __setstate__(self, ledger: Ledger) -> None:
        self._configure(self._arguments, ledger)


def _check_transport(transport: object) -> None:
    import httpx

    if not isinstance(transport, httpx.AsyncBaseTransport):
        kind = f"{type(transport).__module__.partition('.')[0]}.{type(transport).__name__}"
        raise ConfigurationError(f"transport must be an async transport of httpx's, not {kind}.")


def _each(urls: Iterable[str]) -> list[str]:
    """One outcome is owed for every item of a list, blank ones too."""
    return url_list(urls) if isinstance(urls, str) else [str(url) for url in urls]


def _pages(calls: list[Call], answers: list[Answer]) -> list[Page]:
    # The cached page may have been fetched under another spelling of its address.
    return [it.page.model_copy(update={"url": calls[0].subject}) for it in answers if it.page]


_shared_ledgers = registry(lambda _account: Ledger(is_shared=True))


def default_client(api_key: str | SecretStr | None, base_url: str | None) -> DeepSeekSearchClient:
    """The client of one object that was given none. Such clients share an account's usage."""
    client = DeepSeekSearchClient(api_key, base_url=base_url)
    account = (client._deepseek or client._providers[0]).account
    client._dispatcher.budget.ledger = _shared_ledgers(account)
    return client
