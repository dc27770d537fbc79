"""The public client. Every search goes through `asearch`, and every fetch through `afetch`."""

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack
from weakref import WeakValueDictionary

from pydantic import SecretStr

from ._base.credentials import VENDOR_URL, as_secret, hiding_secrets, resolve_base_url, resolve_key
from ._base.errors import ConfigurationError, DeepSeekSearchError
from ._base.lifetimes import Registry
from ._base.models import Balance, CallRecord, Endpoint, Page, SearchResult, SearchResults, Usage
from ._base.settings import Settings, read_settings
from ._base.urls import public_url, shown_url, url_list
from ._base.validation import validated
from ._engine.cache_file import check_cache_file
from ._engine.dispatch import Dispatcher
from ._engine.fallback_chain import FallbackChain
from ._engine.jobs import CallContext, Job, current_job, in_order
from ._engine.records import Recorder
from ._engine.results import pages, search_results
from ._engine.retry import Retrying
from ._engine.spend import Budget, Ledger
from ._engine.sqlite import files_lock
from ._http.call import Provider
from ._http.network import Network
from ._request.keywords import SearchKeywords
from ._request.options import NO_OPTIONS, ResultCount, SearchOptions
from ._request.plan import MAX_QUESTION_CHARS, FetchPlan, plan_search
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
        self._network = Network.from_environment()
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
        **options: Unpack[SearchKeywords],
    ) -> SearchResults:
        """`search`, for async code. In a `plain_question`, `-m` is text and not an exclusion."""
        context = self._context("search")
        given = {**options, "max_results": max_results, "need_content": need_content}

        async def search() -> SearchResults:
            subject = str(query)[:MAX_QUESTION_CHARS]
            async with self._recorder.recording("search", subject, context):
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
                read = partial(search_results, plan)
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
        context, private_hosts = self._context("fetch"), self.settings.private_hosts

        async def fetch() -> Page:
            async with self._recorder.recording("fetch", shown_url(url, None), context):
                plan = FetchPlan(
                    public_url(url, private_hosts), redirect_limits.get(), private_hosts
                )
                chain = FallbackChain(self._dispatcher, plan, context, pages, refresh)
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
            async for url, outcome in in_order(fetch, dict.fromkeys(urls), Job(is_load=True)):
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
        return await arun(self._dispatcher.recall(public_url(url, self.settings.private_hosts)))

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
                answer = await Retrying(self._dispatcher, call, context).send()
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

    def _context(self, endpoint: Endpoint) -> CallContext:
        return CallContext(current_job(), self.settings.timeout_for(endpoint))

    def _configure(self, arguments: dict[str, Any], ledger: Ledger) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        api_key = as_secret(given.pop("api_key", None), "api_key")
        base_url, transport = given.pop("base_url", None), given.pop("transport", None)
        settings = read_settings(given)
        if transport is not None:
            _check_transport(transport)
        if settings.cache_path:
            with files_lock():
                check_cache_file(settings.cache_path)

        def deepseek() -> DeepSeek:
            key = resolve_key(api_key)
            return DeepSeek(key, resolve_base_url(base_url, key_is_given=bool(api_key)), settings)

        providers = self._providers = resolve_providers(settings.chain(), deepseek)
        self._deepseek = next((each for each in providers if isinstance(each, DeepSeek)), None)
        account = self._deepseek.account if self._deepseek else ""
        budget = Budget(settings, account, ledger, cap_is_in_code="max_spend_usd" in given)
        self._dispatcher = Dispatcher(settings, providers, budget, self._network, transport)
        self._recorder = Recorder(settings.on_call)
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
            self._configure(self._arguments | {name: value}, self._dispatcher.budget.ledger)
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

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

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


_default_ledgers = Registry[str, Ledger](lambda _account: Ledger())
_default_clients: WeakValueDictionary[object, DeepSeekSearchClient] = WeakValueDictionary()


def default_client(api_key: str | SecretStr | None, base_url: str | None) -> DeepSeekSearchClient:
    """The client behind every object that was built without one, with one usage an account."""
    client = DeepSeekSearchClient(api_key, base_url=base_url)
    accounts = tuple(provider.account for provider in client._dispatcher.providers)
    # Kept apart by how the key came, since only a key passed in code may be pickled.
    key = (accounts, client.settings, client._network, api_key is None, base_url)
    known = _default_clients.get(key)
    # One whose settings have been assigned since is no default any more.
    if known and known._arguments == client._arguments:
        return known
    client._configure(
        client._arguments,
        _default_ledgers[(client._deepseek or client._dispatcher.providers[0]).account],
    )
    _default_clients[key] = client
    return client
