import hashlib
import json
from collections.abc import Collection
from typing import Any, ClassVar

from llama_index.core.schema import Document, MetadataMode, NodeWithScore, TextNode

from deepseek_search_core.components import MAX_SCORE, OWN_KEYS, SOURCE_KEYS, VOLATILE_KEYS, Record

# What is shown counts against every chunk's size, and one encoded URL can take 300 tokens.
_MOST_SHOWN_CHARS = 100


class WebDocument(Document):
    """A Document whose hash ignores scores and ranks, so that a new score embeds nothing again."""

    _unhashed_keys: ClassVar[Collection[str]] = VOLATILE_KEYS

    @property
    def hash(self) -> str:
        # Users' docstores keep this: a change would embed everything again.
        stable = {key: it for key, it in self.metadata.items() if key not in self._unhashed_keys}
        identity = json.dumps([self.id_, self.text, stable], sort_keys=True, default=str)
        return hashlib.sha256(identity.encode()).hexdigest()

    def get_metadata_str(self, mode: MetadataMode = MetadataMode.ALL) -> str:
        # A pipeline's cache is keyed on the text with all of the metadata.
        if mode != MetadataMode.ALL:
            return super().get_metadata_str(mode)
        stable = {
            key: it for key, it in self.metadata.items() if key not in VOLATILE_KEYS - {"url"}
        }
        return Document.get_metadata_str(self.model_copy(update={"metadata": stable}))


class _SourceDocument(WebDocument):
    # A snippet changes with the query, and is no reason to embed a page again.
    _unhashed_keys: ClassVar[Collection[str]] = {*VOLATILE_KEYS, *SOURCE_KEYS}


def to_source_document(record: Record) -> Document:
    return _SourceDocument(**_fields(record, _MOST_SHOWN_CHARS, SOURCE_KEYS))


def to_document(record: Record) -> Document:
    return WebDocument(**_fields(record, _MOST_SHOWN_CHARS))


def to_scored_node(record: Record) -> NodeWithScore:
    """A retrieved node is not split again, so its model sees the URL whatever its length."""
    raw = record.known_metadata().get("rerank_score")
    score = None if raw is None else min(max(raw / MAX_SCORE, 0), 1)
    return NodeWithScore(node=TextNode(**_fields(record, None)), score=score)


def _fields(record: Record, most_chars: int | None, hidden: Collection[str] = ()) -> dict[str, Any]:
    known = record.known_metadata()

    def is_brief(value: object) -> bool:
        return bool(value) and (not most_chars or len(str(value)) <= most_chars)

    def hidden_except(*shown: str) -> list[str]:
        return [
            key
            for key in record.metadata
            if (key in OWN_KEYS or key in record.listed_keys or key in hidden)
            and not (key in shown and is_brief(known.get(key)))
        ]

    return {
        "id_": record.id,
        "text": record.text,
        "metadata": record.metadata,
        "excluded_embed_metadata_keys": hidden_except("title"),
        "excluded_llm_metadata_keys": hidden_except("title", "url", "date", *record.listed_keys),
    }
