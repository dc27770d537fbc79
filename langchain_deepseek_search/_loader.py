import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import BaseDocumentTransformer, Document

from deepseek_search_core import DeepSeekSearchClient, DeepSeekSearchError
from deepseek_search_core.components import ComponentHolder, Loader, LoaderKeywords, hiding_secrets

from ._documents import to_document

if TYPE_CHECKING:
    from langchain_core.vectorstores import VectorStore

    from deepseek_search_core.components.sync import SyncReport

_Urls = str | Iterable[str] | Mapping[str, Mapping[str, Any]] | None
_Splitter = BaseDocumentTransformer | Callable[[Document], Iterable[Document]] | None


class DeepSeekSearchLoader(ComponentHolder, BaseLoader):
    """Load `urls`, a `url_file`, a `site` or the hits of `queries`, concurrently and in order.

    It takes the options of `LoaderOptions`. Each, the inputs included, can be given to one load.
    """

    component: Loader

    @hiding_secrets
    def __init__(
        self,
        urls: _Urls = None,
        *,
        client: DeepSeekSearchClient | None = None,
        **options: Unpack[LoaderKeywords],
    ) -> None:
        self.component = Loader(client=client, urls=urls, **options)

    @property
    def failures(self) -> dict[str, DeepSeekSearchError]:
        """Each URL or query that failed in the last load, with its error."""
        return self.component.failures

    def load(self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]) -> list[Document]:
        return self.component.load(to_document, urls=urls, **overrides)

    async def aload(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> list[Document]:
        return await self.component.aload(to_document, urls=urls, **overrides)

    def lazy_load(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> Iterator[Document]:
        return self.component.lazy_load(to_document, urls=urls, **overrides)

    def alazy_load(
        self, urls: _Urls = None, **overrides: Unpack[LoaderKeywords]
    ) -> AsyncIterator[Document]:
        return self.component.alazy_load(to_document, urls=urls, **overrides)

    def list_urls(self) -> dict[str, str | None]:
        """What a load would fetch, as `Loader.list_urls` gives it. It costs nothing."""
        return self.component.list_urls()

    def sync(
        self,
        target: "VectorStore",
        *,
        state: str | os.PathLike[str],
        splitter: _Splitter = None,
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> "SyncReport":
        """Bring a vector store in line with the inputs, as `Loader.sync` does.

        `splitter` is a text splitter, or a function from a page's Document to its chunks.
        """
        from ._sync import VectorStoreTarget

        store = VectorStoreTarget(target, splitter)
        return self.component.sync(
            store, state=state, allow_mass_removal=allow_mass_removal, dry_run=dry_run
        )

    async def async_sync(
        self,
        target: "VectorStore",
        *,
        state: str | os.PathLike[str],
        splitter: _Splitter = None,
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> "SyncReport":
        """`sync`, for async code. It uses the target's async methods."""
        from ._sync import VectorStoreTarget

        store = VectorStoreTarget(target, splitter)
        return await self.component.async_sync(
            store, state=state, allow_mass_removal=allow_mass_removal, dry_run=dry_run
        )
