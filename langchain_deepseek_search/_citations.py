from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components import citations
from deepseek_search_core.components.citations import CitedAnswer, Source


def cite(
    answer: str | BaseMessage,
    sources: Iterable[BaseMessage | Document | Mapping[str, Any]] | Mapping[str, Any],
) -> CitedAnswer:
    """Turn the labels in an answer into numbered Markdown links.

    Args:
        answer: The model's answer, or its message.
        sources: An agent's messages or its whole result, or the Documents that were given to
            `format_documents`.

    Raises:
        InvalidRequestError: If `sources` holds anything else.
    """
    if isinstance(sources, Mapping):
        sources = sources.get("messages", [sources])
    items: list[Any] = [sources] if isinstance(sources, BaseMessage | Document) else list(sources)
    return citations.cite(
        answer if isinstance(answer, str) else str(answer.text),
        [source for item in items for source in _tool_sources(item)],
        documents=[(it.page_content, it.metadata) for it in items if isinstance(it, Document)],
    )


def _tool_sources(item: object) -> Iterator[Source]:
    if not isinstance(item, BaseMessage | Document | Mapping):
        raise InvalidRequestError(
            f"The sources must be messages or Documents, not {type(item).__name__}."
        )
    # A server sends messages as dicts, and other tools have artifacts of their own.
    fields = item if isinstance(item, Mapping) else vars(item)
    artifact = fields.get("artifact", [item])
    for entry in artifact if isinstance(artifact, list) else []:
        if isinstance(entry, Mapping) and isinstance(entry.get("metadata"), Mapping):
            yield str(entry.get("page_content", "")), entry["metadata"]
