"""What Hermes's own configuration means for our client."""

import os
from functools import lru_cache
from typing import Any

from agent.web_search_provider import get_provider_env

from deepseek_search_core import Settings

from ._client import HermesClient

KEY_VARIABLE = "DEEPSEEK_API_KEY"


def is_configured() -> bool:
    return bool(get_provider_env(KEY_VARIABLE) or get_provider_env("DEEPSEEK_SEARCH_PROVIDERS"))


def current_client() -> HermesClient:
    """The client for the environment, and for Hermes's `.env` file if that is not loaded yet."""
    variables = {name: f"DEEPSEEK_SEARCH_{name.upper()}" for name in Settings.model_fields}
    given = {
        name: value
        for name, variable in (variables | {"api_key": KEY_VARIABLE}).items()
        if variable not in os.environ and (value := get_provider_env(variable))
    }
    # A key that is kept beside a gateway's address is that gateway's, and goes nowhere else.
    gateway = get_provider_env("DEEPSEEK_BASE_URL") or get_provider_env("DEEPSEEK_API_BASE")
    if "api_key" in given and gateway:
        given["base_url"] = gateway
    # A cap that is passed in belongs to its client, which must outlive changes of the environment.
    return _client(0 if given else hash(frozenset(os.environ.items())), **given)


@lru_cache(maxsize=32)
def _client(_environment: int, /, **settings: Any) -> HermesClient:
    return HermesClient(**settings)
