"""One record of each call, and a client for each tenant."""

import asyncio
import contextvars
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler

import deepseek_search_core as core
from deepseek_search_core.testing import Reply, StandIn
from langchain_deepseek_search import (
    DeepSeekFetchTool,
    DeepSeekSearchRetriever,
    DeepSeekSearchTool,
    DeepSeekSearchToolkit,
)

from .models import langchain_model
from .support import run_python, wait_until


class Events(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_custom_event(self, name, data, **_):
        self.seen.append((name, json.loads(json.dumps(data))))


def test_each_call_leaves_one_record_and_one_debug_line(vendor, caplog):
    caplog.set_level(logging.DEBUG, "deepseek_search")
    records = []
    client = vendor.client(on_call=records.append)
    vendor.script(Reply.error(503, vendor.api_key))
    client.search("tides")
    client.search("tides")
    vendor.script(Reply.error(404))
    client.fetch_many(["a.com/gone"])
    client.fetch_many(["https://ann:hunter2@a.com/"])
    wait_until(lambda: len(records) == 4)

    retried, cached, gone, refused = records
    assert (retried.endpoint, retried.subject, retried.provider) == ("search", "tides", "deepseek")
    assert [each.status for each in retried.attempts] == [503, 200]
    assert (retried.cached, retried.cost_usd, retried.error) == (False, 0.00075, None)
    assert retried.seconds > retried.queued_seconds + 0.2
    assert (cached.cached, cached.attempts, cached.cost_usd) == (True, (), 0)
    assert (type(gone.error), gone.cost_usd, gone.cached) == (core.PageUnavailableError, 0, False)
    assert (type(refused.error), refused.provider) == (core.InvalidRequestError, None)
    lines = [each.getMessage() for each in caplog.records if each.levelno == logging.DEBUG]
    assert [line for line in lines if "CallRecord" in line] == list(map(repr, records))
    assert not any(secret in repr(records) for secret in (vendor.api_key, "hunter2"))


async def test_records_add_up_to_the_usage_with_shared_and_cancelled_calls(vendor):
    vendor.search_latency, records = 0.3, []
    client = vendor.client(on_call=records.append, search_qps=10)
    await asyncio.gather(*map(client.asearch, ["same", "same", "other"]))
    vendor.search_latency = 60
    call = asyncio.create_task(client.asearch("abandoned"))
    await asyncio.to_thread(wait_until, lambda: len(vendor.requests) == 3)
    call.cancel()
    await asyncio.to_thread(wait_until, lambda: len(records) == 4 and client.usage.cost_usd > 0.002)
    assert [each.cached for each in records].count(True) == 1
    assert max(each.queued_seconds for each in records) > 0.05
    assert sum(each.cost_usd for each in records) == pytest.approx(client.usage.cost_usd)


def test_a_failing_or_stuck_callback_harms_no_other_call(vendor, caplog):
    released = threading.Event()

    def callback(record):
        assert record.subject != "stuck" or released.wait(60)
        raise RuntimeError("broken")

    client = vendor.client(on_call=callback)
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(client.search, "stuck")
        wait_until(lambda: vendor.requests)
        assert all(client.search(query) for query in "ab")
        released.set()
        assert stuck.result()
    assert caplog.text.count("on_call raised RuntimeError") == 3


def test_a_callback_may_be_async_and_sees_the_callers_context(vendor):
    tenant, seen = contextvars.ContextVar("tenant"), []

    async def callback(_record):
        seen.append((tenant.get(), client.usage.requests))

    client = vendor.client(on_call=callback)
    tenant.set("seven")
    client.search("tides")
    wait_until(lambda: seen == [("seven", 1)])


def test_records_are_delivered_before_the_process_ends(vendor):
    code = """
        import time
        from deepseek_search_core import DeepSeekSearchClient

        client = DeepSeekSearchClient(on_call=lambda it: (time.sleep(0.3), print(it.subject)))
        client.search("tides")
    """
    assert run_python(code) == "tides"


@pytest.mark.parametrize("method", ["invoke", "ainvoke"])
@pytest.mark.parametrize("kind", [DeepSeekSearchTool, DeepSeekFetchTool, DeepSeekSearchRetriever])
async def test_langchains_callbacks_get_a_custom_event(vendor, kind, method):
    events = Events()
    result = getattr(kind(), method)("example.com", {"callbacks": [events]})
    await result if method == "ainvoke" else None
    [(name, data)] = events.seen
    assert name == "deepseek_search_call"
    assert (data["provider"], data["cost_usd"], len(data["attempts"])) == ("deepseek", 0.00075, 1)


@pytest.mark.parametrize("method", ["invoke", "ainvoke"])
async def test_a_failing_langchain_handler_harms_no_call(vendor, method):
    class Failing(BaseCallbackHandler):
        raise_error = True

        def on_custom_event(self, name, data, **_):
            raise RuntimeError("broken")

    result = getattr(DeepSeekSearchTool(), method)("tides", {"callbacks": [Failing()]})
    assert "tides" in (await result if method == "ainvoke" else result)


async def test_a_failed_call_is_in_the_event_stream(vendor):
    vendor.script(Reply.error(404))
    events = [each async for each in DeepSeekFetchTool().astream_events("a.com")]
    [event] = [each for each in events if each["event"] == "on_custom_event"]
    assert "HTTP 404" in event["data"]["error"]


@pytest.mark.parametrize("asynchronous", [False, True])
async def test_one_agent_serves_many_tenants_keys_and_caps(asynchronous):
    def client_of(config):
        return clients.get(config["configurable"]["tenant"])

    async def ask(runnable, given, tenant):
        config = {"configurable": {"tenant": tenant}}
        return (
            await runnable.ainvoke(given, config)
            if asynchronous
            else runnable.invoke(given, config)
        )

    def agent():
        model = langchain_model([("deepseek_search", {"query": "tides"})])
        return create_agent(model, tools=tools)

    tools = DeepSeekSearchToolkit(client=client_of).get_tools()
    retriever = DeepSeekSearchRetriever(client=client_of)
    with StandIn() as one, StandIn() as other:
        clients = {"ann": one.client(), "bo": other.client(max_spend_usd=0)}
        assert (await ask(agent(), {"messages": "?"}, "ann"))["messages"][2].status == "success"
        assert "spend cap" in (await ask(agent(), {"messages": "?"}, "bo"))["messages"][2].content
        assert await ask(retriever, "currents", "ann")
        with pytest.raises(core.ConfigurationError, match="must return"):
            await ask(retriever, "currents", "stranger")
        assert (len(one.requests), len(other.requests)) == (2, 0)
