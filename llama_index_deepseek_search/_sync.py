"""A LlamaIndex index as a target of `sync`."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from llama_index.core.indices import VectorStoreIndex
from llama_index.core.indices.base import BaseIndex
from llama_index.core.ingestion import arun_transformations, run_transformations
from llama_index.core.schema import BaseNode, NodeRelationship, RelatedNodeInfo

from deepseek_search_core import ConfigurationError
from deepseek_search_core.components import Record
from deepseek_search_core.components.sync import Copy, SyncTarget

from ._documents import to_document

# Qdrant and LanceDB make their table at the first write, and until then a lookup fails.
_NO_TABLE_YET = re.compile(r"(?:Collection|Table) \S+ (?:not found|doesn.+t exist|is not init)")


def target_for(index: BaseIndex[Any]) -> SyncTarget[BaseNode]:
    if not isinstance(index, BaseIndex):
        raise ConfigurationError(
            "The target must be an index, such as VectorStoreIndex.from_vector_store(store)."
        )
    kinds = type(index.storage_context.vector_store).__mro__
    is_lancedb = any(kind.__name__ == "LanceDBVectorStore" for kind in kinds)
    return _LanceTarget(index) if is_lancedb else _IndexTarget(index)


class _IndexTarget(SyncTarget[BaseNode]):
    def __init__(self, index: BaseIndex[Any]) -> None:
        self._index = index
        # `insert` would apply them too, but does not tell the chunks' ids beforehand.
        self.splitters = self._steps = index._transformations
        holds_nodes = isinstance(index, VectorStoreIndex) and index.vector_store.stores_text
        self._store = index.storage_context.vector_store if holds_nodes else None
        self.store_name = type(getattr(index, "vector_store", index)).__name__

    def split(self, record: Record) -> dict[str, BaseNode]:
        return _by_id(run_transformations([to_document(record)], self._steps), record)

    async def asplit(self, record: Record) -> dict[str, BaseNode]:
        return _by_id(await arun_transformations([to_document(record)], self._steps), record)

    def add(self, chunks: Mapping[str, BaseNode]) -> None:
        self._index.insert_nodes(list(chunks.values()))

    async def aadd(self, chunks: Mapping[str, BaseNode]) -> None:
        await self._index.ainsert_nodes(list(chunks.values()))

    def find(self, ids: Sequence[str]) -> Collection[str] | None:
        if self._store is None:
            return [id for id in ids if self._index.docstore.document_exists(id)]
        try:
            return [node.node_id for node in self._store.get_nodes(list(ids))]
        except Exception as error:
            return _found_despite(error)

    async def afind(self, ids: Sequence[str]) -> Collection[str] | None:
        if self._store is None:
            return [id for id in ids if await self._index.docstore.adocument_exists(id)]
        try:
            return [node.node_id for node in await self._store.aget_nodes(list(ids))]
        except Exception as error:
            return _found_despite(error)

    def delete(self, copies: Sequence[Copy]) -> None:
        if self._store is None:
            # All at once, since each call goes through the whole of an index that is in memory.
            with suppress(NotImplementedError):
                self._index.delete_nodes(_chunk_ids(copies), delete_from_docstore=True)
                return
        for copy in copies:
            self._index.delete_ref_doc(copy.id, delete_from_docstore=True)

    async def adelete(self, copies: Sequence[Copy]) -> None:
        if self._store is None:
            with suppress(NotImplementedError):
                await self._index.adelete_nodes(_chunk_ids(copies), delete_from_docstore=True)
                return
        for copy in copies:
            await self._index.adelete_ref_doc(copy.id, delete_from_docstore=True)


class _LanceTarget(_IndexTarget):
    """Its own lookups and deletes put ids in double quotes, which LanceDB reads as columns."""

    _store: Any
    afind, adelete = SyncTarget.afind, SyncTarget.adelete  # type: ignore[assignment]

    def find(self, ids: Sequence[str]) -> Collection[str] | None:
        try:
            rows = self._store.table.search().where(_among(ids)).select(["id"]).limit(len(ids))
        except Exception as error:
            return _found_despite(error)
        return [row["id"] for row in rows.to_list()]

    def delete(self, copies: Sequence[Copy]) -> None:
        self._store.table.delete(_among(_chunk_ids(copies)))


def _chunk_ids(copies: Sequence[Copy]) -> list[str]:
    return [id for copy in copies for id in copy.chunk_ids]


def _among(ids: Sequence[str]) -> str:
    return "id IN ('{}')".format("', '".join(id.replace("'", "''") for id in ids))


def _by_id(nodes: Sequence[BaseNode], record: Record) -> dict[str, BaseNode]:
    for node in nodes:
        if node.ref_doc_id != record.id:  # as when nothing splits; deleting goes by this
            node.relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id=record.id)
    return {node.node_id: node for node in nodes}


def _found_despite(error: Exception) -> Collection[str] | None:
    if _NO_TABLE_YET.search(str(error)):
        return []
    raise error
