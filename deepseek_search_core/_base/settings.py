"""A client's settings: from code, else from a `DEEPSEEK_SEARCH_*` variable, else the default."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr

from .credentials import from_environment
from .errors import ConfigurationError, missing_extra
from .models import DEEPSEEK, CallRecord, Endpoint
from .sanitize import one_line, unwrap
from .urls import host_of
from .validation import as_list, validated


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _usable_redis_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("must start with redis://, rediss:// or unix://")
    if find_spec("redis") is None:
        raise ValueError(missing_extra("redis"))
    return url


def _hosts(typed: object) -> tuple[str, ...]:
    hosts = []
    for entry in map(str, as_list(typed)):
        text = unwrap(entry).removeprefix("*").removeprefix(".")
        text = f"[{text}]" if text.count(":") > 1 and "/" not in text and "[" not in text else text
        if not (host := host_of(text if "//" in text else f"//{text}")):
            raise ValueError(f"{one_line(repr(entry), 60)} is not a host such as wiki.example.com")
        hosts.append(host)
    return tuple(hosts)


_Path = Annotated[Path, AfterValidator(_absolute)]
_Providers = Annotated[tuple[Any, ...], BeforeValidator(as_list)]


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A client's settings. Each comes from code, else from its `DEEPSEEK_SEARCH_*` variable."""

    timeout: float | None = Field(default=None, gt=0)
    """Seconds for a call and its retries, without our own queue: 30 to search, 60 to fetch."""
    max_retries: int = Field(default=2, ge=0)
    search_qps: float = Field(default=100, ge=0.01)
    """Searches a second."""
    fetch_qps: float = Field(default=25, ge=0.01)
    """Fetches a second."""
    max_queue_seconds: float | None = Field(default=None, ge=0)
    """A call that could not leave within this time gets a `RateLimitError` at once."""
    outage_seconds: float = Field(default=300, ge=0)
    """How long a load that has begun waits for an outage to end. 0 turns that off."""
    cache_ttl: float | None = Field(default=None, ge=0, le=1e9)
    """Seconds: 300, but a day for pages under `cache_path`. 0 turns the cache off."""
    cache_path: _Path | None = None
    """A SQLite file that keeps the cache across runs and processes."""
    redis_url: Annotated[SecretStr, AfterValidator(_usable_redis_url)] | None = None
    """Shares the pacing, the cache and the caps between processes and machines."""
    max_spend_usd: float | None = Field(default=None, ge=0)
    """A hard cap on what this client and its copies spend with DeepSeek."""
    daily_spend_usd: float | None = Field(default=None, ge=0)
    """A hard cap for the account and the day in UTC+8, which lasts through restarts."""
    budget_id: Annotated[str, BeforeValidator(str)] | None = None
    """Gives each tenant of one key a daily cap of its own."""
    state_dir: _Path | None = None
    """Where caps are counted without Redis. By default the user's state folder."""
    providers: _Providers | None = None
    """The providers to try in turn. By default DeepSeek alone."""
    fallbacks: _Providers | None = None
    """Short for `providers=["deepseek", ...]`."""
    private_hosts: Annotated[tuple[str, ...], BeforeValidator(_hosts)] = ()
    """Hosts that this machine may read though they are not public. No other provider sees them."""
    on_call: Callable[[CallRecord], object] | None = Field(default=None, repr=False)
    """Called with the record of each search and fetch, in another thread, before it returns."""

    def chain(self) -> tuple[Any, ...]:
        if self.providers is None:
            return (DEEPSEEK, *(self.fallbacks or ()))
        if self.fallbacks is not None:
            raise ConfigurationError("Set either providers or fallbacks, not both.")
        return self.providers

    def state_folder(self) -> Path:
        from platformdirs import user_state_path

        return self.state_dir or user_state_path("deepseek-search", appauthor=False)

    def timeout_for(self, endpoint: Endpoint) -> float:
        # The vendor itself gives up on a page after 30.5 s.
        return self.timeout or (60 if endpoint == "fetch" else 30)

    def ttl_for(self, endpoint: Endpoint) -> float:
        if self.cache_ttl is not None:
            return self.cache_ttl
        return 24 * 3600 if endpoint == "fetch" and self.cache_path else 300


def variable_for(setting: str) -> str:
    return f"DEEPSEEK_SEARCH_{setting.upper()}"


def settings_in_environment() -> dict[str, str]:
    names = [name for name in Settings.model_fields if name != "on_call"]
    return {name: text for name in names if (text := from_environment(variable_for(name)))}


def read_settings(given: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    chain = {"providers", "fallbacks"}
    overridden = given.keys() | (chain if given.keys() & chain else set())
    inherited = {name: text for name, text in environment.items() if name not in overridden}
    source = {name: variable_for(name) for name in inherited}
    values = {**inherited, **given}
    return validated(Settings, values, ConfigurationError, lambda name: source.get(name, name))
