"""Middleware for `create_agent`. It needs `langchain`, which the rest of the package does not."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from typing import Any

if find_spec("langchain") is None:
    raise ImportError("SourcesMiddleware needs LangChain's agents: pip install langchain")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, ToolMessage

from deepseek_search_core.components.citations import RepeatFilter

__all__ = ["SourcesMiddleware"]


class SourcesMiddleware(AgentMiddleware[Any, Any]):
    """Leaves out of each model request the passages that an earlier message in it holds.

    Stored messages are not changed. List it last, so that it sees the request as other
    middleware has trimmed it.
    """

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ModelResponse:
        return handler(_without_repeats(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        return await handler(_without_repeats(request))


def _without_repeats(request: ModelRequest[Any]) -> ModelRequest[Any]:
    repeats = RepeatFilter()
    return request.override(messages=[_shortened(each, repeats) for each in request.messages])


def _shortened(message: AnyMessage, repeats: RepeatFilter) -> AnyMessage:
    if not isinstance(message, ToolMessage):
        return message

    def shorten(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(shorten, part))
        if isinstance(part, dict) and part.get("type") == "text":
            return part | {"text": shorten(part.get("text"))}
        return repeats.shorten(part) if isinstance(part, str) else part

    content = shorten(message.content)
    return (
        message if content == message.content else message.model_copy(update={"content": content})
    )
