"""Find the key, and decide where it may be sent."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from pydantic import SecretStr

from .errors import ConfigurationError, DeepSeekSearchError
from .sanitize import unwrap
from .urls import hit_url, host_of, is_loopback

P = ParamSpec("P")
T = TypeVar("T")

VENDOR_URL = "https://api.deepseek.com"
KEY_VARIABLE = "DEEPSEEK_API_KEY"
BASE_URL_VARIABLE = "DEEPSEEK_BASE_URL"

_CHAT_BASE_VARIABLE = "DEEPSEEK_API_BASE"
_USE_CODE = "To use a gateway, pass base_url= in code (or --base-url to dsearch)."
_lookup: ContextVar[Callable[[str], str | None]] = ContextVar("lookup", default=os.getenv)


def hiding_secrets(function: Callable[P, T]) -> Callable[P, T]:
    """Keep a function's arguments out of its errors' tracebacks, which error trackers upload."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            del args, kwargs
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, DeepSeekSearchError):
                error.__context__ = None
            raise

    return guarded


def from_environment(variable: str) -> str:
    return unwrap(_lookup.get()(variable) or "")


@contextmanager
def variables_from(lookup: Callable[[str], str | None]) -> Iterator[None]:
    """Clients built inside ask `lookup` for their keys and settings, and never the process."""
    token = _lookup.set(lookup)
    try:
        yield
    finally:
        _lookup.reset(token)


def as_secret(key: str | SecretStr | None, source: str) -> SecretStr | None:
    """Trim a key, and check that it can go in a header."""
    if key is None:
        return None
    if not isinstance(key, str | SecretStr):
        raise ConfigurationError(f"{source} must be a string.")
    text = unwrap(key if isinstance(key, str) else key.get_secret_value())
    if text.lower().startswith("bearer "):
        raise ConfigurationError(f'{source} must be the key alone, without "Bearer".')
    if not (text.isascii() and text.isprintable()) or " " in text:
        raise ConfigurationError(f"{source} holds a character that no key has. Copy it again.")
    return SecretStr(text)


def resolve_key(given: SecretStr | None) -> SecretStr:
    # An empty key in code does not fall back: it may be one tenant's, and the variable another's.
    key = as_secret(from_environment(KEY_VARIABLE), KEY_VARIABLE) if given is None else given
    if not key:
        raise ConfigurationError(f"No DeepSeek API key. Set {KEY_VARIABLE}, or pass api_key=.")
    return key


def resolve_base_url(given: str | None, *, key_is_given: bool) -> str:
    """Only code may name a gateway: variables are shared with chat clients and other tools."""
    if given:
        return _without_chat_path(checked_base_url(given, "base_url"))
    if configured := from_environment(BASE_URL_VARIABLE):
        if _is_vendor(configured):
            return VENDOR_URL
        if hit_url(configured) and is_loopback(host_of(configured)):
            return _without_chat_path(checked_base_url(configured, BASE_URL_VARIABLE))
        raise ConfigurationError(
            f"{BASE_URL_VARIABLE} may name only {VENDOR_URL} or a loopback address. {_USE_CODE}"
        )
    chat_base = from_environment(_CHAT_BASE_VARIABLE)
    if chat_base and not key_is_given and not _is_vendor(chat_base):
        raise ConfigurationError(
            f"{_CHAT_BASE_VARIABLE} names a gateway, so {KEY_VARIABLE} is taken to be that "
            f"gateway's key. {_USE_CODE} To use DeepSeek itself, pass its key as api_key=."
        )
    return VENDOR_URL


def checked_base_url(typed: str, source: str, *, carries_key: bool = True) -> str:
    url = hit_url(unwrap(str(typed)))
    if url is None or "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        raise ConfigurationError(
            f"{source} must look like https://host/prefix, with no credentials or query."
        )
    if carries_key and urlsplit(url).scheme != "https" and not is_loopback(host_of(url)):
        raise ConfigurationError(f"{source} must use https, or the key would travel in the clear.")
    return url.rstrip("/")


def _is_vendor(url: str) -> bool:
    return _without_chat_path(url.lower().rstrip("/")) in (VENDOR_URL, f"{VENDOR_URL}:443")


def _without_chat_path(url: str) -> str:
    """Drop the path that a chat client adds. A gateway's other prefixes are its own."""
    url = url.removesuffix("/v1")
    root = url.removesuffix("/beta").removesuffix("/anthropic")
    is_direct = root.startswith(VENDOR_URL) or (hit_url(root) and is_loopback(host_of(root)))
    return root if is_direct else url
