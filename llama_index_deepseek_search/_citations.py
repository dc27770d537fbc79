import re
from collections.abc import Iterable, Iterator
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.schema import BaseNode, NodeWithScore
from llama_index.core.tools import ToolOutput, ToolSelection

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components import citations
from deepseek_search_core.components.citations import CitedAnswer, Source

from ._tool_spec import ToolResult

# Where an agent's response, a tool call's event and a chat response keep their tools' results.
_HOLDERS = ("tool_calls", "tool_output", "sources")
_NUMBERED = re.compile(r"Source (\d{1,9}):\s*")


class CitationStream(citations.CitationStream):
    """Links an answer's citations as it arrives. `sources` are whatever `cite` takes."""

    def __init__(self, sources: object = ()) -> None:
        super().__init__()
        self.add(sources)

    def add(self, sources: object) -> None:  # type: ignore[override]
        """Add sources, such as a tool call's event. Nodes are numbered on from the last."""
        for each in list(_flattened(sources)):
            if isinstance(each, ToolResult):
                super().add(map(_source, each.documents))
            else:
                super().add(documents=each if isinstance(each, dict) else [_source(each)])


def cite(answer: object, sources: object) -> CitedAnswer:
    """Turn the labels in an answer into numbered Markdown links: `cite(response, response)`.

    Args:
        answer: The model's answer, or the response that holds it.
        sources: An agent's response, tool results, or a list of either. A list of nodes is
            cited by position, and an engine's response by the `Source N:` of its nodes.

    Raises:
        InvalidRequestError: If `sources` holds anything else, or a streamed answer is gone.
    """
    stream = CitationStream(sources)
    stream.feed(_text(answer))
    stream.close()
    return stream.answer


def _text(answer: Any) -> str:
    text = (answer.content or "") if isinstance(answer, ChatMessage) else str(answer)
    if not text and getattr(answer, "chat_stream", None):
        return "".join(answer.response_gen)
    # A query engine keeps nothing of a stream that was read by hand, and then says "None".
    if text in ("", "None") and getattr(answer, "response_gen", None):
        raise InvalidRequestError("The response has no text: feed its tokens to a CitationStream.")
    return text


def _source(node: BaseNode | NodeWithScore) -> Source:
    return node.get_content(), node.metadata


def _as_numbered(nodes: Iterable[NodeWithScore]) -> dict[int, Source]:
    """A response's nodes by the numbers that the model saw. Most engines show it none."""
    shown = {}
    for text, metadata in map(_source, nodes):
        if not (number := _NUMBERED.match(text)) or int(number[1]) in shown:
            return {}
        shown[int(number[1])] = text[number.end() :], metadata
    return shown


def _flattened(item: object) -> Iterator[ToolResult | BaseNode | NodeWithScore | dict[int, Any]]:
    if isinstance(item, ToolResult | BaseNode | NodeWithScore):
        yield item
    elif isinstance(item, ToolOutput):
        # Other tools, and calls that failed, have no labelled sources. An async chat's stream
        # has no nodes of its own, only its query engine's response here.
        if isinstance(raw := item.raw_output, ToolResult) or hasattr(raw, "async_response_gen"):
            yield from _flattened(raw)
    elif any(hasattr(item, name) for name in (*_HOLDERS, "source_nodes")):
        yield from _flattened([getattr(item, name, None) or [] for name in _HOLDERS])
        yield _as_numbered(getattr(item, "source_nodes", []))
    elif isinstance(item, Iterable) and not isinstance(item, str | ChatMessage | ToolSelection):
        for each in item:
            yield from _flattened(each)
    elif not isinstance(item, ToolSelection):
        raise InvalidRequestError(
            f"The sources must be responses, tool results or nodes, not {type(item).__name__}."
        )
