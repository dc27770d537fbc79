"""A LangChain vector store as a target of `sync`."""

import asyncio
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document
from langchain_core.vectorstores import VectorStore

from deepseek_search_core import ConfigurationError
from deepseek_search_core.components import Record
from deepseek_search_core.components.sync import Copy, SyncTarget

from ._documents import to_document


class VectorStoreTarget(SyncTarget[Document]):
    def __init__(self, store: VectorStore, splitter: BaseDocumentTransformer | None) -> None:
        if not isinstance(store, VectorStore):
            raise ConfigurationError("The target must be a LangChain VectorStore.")
        if splitter is not None and not isinstance(splitter, BaseDocumentTransformer):
            raise ConfigurationError("splitter must be a text splitter or document transformer.")
        if _is_lancedb(store) and getattr(store, "mode", None) == "overwrite":
            raise ConfigurationError(
                'By default LanceDB empties its table at each write. Give it mode="append".'
            )
        if getattr(store, "auto_id", False):
            raise ConfigurationError("sync needs to choose the ids. Give the store auto_id=False.")
        self._store, self._splitter = store, splitter
        self.splitters = [splitter]

    def split(self, record: Record) -> dict[str, Document]:
        pages: Sequence[Document] = [to_document(record)]
        chunks = self._splitter.transform_documents(pages) if self._splitter else pages
        fresh = {str(uuid.uuid4()): chunk for chunk in chunks}
        return {id: chunk.model_copy(update={"id": id}) for id, chunk in fresh.items()}

    def add(self, chunks: Mapping[str, Document]) -> None:
        self._store.add_documents(list(chunks.values()), ids=list(chunks))

    async def aadd(self, chunks: Mapping[str, Document]) -> None:
        await self._store.aadd_documents(list(chunks.values()), ids=list(chunks))

    def find(self, ids: Sequence[str]) -> Collection[str] | None:
        try:
            return _ids_of(self._store.get_by_ids(ids))
        except NotImplementedError:
            return _find_by_filter(self._store, ids)

    async def afind(self, ids: Sequence[str]) -> Collection[str] | None:
        try:
            return _ids_of(await self._store.aget_by_ids(ids))
        except NotImplementedError:
            return await asyncio.to_thread(_find_by_filter, self._store, ids)

    def delete(self, copies: Sequence[Copy]) -> None:
        _check_deleted(self._store.delete(_chunk_ids(copies)))

    async def adelete(self, copies: Sequence[Copy]) -> None:
        _check_deleted(await self._store.adelete(_chunk_ids(copies)))


def _ids_of(found: list[Document]) -> list[str] | None:
    ids = [chunk.id or chunk.metadata.get("_id") for chunk in found]  # the latter is Qdrant's way
    return list(map(str, ids)) if all(ids) else None


def _chunk_ids(copies: Sequence[Copy]) -> list[str]:
    return [id for copy in copies for id in copy.chunk_ids]


def _check_deleted(answer: bool | None) -> None:
    if answer is False:
        raise RuntimeError("The store could not delete old chunks. The next sync will try again.")


def _is_lancedb(store: object) -> bool:
    return hasattr(store, "get_table")


def _find_by_filter(store: Any, ids: Sequence[str]) -> Collection[str] | None:
    """Milvus and LanceDB lack `get_by_ids`, and only a private field names their id column."""
    if hasattr(store, "get_pks"):
        return store.get_pks(f"{store._primary_field} in {list(ids)}") or []
    if not _is_lancedb(store):
        return None
    if (table := store.get_table()) is None:
        return []
    column, values = store._id_key, ", ".join(map(repr, ids))
    rows = table.search().where(f"{column} IN ({values})").select([column]).limit(len(ids))
    return [row[column] for row in rows.to_list()]
