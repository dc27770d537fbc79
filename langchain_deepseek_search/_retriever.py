from typing import TYPE_CHECKING, Any, Unpack

from langchain_core.callbacks import BaseRunManager
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig

from deepseek_search_core.components import Retriever, RetrieverKeywords, RetrieverOptions

from ._batching import BatchAsJob
from ._documents import to_document
from ._runs import Client, HasComponent, areporting_calls, client_for, reporting_calls


class DeepSeekSearchRetriever(
    BatchAsJob, HasComponent, RetrieverOptions, BaseRetriever, extra="forbid"
):
    """The web as a retriever: `DeepSeekSearchRetriever(k=5) | format_documents`.

    Any option can also be set for one call: `retriever.invoke(question, k=3, after="2026")`.
    `client` may be a function that takes a run's config.
    """

    component_type = Retriever

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: Client | None = None,
            name: str | None = None,
            tags: list[str] | None = None,
            metadata: dict[str, Any] | None = None,
            **options: Unpack[RetrieverKeywords],
        ) -> None: ...

    def invoke(  # type: ignore[override]
        self,
        input: str,
        config: RunnableConfig | None = None,
        *,
        client: Client | None = None,
        **overrides: Unpack[RetrieverKeywords],
    ) -> list[Document]:
        client = client_for(client or self.client, config)
        return super().invoke(input, config, client=client, **overrides)

    async def ainvoke(  # type: ignore[override]
        self,
        input: str,
        config: RunnableConfig | None = None,
        *,
        client: Client | None = None,
        **overrides: Unpack[RetrieverKeywords],
    ) -> list[Document]:
        client = client_for(client or self.client, config)
        return await super().ainvoke(input, config, client=client, **overrides)

    # `verbose` is LangChain's own, and is named to keep it from the options.
    def _get_relevant_documents(
        self, query: str, *, run_manager: BaseRunManager, verbose: bool = False, **overrides: Any
    ) -> list[Document]:
        with reporting_calls(run_manager):
            return list(map(to_document, self._component(**overrides).retrieve(query)))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: BaseRunManager, verbose: bool = False, **overrides: Any
    ) -> list[Document]:
        async with areporting_calls(run_manager):
            return list(map(to_document, await self._component(**overrides).aretrieve(query)))
