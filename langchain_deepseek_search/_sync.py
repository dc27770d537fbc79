"""A LangChain vector store as a target of `sync`."""

import asyncio
import inspect
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document
from langchain_core.vectorstores import VectorStore

from deepseek_search_core import ConfigurationError
from deepseek_search_core.components import Record
from deepseek_search_core.components.sync import Copy, SyncTarget

from ._documents import to_document


class VectorStoreTarget(SyncTarget[Document]):
    def __init__(self, store: VectorStore, splitter: Any) -> None:
        if not isinstance(store, VectorStore):
            raise ConfigurationError("The target must be a LangChain VectorStore.")
        self._is_function = not isinstance(splitter, BaseDocumentTransformer | None)
        if self._is_function and not callable(splitter):
            raise ConfigurationError("splitter must be a TextSplitter or a function of a Document.")
        if hasattr(store, "get_table") and getattr(store, "mode", None) == "overwrite":
            raise ConfigurationError(
                'By default LanceDB empties its table at each write. Give it mode="append".'
            )
        if getattr(store, "auto_id", False):
            raise ConfigurationError("sync needs to choose the ids. Give the store auto_id=False.")
        self._store, self._splitter, self.store_name = store, splitter, type(store).__name__
        self.splitters = _parts_of(splitter) if self._is_function else [splitter]

    def split(self, record: Record) -> dict[str, Document]:
        chunks = [to_document(record)]
        if self._is_function:
            chunks = [_inheriting(chunk, record) for chunk in self._splitter(chunks[0])]
        elif self._splitter:
            chunks = self._splitter.transform_documents(chunks)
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

    def delete(self, copies: Sequence[Copy]) -> bool | None:
        return self._store.delete(_chunk_ids(copies))

    async def adelete(self, copies: Sequence[Copy]) -> bool | None:
        return await self._store.adelete(_chunk_ids(copies))


def _inheriting(chunk: object, page: Record) -> Document:
    if not isinstance(chunk, Document):
        raise ConfigurationError("A splitter function must return a list of Documents.")
    return chunk.model_copy(update={"metadata": page.metadata | chunk.metadata})


def _parts_of(function: Any) -> list[object]:
    """What is watched of a function: its code, and the constants and splitters that it names."""
    if not inspect.isfunction(function):
        return [getattr(function, "__self__", function)]
    codes, scope = list(_codes_in(function.__code__)), function.__globals__
    named = [scope[name] for code in codes for name in code.co_names if name in scope]
    named += [*inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())]
    # Anything else, such as a list of the pages seen, may change while the chunks do not.
    kinds = (str, int, float, tuple, BaseDocumentTransformer)
    watched = [it for it in named if isinstance(it, kinds) or hasattr(type(it), "split_text")]
    return [[(code.co_code.hex(), code.co_consts, code.co_names) for code in codes], *watched]


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _codes_in(inner)


def _ids_of(found: list[Document]) -> list[str] | None:
    ids = [chunk.id or chunk.metadata.get("_id") for chunk in found]  # the latter is Qdrant's way
    return list(map(str, ids)) if all(ids) else None


def _chunk_ids(copies: Sequence[Copy]) -> list[str]:
    return [id for copy in copies for id in copy.chunk_ids]


def _find_by_filter(store: Any, ids: Sequence[str]) -> Collection[str] | None:
    """Weaviate, Milvus and LanceDB lack `get_by_ids`, and only private fields lead to their ids."""
    if any(kind.__name__ == "WeaviateVectorStore" for kind in type(store).__mro__):
        found = store._collection.query.fetch_objects_by_ids(ids, limit=len(ids))
        return [str(each.uuid) for each in found.objects]
    if hasattr(store, "get_pks"):
        return store.get_pks(f"{store._primary_field} in {list(ids)}") or []
    if not hasattr(store, "get_table"):  # LanceDB's
        return None
    if (table := store.get_table()) is None:
        return []
    column, values = store._id_key, ", ".join(map(repr, ids))
    rows = table.search().where(f"{column} IN ({values})").select([column]).limit(len(ids))
    return [row[column] for row in rows.to_list()]
