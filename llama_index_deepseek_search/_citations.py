from collections.abc import Iterable, Iterator

from llama_index.core.llms import ChatMessage
from llama_index.core.schema import BaseNode, NodeWithScore
from llama_index.core.tools import ToolOutput, ToolSelection

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components import citations
from deepseek_search_core.components.citations import CitedAnswer, Source

from ._tool_spec import ToolResult

# Where an agent's response, a tool call's event, a chat response and a query response keep theirs.
_HOLDERS = ("tool_calls", "tool_output", "sources", "source_nodes")


def cite(answer: object, sources: object) -> CitedAnswer:
    """Turn the labels in an answer into numbered Markdown links: `cite(response, response)`.

    Args:
        answer: The model's answer, or the response that holds it.
        sources: An agent's response, tool results, or a list of either. A query engine's
            response or a list of nodes is cited by number.

    Raises:
        InvalidRequestError: If `sources` holds anything else.
    """
    found = list(_flattened(sources))
    results = [each for each in found if isinstance(each, ToolResult)]
    return citations.cite(
        (answer.content or "") if isinstance(answer, ChatMessage) else str(answer),
        [_source(node) for result in results for node in result.documents],
        documents=[_source(each) for each in found if isinstance(each, BaseNode)],
    )


def _source(node: BaseNode) -> Source:
    return node.get_content(), node.metadata


def _flattened(item: object) -> Iterator[ToolResult | BaseNode]:
    if isinstance(item, ToolResult | BaseNode):
        yield item
    elif isinstance(item, NodeWithScore):
        yield item.node
    elif isinstance(item, ToolOutput):
        # Other tools, and calls that failed, have no labelled sources.
        if isinstance(item.raw_output, ToolResult):
            yield item.raw_output
    elif any(hasattr(item, name) for name in _HOLDERS):
        yield from _flattened([getattr(item, name, []) for name in _HOLDERS])
    elif isinstance(item, Iterable) and not isinstance(item, str | ChatMessage | ToolSelection):
        for each in item:
            yield from _flattened(each)
    elif not isinstance(item, ToolSelection):
        raise InvalidRequestError(
            f"The sources must be responses, tool results or nodes, not {type(item).__name__}."
        )
