"""Never run: test_public_api.py has mypy check it."""

from datetime import date
from typing import assert_type

from langchain_core.documents import Document

import langchain_deepseek_search as langchain
import llama_index_deepseek_search as llama_index
from deepseek_search_core import DeepSeekSearchClient, SearchResults
from deepseek_search_core.components import Loader, Record, Retriever, SearchTool

client = DeepSeekSearchClient(providers=["tavily", "deepseek"], daily_spend_usd=5, on_call=print)
assert_type(client.search("tides", after=date.today(), include_domains="a.com"), SearchResults)
assert_type(Loader(urls="a.com").load(), list[Record])
assert_type(Loader().load(str, queries=["tides"]), list[str])
assert_type(langchain.DeepSeekSearchRetriever().invoke("tides", k=3, after=2026), list[Document])
assert_type(langchain.DeepSeekSearchRetriever().k, int)
langchain.DeepSeekSearchTool(max_results=3, api_key="key", tags=["web"], after="2026")
langchain.DeepSeekFetchTool(client=lambda config: client, include_domains=["a.com"])
llama_index.DeepSeekSearchRetriever(3, mode="passages").retrieve("tides", similarity_top_k=2)
llama_index.DeepSeekSearchReader(["a.com"], raise_on_error=False).load_data(queries="tides")

DeepSeekSearchClient(timout=3)  # type: ignore[call-arg]
client.search("tides", incldue_domains="a.com")  # type: ignore[call-arg]
client.serach("tides")  # type: ignore[attr-defined]
SearchTool(max_resluts=3)  # type: ignore[call-arg]
Retriever().retrieve("tides", mode="pasages")  # type: ignore[arg-type]
Loader().load(full_page=True)  # type: ignore[call-arg]
langchain.DeepSeekSearchTool(max_resluts=3)  # type: ignore[call-arg]
langchain.DeepSeekFetchTool(max_chars="many")  # type: ignore[arg-type]
langchain.DeepSeekSearchToolkit(fetchname="read")  # type: ignore[call-arg]
langchain.DeepSeekSearchRetriever(mode="pasages")  # type: ignore[arg-type]
langchain.DeepSeekSearchRetriever().invoke("tides", top_k=3)  # type: ignore[call-arg]
langchain.DeepSeekSearchLoader(querys="tides")  # type: ignore[call-arg]
langchain.DeepSeekSearchLoader().load(querys="tides")  # type: ignore[call-arg]
llama_index.DeepSeekSearchToolSpec(max_resluts=3)  # type: ignore[call-arg]
llama_index.DeepSeekSearchRetriever(mode="pasages")  # type: ignore[arg-type]
llama_index.DeepSeekSearchRetriever().retrieve("tides", mode="pasages")  # type: ignore[arg-type]
llama_index.DeepSeekSearchReader(querys="tides")  # type: ignore[call-arg]
llama_index.DeepSeekSearchReader().load_data(querys="tides")  # type: ignore[call-arg]
