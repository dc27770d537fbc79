"""What Hermes's own configuration means for our client and tools."""

import os
import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from agent.web_search_provider import get_provider_env
from tools.website_policy import WebsitePolicyError, load_website_blocklist

from deepseek_search_core import DeepSeekSearchClient, Settings

KEY_VARIABLE = "DEEPSEEK_API_KEY"

_DOMAIN = re.compile(r"[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*")


def is_configured() -> bool:
    return bool(get_provider_env(KEY_VARIABLE) or get_provider_env("DEEPSEEK_SEARCH_PROVIDERS"))


def client_options() -> dict[str, Any]:
    """The `client=` for variables that are in Hermes's `.env` file but not in the environment.

    Hermes usually loads that file when it starts, and then the default client does.
    """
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
    return {"client": _client(**given)} if given else {}


@lru_cache(maxsize=32)  # a spend cap belongs to its client, which must outlive the call
def _client(**settings: Any) -> DeepSeekSearchClient:
    return DeepSeekSearchClient(**settings)


def blocked_domains(url: str) -> list[str]:
    """Hermes's blocklist as a tool's limit, which also holds where `url` redirects."""
    try:
        policy = load_website_blocklist()
    except WebsitePolicyError:  # Hermes warns of it, and blocks nothing
        return []
    rules = policy["rules"] if policy["enabled"] else []
    domains = {rule["pattern"].removeprefix("*.") for rule in rules}
    # Hermes's `*.a.com` allows a.com itself, and our limits cannot say that.
    return sorted(filter(_DOMAIN.fullmatch, domains - {urlsplit(url).hostname}))
