"""The chain's rules."""

import asyncio
import logging
import time
import uuid

import pytest

import deepseek_search_core as core
from deepseek_search_core import Page, SearchResult, providers
from deepseek_search_core.testing import Reply, StandIn
from langchain_deepseek_search import (
    DeepSeekFetchTool,
    DeepSeekSearchRetriever,
    DeepSeekSearchTool,
    format_documents,
)

from .support import always, results, urls


class Own:
    """A user's own provider."""

    def __init__(self, outcome=None):
        self.name = f"own-{uuid.uuid4().hex[:6]}"
        self.outcome, self.asked = outcome, []

    def search(self, query):
        self.asked.append(query)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        usual = [
            SearchResult(url="https://own.com/", summary="Rescued", rerank_score=3, authority=4)
        ]
        return usual if self.outcome is None else self.outcome

    async def fetch(self, url):
        self.asked.append(url)
        return Page(url=url, content="Rescued")


@pytest.fixture
def chain(vendor, caplog):
    caplog.set_level(logging.INFO, "deepseek_search")
    return lambda *fallbacks, **settings: vendor.client(
        fallbacks=fallbacks, max_retries=0, **settings
    )


def test_fallbacks_are_off_unless_asked_for(vendor, monkeypatch):
    vendor.override = always(Reply.error(503))
    with StandIn(override=always(Reply(body={"results": [{"url": "https://a.com/"}]}))) as searxng:
        monkeypatch.setenv("SEARXNG_URL", searxng.base_url)
        with pytest.raises(core.ServiceUnavailableError):
            vendor.client(max_retries=0).search("tides")
        monkeypatch.setenv("DEEPSEEK_SEARCH_FALLBACKS", "tavily, searxng")
        with pytest.raises(core.ServiceUnavailableError):
            vendor.client(max_retries=0, fallbacks=()).search("tides")
        assert searxng.requests == []
        assert vendor.client(max_retries=0).search("tides")[0].provider == "searxng"


@pytest.mark.parametrize("fallbacks", [["bing"], [object()], [Own], "exa,exa"])
def test_an_unusable_chain_is_refused(vendor, fallbacks):
    with pytest.raises(core.ConfigurationError, match="allback"):
        vendor.client(fallbacks=fallbacks)


@pytest.mark.parametrize(
    "reply", [*map(Reply.error, (503, 429, 401, 402)), Reply(fault="reset"), results()]
)
def test_providers_are_tried_in_turn_until_one_has_results(vendor, chain, caplog, reply):
    vendor.script(reply)
    broken, empty, working, spare = Own(RuntimeError("secret")), Own([]), Own(), Own()
    client = chain("tavily", broken, empty, working, spare)
    [hit] = client.search("tides")
    assert (hit.provider, hit.rerank_score, hit.authority) == (working.name, None, None)
    assert client.usage.by_provider == dict.fromkeys(
        ["deepseek", broken.name, empty.name, working.name], 1
    )
    for line in (
        "Skipped tavily: TAVILY_API_KEY",
        f"{broken.name} failed",
        f"{working.name} served",
    ):
        assert line in caplog.text
    assert "secret" not in caplog.text
    warned = any(record.levelname == "WARNING" for record in caplog.records)
    assert warned == (reply.status in (401, 402))


def test_a_working_deepseek_is_the_only_one_asked(chain):
    own = Own()
    assert chain(own).search("tides")[0].provider == "deepseek"
    assert own.asked == []


def test_invalid_requests_private_urls_and_the_cap_do_not_move_on(vendor, chain):
    own = Own()
    vendor.script(Reply.error(400), Reply.error(403))
    with pytest.raises(core.InvalidRequestError):
        chain(own).search("tides")
    refused = chain(own).fetch_many(["looks-public.example.com", "http://10.0.0.1/"])
    assert list(map(type, refused)) == [core.PageUnavailableError, core.InvalidRequestError]
    with pytest.raises(core.BudgetExceededError):
        chain(own, max_spend_usd=0).search("tides")
    assert own.asked == []


def test_if_all_fail_each_reason_is_given_and_if_one_had_nothing_it_is_empty(vendor, chain):
    vendor.override = always(Reply.error(503))
    broken = Own(TimeoutError())
    with pytest.raises(
        core.AllProvidersFailedError, match=r"HTTP 503.*TimeoutError.*KAGI_API_KEY"
    ) as caught:
        chain(broken, "kagi").search("tides")
    assert list(caught.value.failures) == ["deepseek", broken.name]
    assert chain(broken, Own([])).search("tides") == []


def test_a_wrong_key_that_nothing_rescues_still_stops_an_agent(vendor, chain):
    vendor.override = always(Reply.error(401))
    with pytest.raises(core.AllProvidersFailedError):
        DeepSeekSearchTool(client=chain("kagi")).invoke("tides")


def test_a_hanging_provider_leaves_time_for_the_next_and_is_then_rested(vendor, chain, monkeypatch):
    monkeypatch.setattr("deepseek_search_core._engine.retry.REST_SECONDS", 1.5)
    vendor.search_latency = 60
    own = Own()
    client = chain(own, timeout=2)
    assert [client.search(f"question {n}")[0].provider for n in range(6)] == [own.name] * 6
    assert client.usage.requests == 3

    vendor.search_latency = 0
    time.sleep(1.6)
    assert [client.search(f"later {n}")[0].provider for n in range(2)] == ["deepseek"] * 2


@pytest.mark.parametrize("status", [404, 500, 504])
def test_dead_links_never_rest_the_provider(vendor, chain, status):
    vendor.script(*[Reply.error(status)] * 5)
    own = Own()
    client = chain(own)
    assert [client.fetch(url).provider for url in urls(6)] == [own.name] * 5 + ["deepseek"]


def test_an_outage_in_a_large_load_soon_stops_the_requests(vendor):
    vendor.override = always(Reply.error(503))
    own = Own()
    assert {page.provider for page in vendor.client(fallbacks=[own]).fetch_many(urls(50))} == {
        own.name
    }
    assert len(vendor.requests) < 25


def test_one_domains_limit_does_not_rest_the_provider(vendor, chain):
    vendor.domain_qps["site0.example.com"] = 0
    own = Own()
    assert [page.provider for page in chain(own).fetch_many(urls(3))] == [own.name] * 3
    assert chain(own).fetch("other.example.com").provider == "deepseek"


async def test_our_own_queue_takes_no_time_from_a_fallback(vendor, chain):
    class Slow(Own):
        def search(self, query):
            time.sleep(1)
            return super().search(query)

    vendor.override = always(results())
    client = chain(Slow(), timeout=2, search_qps=5)
    assert all(await asyncio.gather(*(client.asearch(f"question {n}") for n in range(10))))


def test_two_providers_of_one_kind_share_no_answers(vendor, chain):
    vendor.override = always(results())
    for url in ("https://a.com/", "https://b.com/"):
        own = Own([SearchResult(url=url)])
        own.name = "handbook"
        assert chain(own).search("tides")[0].url == url


def test_a_rescue_is_cached_but_not_for_clients_without_that_fallback(vendor, chain):
    vendor.override = always(Reply.error(404))
    own = Own()
    assert chain(own).fetch("a.com/x.pdf") == chain(own).fetch("a.com/x.pdf")
    assert (len(vendor.requests), len(own.asked)) == (1, 1)
    with pytest.raises(core.PageUnavailableError):
        chain().fetch("a.com/x.pdf")


def test_filters_hold_for_every_provider(vendor, chain):
    vendor.override = always(results())
    days = {
        "https://a.com/new": "2026-05-01",
        "https://a.com/old": "2020-05-01",
        "https://a.com/undated": None,
        "https://b.com/": "2026-05-01",
    }
    own = Own([SearchResult(url=url, date=day) for url, day in days.items()])
    hits = chain(own).search("tides site:a.com", after="2026")
    assert [hit.url for hit in hits] == ["https://a.com/new"]
    assert (own.asked[0].text, own.asked[0].include_domains) == ("tides", ("a.com",))


def test_a_provider_whose_hits_could_not_pass_is_not_called(vendor, chain):
    vendor.override = always(results())
    own, undated = Own(), providers.Firecrawl("key", base_url=vendor.base_url)
    assert chain(own).search("a", min_score=1) == chain(own).search("b", min_authority=0) == []
    assert chain(undated).search("c", after="2026") == []
    assert (own.asked, len(vendor.requests)) == ([], 3)


def test_the_model_is_told_when_a_fallback_served(vendor, chain):
    vendor.override = always(Reply.error(503))
    own = Own()
    for tool in (DeepSeekSearchTool, DeepSeekFetchTool):
        text = tool(client=chain(own)).invoke("example.com")
        assert f"served by fallback {own.name}" in text
        assert "score" not in text


def test_a_provider_that_is_asked_first_is_not_called_a_fallback(vendor):
    own = Own()
    # The first is skipped for its missing key, and DeepSeek is never reached.
    client = vendor.client(providers=["kagi", own, "deepseek"])
    texts = [
        it(client=client).invoke("example.com") for it in (DeepSeekSearchTool, DeepSeekFetchTool)
    ]
    texts.append(format_documents(DeepSeekSearchRetriever(client=client).invoke("tides")))
    assert all(f"served by {own.name}" in text and "fallback" not in text for text in texts)
