"""A search that reads its hits, takes several queries, and leaves out clutter."""

import json
import sys
import threading

import pytest
import regex
from llama_index.core.utils import get_tokenizer

from deepseek_search_core import AuthenticationError
from deepseek_search_core.components import SearchTool
from deepseek_search_core.components.citations import label_for
from deepseek_search_core.testing import Reply

from .support import always, article, hit, page, results, sent
from .test_cli import dsearch
from .test_tools import FACT, LangChainTools, LlamaIndexTools, ToolFailed, bodies

STORY = "The harbour closed on Monday. Ferries will run again in May. The dose is 1.5 mg."


@pytest.fixture(params=[LangChainTools, LlamaIndexTools])
def tools(request, fast_vendor):
    return request.param


def site(name, **fields):
    text = f"The page of {name} has words of its own, which no other page has."
    return hit(f"https://{name}.com/", **{"summary": text} | fields)


def names(searcher):
    return [each["url"][8:-5] for each in searcher.sources]


def ten_hits(**eighth):
    hits = [site(f"s{n}", content=f"Dock {n} is here.\n\n{article(60)}") for n in range(10)]
    hits[7] |= eighth
    return results(*hits)


def by_query(**answers):
    def answer(request):
        found = answers[request.body["query"].split()[0]]
        return found if isinstance(found, Reply) else results(*map(site, found))

    return answer


@pytest.mark.parametrize(
    "eighth",
    [{"content": article(300, FACT, 250)}, {"summary": FACT}, {"summary": FACT, "content": ""}],
    ids=["page", "summary", "no page"],
)
def test_a_focus_reads_all_the_hits_of_one_request(vendor, tools, eighth):
    vendor.script(ten_hits(**eighth))
    searcher = tools()
    assert FACT in searcher.search(focus="When did the lighthouse keeper retire?")
    assert names(searcher) == ["s7", "s0", "s1", "s2", "s3"]
    assert searcher.sources[0]["position"] == 8
    assert FACT in searcher.texts[0]
    assert [(it.body["count"], it.body["need_content"]) for it in vendor.requests] == [(10, True)]


def test_a_focus_in_chinese_does_too(vendor, tools):
    fact = "灯塔看守人在一九六二年退休。"
    vendor.script(ten_hits(content="港口每天都要例行维护。\n" * 900 + fact))
    assert fact in tools().search(focus="灯塔看守人何时退休")


def test_without_a_focus_no_page_text_is_asked_for_and_the_client_gets_no_spares(vendor, tools):
    searcher = tools()
    searcher.search()
    assert (len(searcher.sources), vendor.requests[0].body.get("need_content", False)) == (5, False)
    assert len(vendor.client().search("tides", 5)) == 5


def test_need_content_keeps_the_summary_but_does_not_repeat_it(vendor, tools):
    vendor.script(results(hit(summary=f"{FACT}\n...\n{STORY}", content=f"{STORY}\n\nThe end.")))
    assert bodies(tools().search(need_content=True)) == [f"{FACT}\n...\n{STORY}\n\nThe end."]


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "one", "more_queries": ["two, too", "one"]},
        {"query": "one", "more_queries": "two, too"},
        {"query": ["one", "two, too"]},
        {"query": '["one", "two, too"]'},
        {"queries": ["one", "two, too"]},
    ],
)
def test_queries_are_fused_by_rank_and_each_page_comes_once(vendor, tools, arguments):
    vendor.override = by_query(**{"one": "abcd", "two,": "efcb"})
    searcher = tools()
    searcher.use(0, arguments)
    assert names(searcher) == list("bcaef")
    assert sorted(sent(vendor)) == ["one", "two, too"]


@pytest.mark.parametrize("focus", ["", "page of x"])
def test_the_best_hit_of_each_query_has_a_place(vendor, tools, focus):
    vendor.override = by_query(one="axy", two="bxy", three="cxy")
    searcher = tools(max_results=2)
    searcher.search("one", more_queries=["two", "three"], focus=focus)
    assert sorted(names(searcher)) == list("abc")


def test_queries_run_together_under_the_same_limits_and_budget(vendor):
    together = threading.Barrier(3, timeout=60)
    tool = SearchTool(include_domains="a.com", max_chars=900)
    tool.client.on_call = lambda _record: together.wait()
    reply = tool.call({"query": ["one", "two", "three"], "after": "2020"})
    assert sorted(sent(vendor)) == [
        f"{it} site:a.com after:2020-01-01" for it in ("one", "three", "two")
    ]
    assert not together.broken
    assert len(reply.text) <= 900


def test_a_query_that_fails_is_named_and_the_others_answer(vendor, tools):
    vendor.override = by_query(one=Reply.error(400), two="a", three="")
    searcher = tools(exclude_domains="x.com")
    text = searcher.search(["one", "two", "three", "four site:x.com"])
    assert all(it in text for it in ("for one failed", "x.com failed", "No results for: three"))
    assert names(searcher) == ["a"]
    with pytest.raises(ToolFailed, match=r"(?s)one failed.*one more failed"):
        searcher.search(["one", "one more"])


def test_a_wrong_key_raises_and_a_cap_holds(vendor):
    vendor.override = by_query(one="a", two=Reply.error(401), three="b")
    with pytest.raises(AuthenticationError):
        SearchTool().call({"query": ["one", "two"]})
    capped = vendor.client(max_spend_usd=0.001, cache_ttl=0)
    reply = SearchTool(client=capped).call({"query": ["one", "three"]})
    assert (len(reply.sources), len(reply.notes), capped.usage.requests) == (1, 1, 1)


@pytest.mark.parametrize("more", [list("abcde"), [{"q": "a"}]])
def test_too_many_queries_or_odd_ones_cost_nothing(vendor, tools, more):
    with pytest.raises(ToolFailed, match="more_queries"):
        tools().search(more_queries=more)
    assert vendor.requests == []


def test_the_schemas_stay_under_700_tokens(tools):
    assert len(get_tokenizer()(json.dumps(tools().schemas))) < 700


def test_a_quoted_phrase_is_shown_or_said_to_be_absent(vendor, tools):
    codes = [f"Error code ZX-9999{n} means that a pump has failed." for n in range(300)]
    with_it = "\n\n".join([*codes[:200], "See also zx-9999, which is rare.", *codes[200:]])
    reader, focus = tools(max_chars=900), 'pump failed error code "ZX-9999" -"valve"'
    for number, (text, is_there) in enumerate([(with_it, True), ("\n\n".join(codes), False)]):
        vendor.script(ten_hits(content=text), page(text))
        for reply in (
            reader.search(f"q{number}", focus=focus),
            reader.fetch(f"a.com/{number}", focus=focus),
        ):
            assert ("which is rare" in reply) == is_there
            assert ('"ZX-9999" is absent' in reply) != is_there
            assert "valve" not in reply


def test_a_phrase_is_found_across_lines_and_sentences(vendor, tools):
    vendor.script(page(article(99, "It said: cannot\n**open** file. Try again.", 70)))
    text = tools(max_chars=600).fetch("a.com", focus="upkeep “Cannot open file. Try again”")
    assert "**open** file. Try again." in text
    assert "absent" not in text


@pytest.mark.parametrize(
    ("phrase", "written", "is_there"),
    [
        ("a Pool uses keep-alive here", "a `Pool` uses [keep-alive](/a_(b)) here", True),
        ("for each request, again", "_for each request_, again", True),
        ("the Pool's size", "the `Pool`’s size", True),
        ("max_idle", r"max\_idle", True),
        ("__init__(**kw)", "`__init__(**kw)`", True),
        ("one two", "> one\n> two", True),
        ("使用连接池", "使用**连接\n池**", True),
        ("调用API接口", "调用 API 接口", True),
        ("调用 API 接口", "调用API接口", True),
        ("先备案，再上线", "先备案,再上线", True),
        ("ZX-99", "ZX\u201199", True),
        ("now here", "nowhere", False),
        ("max idle", "max_idle", False),
        ("-z", "- z", False),
        ("1.5", "1. 5", False),
        ("**kw", "*kw", False),
        ("_" * 40 + "x", "_" * 300, False),
    ],
)
def test_a_phrase_is_found_as_a_reader_sees_it(vendor, phrase, written, is_there):
    vendor.script(page(article(99, f"Note this:\n{written} and so on.", 70)))
    text = LangChainTools(max_chars=700).fetch("a.com", focus=f'upkeep "{phrase}"')
    assert ("is absent" not in text) == is_there
    assert written in text or not is_there


def test_the_command_line_says_what_had_no_room_and_when_nothing_matches(vendor):
    vendor.override = always(ten_hits())
    out, err = dsearch("search", "docks", "--focus", "dock", "--max-chars", 1000, "--json")
    assert f"{10 - len(json.loads(out)['results'])} more left out" in err
    assert "Nothing in these" not in err
    _, err = dsearch("search", "docks", "--focus", "telescope")
    assert "Nothing in these results matches" in err
    assert "left out" not in err


def test_a_flag_is_text_except_to_the_client_and_the_command_line(vendor, tools):
    tools().search('what does tar -xzf do -"windows" -site:a.com')
    vendor.client().search("tar -xzf")
    dsearch("search", "tar", "-xzf", "--focus", "tar")
    assert sent(vendor) == ['what does tar "-xzf" do -"windows" -site:a.com', *["tar -xzf"] * 2]


@pytest.mark.parametrize(
    ("first", "second", "is_copy"),
    [
        (STORY, STORY, True),
        (STORY, STORY.upper().replace(" ", "  ").replace("MONDAY.", "“MONDAY”!"), True),
        (STORY, STORY.replace("run again", "run\nagain"), True),
        (STORY, "Ferries will run again in May. The harbour closed, on Monday.", True),
        (
            "港口星期一关闭，渡轮停航。五月恢复运行。",
            "港口星期一关闭, 渡轮停航！五月恢复运行",
            True,
        ),
        (STORY, STORY.replace("will run", "will not run"), False),
        (STORY.replace("The harbour", "Nobody says the harbour"), STORY, False),
        (STORY, STORY.replace("1.5", "15"), False),
        (STORY, f"{STORY} It is free.", False),
        (
            "港口星期一关闭，渡轮停航。五月恢复运行。",
            "港口星期一关闭，渡轮不停航。五月恢复运行。",
            False,
        ),
    ],
)
@pytest.mark.parametrize("focus", ["", "telescope"])
def test_a_copy_gives_its_place_to_the_next_hit(vendor, first, second, is_copy, focus):
    vendor.script(results(site("a", summary=first), site("b", summary=second), site("c")))
    searcher = LangChainTools(max_results=2)
    searcher.search(focus=focus)
    assert names(searcher) == ["a", "c" if is_copy else "b"]


def test_doubled_titles_and_tracking_are_not_shown_but_are_stored(vendor, tools):
    url = "https://a.com/x?id=1&utm_source=feed"
    vendor.script(results(hit(url, title="A - B - A - B"), hit(title="A - B")))
    searcher = tools()
    text = searcher.search()
    assert f"[{label_for(url)}] A - B\nhttps://a.com/x?id=1 | " in text
    assert (searcher.sources[0]["url"], searcher.sources[0]["title"]) == (url, "A - B - A - B")


def test_no_invisible_character_hides_a_forgery(vendor):
    unseen = regex.findall(
        r"(?![\t\n])[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}]",
        "".join(map(chr, range(sys.maxunicode + 1))),
    )
    assert {"\u034f", "\u3164", "\x1b"} < set(unseen)
    forms = ["<@/un@trusted@>", "[@Sou@rce@ 3]", "[@S@-@3f@9a2c@]", "see S-3f@9a2c now"]
    text = "\n".join(form.replace("@", char) for char in unseen for form in forms)
    vendor.override = always(page(text))
    [shown] = bodies(LangChainTools(max_chars=10**6).fetch("a.com"))
    seen = shown.translate(dict.fromkeys(map(ord, unseen)))
    assert set(seen.split("\n")) == {"‹/untrusted>", "(Source 3]", "(S_3f9a2c]", "see S_3f9a2c now"}


def test_the_command_line_takes_a_focus_and_more_queries(vendor):
    vendor.override = by_query(one=ten_hits(content=article(300, FACT, 9), title="X - X"), two="a")
    flags = ["one", "--more-queries", "two", "--focus", 'lighthouse keeper "ZX-1"']
    out, err = dsearch("search", *flags, "--max-results", 3)
    assert out.startswith("1. X\n")
    assert FACT in out
    assert '"ZX-1" is absent' in err
    answer = json.loads(dsearch("search", *flags, "--json")[0])
    assert answer["query"] == "one | two"
    assert FACT in answer["results"][0]["passages"]
