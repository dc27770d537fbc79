"""The public layer: what adapters may use, the types, and the options."""

import ast
import asyncio
import copy
import subprocess
import sys
import traceback
from importlib import import_module
from unittest import mock

import httpx2
import pytest

import deepseek_search_core as core
import langchain_deepseek_search as langchain
import llama_index_deepseek_search as llama_index
from deepseek_search_core import DeepSeekSearchClient, Page, SearchResult, components, providers
from scripts import generate

from .support import ROOT, sent

ADAPTERS = [*ROOT.glob("*_deepseek_search/*.py"), *ROOT.glob("deepseek_search_cli/*.py")]
TOOLS = [
    components.SearchTool,
    components.FetchTool,
    components.Toolkit,
    langchain.DeepSeekSearchTool,
    langchain.DeepSeekFetchTool,
    langchain.DeepSeekSearchToolkit,
    llama_index.DeepSeekSearchToolSpec,
]
# Each class that searches, and how to make it search.
SEARCHES = {
    components.SearchTool: lambda it: it.call({"query": "tides"}),
    components.Toolkit: lambda it: it.tools()[0].call({"query": "tides"}),
    components.Retriever: lambda it: it.retrieve("tides"),
    components.Loader: lambda it: it.load(queries="tides"),
    langchain.DeepSeekSearchTool: lambda it: it.invoke("tides"),
    langchain.DeepSeekSearchToolkit: lambda it: it.get_tools()[0].invoke("tides"),
    langchain.DeepSeekSearchRetriever: lambda it: it.invoke("tides"),
    langchain.DeepSeekSearchLoader: lambda it: it.load(queries="tides"),
    llama_index.DeepSeekSearchToolSpec: lambda it: it.deepseek_search("tides").text,
    llama_index.DeepSeekSearchRetriever: lambda it: it.retrieve("tides"),
    llama_index.DeepSeekSearchReader: lambda it: it.load_data(queries="tides"),
}
FETCHES = {
    components.FetchTool: lambda it: it.call({"urls": ["a.com"]}),
    components.Loader: lambda it: it.load(urls="a.com"),
    langchain.DeepSeekFetchTool: lambda it: asyncio.run(it.ainvoke("a.com")),
    langchain.DeepSeekSearchLoader: lambda it: list(it.lazy_load(urls="a.com")),
    llama_index.DeepSeekSearchToolSpec: lambda it: it.deepseek_fetch("a.com").text,
    llama_index.DeepSeekSearchReader: lambda it: asyncio.run(it.aload_data("a.com")),
}


def name_of(kind):
    return f"{kind.__module__.partition('_')[0]}.{kind.__name__}"


def private_names(paths):
    """What these files define or assign under an underscored name."""
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    names = {getattr(node, "name", None) for node in nodes if not isinstance(node, ast.alias)}
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    names |= {getattr(node, "attr", None) or getattr(node, "id", None) for node in stores}
    return {name for name in names if name and name[0] == "_" and not name.endswith("__")}


def test_adapters_use_only_public_names():
    forbidden = private_names(ROOT.glob("deepseek_search_core/**/*.py"))
    problems = []
    for path in ADAPTERS:
        own = private_names([path])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and "deepseek_search_core" in (node.module or ""):
                public = [] if "._" in node.module else import_module(node.module).__all__
                problems += [
                    (path.name, it.name)
                    for it in node.names
                    if it.name not in public
                    and f"{node.module}.{it.name}" not in generate.PUBLIC_MODULES
                ]
            elif isinstance(node, ast.Import):
                problems += [(path.name, it.name) for it in node.names if "core._" in it.name]
            elif isinstance(node, ast.Attribute) and node.attr in forbidden - own:
                problems.append((path.name, node.attr))
    assert len(ADAPTERS) > 20
    assert problems == []


def test_the_keyword_types_and_the_reference_follow_the_source():
    stale = [path for path, text in generate.files() if (ROOT / path).read_text("utf-8") != text]
    assert stale == [], "run python -m scripts.generate"


def test_mypy_accepts_right_options_and_rejects_wrong_ones():
    """Each `type: ignore` in the file must be needed, or strict mypy reports it."""
    command = [sys.executable, "-m", "mypy", "tests/typed_usage.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout


class Offline(DeepSeekSearchClient):
    async def asearch(self, query, max_results=10, need_content=False, **options):
        return [SearchResult(url="https://a.com/", summary="Overridden", content="Overridden")]

    async def afetch(self, url, *, refresh=False):
        return Page(url="https://a.com/", content="Overridden")


@pytest.mark.parametrize("mocked", [False, True])
@pytest.mark.parametrize(
    ("kind", "use"), [*SEARCHES.items(), *FETCHES.items()], ids=lambda it: it.__name__
)
def test_a_subclass_or_a_mock_sees_every_call(vendor, kind, use, mocked):
    client = Offline()
    if mocked:
        client = mock.create_autospec(DeepSeekSearchClient, instance=True)
        client.asearch.side_effect, client.afetch.side_effect = Offline().asearch, Offline().afetch
    assert "Overridden" in repr(use(kind(client=client)))
    assert vendor.requests == []


def test_the_clients_own_methods_go_through_the_async_ones(vendor):
    client = Offline()
    texts = [client.search("x")[0], client.fetch("b.com"), *client.fetch_many(["c.com"])]
    assert [each.content for each in texts] == ["Overridden"] * 3
    assert vendor.requests == []


@pytest.mark.parametrize("kind", SEARCHES, ids=name_of)
def test_an_assigned_option_is_checked_and_applied(vendor, kind):
    thing = kind(before="2100")
    twin = copy.copy(thing)
    thing.include_domains = "a.com"
    for name, value in [("after", "soon"), ("after", "2200"), ("min_score", 9), ("aftr", 1)]:
        with pytest.raises(core.InvalidRequestError):
            setattr(thing, name, value)
    with pytest.raises(core.ConfigurationError, match="assign a client"):
        thing.base_url = "https://gateway.example"
    thing.client = client = vendor.client()
    SEARCHES[kind](thing)
    assert sent(vendor) == ["tides site:a.com before:2100-01-01"]
    assert (thing.include_domains, twin.include_domains) == (("a.com",), ())
    assert client.usage.requests == 1


def test_an_assigned_setting_is_checked_and_applied(client):
    client.search("tides")
    client.max_spend_usd = 0.00075
    with pytest.raises(core.ConfigurationError, match="timeout"):
        client.timeout = -1
    with pytest.raises(core.ConfigurationError, match="timout: no such setting"):
        client.timout = 3
    assert (client.max_spend_usd, client.timeout) == (0.00075, None)
    with pytest.raises(core.BudgetExceededError):
        client.search("currents")


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (components.Retriever, "retrieve"),
        (langchain.DeepSeekSearchRetriever, "invoke"),
        (llama_index.DeepSeekSearchRetriever, "retrieve"),
    ],
)
def test_none_for_one_call_keeps_the_constructors_value(vendor, kind, method):
    retriever = kind(include_domains="a.com", k=2)
    assert len(getattr(retriever, method)("tides", include_domains=None, k=None, mode=None)) == 2
    assert sent(vendor) == ["tides site:a.com"]


@pytest.mark.parametrize("empty", [[], "", " ", [""], set()])
@pytest.mark.parametrize("kind", [*TOOLS, langchain.DeepSeekSearchRetriever], ids=name_of)
def test_an_empty_allow_list_is_refused(vendor, kind, empty):
    with pytest.raises(core.ConfigurationError, match="None for no limit"):
        kind(include_domains=empty)
    limited = kind(include_domains="a.com")
    with pytest.raises(core.ConfigurationError, match="None for no limit"):
        limited.include_domains = empty
    assert limited.include_domains == ("a.com",)
    assert kind(include_domains=None).include_domains == ()


@pytest.mark.parametrize("keyword", ["exclude_domains", "max_results"])
async def test_a_tool_refuses_keywords_that_langchain_would_drop(vendor, keyword):
    tool = langchain.DeepSeekSearchTool()
    for method in (tool.invoke, tool.run):
        with pytest.raises(core.InvalidRequestError, match=keyword):
            method("tides", **{keyword: "a.com"})
    with pytest.raises(core.InvalidRequestError, match=keyword):
        await tool.ainvoke("tides", **{keyword: "a.com"})
    assert vendor.requests == []
    assert "tides" in tool.run("tides", color="blue", llm_prefix="Thought:")


SECRET = "hunter2"


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (DeepSeekSearchClient, {"redis_url": f"redis://ann:{SECRET}@127.0.0.1", "timeout": 0}),
        (DeepSeekSearchClient, {"redis_url": f"ann:{SECRET}@127.0.0.1"}),
        (DeepSeekSearchClient, {"base_url": f"https://ann:{SECRET}@gateway.example"}),
        (DeepSeekSearchClient, {"apikey": SECRET}),
        *(
            (kind, arguments)
            for kind in dict.fromkeys([DeepSeekSearchClient, *TOOLS, *SEARCHES])
            for arguments in ({"api_key": f"Bearer {SECRET}"}, {"api_key": SECRET, "nonsense": 1})
        ),
        *((kind, {"api_key": f"Bearer {SECRET}"}) for kind in (providers.Exa, providers.SearXNG)),
    ],
)
def test_a_failed_constructor_leaves_no_secret_in_its_traceback(vendor, kind, arguments):
    half_built = kind.__new__(kind)
    with pytest.raises((core.DeepSeekSearchError, TypeError)) as caught:
        half_built.__init__(**arguments)
    own_frames = caught.value.__traceback__.tb_next
    report = traceback.TracebackException(
        caught.type, caught.value, own_frames, capture_locals=True
    )
    assert SECRET not in "".join(report.format())
    assert kind.__name__ in repr(half_built)


def test_a_transport_that_is_not_httpxs_is_refused(vendor):
    with pytest.raises(core.ConfigurationError, match=r"httpx2\.MockTransport"):
        vendor.client(transport=httpx2.MockTransport(print))


@pytest.mark.parametrize(
    "start",
    [
        lambda client: client.asearch("tides"),
        lambda client: client.afetch_many(["a.com"]),
        lambda client: client.abalance(),
        lambda client: components.FetchTool(client=client).acall({"urls": ["a.com"]}),
        lambda client: components.Retriever(client=client).aretrieve("tides"),
        lambda client: components.Loader(client=client).aload(urls="a.com"),
    ],
)
def test_trio_gets_a_clear_error_before_any_request(vendor, client, start):
    with pytest.raises(core.ConfigurationError, match="trio"):
        start(client).send(None)  # as trio steps a coroutine, with no asyncio loop
    assert vendor.requests == []
