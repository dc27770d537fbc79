"""What holds between callers, whatever the others send."""

import asyncio
import copy
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import deepseek_search_core as core
from deepseek_search_core import DeepSeekSearchClient, Page, providers
from deepseek_search_core.testing import Reply, StandIn
from langchain_deepseek_search import DeepSeekSearchRetriever, DeepSeekSearchTool

from .support import always, hit, results, sent, wait_until

TENANTS = ["ann", "bob", "cyd"]
FAULTS = [*map(Reply.error, (500, 503, 504, 404)), Reply(fault="reset")]


def subject_of(request):
    return request.body.get("url") or request.body.get("query") or request.body["urls"][0]


async def traffic(client, tenant, chance):
    """A tenant's mix of searches, fetches and loads. Every one of them names the tenant."""
    calls = []
    for turn in range(8):
        pages = [f"https://{tenant}.example.org/{turn}/{n}?token={tenant}" for n in range(5)]
        start = chance.choice([client.asearch, client.afetch, client.afetch_many])
        given = pages if start == client.afetch_many else pages[0]
        calls.append(asyncio.create_task(start(given)))
        await asyncio.sleep(chance.random() / 10)
    return await asyncio.gather(*calls, return_exceptions=True)


@pytest.mark.parametrize("keys", ["one key", "own keys and one fallback"])
@pytest.mark.parametrize("seed", range(3))
async def test_no_caller_sees_or_pays_for_anothers_request(fast_vendor, keys, seed):
    chance, records = random.Random(seed), {tenant: [] for tenant in TENANTS}
    fault, after = chance.choice(FAULTS), chance.randrange(12)
    fast_vendor.override = lambda _it: fault if len(fast_vendor.requests) > after else None
    with StandIn(override=always(Reply.error(503))) as spare:
        shared = keys == "one key"
        clients = {
            tenant: DeepSeekSearchClient(
                fast_vendor.api_key if shared else f"key-{tenant}",
                base_url=fast_vendor.base_url,
                fallbacks=[] if shared else [providers.Tavily("key", spare.base_url)],
                on_call=records[tenant].append,
                timeout=2,
                outage_seconds=0.5,
            )
            for tenant in TENANTS
        }
        outcomes = await asyncio.gather(*(traffic(clients[it], it, chance) for it in TENANTS))
    named = Counter(it for each in fast_vendor.requests for it in TENANTS if it in subject_of(each))
    checks = len(fast_vendor.requests) - named.total()
    for tenant, seen in zip(TENANTS, outcomes, strict=True):
        shown = repr([seen, records[tenant]])
        assert [name for name in TENANTS if f"token={name}" in shown] == [tenant]
        assert named[tenant] <= clients[tenant].usage.requests <= named[tenant] + checks


def test_a_loads_check_repeats_only_its_own_page(fast_vendor):
    ann, bob = fast_vendor.client(), fast_vendor.client()
    fast_vendor.override = lambda it: Reply.error(500) if "dead" in it.body["url"] else None
    ann.fetch("https://ann.example.org/")
    bob.fetch_many([f"https://dead{n}.example.org/" for n in range(12)])
    assert sent(fast_vendor, "url").count("https://ann.example.org/") == 1
    assert ann.usage.requests == 1


async def test_an_error_is_not_shared_with_another_spelling_of_the_url(vendor):
    vendor.override = always(Reply.error(404, delay=0.2))
    calls = (vendor.client().afetch(f"a.com/page?mkt_tok={tenant}") for tenant in TENANTS)
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert [[it for it in TENANTS if it in str(error)] for error in errors] == [
        [tenant] for tenant in TENANTS
    ]


async def test_a_caller_that_has_left_pays_for_no_retry_of_anothers(vendor):
    ann, bob = vendor.client(), vendor.client()
    vendor.script(Reply.error(503, delay=1, headers={"Retry-After": "2"}))
    calls = [asyncio.create_task(client.asearch("tides")) for client in (ann, bob)]
    await asyncio.to_thread(wait_until, lambda: vendor.requests)
    calls[0].cancel()
    assert await calls[1]
    assert (ann.usage.billed_requests, bob.usage.billed_requests) == (0, 1)


class Lacking:
    name = "lacking"

    def search(self, _query):
        return []

    def fetch(self, _url):
        raise core.PageUnavailableError("Not here.")


@pytest.mark.parametrize("fallbacks", [[], [Lacking()]], ids=["alone", "with a fallback"])
@pytest.mark.parametrize("fault", FAULTS, ids=lambda it: it.fault or it.status)
async def test_requests_that_fail_by_themselves_fail_no_healthy_one(fast_vendor, fault, fallbacks):
    fast_vendor.override = lambda it: fault if "bad" in subject_of(it) else None
    bad, good = (fast_vendor.client(fallbacks=fallbacks, max_retries=0) for _ in range(2))
    for turn in range(3):
        failing = [bad.asearch(f"bad {turn} {n}") for n in range(12)]
        failing.append(bad.afetch_many([f"https://bad.example.org/{turn}/{n}" for n in range(12)]))
        await asyncio.gather(*failing, return_exceptions=True)
        assert await good.asearch(f"good {turn}")
        assert await good.afetch(f"https://good.example.org/{turn}")
        assert isinstance((await good.afetch_many([f"good.example.org/all/{turn}"]))[0], Page)


ASSIGNABLE = {
    "timeout": 5.0,
    "max_retries": 7,
    "search_qps": 50.0,
    "cache_ttl": 0.0,
    "max_spend_usd": 1.0,
    "budget_id": "ann",
    "private_hosts": ("wiki",),
    "on_call": id,
}


@given(st.lists(st.sampled_from(sorted(ASSIGNABLE)), min_size=1, max_size=3))
def test_an_assignment_changes_only_what_it_names(fast_vendor, names):
    keys = []

    def answer(request):
        keys.append(request.headers["authorization"])
        return results() if "tools" in request.path else results(hit())

    fast_vendor.override = answer
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("TAVILY_API_KEY", "first")
        environment.setenv("DEEPSEEK_SEARCH_OUTAGE_SECONDS", "7")
        client = DeepSeekSearchClient(
            fallbacks=[providers.Tavily(base_url=fast_vendor.base_url), "kagi"]
        )
        before, status = dict(client.settings), client.provider_status()
        for variable in ("DEEPSEEK_API_KEY", "TAVILY_API_KEY", "KAGI_API_KEY"):
            environment.setenv(variable, "second")
        environment.setenv("DEEPSEEK_BASE_URL", "http://127.0.0.1:9")
        environment.setenv("DEEPSEEK_SEARCH_OUTAGE_SECONDS", "8")
        for name in names:
            setattr(client, name, ASSIGNABLE[name])
        assert dict(client.settings) == before | {name: ASSIGNABLE[name] for name in names}
        assert client.provider_status() == status
        client.search("tides", refresh=True)
    assert keys == [f"Bearer {fast_vendor.api_key}", "Bearer first"]


def test_a_cap_on_one_objects_client_neither_stops_nor_counts_another(vendor):
    tool, retriever = DeepSeekSearchTool(), DeepSeekSearchRetriever()
    tool.client.max_spend_usd = 0.00075
    assert all(retriever.invoke(query) for query in ("waves", "currents"))
    assert "spend cap" not in tool.invoke("tides")
    assert "spend cap" in tool.invoke("storms")
    assert DeepSeekSearchTool().client.max_spend_usd is None


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_an_assignment_to_a_copy_leaves_the_original_alone(vendor, duplicate):
    client = vendor.client(budget_id="ann")
    duplicate(client).budget_id = "bob"
    assert client.budget_id == "ann"
