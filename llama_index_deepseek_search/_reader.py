import os
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any, Unpack

from llama_index.core.indices.base import BaseIndex
from llama_index.core.readers.base import BasePydanticReader
from llama_index.core.schema import Document
from pydantic import PrivateAttr

from deepseek_search_core import DeepSeekSearchClient, DeepSeekSearchError
from deepseek_search_core.components import Loader, LoaderKeywords, LoaderOptions, hiding_secrets
from deepseek_search_core.components.sync import SyncReport

from ._documents import to_document
from ._sync import target_for

_Urls = str | Iterable[str] | Mapping[str, Mapping[str, Any]] | None


class DeepSeekSearchReader(LoaderOptions, BasePydanticReader):
    """Load `urls`, a `url_file`, a `site` or the hits of `queries`, concurrently and in order.

    Any constructor option, the inputs included, can also be given to one load.
    """

    is_remote: bool = True

    _last_loader: Loader | None = PrivateAttr(default=None)

    @hiding_secrets
    def __init__(
        self,
        urls: _Urls = None,
        *,
        client: DeepSeekSearchClient | None = None,
        **options: Unpack[LoaderKeywords],
    ) -> None:
        super().__init__(client=client, urls=urls, **options)  # type: ignore[arg-type,misc]

    @classmethod
    def class_name(cls) -> str:
        return "DeepSeekSearchReader"

    @property
    def failures(self) -> dict[str, DeepSeekSearchError]:
        """Each URL or query that failed in the last load, with its error."""
        return self._last_loader.failures if self._last_loader else {}

    def load_data(self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]) -> list[Document]:
        return self._loader().load(to_document, urls=urls, **overrides)

    async def aload_data(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> list[Document]:
        return await self._loader().aload(to_document, urls=urls, **overrides)

    def lazy_load_data(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> Iterator[Document]:
        return self._loader().lazy_load(to_document, urls=urls, **overrides)

    async def alazy_load_data(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> list[Document]:
        """LlamaIndex has this return a plain iterable, which cannot wait. See `aiter_data`."""
        return await self.aload_data(urls, **overrides)

    def aiter_data(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> AsyncIterator[Document]:
        """Load lazily in async code: `async for document in reader.aiter_data()`."""
        return self._loader().alazy_load(to_document, urls=urls, **overrides)

    def list_urls(self) -> dict[str, str | None]:
        """What a load would fetch, as `Loader.list_urls` gives it. It costs nothing."""
        return self._loader().list_urls()

    def sync(
        self,
        target: BaseIndex[Any],
        *,
        state: str | os.PathLike[str],
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> SyncReport:
        """Bring an index in line with the inputs, as `Loader.sync` does."""
        return self._loader().sync(
            target_for(target), state=state, allow_mass_removal=allow_mass_removal, dry_run=dry_run
        )

    async def async_sync(
        self,
        target: BaseIndex[Any],
        *,
        state: str | os.PathLike[str],
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> SyncReport:
        """`sync`, for async code. It uses the target's async methods."""
        return await self._loader().async_sync(
            target_for(target), state=state, allow_mass_removal=allow_mass_removal, dry_run=dry_run
        )

    def _loader(self) -> Loader:
        self._last_loader = Loader.of(self)
        return self._last_loader
