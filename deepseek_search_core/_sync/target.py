"""What `sync` needs of a store or an index."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Generic, TypeVar

from .._documents.records import Record
from .._runtime.loop import in_thread
from .state import Copy

Chunk = TypeVar("Chunk")


class SyncTarget(ABC, Generic[Chunk]):
    """Subclass it to sync something new. The async methods default to a thread."""

    splitters: Sequence[object] = ()
    """What cuts pages into chunks. When its class or settings change, every page is rewritten."""
    store_name = ""
    """What errors call the store. By default it is this class's name."""

    @abstractmethod
    def split(self, record: Record) -> dict[str, Chunk]:
        """A page's chunks by their ids, which must be new. The record's id is new each time."""

    @abstractmethod
    def add(self, chunks: Mapping[str, Chunk]) -> None:
        """Embed and store chunks under exactly these ids."""

    @abstractmethod
    def find(self, ids: Sequence[str]) -> Collection[str] | None:
        """Those of the ids that are stored, or None if the store cannot tell."""

    @abstractmethod
    def delete(self, copies: Sequence[Copy]) -> bool | None:
        """Delete chunks, by their record's id or by their own. False says that it failed."""

    async def asplit(self, record: Record) -> dict[str, Chunk]:
        return await in_thread(lambda: self.split(record))

    async def aadd(self, chunks: Mapping[str, Chunk]) -> None:
        await in_thread(lambda: self.add(chunks))

    async def afind(self, ids: Sequence[str]) -> Collection[str] | None:
        return await in_thread(lambda: self.find(ids))

    async def adelete(self, copies: Sequence[Copy]) -> bool | None:
        return await in_thread(lambda: self.delete(copies))


def settings_of(splitter: object) -> object:
    """A splitter's class and settings, as JSON that is the same in every process."""
    fields = getattr(splitter, "__dict__", {}).items()
    # A new key for an embedding model changes no chunk.
    return [_plain(splitter), {name: _plain(it) for name, it in fields if "api_key" not in name}]


def _plain(value: object, *, nested: bool = False) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, re.Pattern):
        return value.pattern
    if isinstance(value, list | tuple | set | frozenset | dict):
        items = value.items() if isinstance(value, dict) else value
        plain = [_plain(item, nested=nested) for item in items]
        return plain if isinstance(value, list | tuple) else sorted(plain, key=repr)
    # A length function holds its tokenizer in a closure, and a tokenizer is known by its name.
    cells = () if nested else getattr(value, "__closure__", None) or ()
    names = (getattr(value, name, None) for name in ("__qualname__", "name", "name_or_path"))
    return [
        next((name for name in names if isinstance(name, str)), type(value).__qualname__),
        *(_plain(cell.cell_contents, nested=True) for cell in cells),
    ]
