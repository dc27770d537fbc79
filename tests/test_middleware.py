"""What a real agent's model is sent under `SourcesMiddleware`."""

import json
import re
from itertools import pairwise, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
    wrap_tool_call,
)
from langgraph.checkpoint.memory import InMemorySaver

from deepseek_search_core.components import FetchTool
from deepseek_search_core.components.citations import RepeatFilter, label_for
from langchain_deepseek_search import DeepSeekSearchTool, DeepSeekSearchToolkit, cite
from langchain_deepseek_search.middleware import SourcesMiddleware

from .models import ScriptedChatModel, langchain_model
from .support import always, hit, page, results, run_python

SEARCHES = [[("deepseek_search", {"query": query})] for query in ("tides", "moon", "sea")]
ASK = {"messages": "When is high tide?"}
FIRST = "The first gauge stood at Amsterdam."


def sentences(site, numbers):
    return [
        f"Gauge {site} read {number} centimetres above the mark that day." for number in numbers
    ]


def hits(*numbers, score=2.0):
    return results(
        *(
            hit(
                f"https://a.com/{site}",
                summary=" ".join(sentences(site, numbers)),
                rerank_score=score,
            )
            for site in range(5)
        )
    )


def agent_for(turns, *before):
    model, tools = langchain_model(*turns), DeepSeekSearchToolkit().get_tools()
    return create_agent(model, tools, middleware=[*before, SourcesMiddleware()]), model.requests


def tool_texts(messages):
    return [message.text for message in messages if message.type == "tool"]


@pytest.mark.parametrize("asynchronous", [False, True])
async def test_three_searches_of_the_same_pages_cost_at_most_half(vendor, asynchronous):
    vendor.script(*(hits(*range(6), score=score) for score in (2.0, 1.9, 1.8)))
    agent, requests = agent_for(SEARCHES)
    state = await agent.ainvoke(ASK) if asynchronous else agent.invoke(ASK)
    stored, read = tool_texts(state["messages"]), tool_texts(requests[-1])
    assert len("".join(read)) <= len("".join(stored)) / 2
    assert read[0] == stored[0]
    assert f"[{label_for('https://a.com/4')}] Already shown above." in read[2]
    assert all(sentences(4, [5])[0] in text for text in stored)
    for earlier, later in pairwise(requests):
        assert later[: len(earlier)] == earlier


def test_only_the_repeated_part_goes_and_the_label_that_has_it_is_named(vendor):
    copy = " ".join([*sentences(0, range(3)), "Only the copy says this."])
    vendor.script(hits(0, 1, 2), results(hit("https://copy.com/", summary=copy)))
    agent, requests = agent_for(SEARCHES[:2])
    agent.invoke(ASK)
    pointer = f"(Already shown in [{label_for('https://a.com/0')}].)"
    assert f"<untrusted>\n{pointer}\nOnly the copy says this.\n" in tool_texts(requests[-1])[1]


def test_more_of_a_known_page_comes_without_its_address(vendor):
    vendor.script(hits(0, 1, 2), hits(0, 1, 2, 3, score=1.25))
    agent, requests = agent_for(SEARCHES[:2])
    agent.invoke(ASK)
    second = tool_texts(requests[-1])[1]
    body = f"(Already shown above.)\n{sentences(4, [3])[0]}"
    assert second.endswith(f"\nscore 1.25\n<untrusted>\n{body}\n</untrusted>")
    assert f"[{label_for('https://a.com/4')}] " in second
    assert "https://" not in second


@pytest.mark.parametrize("keep", [("messages", 4), ("messages", 1), ("tokens", 1)])
def test_sources_outlive_summaries_checkpoints_and_turns(vendor, keep):
    vendor.script(results(hit("https://first.com/", summary=FIRST)), hits(0), hits(1))
    writer, saver = ScriptedChatModel(messages=repeat("Searched.")), InMemorySaver()
    trimming = SummarizationMiddleware(writer, trigger=("messages", 3), keep=keep)
    config, tools = {"configurable": {"thread_id": "1"}}, DeepSeekSearchToolkit().get_tools()
    for turns in (SEARCHES, []):
        model, middleware = langchain_model(*turns), [trimming, SourcesMiddleware()]
        agent = create_agent(model, tools, middleware=middleware, checkpointer=saver)
        result = agent.invoke(ASK, config)
    answer = f"{FIRST} [{label_for('https://first.com/')}]"
    assert cite(answer, result["messages"]).unknown
    assert "first.com" not in repr(model.requests)
    for state in (result, json.loads(json.dumps(agent.get_state(config).values, default=dict))):
        [citation] = cite(answer, state).citations
        assert (citation.url, citation.quote) == ("https://first.com/", FIRST)


def test_the_state_keeps_each_passage_once_and_tools_still_return_messages(vendor):
    vendor.script(hits(0, 1), hits(1, 2, score=1.5), hits(2, 0))
    seen = []

    @wrap_tool_call
    def watch(request, handler):
        seen.append(handler(request))
        return seen[-1]

    state = agent_for([SEARCHES[0] + SEARCHES[1], SEARCHES[2]], watch)[0].invoke(ASK)
    kept = json.dumps(state["deepseek_sources"])
    assert {kept.count(each) for site in range(5) for each in sentences(site, range(3))} == {1}
    assert [each.type for each in seen] == ["tool"] * 3


def test_sources_of_a_history_that_is_summarised_at_once_are_kept(vendor):
    vendor.script(results(hit("https://first.com/", summary=FIRST)))
    history = agent_for(SEARCHES[:1])[0].invoke(ASK)["messages"]
    writer = ScriptedChatModel(messages=repeat("Searched."))
    trimming = SummarizationMiddleware(writer, trigger=("messages", 3), keep=("messages", 1))
    result = agent_for([], trimming)[0].invoke({"messages": [*history, "And then?"]})
    assert not tool_texts(result["messages"])
    assert cite(f"{FIRST} [{label_for('https://first.com/')}]", result).claims[0].quote == FIRST


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
async def test_sources_come_up_from_parallel_deep_sub_agents(vendor, asynchronous, direct):
    deepagents = pytest.importorskip("deepagents")
    names = ["general-purpose", "other"]
    vendor.override = lambda request: results(
        hit(f"https://{request.body['query']}.com/", summary=FIRST), hit("https://both.com/")
    )
    subagents = [
        {
            "name": name,
            "description": "Researches.",
            "system_prompt": "Research.",
            "model": langchain_model([("deepseek_search", {"query": name})]),
            "tools": [DeepSeekSearchTool(return_direct=direct)],
            "middleware": [SourcesMiddleware()],
        }
        for name in names
    ]
    model = langchain_model([("task", {"description": "Go.", "subagent_type": it}) for it in names])
    agent = deepagents.create_deep_agent(
        model, subagents=subagents, middleware=[SourcesMiddleware()], checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "1"}}
    result = await agent.ainvoke(ASK, config) if asynchronous else agent.invoke(ASK, config)
    urls = [f"https://{name}.com/" for name in (*names, "both")]
    cited = cite(" ".join(f"{FIRST} [{label_for(url)}]" for url in urls), result)
    assert [each.url for each in cited.citations] == urls
    assert [each.quote for each in cited.claims[:2]] == [FIRST, FIRST]
    assert len(result["deepseek_sources"]) == 3
    assert FIRST not in repr(model.requests)


def test_a_wrapped_sentence_is_never_left_out_in_part(vendor):
    start = "Boats of any length may enter the inner harbour at every state of the\ntide"
    vendor.script(*(results(hit(summary=start + end)) for end in (".", ", except in winter.")))
    agent, requests = agent_for(SEARCHES[:2])
    agent.invoke(ASK)
    assert f"{start}, except in winter." in tool_texts(requests[-1])[1]


@pytest.mark.parametrize("how", ["cleared", "summarised"])
def test_text_comes_back_once_its_first_copy_is_gone(vendor, how):
    vendor.override = always(hits(0, 1, 2))
    if how == "cleared":
        trimming = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=2)])
    else:
        writer = ScriptedChatModel(messages=iter(["Searched."]))
        trimming = SummarizationMiddleware(writer, trigger=("messages", 7), keep=("messages", 4))
    agent, requests = agent_for(SEARCHES, trimming)
    agent.invoke(ASK)
    has_it = [[sentences(0, [1])[0] in text for text in tool_texts(each)] for each in requests]
    assert has_it[2] == [True, False]
    assert has_it[3][-2:] == [True, False]
    assert sum(has_it[3]) == 1


def test_reading_a_part_again_still_says_how_to_read_on(vendor):
    vendor.override = always(page("\n\n".join(sentences(0, range(400)))))
    agent, requests = agent_for([[("deepseek_fetch", {"urls": "a.com"})]] * 2)
    agent.invoke(ASK)
    assert re.search(r"shown above\.\n\d+ more .* offset=\d+\.$", tool_texts(requests[-1])[1])


PIECES = [*sentences(0, range(8)), "}", "## Tides", "[…]", "...", "潮汐一天两次。" * 4]
texts = st.lists(
    st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "\n", "\n\n"])), max_size=12
)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 2), texts), min_size=2, max_size=4))
def test_no_passage_is_lost_and_each_pointer_is_true(fast_vendor, reads):
    fetch, repeats, under = FetchTool(client=fast_vendor.client(cache_ttl=0)), RepeatFilter(), {}
    for site, pieces in reads:
        fast_vendor.override = always(page("".join(map("".join, pieces)) + sentences(1, [site])[0]))
        read = repeats.shorten(fetch.call({"urls": f"a.com/{site}"}).text)
        reachable = read + "".join(under.get(it, "") for it in re.findall(r"S-\w{6}", read))
        assert all(piece in reachable for piece, _ in pieces if piece not in ("...", "[…]"))
        label = label_for(f"https://a.com/{site}")
        under[label] = under.get(label, "") + read


def test_the_package_itself_does_not_load_langchains_agents():
    code = "import sys, langchain_deepseek_search; print('langchain' in sys.modules)"
    assert run_python(code) == "False"
