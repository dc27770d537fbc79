"""Nothing of one client's reaches another that should not have it, and idle state is freed."""

import asyncio

import httpx
import pytest

import deepseek_search_core as core
from deepseek_search_core import DeepSeekSearchClient, Page, SearchResult
from deepseek_search_core.components import FetchTool, Loader
from deepseek_search_core.testing import Reply

from .support import always, hit, results, run_python, sent


class Intranet:
    name = "intranet"

    def __init__(self):
        self.asked = []

    def search(self, query):
        self.asked.append(query.text)
        return [SearchResult(url="https://a.com/plan", summary="The private plan.")]

    def fetch(self, url):
        return Page(url=url, content="The private plan.")


def answering(title):
    body = results(hit(title=title)).body
    return httpx.MockTransport(
        lambda request: (
            httpx.Response(200, json=body)
            if request.url.path.endswith("search")
            else httpx.Response(404, json=Reply.error(404).body)
        )
    )


def test_a_client_sees_only_what_its_own_providers_gave(vendor):
    vendor.override = always(Reply.error(404))
    own = vendor.client(providers=[Intranet(), "deepseek"])
    assert own.search("plan")[0].provider == own.fetch("a.com/plan").provider == "intranet"
    with pytest.raises(core.PageUnavailableError):
        FetchTool(client=vendor.client()).call({"urls": ["a.com/plan"]})


def test_one_clients_timeouts_do_not_send_anothers_queries_elsewhere(vendor):
    vendor.search_latency, third_party = 0.3, Intranet()
    hasty = vendor.client(timeout=0.05, fallbacks=[Intranet()])
    assert [hasty.search(f"question {n}")[0].provider for n in range(4)] == ["intranet"] * 4
    assert vendor.client(fallbacks=[third_party]).search("tides")[0].provider == "deepseek"
    assert third_party.asked == []


def test_one_clients_broken_transport_does_not_either(vendor):
    def refuse(_request):
        raise httpx.ConnectError("no route")

    settings = {"fallbacks": [Intranet()], "max_retries": 0}
    broken = vendor.client(transport=httpx.MockTransport(refuse), **settings)
    assert [broken.search(f"question {n}")[0].provider for n in range(4)] == ["intranet"] * 4
    assert vendor.client(**settings).search("tides")[0].provider == "deepseek"


async def test_each_transport_has_its_own_answers_and_hits(vendor):
    clients = [vendor.client(transport=answering(title)) for title in "AB"]
    together = await asyncio.gather(*(each.asearch("tides") for each in clients))
    assert [hits[0].title for hits in together] == ["A", "B"]
    # A new transport may be given the address in memory of one that has gone.
    titles = [vendor.client(transport=answering(title)).search("x")[0].title for title in "CDEF"]
    assert titles == list("CDEF")
    assert await clients[0].arecall(hit()["url"])
    assert await vendor.client().arecall(hit()["url"]) is None


def test_an_async_provider_can_keep_its_connections(vendor):
    class Mirror:
        name = "mirror"
        http = httpx.AsyncClient(base_url=vendor.base_url)

        async def fetch(self, url):
            return Page(url=url, content=(await self.http.post("/", json={"url": url})).text)

    vendor.override = always(Reply(body="Mirrored"))
    client = DeepSeekSearchClient(providers=[Mirror()], max_retries=0)
    assert [client.fetch(f"a.com/{n}").content for n in range(4)] == ["Mirrored"] * 4
    assert len({request.connection for request in vendor.requests}) == 1


def test_providers_may_leave_deepseek_out_and_then_need_no_key(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_BASE", "https://gateway.example")
    monkeypatch.setenv("DEEPSEEK_SEARCH_FALLBACKS", "exa")
    client = DeepSeekSearchClient(providers=[Intranet()])
    assert client.search("plan")[0].provider == "intranet"
    assert (client.usage.by_provider, client.usage.cost_usd) == ({"intranet": 1}, 0)
    with pytest.raises(core.ConfigurationError, match="not among the providers"):
        client.balance()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"providers": []}, "empty"), ({"providers": "exa", "fallbacks": "jina"}, "not both")],
)
def test_an_unclear_chain_is_refused(vendor, settings, cause):
    with pytest.raises(core.ConfigurationError, match=cause):
        vendor.client(**settings)


def test_deepseek_can_come_last(vendor):
    first = Intranet()
    first.search = lambda _query: []
    assert vendor.client(providers=[first, "deepseek"]).search("tides")[0].provider == "deepseek"


def test_private_hosts_are_sent_to_no_other_provider(vendor):
    client = vendor.client(private_hosts="corp.example.com, wiki", fallbacks=[Intranet()])
    for url in ("https://docs.corp.example.com/plan", "http://wiki/plan"):
        with pytest.raises(core.AllProvidersFailedError, match="private_hosts"):
            client.fetch(url)
    assert vendor.requests == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("straße", "strasse"),
        ("STRAẞE", "STRASSE"),
        ("βόλος", "βόλοσ"),
        ("my_straße", "my_strasse"),
        ("نامه\u200cای", "نامهای"),
    ],
)
def test_hosts_that_idna_2003_confused_are_two_pages(vendor, client, one, other):
    pages = Loader(client=client, urls=[f"{one}.example.com", f"{other}.example.com"]).load()
    assert len({page.id for page in pages}) == len(sent(vendor, "url")) == 2


@pytest.mark.parametrize(
    ("typed", "ascii_form"),
    [
        ("straße", "xn--strae-oqa"),
        ("☃", "xn--n3h"),
        ("ΟΔΟΣ-1", "ΟΔΟΣ-1".encode("idna").decode()),
        ("my_bücher", "xn--my_bcher-95a"),
        ("stray\u200djoiner", "strayjoiner"),
    ],
)
def test_every_spelling_of_a_host_is_one_page(vendor, client, typed, ascii_form):
    client.fetch(f"{typed}.example.com")
    client.fetch(f"{ascii_form}.example.com")
    assert len(vendor.requests) == 1


def test_dropped_tenants_leave_no_key_and_a_bounded_number_of_accounts():
    code = """
        import gc, httpx
        from pydantic import SecretStr
        from deepseek_search_core import DeepSeekSearchClient
        from deepseek_search_core.components import SearchTool

        transport = httpx.MockTransport(lambda _: httpx.Response(200, json={"results": []}))
        for tenant in range(1300):
            account = {"api_key": f"key-{tenant}", "base_url": "http://127.0.0.1:9"}
            SearchTool(**account)
            DeepSeekSearchClient(**account, transport=transport).search("tides")
        gc.collect()
        kinds = [type(each).__name__ for each in gc.get_objects()]
        print(*map(kinds.count, ["SecretStr", "RateLimiter", "Ledger"]))
    """
    keys, accounts, ledgers = map(int, run_python(code).split())
    assert keys <= 2
    assert accounts == 1000
    assert ledgers <= 1001
