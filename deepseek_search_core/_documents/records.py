"""A document's id, text and metadata, before either framework's type is put on it.

Users keep these ids and keys in their indexes: a change needs a migration.
"""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._base.models import Page, SearchResult, SearchResults
from .._base.urls import hit_url, normalised, without_tracking
from .options import Options

ContentKind = Literal["summary", "indexed_text", "page", "passage"]
# One page has many of these, so their ids rest on the text too.
_PARTS = ("summary", "passage")

VOLATILE_KEYS = frozenset(
    {"rerank_score", "authority", "position", "query", "provider", "source", "url"}
)
"""Metadata that may differ between two loads of the same text, if only by a tracking parameter."""
# Not `namespace`: users may have a key of that name, and their `index_key`s must not change.
_NAMESPACE = "source_namespace"
OWN_KEYS = VOLATILE_KEYS | {"title", "date", "timestamp", "site_name", "content_kind", _NAMESPACE}

# The date is a real one, since LlamaIndex takes a blank or a null for the newest.
_UNKNOWN = {
    "rerank_score": -1.0,
    "authority": -1,
    "date": "1970-01-01T08:00:00+08:00",
    "timestamp": 0,
    "site_name": "",
    "position": 0,
    "query": "",
}


@dataclass(frozen=True)
class Record:
    """A document, before a framework's type is put on it."""

    id: str
    text: str
    metadata: dict[str, Any]
    listed_keys: tuple[str, ...] = ()
    """The keys of the metadata that came from a list, such as a table's other columns."""

    def as_dict(self) -> dict[str, Any]:
        """Plain JSON, which a checkpointer can store and LangChain's `Document(**d)` restores."""
        return {"id": self.id, "page_content": self.text, "metadata": self.metadata}

    def known_metadata(self) -> dict[str, Any]:
        """The metadata without what `fill_unknown` put in, which no model should be shown."""
        return known_metadata(self.metadata)


def known_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: it for key, it in metadata.items() if key not in _UNKNOWN or it != _UNKNOWN[key]}


def shaped(record: Record, options: Options) -> Record:
    """Apply `drop_unknown` or `fill_unknown`."""
    if not (options.drop_unknown or options.fill_unknown):
        return record
    known = {key: value for key, value in record.metadata.items() if value is not None}
    return replace(record, metadata=_UNKNOWN | known if options.fill_unknown else known)


def in_namespace(record: Record, namespace: str | None) -> Record:
    if namespace is None:
        return record
    metadata = record.metadata | {_NAMESPACE: namespace}
    return replace(record, id=_within(namespace, record.id), metadata=metadata)


def has_text(hit: SearchResult) -> bool:
    """Whether a hit can stand in for a page that could not be fetched."""
    return bool((hit.content or hit.summary).strip())


def best_text(hit: SearchResult, *, indexed: bool = True) -> tuple[ContentKind, str]:
    """The `indexed` text if the search brought any, else the summary, else the title."""
    if indexed and hit.content.strip():
        return "indexed_text", hit.content
    return "summary", hit.summary if hit.summary.strip() else hit.title


def hit_record(
    hit: SearchResult,
    kind: ContentKind,
    text: str,
    *,
    position: int | None,
    query: str | None,
) -> Record:
    metadata = {
        "source": without_tracking(hit.url),
        "url": hit.url,
        "title": hit.title,
        "rerank_score": hit.rerank_score,
        "authority": hit.authority,
        "date": hit.date.isoformat() if hit.date else None,
        "timestamp": int(hit.date.timestamp()) if hit.date else None,
        "site_name": hit.site_name,
        "position": position,
        "query": query,
        "provider": hit.provider,
        "content_kind": kind,
    }
    return Record(_id(hit.url, kind, text if kind in _PARTS else ""), text, metadata)


def search_records(results: SearchResults) -> list[Record]:
    """A search's hits as documents."""
    return [
        hit_record(hit, *best_text(hit), position=position, query=results.query)
        for position, hit in enumerate(results, 1)
    ]


def page_record(page: Page, kind: ContentKind = "page") -> Record:
    metadata = {
        "source": without_tracking(page.url),
        "url": page.url,
        "title": page.title,
        "provider": page.provider,
        "content_kind": kind,
    }
    return Record(
        _id(page.url, kind, page.content if kind in _PARTS else ""), page.content, metadata
    )


def content_key(text: str, metadata: Mapping[str, Any]) -> str:
    """An id for a text, or a chunk of it, that changes only when the text or its page does."""
    source = str(metadata.get("source", ""))
    key = _id(source, str(metadata.get("content_kind", "")), text)
    return _within(str(metadata[_NAMESPACE]), key) if metadata.get(_NAMESPACE) else key


def _within(namespace: str, id: str) -> str:
    return str(uuid.uuid5(uuid.UUID(id), namespace))


def _id(url: str, kind: str, text: str) -> str:
    address = normalised(url) if hit_url(url) else url
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{address}\n{kind}\n{text}"))
