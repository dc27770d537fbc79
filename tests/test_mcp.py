"""`dsearch mcp`, through the official client."""

import asyncio
import json
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
import yaml
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from deepseek_search_cli._mcp_server import SearchServer
from deepseek_search_core.components import Toolkit
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchToolkit

from .support import ROOT, free_port, is_listening, urls, wait_until

DSEARCH = str(Path(sys.executable).with_name("dsearch"))
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
READY = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def over_stdio(vendor, *arguments, log=sys.__stderr__):
    variables = vendor.environment | {"PYTHONPATH": str(ROOT)}
    server = StdioServerParameters(command=DSEARCH, args=list(arguments), env=variables)
    return Client(stdio_client(server, errlog=log))


@contextmanager
def http_server(*flags):
    port = free_port()
    command = [DSEARCH, "mcp", "--transport", "streamable-http", "--port", str(port), *flags]
    with subprocess.Popen(command) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.terminate()


async def check_the_tools(host):
    ours = DeepSeekSearchToolkit().get_tools()
    listed = (await host.list_tools()).tools
    calls = [{"query": "tides", "max_results": "2", "after": None}, {"urls": "example.com/a"}]
    for tool, twin, arguments in zip(listed, ours, calls, strict=True):
        shown = {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.input_schema,
        }
        assert shown == convert_to_openai_tool(twin)["function"]
        assert tool.annotations.read_only_hint
        result = await host.call_tool(tool.name, arguments)
        assert result.content[0].text == result.structured_content["text"] == twin.invoke(arguments)
        assert result.structured_content["sources"][0]["url"] in result.content[0].text


async def test_stdio_serves_the_tools_the_prompt_and_the_resources(vendor):
    async with over_stdio(vendor, "mcp") as host:
        await check_the_tools(host)
        prompts = [
            await host.get_prompt("web-research", {"topic": "tides", "depth": depth})
            for depth in ("quick", "standard", "deep")
        ]
        assert len({prompt.messages[0].content.text for prompt in prompts}) == 3
        assert "tides" in prompts[0].messages[0].content.text
        assert await host.get_prompt("web-research", {"topic": "tides", "depth": ""}) == prompts[1]
        with pytest.raises(MCPError, match="quick, standard, deep"):
            await host.get_prompt("web-research", {"topic": "tides", "depth": "huge"})
        assert "deepseek_fetch" in host.instructions
        operators, usage = (await host.list_resources()).resources
        spent = json.loads((await host.read_resource(usage.uri)).contents[0].text)
        assert (spent["requests"], spent["cost_usd"], spent["max_spend_usd"]) == (2, 0.0015, None)
        guide = (await host.read_resource(operators.uri)).contents[0].text
        assert "`-site:a.com`" in guide
        assert "1.5 and up is good" in guide


async def test_failures_are_tool_errors_that_the_model_can_act_on(vendor, tmp_path):
    vendor.script(Reply.error(401))
    with (tmp_path / "log").open("w") as log:
        async with over_stdio(vendor, "mcp", "--include-domains", "a.com", log=log) as host:
            for name, arguments, words in [
                ("deepseek_search", {"query": "tides site:b.com"}, "Allowed: a.com"),
                ("deepseek_search", {"query": "tides"}, "inform the user"),
            ]:
                result = await host.call_tool(name, arguments)
                assert result.is_error
                assert words in result.content[0].text
    assert "401" in (tmp_path / "log").read_text()


def in_process(vendor, **settings):
    return Client(SearchServer(Toolkit(client=vendor.client(**settings))))


async def test_dead_links_and_empty_searches_are_ordinary_results(vendor):
    for status in (404, 500, 504):
        vendor.add_page(f"a.com/{status}", "Text.", fetch_status=status)
    async with in_process(vendor, max_retries=0) as host:
        for name, arguments, words in [
            ("deepseek_fetch", {"urls": ["a.com/404"]}, "another source"),
            ("deepseek_fetch", {"urls": ["a.com/500", "a.com/504"]}, "a.com/504"),
            ("deepseek_search", {"query": "tides"}, "No results"),
        ]:
            result = await host.call_tool(name, arguments)
            assert not result.is_error
            assert words in result.content[0].text
            assert result.structured_content["sources"] == []
        vendor.script(Reply.error(503))
        assert (await host.call_tool("deepseek_fetch", {"urls": ["a.com/b"]})).is_error


async def test_the_usage_resource_shows_the_days_spend_under_a_daily_cap(vendor, tmp_path):
    async with in_process(vendor, daily_spend_usd=2, state_dir=tmp_path) as host:
        await host.call_tool("deepseek_search", {"query": "tides"})
        spent = json.loads((await host.read_resource("deepseek-search://usage")).contents[0].text)
    assert (spent["daily_spend_usd"], spent["spent_today_usd"]) == (2, 0.00075)


def test_standard_output_holds_nothing_but_protocol(vendor):
    vendor.script(Reply.error(401))
    search = {"name": "deepseek_search", "arguments": {"query": "tides"}}
    messages = [HELLO, READY, {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": search}]
    with subprocess.Popen(
        [DSEARCH, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        assert server.communicate()[0] == ""
    assert server.returncode == 0


def test_one_ctrl_c_ends_the_stdio_server_quietly(vendor):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([DSEARCH, "mcp"], text=True, **pipes) as server:
        print(json.dumps(HELLO), file=server.stdin, flush=True)
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        server.wait(30)
        assert server.stderr.read() == ""


async def test_http_serves_the_tools_and_checks_host_and_origin(vendor):
    with http_server() as url:
        async with Client(url) as host:
            await check_the_tools(host)
        async with httpx2.AsyncClient() as browser:
            for header, status in [
                ({"Host": "evil.example"}, 421),
                ({"Origin": "https://evil.example"}, 403),
            ]:
                assert (await browser.post(url, json=HELLO, headers=header)).status_code == status


async def test_a_token_is_checked_whenever_one_is_set(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_MCP_TOKEN", "open-sesame")
    with http_server() as url:
        async with httpx2.AsyncClient() as http:
            for header in ({}, {"Authorization": "Bearer open"}, {"Authorization": b"Bearer \xe9"}):
                assert (await http.post(url, json=HELLO, headers=header)).status_code == 401
            http.headers["Authorization"] = "Bearer open-sesame"
            async with Client(streamable_http_client(url, http_client=http)) as host:
                await check_the_tools(host)


FIVE_PAGES = {"name": "deepseek_fetch", "arguments": {"urls": urls(5)}}
FETCH = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": FIVE_PAGES}


def hangs_up(vendor):
    """Wait until the vendor has no connection left, so none of its endless answers is read."""
    wait_until(lambda: not asyncio.all_tasks(vendor._loop))


def test_a_stdio_client_that_leaves_stops_its_requests(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_FETCH_QPS", "0.01")
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([DSEARCH, "mcp"], text=True, **pipes) as server:
        print(*map(json.dumps, [HELLO, READY, FETCH]), sep="\n", file=server.stdin, flush=True)
        wait_until(lambda: vendor.requests)
        server.stdin.close()
        server.wait(30)
    assert len(vendor.requests) == 1


async def test_an_http_client_that_leaves_stops_its_requests(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_TIMEOUT", "600")
    vendor.override = lambda request: Reply(body="x" * 6000, fault="drip")
    with http_server() as url:
        # It goes without a word, as a host that has crashed does.
        with httpx2.Client(headers={"Accept": "application/json, text/event-stream"}) as http:
            if session := http.post(url, json=HELLO).headers.get("mcp-session-id"):
                http.headers["mcp-session-id"] = session
            http.post(url, json=READY)
            with http.stream("POST", url, json=FETCH):
                wait_until(lambda: vendor.requests)
        hangs_up(vendor)

        vendor.requests.clear()
        async with Client(url) as host:
            call = asyncio.create_task(host.call_tool("deepseek_fetch", {"urls": urls(10)[5:]}))
            await asyncio.to_thread(wait_until, lambda: vendor.requests)
            call.cancel()
        hangs_up(vendor)


def documented_commands():
    manual = (ROOT / "docs/mcp.md").read_text()
    [claude] = re.findall(r"^claude mcp add .* -- (.*)$", manual, re.MULTILINE)
    blocks = re.findall(r"```(?:json|yaml)\n(.*?)```", manual, re.DOTALL)
    pi, dsh, hermes = (yaml.load(block, yaml.BaseLoader) for block in blocks)
    servers = [
        pi["mcpServers"]["deepseek-search"],
        dsh[0]["insert"][0]["config"],
        hermes["mcp_servers"]["deepseek-search"],
    ]
    assert all(list(server["env"]) == ["DEEPSEEK_API_KEY"] for server in servers)
    return {tuple(shlex.split(claude)), *((each["command"], *each["args"]) for each in servers)}


async def test_the_documented_set_ups_start_the_server_and_text_only_says_things_once(vendor):
    structured = {}
    for command in documented_commands():
        assert command[:4] == (
            "uvx",
            "--from",
            "deepseek-search-integrations[mcp] @ git+URL",
            "dsearch",
        )
        async with over_stdio(vendor, *command[4:]) as host:
            search, _ = (await host.list_tools()).tools
            result = await host.call_tool(search.name, {"query": "tides"})
        assert "https://" in result.content[0].text
        structured[command[-1]] = (bool(search.output_schema), bool(result.structured_content))
    assert structured == {"mcp": (True, True), "--text-only": (False, False)}
