"""What `dsearch doctor` finds out about the set-up."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr

from deepseek_search_core import (
    ConfigurationError,
    DeepSeekSearchClient,
    DeepSeekSearchError,
    ServiceUnavailableError,
    Settings,
)
from deepseek_search_core.components import one_line

DISTRIBUTION = "deepseek-search-integrations"

_OPTIONAL_PACKAGES = ("langchain-core", "llama-index-core", "mcp", "redis", "ddgs")
_PREFIX = "DEEPSEEK_SEARCH_"
_VARIABLES = {name: _PREFIX + name.upper() for name in Settings.model_fields if name != "on_call"}
# Stand in for whichever of the two is not being checked. Such a client never sends anything.
_ANY_KEY, _ANY_ADDRESS = "unused", "http://127.0.0.1"
_LIVE_QUERY = "Python programming language"
_LIVE_URL = "https://example.com/"


class Finding(NamedTuple):
    name: str
    text: str
    ok: bool = True


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def diagnose(base_url: str | None, *, live: bool) -> Iterator[Finding]:
    """One problem never hides another. Without `live`, only a daily cap's Redis is reached."""
    yield Finding("version", version_of(DISTRIBUTION))
    yield from (Finding(package, version_of(package)) for package in _OPTIONAL_PACKAGES)
    problems = _set_aside_wrong_variables()
    client = DeepSeekSearchClient(_ANY_KEY, base_url=_ANY_ADDRESS)
    settings, providers = client.settings, client.provider_status()
    yield (key := _check("api_key", partial(_key, "deepseek" in providers)))
    yield _check("base_url", partial(_address, base_url, key.text.startswith("*")))
    for name in _VARIABLES:
        yield problems.get(name) or Finding(name, _setting(settings, name))
    for variable in sorted(os.environ.keys() - {*_VARIABLES.values(), f"{_PREFIX}MCP_TOKEN"}):
        if variable.startswith(_PREFIX):
            problem = f"{variable} is no setting's name, so it is ignored."
            yield Finding("variable", problem, ok=False)
    yield Finding("cache", _cache(settings))
    # Calls go on without Redis, so its absence is reported but is no failure.
    yield Finding("Redis", _redis(settings, live))
    spent = _check("spent today", partial(_spent_today, settings, base_url, live))
    yield Finding(spent.name, spent.text, spent.ok or settings.daily_spend_usd is None)
    for name, missing in providers.items():
        if name != "deepseek":
            state = f"skipped, as {missing}" if missing else "configured"
            yield Finding("provider", f"{name}: {state}")
    if live and problems:
        yield Finding("live", "Nothing is sent until the settings are right.", ok=False)
    elif live:
        yield from _live(base_url)


def _check(name: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding(name, describe())
    except DeepSeekSearchError as error:
        return Finding(name, str(error), ok=False)


def _set_aside_wrong_variables() -> dict[str, Finding]:
    """Put the variables back one by one, and leave out each that a client refuses."""
    typed = {name: os.environ.pop(it) for name, it in _VARIABLES.items() if it in os.environ}
    problems = {}
    for name, text in typed.items():
        os.environ[_VARIABLES[name]] = text
        try:
            DeepSeekSearchClient(_ANY_KEY, base_url=_ANY_ADDRESS)
        except ConfigurationError as error:
            problems[name] = Finding(name, str(error), ok=False)
            del os.environ[_VARIABLES[name]]
    return problems


def _origin(variable: str) -> str:
    return f"(from {variable})" if os.environ.get(variable, "").strip() else "(default)"


def _key(is_needed: bool) -> str:
    key = os.environ.get("DEEPSEEK_API_KEY", "").strip(" \r\n\"'")
    if not (key or is_needed):
        return "not needed"
    DeepSeekSearchClient(base_url=_ANY_ADDRESS, providers="deepseek")
    return f"****{key[-4:] if len(key) >= 16 else ''} (from DEEPSEEK_API_KEY)"


def _address(given: str | None, has_key: bool) -> str:
    # Where a key may go depends on whether it came from the environment.
    key = None if has_key else _ANY_KEY
    address = DeepSeekSearchClient(key, base_url=given, providers="deepseek").base_url
    return f"{address} {'(from --base-url)' if given else _origin('DEEPSEEK_BASE_URL')}"


def _setting(settings: Settings, name: str) -> str:
    value = getattr(settings, name)
    if seconds := {"timeout": settings.timeout_for, "cache_ttl": settings.ttl_for}.get(name):
        value = f"{seconds('search'):g} s to search, {seconds('fetch'):g} s to fetch"
    elif name == "state_dir":
        value = settings.state_folder()
    elif isinstance(value, SecretStr):
        parts = urlsplit(value.get_secret_value().rpartition("@")[2], scheme="redis")
        value = parts.netloc + parts.path
    elif isinstance(value, tuple):
        value = ", ".join(value) or None
    return f"{'none' if value is None else value} {_origin(_VARIABLES[name])}"


def _cache(settings: Settings) -> str:
    if settings.cache_ttl == 0:
        return "off"
    if not (path := settings.cache_path):
        return "in memory"
    size = path.stat().st_size if path.exists() else 0
    return f"{path}: {size / 1e6:.2f} MB" if size else f"{path} will be created"


def _redis(settings: Settings, live: bool) -> str:
    if not (url := settings.redis_url):
        return "not used"
    if not live:
        return "configured; --live checks it"
    from redis import Redis, RedisError

    try:
        with Redis.from_url(url.get_secret_value(), socket_timeout=1) as server:
            server.ping()
    except (RedisError, ValueError, TypeError) as error:
        return f"unreachable ({one_line(str(error), 200)}); calls go on with local pacing"
    return "reachable"


def _spent_today(settings: Settings, base_url: str | None, live: bool) -> str:
    cap = settings.daily_spend_usd
    try:
        client = DeepSeekSearchClient(base_url=base_url)
    except ConfigurationError:
        return "unknown until the key and the address are right"
    if settings.redis_url and cap is None and not live:
        return "counted in Redis; --live reads it"
    spent = client.spent_today()
    if cap is None:
        return f"${spent:.5f}, counting only the calls of clients that have a daily cap"
    return f"${spent:.5f} of ${cap:g}"


def _live(base_url: str | None) -> Iterator[Finding]:
    try:
        client = DeepSeekSearchClient(base_url=base_url, cache_ttl=0, fallbacks=(), max_retries=0)
    except ConfigurationError as error:
        yield Finding("live", str(error), ok=False)
        return

    def search() -> str:
        if not (hits := client.search(_LIVE_QUERY)):
            raise ServiceUnavailableError(
                f"No results for {_LIVE_QUERY!r}, which should have many."
            )
        return f"{len(hits)} results"

    def balance() -> str:
        infos = client.balance().balance_infos
        return ", ".join(f"{info.total_balance} {info.currency}" for info in infos) or "none given"

    def fetch() -> str:
        return f"{len(client.fetch(_LIVE_URL).content)} characters"

    for name, probe in [("live search", search), ("live fetch", fetch)]:
        started = time.perf_counter()
        found = _check(name, probe)
        yield Finding(name, f"{found.text} ({time.perf_counter() - started:.2f} s)", found.ok)
    yield Finding("cost", f"${client.usage.cost_usd:.5f}")
    # The balance lags and can be wrong, so it is shown but never judged.
    yield Finding("balance", _check("balance", balance).text)
