"""Each built-in fallback, against loopback replies that follow its documentation."""

import pickle
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

import pytest
from ddgs.engines import ENGINES

import deepseek_search_core as core
from deepseek_search_core import providers
from deepseek_search_core.testing import Reply, StandIn

from .support import always

URL, TITLE, TEXT, PAGE = "https://a.com/tides", "Tides & currents", "Noon's tide.", "Whole page."
BEARER = ("authorization", "Bearer their-key")
ROW = {"url": URL, "title": TITLE}
FILTERS = {"include_domains": "a.com", "exclude_domains": "old.a.com"}
DATES = {"after": "2026-09-01", "before": "2026-10-01"}


@dataclass
class Search:
    kind: type
    header: tuple
    path: str
    asks: dict
    """What it is sent for `FILTERS`, and `DATES` if it has them."""
    found: dict
    empty: Reply
    dated: bool = True


SEARCHES = [
    Search(
        providers.Tavily,
        BEARER,
        "/search",
        {"query": "tides", "max_results": 20, "include_published_date": True}
        | {"include_domains": ["a.com"], "exclude_domains": ["old.a.com"]}
        | {"start_date": "2026-08-31", "end_date": "2026-10-01"},
        {
            "results": [
                ROW
                | {"content": TEXT, "score": 0.9, "published_date": "Tue, 01 Sep 2026 10:00:00 GMT"}
            ]
        },
        Reply(body={"results": []}),
    ),
    Search(
        providers.Brave,
        ("x-subscription-token", "their-key"),
        "/res/v1/web/search",
        {"q": "tides site:a.com -site:old.a.com", "count": "20", "result_filter": "web"}
        | {"freshness": "2026-08-31to2026-10-01", "text_decorations": "false"},
        {
            "web": {
                "results": [
                    ROW | {"description": "Noon&#x27;s tide.", "page_age": "2026-09-01T22:00:00"}
                ]
            }
        },
        Reply(body={"type": "search", "query": {"original": "tides"}}),
    ),
    Search(
        providers.Exa,
        ("x-api-key", "their-key"),
        "/search",
        {
            "query": "tides",
            "numResults": 10,
            "includeDomains": ["a.com"],
            "contents": {"highlights": True},
        }
        | {
            "startPublishedDate": "2026-08-31T00:00:00.000Z",
            "endPublishedDate": "2026-10-01T00:00:00.000Z",
        },
        {"results": [ROW | {"highlights": [TEXT], "publishedDate": "2026-09-01T00:00:00.000Z"}]},
        Reply(body={"results": []}),
    ),
    Search(
        providers.Firecrawl,
        BEARER,
        "/v2/search",
        {"query": "tides", "limit": 20, "includeDomains": ["a.com"]},
        {"success": True, "data": {"web": [ROW | {"description": TEXT}]}},
        Reply(body={"success": True, "data": {}}),
        dated=False,
    ),
    Search(
        providers.Jina,
        BEARER,
        "/",
        {"q": "tides", "num": 20, "site": ["a.com"]},
        {"code": 200, "data": [ROW | {"description": TEXT, "content": "", "date": "Sep 1, 2026"}]},
        Reply(422, {"data": None, "message": "No search results available for query tides"}),
    ),
    Search(
        providers.Kagi,
        BEARER,
        "/api/v1/search",
        {"query": "tides", "limit": 50, "filters": {"after": "2026-08-31", "before": "2026-10-01"}}
        | {"lens": {"sites_included": ["a.com"], "sites_excluded": ["old.a.com"]}},
        {
            "data": {
                "search": [
                    {
                        "url": URL,
                        "title": "Tides &amp; currents",
                        "snippet": TEXT,
                        "time": "2026-09-01T03:54:26Z",
                    }
                ]
            }
        },
        Reply(body={"meta": {}, "data": {}}),
    ),
    Search(
        providers.SearXNG,
        BEARER,
        "/search",
        {"q": "tides site:a.com -site:old.a.com", "format": "json"},
        {"results": [ROW | {"content": TEXT, "publishedDate": "2026-09-01T00:00:00"}]},
        Reply(body={"results": [], "unresponsive_engines": []}),
    ),
    Search(
        providers.TinyFish,
        ("x-api-key", "their-key"),
        "/v1/search",
        {"query": "tides", "include_domains": "a.com", "exclude_domains": "old.a.com"}
        | {"after_date": "2026-08-31", "before_date": "2026-10-01"},
        {"results": [ROW | {"snippet": TEXT, "date": "2026-09-01", "position": 1}]},
        Reply(body={"results": []}),
    ),
]

FETCHES = [
    (
        providers.Tavily,
        "/extract",
        {"results": [{"url": URL, "raw_content": PAGE}], "failed_results": []},
        {"results": [], "failed_results": [{"url": URL, "error": "Not found"}]},
    ),
    (
        providers.Exa,
        "/contents",
        {"results": [ROW | {"text": PAGE}], "statuses": [{"id": URL, "status": "success"}]},
        {"results": [], "statuses": [{"status": "error", "error": {"tag": "CRAWL_NOT_FOUND"}}]},
    ),
    (
        providers.Firecrawl,
        "/v2/scrape",
        {"success": True, "data": {"markdown": PAGE, "metadata": {"statusCode": 200}}},
        {"success": True, "data": {"markdown": "Not found", "metadata": {"statusCode": 404}}},
    ),
    (
        providers.Jina,
        "/",
        {"data": ROW | {"content": PAGE}},
        {"data": {"content": "Not found", "warning": "Target URL returned error 404: Not Found"}},
    ),
    (
        providers.TinyFish,
        "/v1/fetch",
        {"results": [ROW | {"text": PAGE}], "errors": []},
        {"results": [], "errors": [{"url": URL, "error": "bot_blocked"}]},
    ),
]


@pytest.fixture
def other(vendor):
    """Another provider's server, while DeepSeek is down."""
    vendor.override = always(Reply.error(503))
    with StandIn() as server:
        yield server


@pytest.fixture
def client_of(vendor, other):
    def build(kind):
        fallback = kind(api_key="their-key", base_url=other.base_url)
        return vendor.client(fallbacks=[fallback], max_retries=0, cache_ttl=0)

    return build


@pytest.mark.parametrize("case", SEARCHES, ids=lambda case: case.kind.name)
def test_search(vendor, other, client_of, case):
    other.script(Reply(body=case.found), case.empty)
    client = client_of(case.kind)
    [hit] = client.search("tides", **FILTERS, **DATES if case.dated else {})
    assert (hit.url, hit.title, hit.summary, hit.provider) == (URL, TITLE, TEXT, case.kind.name)
    assert (hit.date and hit.date.date()) == (date(2026, 9, 1) if case.dated else None)
    assert hit.rerank_score is hit.authority is None
    assert client.search("nothing") == []

    request = other.requests[0]
    assert (request.path, request.body) == (case.path, case.asks)
    assert case.header in request.headers.items()
    assert vendor.api_key not in str(request.headers)
    assert "their-key" not in str(vendor.requests[0].headers)


@pytest.mark.parametrize(("kind", "path", "found", "failed"), FETCHES)
def test_fetch(other, client_of, kind, path, found, failed):
    other.script(Reply(body=found), Reply(body=failed))
    client = client_of(kind)
    page = client.fetch(URL)
    assert (page.url, page.content, page.provider) == (URL, PAGE, kind.name)
    assert other.requests[0].path == path
    assert other.requests[0].body.get("urls") == [URL] or other.requests[0].body["url"] == URL
    with pytest.raises(core.AllProvidersFailedError) as caught:
        client.fetch(URL)
    assert isinstance(caught.value.failures[kind.name], core.PageUnavailableError)


@pytest.mark.parametrize(
    ("kind", "found", "asks"),
    [
        (providers.Tavily, {"results": [ROW | {"raw_content": PAGE}]}, "include_raw_content"),
        (providers.Exa, {"results": [ROW | {"text": PAGE}]}, "'text': True"),
        (providers.Firecrawl, {"data": {"web": [ROW | {"markdown": PAGE}]}}, "scrapeOptions"),
    ],
)
def test_need_content(other, client_of, kind, found, asks):
    other.script(Reply(body=found))
    assert client_of(kind).search("tides", need_content=True)[0].content == PAGE
    assert asks in str(other.requests[0].body)


@pytest.mark.parametrize(
    ("kind", "status", "body", "error"),
    [
        (providers.Tavily, 401, {"detail": {"error": "bad: their-key"}}, core.AuthenticationError),
        (providers.Tavily, 432, {"detail": {"error": "plan limit"}}, core.InsufficientBalanceError),
        (
            providers.Brave,
            422,
            {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}},
            core.AuthenticationError,
        ),
        (providers.Brave, 429, {"error": {"code": "QUOTA_LIMITED"}}, core.InsufficientBalanceError),
        (
            providers.Exa,
            403,
            {"error": "filtered", "tag": "PROHIBITED_CONTENT"},
            core.InvalidRequestError,
        ),
        (
            providers.Firecrawl,
            402,
            {"success": False, "error": "no credits"},
            core.InsufficientBalanceError,
        ),
        (providers.Jina, 422, {"message": "upstream failed"}, core.InvalidRequestError),
        (
            providers.Kagi,
            400,
            {"errors": [{"code": "general.invalid_token"}]},
            core.AuthenticationError,
        ),
        (providers.SearXNG, 403, "<h1>Forbidden</h1>", core.ConfigurationError),
        (
            providers.SearXNG,
            200,
            {"results": [], "unresponsive_engines": [[name, "CAPTCHA"] for name in "abc"]},
            core.ServiceUnavailableError,
        ),
        (
            providers.TinyFish,
            429,
            {"error": {"details": {"reason": "free_allowance_exhausted"}}},
            core.InsufficientBalanceError,
        ),
    ],
)
def test_errors(other, client_of, caplog, kind, status, body, error):
    other.script(Reply(status, body))
    with pytest.raises(core.AllProvidersFailedError) as caught:
        client_of(kind).search("tides")
    assert type(caught.value.failures[kind.name]) is error
    assert "their-key" not in caplog.text + str(pickle.dumps(caught.value))


def test_a_fallback_gets_the_whole_question_where_it_takes_one(other, client_of):
    question = " ".join(f"tide{number}" for number in range(55))
    other.override = always(Reply(body={"results": [ROW]}))
    assert client_of(providers.Tavily).search(question).query == question
    client_of(providers.Brave).search(question)
    assert 30 < len(other.requests[1].body["q"].split()) <= 50


@pytest.mark.parametrize(
    ("written", "days"),
    [
        ("2 days ago", 2),
        ("A week ago", 7),
        ("Yesterday", 1),
        ("3 天前", 3),
        ("1个月前", 30),
        ("1 sec ago", 0),
        ("a few seconds ago", 0),
        ("Yesterday at 9:30 PM", 1),
        ("昨天 12:30", 1),
        ("两天前", 2),
        ("三周前", 21),
        ("半个月前", 15),
    ],
)
def test_a_date_filter_keeps_hits_with_relative_dates(other, client_of, written, days):
    stale = [
        {"url": f"{URL}/{age}", "date": age} for age in ("2 years ago", "9999 years ago", "soon")
    ]
    rows = [*stale, ROW | {"date": written}]
    other.script(Reply(body={"data": rows}), Reply(body={"results": rows}))
    for kind in (providers.Jina, providers.TinyFish):
        [hit] = client_of(kind).search("tides", max_age_days=40)
        age = datetime.now(timezone(timedelta(hours=8))) - hit.date
        assert timedelta(days) <= age < timedelta(days + 1, seconds=60)


@pytest.mark.parametrize("written", ["Sept 3, 2026", "3 Sept 2026", "2026/09/03"])
def test_other_spellings_of_a_day_are_read(other, client_of, written):
    other.script(Reply(body={"data": [ROW | {"date": written}]}))
    [hit] = client_of(providers.Jina).search("tides")
    assert str(hit.date.date()) == "2026-09-03"


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 3),
        ({"max_age_days": 7}, 20),
        ({"exclude_domains": "b.com"}, 20),
        ({"sort": "date"}, 20),
    ],
)
def test_jina_is_asked_for_spare_hits_only_with_a_filter(other, client_of, options, count):
    other.script(Reply(body={"data": []}))
    client_of(providers.Jina).search("tides", max_results=3, **options)
    assert other.requests[0].body["num"] == count


@pytest.mark.parametrize(
    ("query", "asks", "hosts"),
    [
        (
            "tides site:a.com",
            {"query": "tides", "limit": 10, "includeDomains": ["a.com"]},
            ["a.com"],
        ),
        ("tides site:gov", {"query": "tides site:gov", "limit": 20}, ["noaa.gov"]),
        (
            "tides site:gov OR site:a.com",
            {"query": "tides site:gov OR site:a.com", "limit": 20},
            ["a.com", "noaa.gov"],
        ),
        (
            "tides -site:gov -site:a.com",
            {"query": "tides", "limit": 20, "excludeDomains": ["a.com"]},
            ["b.com"],
        ),
    ],
)
def test_firecrawl_is_sent_only_whole_host_names(other, client_of, query, asks, hosts):
    rows = [{"url": f"https://{host}/"} for host in ("a.com", "b.com", "noaa.gov")]
    other.script(Reply(body={"data": {"web": rows}}))
    hits = client_of(providers.Firecrawl).search(query)
    assert other.requests[0].body == asks
    assert [hit.url for hit in hits] == [f"https://{host}/" for host in hosts]


@pytest.mark.parametrize("site", ["", " site:gov"])
def test_firecrawl_gets_at_most_500_characters(other, client_of, site):
    other.script(Reply(body={"data": {}}))
    client_of(providers.Firecrawl).search(" ".join(f"tide{n}" for n in range(200)) + site)
    assert 400 < len(other.requests[0].body["query"]) <= 500


def test_searxng_is_down_only_when_all_its_engines_seem_to_be(other, client_of):
    def empty(*engines, **fields):
        failed = [[engine, "Suspended: CAPTCHA"] for engine in engines]
        return Reply(body={"results": [], "unresponsive_engines": failed, **fields})

    client = client_of(providers.SearXNG)
    other.script(empty("a"), empty("a", "b", "c", suggestions=["tide"]))
    assert client.search("tides") == client.search("tides") == []
    other.script(Reply(body={"results": [ROW | {"engine": "d"}]}), empty("a", "b", "c"), empty("d"))
    assert client.search("tides")
    assert client.search("tides") == []
    with pytest.raises(core.AllProvidersFailedError, match=r"searxng.s engines failed: d \(\w"):
        client.search("tides")


def test_searxngs_limiter_is_named(other, client_of):
    other.override = always(Reply(429, "Too Many Requests"))
    with pytest.raises(core.AllProvidersFailedError, match=r"server\.limiter: false.*pass_ip"):
        client_of(providers.SearXNG).search("tides")


@pytest.mark.parametrize(
    ("kind", "field", "chinese", "unlisted"),
    [
        (providers.Tavily, "language", "zh", "xx"),
        (providers.Brave, "search_lang", "zh-hans", None),
        (providers.Firecrawl, "lang", "zh", "xx"),
        (providers.Jina, "hl", "zh-cn", None),
        (providers.SearXNG, "language", "zh", "xx"),
        (providers.TinyFish, "language", "zh", "xx"),
    ],
)
def test_one_language_is_passed_on_in_the_providers_spelling(
    other, client_of, kind, field, chinese, unlisted
):
    other.override = always(Reply(body={"results": [], "data": []}))
    for query in ("tides lang:zh", "tides lang:xx", "tides lang:en,zh"):
        client_of(kind).search(query)
    assert [request.body.get(field) for request in other.requests] == [chinese, unlisted, None]


def test_jina_is_not_asked_for_a_language_whose_dates_a_filter_would_drop(other, client_of):
    other.override = always(Reply(body={"data": []}))
    client_of(providers.Jina).search("tides", languages="de")
    client_of(providers.Jina).search("tides", languages="de", max_age_days=7)
    assert [request.body.get("hl") for request in other.requests] == ["de", None]


def test_a_bang_does_not_send_the_search_elsewhere(other, client_of):
    other.script(Reply(body={"results": []}))
    client_of(providers.SearXNG).search("css !important !!g :fr a != b")
    assert other.requests[0].body["q"] == 'css "!important" "!!g" ":fr" a "!=" b'


def test_keys_and_addresses_come_from_the_usual_variables(vendor, other, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_API_KEY", " their-key\n")
    monkeypatch.setenv("SEARXNG_URL", f"{other.base_url}/search")
    other.script(Reply(body={}), Reply(body={"results": [ROW]}))
    client = vendor.client(
        fallbacks=[providers.Brave(base_url=other.base_url), "SearXNG"], max_retries=0
    )
    pickled = pickle.dumps(client)
    assert pickle.loads(pickled).search("tides")[0].provider == "searxng"
    assert b"their-key" not in pickled
    assert other.requests[0].headers["x-subscription-token"] == "their-key"
    assert (other.requests[1].path, other.requests[1].headers.get("authorization")) == (
        "/search",
        None,
    )


@pytest.fixture
def duckduckgo(vendor, other, monkeypatch):
    """The real ddgs, left with no engine but this one, on loopback."""
    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setattr(engine, "search_url", f"{other.base_url}/html/")
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    return vendor.client(fallbacks="duckduckgo", max_retries=0, cache_ttl=0)


def test_duckduckgo(other, duckduckgo):
    result = f'<div class="result__body"><h2>{TITLE}</h2><a href="{URL}">{TEXT}</a></div>'
    other.script(Reply(body=f"<html><body>{result}</body></html>"), Reply(body="<html></html>"))
    [hit] = duckduckgo.search("tides", include_domains="a.com")
    assert (hit.url, hit.title, hit.summary, hit.provider) == (URL, TITLE, TEXT, "duckduckgo")
    assert other.requests[0].body["q"] == "tides site:a.com"
    assert duckduckgo.search("nothing", languages="de") == []
    assert [request.body["l"] for request in other.requests] == ["us-en", "de-de"]


def test_duckduckgo_is_never_swapped_for_other_engines(duckduckgo, monkeypatch):
    monkeypatch.setitem(ENGINES, "text", {})
    with pytest.raises(core.AllProvidersFailedError, match="no duckduckgo backend"):
        duckduckgo.search("tides")
