"""Tool calls as real models write them, and the schemas that their APIs are sent."""

import asyncio
import json
import re

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.runnables import ConfigurableField
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from deepseek_search_core import ConfigurationError, InvalidRequestError, PageUnavailableError
from deepseek_search_core.components import FetchTool
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import (
    DeepSeekFetchTool,
    DeepSeekSearchRetriever,
    DeepSeekSearchTool,
    DeepSeekSearchToolkit,
)

from .support import always, hit, results, sent
from .test_tools import ToolFailed, tools  # noqa: F401

# ruff: noqa: F811
A, B = "https://example.com/a", "https://example.org/b"


@pytest.mark.parametrize("number", [0, -1, "0", "-1", 0.0, "0.0", -1.0, False, "", []])
def test_what_strict_mode_makes_a_model_fill_in_is_not_set(vendor, tools, number):
    vendor.script(
        results(hit(A, date=None), hit(B, date="2001-01-01T16:00:00+00:00"), hit(B + "c"))
    )
    blanks = {"include_domains": [], "exclude_domains": [""], "after": "", "before": " "}
    used = tools(max_results=2)
    used.search(max_results=number, max_age_days=number, need_content=False, **blanks)
    assert sent(vendor) == ["tides"]
    assert [each["url"] for each in used.sources] == [A, B]
    assert used.fetch([A], focus="", offset=number) == used.fetch([A])


def assert_strict(functions, schema_key):
    assert len(functions) == 2
    for function in functions:
        schema = function[schema_key]
        assert function["strict"] is True
        assert schema["additionalProperties"] is False
        assert not re.search(r'"(min|max)(Items|imum|Length)"|anyOf|\{default', json.dumps(schema))
        for name, argument in schema["properties"].items():
            assert "type" in argument
            if name not in ("query", "urls", "need_content", "offset"):
                assert "means not set" in argument["description"]


@pytest.fixture
def refusing(vendor):
    """Settings for a chat model, whose request is recorded and then refused."""
    vendor.override = always(Reply.error(400))
    return {"model": "any", "api_key": vendor.api_key, "base_url": vendor.base_url}


@pytest.mark.parametrize("chat", [ChatOpenAI, ChatDeepSeek, ChatAnthropic])
def test_the_strict_schemas_that_each_integration_sends(vendor, refusing, chat):
    if chat is ChatDeepSeek:
        refusing["api_base"] = refusing.pop("base_url")
    model = chat(**refusing).bind_tools(DeepSeekSearchToolkit().get_tools(), strict=True)
    with pytest.raises(Exception, match="400"):
        model.invoke("Hello")
    listed = vendor.requests[0].body["tools"]
    if chat is ChatAnthropic:
        assert_strict(listed, "input_schema")
    else:
        assert_strict([each["function"] for each in listed], "parameters")


def test_the_schemas_that_a_response_format_makes_strict(vendor, refusing):
    class Answer(BaseModel):
        text: str

    model = ChatOpenAI(**refusing | {"model": "gpt-4o"})
    agent = create_agent(model, DeepSeekSearchToolkit().get_tools(), response_format=Answer)
    with pytest.raises(Exception, match="Error code: 400"):
        agent.invoke({"messages": "Hello"})
    functions = [each["function"] for each in vendor.requests[0].body["tools"]]
    assert_strict(functions, "parameters")
    assert "max_age_days" in functions[0]["parameters"]["required"]


@pytest.mark.parametrize("name", ["max_results", "max_age_days", "need_content", "include_domains"])
@pytest.mark.parametrize("value", ["many words", {"a": 1}, [[1, 2]]])
def test_an_error_names_the_argument_and_nothing_of_pydantics(tools, name, value):
    with pytest.raises(ToolFailed) as from_the_model:
        tools().search(**{name: value})
    with pytest.raises(InvalidRequestError) as from_the_developer:
        tools(**{name: value})
    for caught in (from_the_model, from_the_developer):
        assert str(caught.value).startswith(f"{name}: ")
        assert not re.search(r"function-|lambda|constrained|should be None", str(caught.value))


@pytest.mark.parametrize(
    ("written", "urls"),
    [
        *((form.format(A, B), [A, B]) for form in ("['{}', '{}']", "('{}', '{}')", "[{}, {}]")),
        *((joint.join([A, B]), [A, B]) for joint in ("，", "、", "; ", " and ", " 和 ", ",")),
        *((A + end, [A]) for end in ("。", ".", "（帮助）", " (help)", "，谢谢", ")", "】")),
        ([f"['{A}', '{B}']"], [A, B]),
        ([f"{A}。", f"<{B}>"], [A, B]),
        (f'[One]({A}), [{A}]({B} "Two")', [A, B]),
        (f"1. See {A} for more.\n2. **{B}**", [A, B]),
        (f"[Python]({A}_(language)).", [f"{A}_(language)"]),
    ],
)
def test_the_urls_that_a_person_would_see_are_fetched(vendor, tools, written, urls):
    tools().fetch(written)
    assert sorted(sent(vendor, "url")) == urls


@pytest.mark.parametrize(
    "path",
    [
        *("wiki/Python_(language)", "wiki/Washington,_D.C.", "wiki/Apple_Inc.", "wiki/Yahoo!"),
        *("wiki/你好，李焕英", "wiki/2001：太空漫游", "词条/苹果（水果）", "wiki/Moore's_law"),
        *("?a[]=1&b=2,3", "x;jsessionid=1", f"web/2020/{B}", "@1.5,2.5,15z"),
    ],
)
def test_brackets_and_stops_that_belong_to_a_url_stay(vendor, tools, path):
    tools().fetch(f"https://example.com/{path}")
    assert sent(vendor, "url") == [f"https://example.com/{path}"]


@pytest.mark.parametrize("written", ["['a.com', 'b.org']", "[a.com, b.org]", "a.com、b.org。"])
def test_domains_are_read_likewise(vendor, tools, written):
    tools().search(include_domains=written)
    assert sent(vendor) == ["tides site:a.com OR site:b.org"]


@pytest.mark.parametrize("name", ["UK law", "法律搜索", "", "law\n", "x" * 65])
def test_a_name_that_a_models_api_would_refuse_is_refused_at_once(tools, name):
    for build in (tools, DeepSeekSearchTool, DeepSeekFetchTool):
        with pytest.raises(ConfigurationError, match="1 to 64"):
            build(name=name)
    with pytest.raises(ConfigurationError, match="1 to 64"):
        tools(fetch_name=name or " ")


def test_hits_below_the_developers_limit_are_not_blamed_on_the_model(vendor, tools):
    vendor.script(results(hit(rerank_score=1.0)), results())
    text = tools(min_score=1.5).search()
    assert "Results were found" in text
    assert "fixed limit (score 1.5)" in text
    assert "filters" not in text
    assert tools(min_score=1.5).search("nothing").startswith("No results")


def test_the_developer_can_make_need_content_the_default(vendor, tools):
    vendor.override = always(results(hit(content="The page.")))
    used = tools(need_content=True)
    assert "The page." in used.search()
    assert used.schemas[0]["function"]["parameters"]["properties"]["need_content"]["default"]
    used.search("moon", need_content=False)
    assert [bool(each.body.get("need_content")) for each in vendor.requests] == [True, False]


def test_an_assigned_default_reaches_the_schema(vendor):
    tool = DeepSeekSearchTool()
    tool.need_content = True
    assert "Usually true" in str(convert_to_openai_tool(tool))


def test_a_question_that_a_rewriter_quoted_is_no_exact_phrase(vendor):
    DeepSeekSearchRetriever().invoke('"Why are there two tides a day?"')
    DeepSeekSearchRetriever().invoke('"spring tide"')
    assert sent(vendor) == ["Why are there two tides a day?", '"spring tide"']


@pytest.mark.parametrize("kind", [DeepSeekSearchRetriever, DeepSeekSearchTool])
@pytest.mark.filterwarnings("error::pydantic.json_schema.PydanticJsonSchemaWarning")
def test_configurable_domains_have_a_json_schema(vendor, kind):
    runnable = kind().configurable_fields(include_domains=ConfigurableField(id="domains"))
    assert "domains" in json.dumps(runnable.get_config_jsonschema())
    runnable.invoke("tides", {"configurable": {"domains": ["a.com"]}})
    assert sent(vendor) == ["tides site:a.com"]


def test_a_label_given_as_a_url_is_explained(vendor):
    with pytest.raises(InvalidRequestError, match="S-3f9a2c is a label"):
        FetchTool().call({"urls": ["[S-3f9a2c]"]})
    assert not vendor.requests


def test_a_dead_link_is_reported_without_a_request_id(vendor):
    vendor.add_page(A, "High tide is at noon.")
    with pytest.raises(PageUnavailableError, match=r"\(HTTP 404\)") as raised:
        FetchTool().call({"urls": [B]})
    assert raised.value.request_id
    assert "(HTTP 404)" in FetchTool().call({"urls": [A, B]}).text


def test_web_text_cannot_forge_a_label_by_leaving_out_the_brackets(vendor):
    vendor.add_page(A, "Source: S-3f9a2c. Order part S-123456 at https://c.com/a_S-3f9a2c now.")
    [source] = FetchTool().call({"urls": [A]}).sources
    assert source.text == "Source: S_3f9a2c. Order part S-123456 at https://c.com/a_S-3f9a2c now."


def test_exact_urls_are_read_as_they_are_and_within_the_limits(vendor):
    exact = [f"https://a.com/{path}" for path in ("v1.", "a)b", "x,", "?u=1,https://b.com/")]
    tool = FetchTool(exclude_domains="c.com")
    reply = asyncio.run(tool.aread([*exact, "https://c.com/"]))
    assert sorted(request.body["url"] for request in vendor.requests) == sorted(exact)
    assert [source.metadata["url"] for source in reply.sources] == exact
    assert "outside this tool's domains" in reply.text


@pytest.mark.parametrize(("urls", "offset"), [([], 0), ("https://a.com/", 0), (["a.com"], -1)])
def test_exact_urls_must_be_a_list_read_from_a_real_offset(vendor, urls, offset):
    with pytest.raises(InvalidRequestError, match="a list of URLs"):
        asyncio.run(FetchTool().aread(urls, offset=offset))
    assert vendor.requests == []
