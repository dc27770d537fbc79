"""Every Python block in the docs, and every example, runs."""

import asyncio
import inspect
import json
import re
import runpy
import sys
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from types import SimpleNamespace

import pytest
from llama_index.core import MockEmbedding, Settings

from deepseek_search_core import DeepSeekSearchClient
from deepseek_search_core.testing import Reply

from .models import ScriptedLLM
from .support import ROOT, sent

MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("cassettes/*.md")])


def python_blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def chat(request):
    """A scripted model behind the real ChatDeepSeek: it searches once, then repeats the text."""
    if not request.path.endswith("/chat/completions"):
        return None
    last, tools = request.body["messages"][-1], request.body.get("tools")
    message = {"role": "assistant", "content": last["content"]}
    if tools and last["role"] == "user":
        function = {"name": tools[0]["function"]["name"], "arguments": '{"query": "tides"}'}
        message |= {
            "content": "",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        }
    if request.body.get("stream"):
        return Reply(body="".join(events(message)), headers={"content-type": "text/event-stream"})
    return Reply(
        body={"id": "1", "model": "scripted", "choices": [{"index": 0, "message": message}]}
    )


def events(message):
    calls = [call | {"index": 0} for call in message.get("tool_calls", [])]
    pieces = [{"content": each} for each in re.findall(".{1,7}", message["content"], re.DOTALL)]
    for delta in ({"role": "assistant", "content": "", "tool_calls": calls}, *pieces):
        chunk = {"id": "1", "model": "scripted", "choices": [{"index": 0, "delta": delta}]}
        yield f"data: {json.dumps(chunk)}\n\n"
    yield "data: [DONE]\n\n"


@pytest.fixture
def world(fast_vendor, monkeypatch, tmp_path):
    fast_vendor.override = chat
    monkeypatch.setenv("DEEPSEEK_API_BASE", fast_vendor.base_url)
    monkeypatch.setattr(Settings, "_embed_model", MockEmbedding(embed_dim=8))
    monkeypatch.setattr(
        Settings, "_llm", ScriptedLLM(turns=[[("deepseek_search", {"query": "x"})]])
    )
    monkeypatch.chdir(tmp_path)
    return fast_vendor


@pytest.mark.parametrize(
    "path", [each for each in MANUAL if python_blocks(each)], ids=lambda p: p.name
)
def test_the_python_blocks_of_a_page_run_in_order(world, path):
    names = {"__name__": "manual"}
    for block in python_blocks(path):
        running = eval(compile(block, path.name, "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(running):
            asyncio.run(running)
    assert all(request.status == 200 for request in world.requests)


@pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)
def test_links_lead_to_files(path):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text("utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_every_setting_and_its_variable_is_in_the_table():
    table = (ROOT / "docs/client.md").read_text("utf-8")
    settings = inspect.signature(DeepSeekSearchClient).parameters.keys() - {
        "api_key",
        "base_url",
        "transport",
        "on_call",
    }
    assert all(f"| `{name}` | `DEEPSEEK_SEARCH_{name.upper()}` |" in table for name in settings)


def run_example(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize("name", ["research_agent.py", "research_agent_llamaindex.py"])
def test_the_research_agent_lists_the_sources_that_it_cited(world, monkeypatch, capsys, name):
    monkeypatch.setattr(ScriptedLLM, "answer", lambda _, messages: messages[-1].content)
    # That package would hold `openai` back for the whole suite, so it is not installed.
    package = SimpleNamespace(OpenAILike=lambda **_: Settings.llm)
    monkeypatch.setitem(sys.modules, "llama_index.llms.openai_like", package)
    shown = run_example(name, monkeypatch, capsys)
    assert "[[5]](https://example." in shown
    assert shown.partition("Sources:")[2].partition("Claim:")[0].count("](https://example.") == 5


def test_the_rag_chain_gives_dated_citations(world, monkeypatch, capsys):
    assert re.search(
        r"1\. \[.*\]\(https://.*\) \(\d{4}-\d\d-\d\d\)",
        run_example("rag_chain.py", monkeypatch, capsys),
    )


@pytest.mark.parametrize(("answer", "searches"), [("y", ["tides"]), ("n", [])])
def test_a_call_is_paid_for_only_once_a_person_approves(
    world, monkeypatch, capsys, answer, searches
):
    monkeypatch.setattr("builtins.input", lambda _question: answer)
    shown = run_example("approve_calls.py", monkeypatch, capsys)
    assert sent(world) == searches
    assert f"Spent ${0.00075 * len(searches):.5f}" in shown
