import copy
from typing import Self, Unpack

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, QueryType

from deepseek_search_core import DeepSeekSearchClient
from deepseek_search_core.components import (
    ComponentHolder,
    Retriever,
    RetrieverKeywords,
    hiding_secrets,
)

from ._documents import to_scored_node


class DeepSeekSearchRetriever(ComponentHolder, BaseRetriever):
    """The web as a retriever. Node scores run from 0 to 1; `rerank_score` keeps the raw one.

    It takes the options of `RetrieverOptions`, where `k` is also called `similarity_top_k`. Each
    can be set for one call: `retriever.retrieve(question, after="2026")`.
    """

    component: Retriever

    @hiding_secrets
    def __init__(
        self,
        similarity_top_k: int | None = None,
        *,
        client: DeepSeekSearchClient | None = None,
        callback_manager: CallbackManager | None = None,
        verbose: bool = False,
        **options: Unpack[RetrieverKeywords],
    ) -> None:
        super().__init__(callback_manager=callback_manager, verbose=verbose)
        self.component = Retriever(client=client, **_with_k(options, similarity_top_k))

    @property
    def similarity_top_k(self) -> int:
        return self.component.k

    @similarity_top_k.setter
    def similarity_top_k(self, k: int) -> None:
        self.k = k

    def retrieve(
        self,
        str_or_query_bundle: QueryType,
        *,
        similarity_top_k: int | None = None,
        **overrides: Unpack[RetrieverKeywords],
    ) -> list[NodeWithScore]:
        twin = self._with(_with_k(overrides, similarity_top_k))
        return super(DeepSeekSearchRetriever, twin).retrieve(str_or_query_bundle)

    async def aretrieve(
        self,
        str_or_query_bundle: QueryType,
        *,
        similarity_top_k: int | None = None,
        **overrides: Unpack[RetrieverKeywords],
    ) -> list[NodeWithScore]:
        twin = self._with(_with_k(overrides, similarity_top_k))
        return await super(DeepSeekSearchRetriever, twin).aretrieve(str_or_query_bundle)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(to_scored_node, self.component.retrieve(query_bundle.query_str)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(to_scored_node, await self.component.aretrieve(query_bundle.query_str)))

    def _with(self, overrides: RetrieverKeywords) -> Self:
        """A copy for one call, as LlamaIndex passes a retriever nothing but the query."""
        twin = copy.copy(self)
        twin.component = Retriever.of(self.component, **overrides)
        return twin


def _with_k(options: RetrieverKeywords, similarity_top_k: int | None) -> RetrieverKeywords:
    return options if similarity_top_k is None else {**options, "k": similarity_top_k}
