"""Middleware for `create_agent`. It needs `langchain`, which the rest of the package does not."""

from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from typing import Annotated, Any, NotRequired

if find_spec("langchain") is None:
    raise ImportError("SourcesMiddleware needs LangChain's agents: pip install langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from deepseek_search_core.components.citations import RepeatFilter, distilled

from ._citations import STATE_KEY, tool_sources

__all__ = ["SourcesMiddleware"]


def _merged(kept: list[Any], more: list[Any]) -> list[Any]:
    read = distilled(source for item in (*kept, *more) for source in tool_sources(item))
    return [{"page_content": text, "metadata": metadata} for text, metadata in read]


class _State(AgentState[Any]):
    # Not private, or deepagents would not hand a sub-agent's up. The reducer joins parallel ones.
    deepseek_sources: NotRequired[Annotated[list[Any], _merged]]


class SourcesMiddleware(AgentMiddleware[Any, Any]):
    """Keeps what `cite` needs in the agent's state, and sends the model no passage twice.

    Stored messages are not changed. List it last, so that it sees the request as other
    middleware has trimmed it.
    """

    state_schema = _State

    def before_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        return _new_sources(state)

    # No model call sees history that is summarised at once, or a `return_direct` tool's result.
    after_agent = before_agent

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., ModelResponse]
    ) -> ExtendedModelResponse:
        return _keeping_sources(request, handler(_without_repeats(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[ModelResponse]]
    ) -> ExtendedModelResponse:
        return _keeping_sources(request, await handler(_without_repeats(request)))


def _keeping_sources(request: ModelRequest[Any], response: ModelResponse) -> ExtendedModelResponse:
    # Done with the model's step, this adds no node to the loop and changes no tool's result.
    return ExtendedModelResponse(response, Command(update=_new_sources(request.state)))


def _new_sources(state: Any) -> dict[str, Any] | None:
    now = _merged(old := state.get(STATE_KEY, []), state["messages"])
    return {STATE_KEY: now} if now != old else None


def _without_repeats(request: ModelRequest[Any]) -> ModelRequest[Any]:
    repeats = RepeatFilter()

    def shorten(part: Any) -> Any:
        if isinstance(part, ToolMessage):
            return part.model_copy(update={"content": shorten(part.content)})
        if isinstance(part, list):
            return list(map(shorten, part))
        if isinstance(part, dict) and part.get("type") == "text":
            return part | {"text": shorten(part.get("text"))}
        return repeats.shorten(part) if isinstance(part, str) else part

    return request.override(messages=shorten(request.messages))
