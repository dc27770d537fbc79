"""The three main uses, and every class, on recorded responses.

Nothing asserted of the cassettes depends on their text, so it holds after they are re-recorded.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from llama_index.core import MockEmbedding, VectorStoreIndex
from vcr.errors import CannotOverwriteExistingCassetteException

import deepseek_search_core as core
import langchain_deepseek_search as langchain
import llama_index_deepseek_search as llama_index
from cassettes import tape
from cassettes.record import record_web
from deepseek_search_core.testing import Reply

from .models import langchain_model
from .support import ROOT, always, results

ESCAPED = re.compile(r"\\\.\s")
INDEX_SUFFIX = re.compile(r"#\d*$")


def agent_messages(query, urls):
    model = langchain_model(
        [("deepseek_search", {"query": query}), ("deepseek_fetch", {"urls": urls})]
    )
    agent = create_agent(
        model, tools=[langchain.DeepSeekSearchTool(), langchain.DeepSeekFetchTool()]
    )
    return agent.invoke({"messages": query})["messages"][2:4]


def rag_prompt(question):
    retriever = langchain.DeepSeekSearchRetriever(k=5)
    prompt = ChatPromptTemplate.from_template("{context}\n\n{question}")
    inputs = {"context": retriever | langchain.format_documents, "question": RunnablePassthrough()}
    return (inputs | prompt | ParrotFakeChatModel()).invoke(question).content


def indexed_texts(urls):
    documents = llama_index.DeepSeekSearchReader(urls=urls).load_data()
    index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))
    assert set(index.ref_doc_info) == {each.id_ for each in documents}
    return [each.text for each in documents]


@pytest.fixture(params=["as committed", "recorded again from other text"])
def web(request, vendor, tmp_path):
    folder = tape.FOLDER
    if request.param != "as committed":
        record_web(vendor.client(cache_ttl=0), folder := tmp_path)
        assert vendor.api_key not in (folder / "web.yaml").read_text()
    with tape.replaying("web", folder) as cassette:
        yield cassette


@pytest.mark.parametrize("question", tape.QUESTIONS)
def test_the_three_uses_run_on_the_cassettes(web, question):
    search, fetch = agent_messages(question, tape.URLS)
    assert (search.status, fetch.status, len(fetch.artifact)) == ("success", "success", 2)
    prompt = rag_prompt(question)
    for each in search.artifact:
        assert not INDEX_SUFFIX.search(each["metadata"]["url"])
        assert each["metadata"]["url"] in search.content
        assert each["metadata"]["url"] in prompt
    assert search.artifact
    assert not any(map(ESCAPED.search, indexed_texts(tape.URLS)))


@pytest.mark.parametrize("mode", ["summary", "content", "passages"])
async def test_both_retrievers_replay_alike(web, mode):
    documents = await langchain.DeepSeekSearchRetriever(mode=mode).ainvoke(tape.QUESTIONS[0])
    nodes = llama_index.DeepSeekSearchRetriever(mode=mode).retrieve(tape.QUESTIONS[0])
    assert (
        [(each.id, each.metadata) for each in documents]
        == [(each.node_id, each.metadata) for each in nodes]
        != []
    )
    for metadata in (each.metadata for each in documents):
        assert 0 <= metadata["rerank_score"] <= 3
        assert -1 <= metadata["authority"] <= 4
        assert metadata["date"] is None or metadata["date"].endswith("+08:00")


def test_the_loader_the_reader_and_both_sets_of_tools_replay_alike(web):
    inputs = {"urls": tape.URLS, "queries": tape.QUESTIONS[0], "raise_on_error": False}
    loaded = [each.page_content for each in langchain.DeepSeekSearchLoader(**inputs).load()]
    assert loaded == [each.text for each in llama_index.DeepSeekSearchReader(**inputs).load_data()]
    assert len(loaded) > len(tape.URLS)
    search, fetch = langchain.DeepSeekSearchToolkit().get_tools()
    spec = llama_index.DeepSeekSearchToolSpec()
    assert search.invoke(tape.QUESTIONS[0]) == str(spec.deepseek_search(tape.QUESTIONS[0]))
    assert fetch.invoke({"urls": tape.URLS}) == str(spec.deepseek_fetch(tape.URLS))


def test_another_query_is_not_answered_from_the_cassette(web):
    with pytest.raises(CannotOverwriteExistingCassetteException):
        core.DeepSeekSearchClient().search("never recorded", 5)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, core.InvalidRequestError),
        (401, core.AuthenticationError),
        (402, core.InsufficientBalanceError),
        (429, core.RateLimitError),
        *((status, core.PageUnavailableError) for status in (403, 404, 500, 504)),
    ],
)
def test_each_recorded_error(status, error):
    with tape.replaying("errors"), pytest.raises(error) as caught:
        core.DeepSeekSearchClient(max_retries=0).fetch(tape.failing_url(status))
    assert caught.value.status == status
    assert caught.value.request_id


@pytest.mark.parametrize("has_key", [False, True])
def test_the_demo_runs_and_says_where_its_answers_come_from(request, has_key):
    vendor = request.getfixturevalue("vendor") if has_key else None
    shown = subprocess.check_output([sys.executable, "-m", "scripts.demo"], text=True, cwd=ROOT)
    assert (f"Live, against {vendor.base_url}" if has_key else "Replaying cassettes") in shown
    assert shown.count("[Source 1]") == 1
    assert shown.count("\n[S-") > 2
    assert "Indexed 2 pages" in shown


@pytest.fixture
def capture():
    """Reads real responses, which others published and we may not copy."""
    if not (folder := os.environ.get("DEEPSEEK_CAPTURES")):
        pytest.skip("DEEPSEEK_CAPTURES does not name a folder of real responses")
    return lambda name: json.loads(Path(folder, f"{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["search-en", "search-zh", "search-site"])
def test_the_agent_and_the_chain_on_real_searches(vendor, capture, name):
    real, real_page = capture(name)["body"], capture("fetch-october")[0]
    vendor.override = always(Reply(body=real | real_page["body"]))
    search, fetch = agent_messages("question", [real_page["url"]])
    prompt = rag_prompt("question")
    for raw, document in zip(real["results"], search.artifact, strict=True):
        metadata = document["metadata"]
        assert document["page_content"] in search.content
        assert name != "search-en" or document["page_content"] == raw["summary"]
        assert (metadata["rerank_score"], metadata["authority"]) == (
            raw["rerank_score"],
            raw["authority"],
        )
        assert metadata["url"] == raw["url"].partition("#")[0]
        assert all(f"{metadata['source']} | " in text for text in (search.content, prompt))
    assert "\n...\nthe\n...\n" not in search.content + prompt
    if name == "search-site":
        whole = "An exception is thrown if the database is not open."
        assert all(whole in text and "});" not in text for text in (search.content, prompt))
        assert "Fetch the page for more" in search.content
    assert name != "search-en" or "| 2024-05-08 |" in prompt
    assert "const sqlite = require('node:sqlite');" in fetch.content


def test_an_index_of_real_pages(vendor, capture):
    real = {each["url"]: Reply(each["status"], each["body"]) for each in capture("fetch-october")}
    vendor.override = lambda request: real[request.body["url"]]
    with pytest.raises(core.IncompleteLoadError) as caught:
        indexed_texts(list(real))
    errors = caught.value.failures.values()
    assert sorted(error.status for error in errors if error.status) == [404, 504]
    stubs = [str(error) for error in errors if not error.status]
    assert stubs
    assert all("only its title" in each for each in stubs)
    texts = indexed_texts([url for url in real if url not in caught.value.failures])
    assert len(texts) == 7 - len(stubs)
    assert "\\" not in "".join(texts)


def test_real_odd_urls(vendor, client, capture):
    raw = capture("odd-urls")
    vendor.script(results(*raw))
    fragments = [hit.url.partition("#")[2] for hit in client.search("x")]
    assert fragments == [""] * (len(raw) - 1) + ["windows"]


def test_real_errors(vendor, client, capture):
    vendor.script(*(Reply(each["status"], each["body"]) for each in capture("errors")))
    for error in (core.AuthenticationError, core.InvalidRequestError, core.PageUnavailableError):
        with pytest.raises(error, match="request id 00000000-"):
            client.fetch("example.com")
