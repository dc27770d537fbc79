"""A Hermes Agent plugin that serves Hermes's own `web_search` and `web_extract`."""

from typing import Any

__all__ = ["register"]


def register(ctx: Any) -> None:
    """Add the web provider `deepseek-search`. Hermes calls this when the plugin is enabled."""
    from ._provider import DeepSeekSearchProvider

    ctx.register_web_search_provider(DeepSeekSearchProvider())
