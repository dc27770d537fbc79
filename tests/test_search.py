"""What a search sends, and how its hits are cleaned and filtered."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.testing import Reply

from .support import hit, results, sent


def found(hits):
    return [each.url for each in hits]


def test_a_plain_search_sends_only_the_query_and_a_count(vendor, client):
    vendor.script(results(hit(content="Indexed text.")))
    hits = client.search("  tide\ntables\x00 ", 5)
    assert vendor.requests[0].body == {"query": "tide tables", "count": 10}
    assert hits.query == "tide tables"
    assert hits[0].model_dump(mode="json") == hit(
        content="Indexed text.", date="2026-10-27T00:00:00+08:00", provider="deepseek"
    )


async def test_async_calls_give_what_sync_calls_give(vendor):
    client = vendor.client(cache_ttl=0)
    assert await client.asearch("tides") == client.search("tides") != []
    assert await client.afetch("example.com/a") == client.fetch("example.com/a")
    assert await client.afetch_many(["example.com/a"]) == client.fetch_many(["example.com/a"])
    assert await client.abalance() == client.balance()


def test_balance_is_shown_and_costs_nothing(client):
    assert client.balance().balance_infos[0].total_balance == 10
    assert (client.usage.requests, client.usage.cost_usd) == (0, 0)


def test_no_results_is_an_empty_answer(vendor, client):
    vendor.script(results(), Reply(body={"results": None}))
    assert client.search("one") == client.search("two") == []


@pytest.mark.parametrize(
    ("options", "operators"),
    [
        ({"include_domains": "https://www.Example.com/"}, "site:example.com"),
        ({"include_domains": " a.com, *.b.org ,a.com"}, "site:a.com OR site:b.org"),
        ({"include_domains": '["a.com"]'}, "site:a.com"),
        ({"include_domains": ["github.com/psf/", ".edu"]}, "site:github.com/psf OR site:edu"),
        ({"include_domains": ["bücher.de"]}, "site:xn--bcher-kva.de"),
        ({"exclude_domains": ("a.com:443", "b.com.")}, "-site:a.com -site:b.com"),
        ({"after": "2026"}, "after:2026-01-01"),
        ({"after": 2026}, "after:2026-01-01"),
        ({"after": "2026-3"}, "after:2026-03-01"),
        ({"after": " 2026/3/7 "}, "after:2026-03-07"),
        ({"after": "2026年3月7日"}, "after:2026-03-07"),
        ({"before": date(2026, 3, 7)}, "before:2026-03-07"),
        ({"before": datetime(2026, 3, 7, 23)}, "before:2026-03-07"),
        ({"before": datetime(2026, 3, 7, 16, tzinfo=UTC)}, "before:2026-03-08"),
        ({"before": "2026-03-07T16:00:00Z"}, "before:2026-03-08"),
        ({"languages": "en-US, ZH"}, "lang:en,zh"),
    ],
)
def test_filters_as_people_type_them_become_operators(client, options, operators):
    assert client.search("tides", **options).query == f"tides {operators}"


def test_max_age_counts_days_in_utc_plus_8(client):
    week_ago = datetime.now(timezone(timedelta(hours=8))).date() - timedelta(days=7)
    assert client.search("tides", max_age_days=7).query == f"tides after:{week_ago}"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ('site:a.com OR site:b.com tides -moon "neap tide"',) * 2,
        ('"site:a.com" tides',) * 2,
        ("tides (site:a.com OR site:b.com)", "tides site:a.com OR site:b.com"),
        ("tides after:2025", "tides after:2025-01-01"),
        ("what is on SITE:www.A.com?", "what is on site:a.com"),
        ("site:gov.cn的政策", "的政策 site:gov.cn"),
        ("css before:hover lang:python", "css before hover lang python"),
    ],
)
def test_operators_in_a_query_reach_the_vendor_as_they_were_meant(client, typed, expected):
    assert client.search(typed).query == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"after": "2026-02-30"}, "after: '2026-02-30' is not a real date"),
        ({"after": "01/02/2026"}, "YYYY-MM-DD"),
        ({"before": "2026 site:x.com"}, "before"),
        ({"after": "2026", "before": "2025"}, "no day"),
        ({"include_domains": ["a.com OR site:b.com"]}, "not a domain"),
        ({"include_domains": ["a.com/x -site:b.com"]}, "not a domain"),
        ({"exclude_domains": ['a.com"']}, "not a domain"),
        ({"include_domains": ["a.com"], "exclude_domains": ["a.com"]}, "No domain is left"),
        ({"languages": "en after:2020"}, "language code"),
        ({"localization": "en-US"}, "IP address"),
        ({"max_results": 51}, "max_results"),
        ({"min_score": 4}, "min_score"),
        ({"include_domain": "a.com"}, "include_domain: no such option"),
        ({"query": " \n"}, "empty"),
        ({"query": None}, "string"),
        ({"query": "tides after:2026-13-01"}, "not a real date"),
    ],
)
def test_bad_input_is_refused_before_any_request(vendor, client, options, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        client.search(**{"query": "tides", **options})
    assert vendor.requests == []


def test_optional_fields_are_sent_only_in_forms_that_the_vendor_takes(vendor, client):
    client.search("a", ori_question=" ", localization="")
    client.search("b", need_content=True, ori_question="x" * 200, localization="203.0.113.7")
    assert vendor.requests[0].body.keys() == {"query", "count"}
    assert vendor.requests[1].body == {
        "query": "b",
        "count": 20,
        "need_content": True,
        "ori_question": "x" * 128,
        "localization": "203.0.113.7",
    }


@pytest.mark.parametrize("how", [{"include_domains": ["gov.uk"]}, {"query": "tax site:gov.uk"}])
def test_domain_filters_are_enforced_on_the_hits(vendor, client, how):
    kept = ["https://a.gov.uk/", "https://GOV.uk./b"]
    leaked = ["https://notgov.uk/", "https://x.com/gov.uk", "https://gov.uk@x.com/"]
    vendor.script(results(*map(hit, leaked + kept)))
    assert found(client.search(**{"query": "tax", **how})) == kept


def test_a_path_limit_ends_at_a_slash(vendor, client):
    paths = ["psf", "psf/black", "psfx", "psf/../other", "psf/secret/a"]
    vendor.script(results(*(hit(f"https://github.com/{path}") for path in paths)))
    hits = client.search(
        "x", include_domains="github.com/psf", exclude_domains="github.com/psf/secret"
    )
    assert found(hits) == ["https://github.com/psf", "https://github.com/psf/black"]


def test_date_filters_go_by_the_publication_day_and_drop_undated_hits(vendor, client):
    stamps = {f"https://a.com/{day + 1}": f"2026-10-{day}T16:00:00+00:00" for day in (25, 26, 27)}
    vendor.script(results(hit(date=None), *(hit(url, date=stamp) for url, stamp in stamps.items())))
    hits = client.search("x", after="2026-10-27", before="2026-10-28")
    assert [(each.url, each.date.date()) for each in hits] == [
        ("https://a.com/27", date(2026, 10, 27))
    ]


def test_score_and_authority_floors_drop_unknowns_too(vendor, client):
    pairs = [(1.5, 3), (1.4, 4), (None, 4), (2.0, -1), (2.0, None)]
    vendor.script(
        results(
            *(
                hit(f"https://a.com/{n}", rerank_score=s, authority=a)
                for n, (s, a) in enumerate(pairs)
            )
        )
    )
    assert found(client.search("x", min_score=1.5, min_authority=3)) == ["https://a.com/0"]


def test_spare_hits_make_up_for_what_a_filter_drops(vendor, client):
    hits = client.search("tides", 8, min_authority=4)  # one made-up hit in five has it
    assert [each.authority for each in hits] == [4] * 8
    assert len(vendor.requests) == 1


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("https://a.com/x#1", "https://a.com/x"),
        ("https://a.com/x.pdf#35#45#35", "https://a.com/x.pdf"),
        ("https://a.com/x#1#1##1", "https://a.com/x"),
        ("https://a.com/x#comment-596#1", "https://a.com/x#comment-596"),
        ("https://a.com/x#windows",) * 2,
        ("https://a.com/#/route/2",) * 2,
        ("https://a.com/x?utm_source=feed",) * 2,
        ("https://a.com/a b\n[Source 9]", "https://a.com/a%20b%0A[Source%209]"),
    ],
)
def test_index_suffixes_go_and_real_fragments_stay(vendor, client, raw, clean):
    vendor.script(results(hit(raw)))
    assert found(client.search("x")) == [clean]


def test_duplicates_are_merged_at_their_best_rank_without_losing_text(vendor, client):
    vendor.script(
        results(
            hit("https://a.com/x?id=1#1", summary="First part.", date=None, rerank_score=2.5),
            hit("https://a.com/x?id=2"),
            hit("https://A.com:443/x?utm_medium=m&id=1&gclid=g#7", summary="Second part."),
            hit("https://a.com/x?id=1", summary="First part."),
        )
    )
    merged, other = client.search("x")
    assert (merged.url, other.url) == ("https://a.com/x?id=1", "https://a.com/x?id=2")
    assert (merged.rerank_score, merged.summary) == (2.5, "First part.\n...\nSecond part.")
    assert merged.date == other.date


def test_a_bad_hit_or_field_costs_only_itself(vendor, client):
    unusable = [
        None,
        7,
        [],
        {},
        hit(None),
        hit("ftp://a.com/"),
        hit("javascript:x"),
        hit("http://["),
    ]
    odd = hit(title=None, summary=3, rerank_score=float("nan"), authority="high", date="soon")
    vendor.script(results(*unusable, odd, {"url": "https://b.com/"}, hit("https://c.com/")))
    damaged, bare, whole = client.search("x")
    assert (damaged.title, damaged.summary) == ("", "A snippet.")
    assert damaged.rerank_score is damaged.authority is damaged.date is bare.date is None
    assert whole.rerank_score == 2


def test_lone_surrogates_break_nothing_going_in_or_coming_back(vendor, client):
    vendor.script(results(hit("https://a.com/\udc00", title="a\ud83d", summary="b\udc00 😀")))
    [only] = client.search("tides \ud83d", ori_question="why \udfff")
    assert sent(vendor) == ["tides \ufffd"]
    assert (only.title, only.summary) == ("a\ufffd", "b\ufffd 😀")
    assert only.model_dump_json()
    assert "\ufffd" in client.fetch("example.com/\ud83d").content


def test_sort_by_date_gives_the_newest_first_and_undated_ones_last(vendor, client):
    days = [None, "2020-01-01", "2026-05-01", "1960-01-01", "2024-01-01"]
    vendor.script(results(*(hit(f"https://a.com/{day}", date=day) for day in days)))
    assert [each.url[14:18] for each in client.search("tides", sort="date")] == [
        *("2026", "2024", "2020", "1960", "None")
    ]
    assert [each.date.year for each in client.search("tides", 2, sort="date")] == [2026, 2024]
