from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Unpack

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document

from deepseek_search_core import DeepSeekSearchClient, DeepSeekSearchError
from deepseek_search_core.components import ComponentHolder, Loader, LoaderKeywords, hiding_secrets

from ._documents import to_document

_Urls = str | Iterable[str] | None


class DeepSeekSearchLoader(ComponentHolder, BaseLoader):
    """Load pages by `urls`, or the hits of `queries`, concurrently and in input order.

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
