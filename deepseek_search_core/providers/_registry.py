"""Turn the `providers` or `fallbacks` setting into providers."""

from collections.abc import Callable, Iterable

from .._base.errors import ConfigurationError
from .._base.models import DEEPSEEK
from .._base.sanitize import one_line, unwrap
from . import Brave, DuckDuckGo, Exa, Firecrawl, Jina, Kagi, Local, SearXNG, Tavily, TinyFish
from ._base import BaseProvider
from ._plugin import Plugin

_BUILT_IN: dict[str, Callable[[], BaseProvider]] = {
    kind.name: kind
    for kind in (Local, Tavily, Brave, Exa, Firecrawl, Jina, Kagi, SearXNG, DuckDuckGo, TinyFish)
}


def resolve_providers(
    entries: Iterable[object], deepseek: Callable[[], BaseProvider]
) -> tuple[BaseProvider, ...]:
    built_in = {DEEPSEEK: deepseek, **_BUILT_IN}
    providers = tuple(_resolve(entry, built_in) for entry in entries)
    names = [provider.name for provider in providers]
    if not names:
        raise ConfigurationError("providers is empty. Pass None for DeepSeek alone.")
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ConfigurationError(f"{repeated} is among the providers and fallbacks twice.")
    return providers


def _resolve(entry: object, built_in: dict[str, Callable[[], BaseProvider]]) -> BaseProvider:
    if isinstance(entry, str):
        if make := built_in.get(unwrap(entry).lower()):
            return make()
        raise ConfigurationError(
            f"Unknown provider or fallback {one_line(entry, 16)!r}. "
            f"Choose from {', '.join(built_in)}."
        )
    if isinstance(entry, BaseProvider):
        return entry
    name = None if isinstance(entry, type) else getattr(entry, "name", None)
    if name == DEEPSEEK:
        raise ConfigurationError(f"A provider or fallback of your own cannot be named {DEEPSEEK}.")
    if isinstance(name, str) and (hasattr(entry, "search") or hasattr(entry, "fetch")):
        return Plugin(entry, requests_per_minute=getattr(entry, "requests_per_minute", None))
    raise ConfigurationError(
        "A provider or fallback is a name, or an object with a name and a search or fetch method."
    )
