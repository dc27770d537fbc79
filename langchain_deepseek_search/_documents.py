from collections.abc import Iterable

from langchain_core.documents import Document

from deepseek_search_core.components import Record, content_key, format_sources


def to_document(record: Record) -> Document:
    return Document(**record.as_dict())


def format_documents(documents: Iterable[Document]) -> str:
    """Turn Documents into numbered, dated sources for a prompt."""
    records = (Record("", document.page_content, document.metadata) for document in documents)
    return format_sources((record.text, record.known_metadata()) for record in records)


def index_key(document: Document) -> str:
    """A `key_encoder` for LangChain's `index()`, so that a changed score embeds nothing again."""
    return content_key(document.page_content, document.metadata)
