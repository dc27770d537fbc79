"""Which passages a model is shown, through both frameworks' tools."""

import asyncio
import re

import pytest

from deepseek_search_core._text.passages import page as page_module

from .support import always, article, hit, page, results
from .test_rankers import ANSWER, KINDS, PAGE, QUESTION, by_salary
from .test_tools import LangChainTools, LlamaIndexTools, bodies

FACTS = [f"The lighthouse keeper was paid {n} crowns in year {n}." for n in range(30)]
TEXTS = [
    article(60, "A keeper of bees has six hives beside the harbour wall.", 30),
    article(60),
    article(60, " ".join(FACTS), 30),
]
URLS = [f"https://site{n}.com/" for n in range(3)]
MANUAL = "\n\n".join(f"## Chapter {n}\n\n{article(8)}" for n in range(9))


@pytest.fixture(params=[LangChainTools, LlamaIndexTools])
def tools(request, fast_vendor):
    return request.param


def test_a_search_spends_its_budget_where_the_evidence_is(vendor, tools):
    vendor.script(results(*(hit(url, content=text) for url, text in zip(URLS, TEXTS, strict=True))))
    text = tools(max_chars=3000).search("lighthouse keeper paid", need_content=True)
    bees, top, wages = bodies(text)
    assert all(fact in wages for fact in FACTS)
    assert "keeper of bees" in bees
    assert top.startswith(f"A summary of the page.\n...\n{article(1)}")


def test_a_fetch_of_several_pages_does_too_and_names_the_one_that_missed(vendor, tools):
    vendor.override = lambda request: page(TEXTS[URLS.index(request.body["url"])])
    text = tools(max_chars=3000).fetch(URLS, focus="lighthouse keeper paid")
    assert all(fact in text for fact in FACTS)
    assert text.index(URLS[1]) < text.index("Nothing matches") < text.index(URLS[2])
    assert text.count("Nothing matches") == 1


def test_the_schema_asks_for_words_that_the_answer_would_use(tools):
    assert "words that the answer is likely to use" in str(tools().schemas[1])


@pytest.mark.parametrize("arguments", [{}, {"focus": "telescope"}])
def test_a_miss_or_a_first_part_has_an_outline_that_can_be_followed(vendor, tools, arguments):
    vendor.override = always(page(MANUAL))
    reader = tools(max_chars=2500)
    text = reader.fetch("example.com", **arguments)
    assert ("Nothing matches" in text) == bool(arguments)
    offset = int(re.search(r"(\d+): Chapter 7", text)[1])
    assert bodies(reader.fetch("example.com", offset=offset))[0].startswith("## Chapter 7")


def test_a_search_in_which_nothing_matches_says_so(vendor, tools):
    vendor.script(results(hit(content=MANUAL)))
    assert "Nothing in these results" in tools(max_chars=900).search("telescope", need_content=True)


@pytest.mark.parametrize("kind", KINDS)
def test_both_tools_take_every_kind_of_ranker(vendor, tools, kind):
    vendor.override = lambda sent: (
        results(hit(content=PAGE)) if "query" in sent.body else page(PAGE)
    )
    for ranker in (None, kind()):
        both = tools(max_chars=450, ranker=ranker)
        shown = both.search(QUESTION, need_content=True), both.fetch("a.com", focus=QUESTION)
        assert [ANSWER in each for each in shown] == [ranker is not None] * 2


def test_a_tools_ranker_runs_once_and_on_no_loop(vendor, tools):
    calls = []

    def ranker(question, passages):
        calls.append(asyncio._get_running_loop())
        return by_salary(question, passages)

    vendor.override = lambda request: page(PAGE if "a.com" in request.body["url"] else MANUAL)
    assert ANSWER in tools(max_chars=1500, ranker=ranker).fetch(["a.com", "b.com"], focus="keeper")
    assert calls == [None]


def test_pages_are_split_once_when_one_of_them_misses(vendor, tools, monkeypatch):
    for url, text in zip(URLS, TEXTS, strict=True):
        vendor.add_page(url, text)
    split, real = [], page_module.split_units
    monkeypatch.setattr(page_module, "split_units", lambda *it: split.append(it) or real(*it))
    text = tools(max_chars=3000, ranker=by_salary).fetch(URLS, focus="lighthouse keeper")
    assert text.count("Nothing matches") == 1
    assert len(split) == len(URLS)
