from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components import citations
from deepseek_search_core.components.citations import CitedAnswer, Source

STATE_KEY = "deepseek_sources"
"""Where `SourcesMiddleware` keeps sources in an agent's state."""

_Item = BaseMessage | Document | Mapping[str, Any]


class CitationStream(citations.CitationStream):
    """Links an answer's citations as it arrives. `sources` are whatever `cite` takes."""

    def __init__(self, sources: Iterable[_Item] | _Item = ()) -> None:
        super().__init__()
        self.add(sources)

    def add(self, sources: Iterable[_Item] | _Item) -> None:  # type: ignore[override]
        """Add sources, such as a tool's message. Documents are numbered on from the last."""
        if isinstance(sources, Mapping):
            sources = [*sources.get(STATE_KEY, []), *sources.get("messages", [sources])]
        is_one = isinstance(sources, BaseMessage | Document) or not isinstance(sources, Iterable)
        items: list[Any] = [sources] if is_one else list(sources)
        super().add(
            [source for item in items for source in tool_sources(item)],
            documents=[(it.page_content, it.metadata) for it in items if isinstance(it, Document)],
        )


def cite(answer: str | BaseMessage, sources: Iterable[_Item] | _Item) -> CitedAnswer:
    """Turn the labels in an answer into numbered Markdown links.

    Args:
        answer: The model's answer, or its message.
        sources: An agent's messages or its whole result, or the Documents that were given to
            `format_documents`.

    Raises:
        InvalidRequestError: If `sources` holds anything else.
    """
    stream = CitationStream(sources)
    stream.feed(str(answer.text) if isinstance(answer, BaseMessage) else answer)
    stream.close()
    return stream.answer


def as_message(cited_answer: CitedAnswer) -> AIMessage:
    """The answer as a message whose text has a standard citation annotation for each claim."""
    annotations = []
    for claim in cited_answer.claims:
        source = claim.citation
        known = {"url": source.url, "title": source.title, "cited_text": claim.quote}
        place = {"type": "citation", "start_index": claim.start, "end_index": claim.end}
        annotations.append(place | {key: value for key, value in known.items() if value})
    return AIMessage([{"type": "text", "text": cited_answer.text, "annotations": annotations}])


def tool_sources(item: object) -> Iterator[Source]:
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
