"""The main job of one set of extras, against the stand-in. `check-install` runs it."""

import asyncio
import importlib
import os
import subprocess
import sys
from pathlib import Path

from deepseek_search_core.testing import StandIn


def assert_needs_extra(package, extra):
    try:
        importlib.import_module(package)
    except ImportError as error:
        message = str(error)
    else:
        raise AssertionError(f"{package} has its framework, which nobody asked for")
    assert f"[{extra}]" in message


def langchain():
    from langchain_deepseek_search import (
        DeepSeekSearchRetriever,
        DeepSeekSearchTool,
        format_documents,
    )

    assert DeepSeekSearchTool().invoke("tides").count("[S-") == 5
    assert "[Source 5]" in (DeepSeekSearchRetriever() | format_documents).invoke("tides")
    assert_needs_extra("llama_index_deepseek_search", "llamaindex")


def llamaindex():
    from llama_index.core import MockEmbedding, VectorStoreIndex

    from llama_index_deepseek_search import DeepSeekSearchReader

    documents = DeepSeekSearchReader(urls=["example.com/tides"]).load_data()
    index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))
    assert "example.com/tides" in index.as_retriever().retrieve("tides")[0].text
    assert_needs_extra("langchain_deepseek_search", "langchain")


def cli_and_mcp():
    from mcp import Client, StdioServerParameters

    dsearch = str(Path(sys.executable).with_name("dsearch"))
    assert b"1. Stand-in: tides" in subprocess.check_output([dsearch, "search", "tides"])

    async def search():
        server = StdioServerParameters(command=dsearch, args=["mcp"], env=dict(os.environ))
        async with Client(server) as host:
            return await host.call_tool("deepseek_search", {"query": "tides"})

    assert asyncio.run(search()).content[0].text.count("[S-") == 5
    assert_needs_extra("langchain_deepseek_search", "langchain")
    assert_needs_extra("llama_index_deepseek_search", "llamaindex")


with StandIn() as stand_in:
    os.environ.update(stand_in.environment, DEEPSEEK_SEARCH_FALLBACKS="", LANGSMITH_TRACING="false")
    {"langchain": langchain, "llamaindex": llamaindex, "cli,mcp": cli_and_mcp}[sys.argv[1]]()
print(f"[{sys.argv[1]}] works when installed")
