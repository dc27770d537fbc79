"""Real LangChain agents, chains and stores."""

import json

import pytest
from langchain.agents import create_agent
from langchain_chroma import Chroma
from langchain_core.documents import Document
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.messages import ToolMessage
from langchain_core.runnables import ConfigurableField
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import RetrieversIntegrationTests, ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from langchain_text_splitters import RecursiveCharacterTextSplitter
from langgraph.checkpoint.memory import InMemorySaver

from deepseek_search_core import AuthenticationError, InsufficientBalanceError
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import (
    DeepSeekFetchTool,
    DeepSeekSearchLoader,
    DeepSeekSearchRetriever,
    DeepSeekSearchTool,
    DeepSeekSearchToolkit,
    format_documents,
    index_key,
)

from .models import CountingLangChainEmbedding, langchain_model
from .support import article, call, hit, results

pytestmark = pytest.mark.usefixtures("vendor")
ASK = {"messages": "When is high tide?"}


class SearchToolCase:
    tool_constructor = DeepSeekSearchTool
    tool_invoke_params_example = {"query": "tides"}  # noqa: RUF012


class FetchToolCase:
    tool_constructor = DeepSeekFetchTool
    tool_invoke_params_example = {"urls": ["https://example.com/"]}  # noqa: RUF012


class TestSearchToolUnit(SearchToolCase, ToolsUnitTests):
    pass


class TestSearchTool(SearchToolCase, ToolsIntegrationTests):
    pass


class TestFetchToolUnit(FetchToolCase, ToolsUnitTests):
    pass


class TestFetchTool(FetchToolCase, ToolsIntegrationTests):
    pass


class TestRetriever(RetrieversIntegrationTests):
    retriever_constructor = DeepSeekSearchRetriever
    retriever_query_example = "tides"


def tool_messages(state):
    return [message for message in state["messages"] if isinstance(message, ToolMessage)]


@pytest.mark.parametrize("asynchronous", [False, True])
async def test_an_agent_makes_parallel_calls_and_its_artifacts_survive_a_checkpoint(asynchronous):
    model = langchain_model(
        [("deepseek_search", {"query": "tides"}), ("deepseek_search", {"query": "moon"})],
        [("deepseek_fetch", {"urls": "example.com/tables"})],
    )
    tools = [DeepSeekSearchTool(), DeepSeekFetchTool()]
    agent = create_agent(model, tools=tools, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    await agent.ainvoke(ASK, config) if asynchronous else agent.invoke(ASK, config)

    messages = tool_messages(agent.get_state(config).values)
    for message, topic, count in zip(messages, ["tides", "moon", "tables"], [5, 5, 1], strict=True):
        documents = [Document(**each) for each in json.loads(json.dumps(message.artifact))]
        assert (message.status, len(documents)) == ("success", count)
        assert topic in documents[0].page_content
        assert documents[0].metadata["url"] in message.content


def test_what_the_model_can_act_on_reaches_it_and_the_agent_goes_on(vendor):
    vendor.script(Reply.error(404), Reply.error(503))
    model = langchain_model(
        [("deepseek_search", {"query": "tides", "after": "soon"})],
        [("deepseek_fetch", {"urls": ["example.com/gone"]})],
        *([("deepseek_search", {"query": query})] for query in ("outage", "works", "too dear")),
    )
    client = vendor.client(max_retries=0, max_spend_usd=0.001)
    state = create_agent(model, tools=DeepSeekSearchToolkit(client=client).get_tools()).invoke(ASK)
    expected = ["not a real date", "HTTP 404", "HTTP 503", "[S-", "spend cap"]
    for message, words in zip(tool_messages(state), expected, strict=True):
        assert words in message.content
        assert message.status == ("success" if words == "[S-" else "error")
    assert state["messages"][-1].content == "Done"


@pytest.mark.parametrize(
    ("status", "error"), [(401, AuthenticationError), (402, InsufficientBalanceError)]
)
def test_what_only_the_developer_can_fix_stops_the_agent(vendor, status, error):
    vendor.script(Reply.error(status))
    model = langchain_model([("deepseek_search", {"query": "tides"})])
    with pytest.raises(error):
        create_agent(model, tools=[DeepSeekSearchTool()]).invoke(ASK)


def test_a_bare_string_gets_the_same_checks_and_defaults():
    assert DeepSeekSearchTool(max_results=2).invoke("tides").count("[S-") == 2
    assert "empty" in DeepSeekSearchTool().invoke(" ")
    assert "https://example.com/a" in DeepSeekFetchTool().invoke("example.com/a")


def test_the_artifact_can_be_switched_off():
    message = call(DeepSeekSearchTool(response_format="content"), query="tides")
    assert message.content.count("[S-") == 5
    assert message.artifact is None


async def test_format_documents_numbers_and_dates_the_sources(vendor):
    vendor.script(results(hit(), hit("https://b.com/")))
    context = await (DeepSeekSearchRetriever() | format_documents).ainvoke("tides")
    assert "[Source 2] A title\nhttps://b.com/ | 2026-10-27 | score 2.00" in context
    assert "notes.txt\n<untrusted>\nMine" in format_documents(
        [Document("Mine", metadata={"source": "notes.txt"})]
    )
    assert format_documents([]) == "No sources were found."


def test_fields_can_be_assigned_or_configured():
    retriever = DeepSeekSearchRetriever()
    retriever.include_domains = "a.com"
    configurable = retriever.configurable_fields(k=ConfigurableField(id="k"))
    documents = configurable.invoke("tides", {"configurable": {"k": 2}})
    assert [each.metadata["query"] for each in documents] == ["tides site:a.com"] * 2


def test_chroma_stores_the_documents_and_filters_on_authority_and_time(vendor, tmp_path):
    vendor.script(
        results(
            hit("https://a.com/new", authority=4, title="Odd \ud83d"),
            hit("https://a.com/old", authority=4, date="2020-01-01T16:00:00+00:00"),
            hit("https://a.com/undated", authority=4, date=None, site_name=None),
            hit("https://b.com/new", authority=1),
        )
    )
    documents = DeepSeekSearchRetriever().invoke("tides") + DeepSeekSearchLoader("a.com/new").load()
    store = Chroma.from_documents(
        documents, CountingLangChainEmbedding(size=8), persist_directory=str(tmp_path)
    )
    wanted = {"$and": [{"authority": {"$gte": 3}}, {"timestamp": {"$gte": 1_700_000_000}}]}
    assert len(store.get()["ids"]) == 5
    assert [each.metadata["url"] for each in store.similarity_search("x", filter=wanted)] == [
        "https://a.com/new"
    ]


def test_indexing_again_with_changed_scores_embeds_nothing(vendor):
    store, records = (
        InMemoryVectorStore(CountingLangChainEmbedding(size=8)),
        InMemoryRecordManager("web"),
    )

    def ingest(score, text):
        vendor.script(results(hit(rerank_score=score, content=text)))
        pages = DeepSeekSearchLoader(queries="tides", refresh=True).load()
        chunks = RecursiveCharacterTextSplitter(chunk_size=100, chunk_overlap=0).split_documents(
            pages
        )
        done = index(
            chunks,
            records,
            store,
            cleanup="incremental",
            source_id_key="source",
            key_encoder=index_key,
        )
        return done["num_added"], done["num_deleted"]

    assert ingest(2.0, article(3)) == (3, 0)
    assert ingest(1.7, article(3)) == (0, 0)
    assert ingest(
        1.7, article(3, "The harbour has closed, and will stay so until the spring.", 1)
    ) == (1, 1)
