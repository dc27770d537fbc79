"""Both frameworks' retrievers, and the documents that they make."""

import uuid
from unittest.mock import ANY

import pytest
from langchain_core.runnables import ConfigurableField

import langchain_deepseek_search as langchain
import llama_index_deepseek_search as llama_index
from deepseek_search_core import InvalidRequestError

from .support import article, hit, results, sent


def through_langchain(question, per_call=None, **options):
    documents = langchain.DeepSeekSearchRetriever(**options).invoke(question, **per_call or {})
    return [(each.id, each.page_content, each.metadata) for each in documents]


def through_llama_index(question, per_call=None, k=5, **options):
    retriever = llama_index.DeepSeekSearchRetriever(similarity_top_k=k, **options)
    nodes = retriever.retrieve(question, **per_call or {})
    return [(each.node_id, each.text, each.metadata) for each in nodes]


@pytest.fixture(params=[through_langchain, through_llama_index])
def retrieve(request, vendor):
    return request.param


def test_a_hit_becomes_a_document_with_a_fixed_id_and_flat_metadata(vendor, retrieve):
    """Users keep these ids and keys in their indexes."""
    vendor.script(
        results(hit("https://a.com/x?utm_source=feed#1", rerank_score=2.25, authority=-1))
    )
    assert retrieve("tides") == [
        (
            "37f3c15d-f917-5db2-a0ce-d9a418f93305",
            "A summary of the page.",
            {
                "source": ANY,
                "url": "https://a.com/x?utm_source=feed",
                "title": "A title",
                "rerank_score": 2.25,
                "authority": -1,
                "date": "2026-10-27T00:00:00+08:00",
                "timestamp": 1793030400,
                "site_name": "Example",
                "position": 1,
                "query": "tides",
                "provider": "deepseek",
                "content_kind": "summary",
            },
        )
    ]


def test_unknowns_are_none_unless_dropped(vendor, retrieve):
    vendor.script(results(hit(date=None, site_name=None)))
    [(_, _, kept)], [(_, _, dropped)] = retrieve("tides"), retrieve("tides", drop_unknown=True)
    assert kept.keys() - dropped.keys() == {"date", "timestamp", "site_name"}
    assert kept["date"] is kept["timestamp"] is None


def test_content_mode_takes_the_indexs_text_from_the_same_request(vendor, retrieve):
    vendor.script(results(hit("https://a.com/", content="Whole text."), hit("https://b.com/")))
    found = [(text, meta["content_kind"]) for _, text, meta in retrieve("tides", mode="content")]
    assert found == [("Whole text.", "indexed_text"), ("A summary of the page.", "summary")]
    assert sent(vendor, "need_content") == [True]


def test_k_and_filters_can_be_set_for_one_call(retrieve):
    found = retrieve("tides", {"k": 2, "include_domains": "b.com"}, include_domains="a.com", k=4)
    assert [meta["query"] for _, _, meta in found] == ["tides site:b.com"] * 2
    with pytest.raises(InvalidRequestError, match="top_k: no such option"):
        retrieve("tides", {"top_k": 2})


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("what does git commit -m do", 'what does git commit "-m" do'),
        ("is --no-cache like -n?", 'is "--no-cache" like "-n"?'),
        ("суффикс -ться, 参数 -m是什么", 'суффикс ться, 参数 "-m"是什么'),
        ("x" * 124 + " -m", "x" * 124 + " m"),
        ('27" screen at -40 degrees', '27 screen at "-40" degrees'),
        ('e-mail - "rm -rf" site:a.com -site:b.a.com after:2026-01-01',) * 2,
    ],
)
def test_a_persons_question_gains_no_exclusions(vendor, retrieve, question, query):
    retrieve(question)
    assert sent(vendor) == [query]


def test_passages_are_the_best_across_hits_without_mirrors(vendor, retrieve):
    fact = "The lighthouse keeper Ottoline retired in 1962 after forty winters."
    other = "A second keeper of the lighthouse, Barnaby, did not retire until 1987."
    texts = [article(80), article(80, fact, 50), article(80, fact, 50), article(80, other, 9)]
    vendor.script(results(*(hit(f"https://site{n}.com/", content=t) for n, t in enumerate(texts))))
    found = retrieve("When did the lighthouse keeper retire?", mode="passages", k=3, max_chars=900)

    assert len(found) <= 3
    assert sum(len(text) for _, text, _ in found) <= 900
    homes = {
        each: [meta["url"] for _, text, meta in found if each in text] for each in (fact, other)
    }
    assert homes == {fact: ["https://site1.com/"], other: ["https://site3.com/"]}
    assert {meta["content_kind"] for _, _, meta in found} == {"passage"}
    assert len({id_ for id_, _, _ in found}) == len(found)
    assert sent(vendor, "need_content") == [True]


@pytest.mark.parametrize(
    ("old", "new"), [("is safe", "is not safe"), ("safe", "unsafe"), ("1.5", "15"), ("4", "-4")]
)
def test_a_passage_that_differs_by_a_word_or_a_sign_is_no_mirror(vendor, retrieve, old, new):
    fact = "A daily dose of 1.5 mg is safe for children when the syrup is stored at 4 degrees."
    texts = [fact, fact.upper(), fact.replace(old, new)]
    vendor.script(results(*(hit(f"https://s{n}.com/", summary=t) for n, t in enumerate(texts))))
    found = retrieve("Is the daily dose safe for children?", mode="passages")
    assert sorted(text for _, text, _ in found) == sorted(texts[::2])


@pytest.mark.parametrize("mode", ["summary", "content", "passages"])
def test_no_results_is_no_documents(vendor, retrieve, mode):
    vendor.script(results())
    assert retrieve("tides", mode=mode) == []


def test_a_hit_with_no_match_gives_its_summary_not_the_top_of_its_page(vendor, retrieve):
    fact, summary = "The lighthouse keeper retired in 1962.", "The warden left the beacon."
    vendor.script(
        results(
            hit("https://a.com/", content=article(80), summary=summary),
            hit("https://b.com/", content=fact, summary=fact),
        )
    )
    assert [text for _, text, _ in retrieve("lighthouse", mode="passages")] == [fact, summary]


def test_passages_come_from_a_summary_that_the_page_text_lacks(vendor, retrieve):
    fact = "The lighthouse keeper retired in 1962."
    hits = [hit(content=article(80, "A lighthouse stands here.", 40), summary=fact)]
    vendor.script(results(*hits))
    assert fact in retrieve("lighthouse keeper retired", mode="passages", k=1)[0][1]


def test_content_is_cut_only_when_max_chars_is_set(vendor, retrieve):
    fact = "The lighthouse keeper retired in 1962."
    pages = [article(80), article(80, fact, 60)]
    hits = [hit(f"https://a.com/{n}", content=text) for n, text in enumerate(pages)]
    vendor.override = lambda _request: results(*hits)
    whole = retrieve("lighthouse keeper", mode="content")
    cut = retrieve("lighthouse keeper", mode="content", max_chars=900)
    assert [text for _, text, _ in whole] == pages
    assert sum(len(text) for _, text, _ in cut) <= 900
    assert fact in cut[1][1]
    assert [(id, metadata) for id, _, metadata in cut] == [(it[0], it[2]) for it in whole]


def test_a_ranker_picks_the_passages_from_the_start_or_for_one_call(vendor, retrieve):
    facts = [f"Keeper {name} trimmed the lamp." for name in ("Ada", "Bo", "Cy")]
    hits = [hit(f"https://{n}.com/", content=article(40, each, 9)) for n, each in enumerate(facts)]
    vendor.script(results(*hits))
    ranked = {"ranker": lambda _, passages: ["Cy" in each for each in passages]}
    options = {"mode": "passages", "k": 1, "max_chars": 200}
    assert facts[0] in retrieve("keeper", **options)[0][1]
    assert facts[2] in retrieve("keeper", **options, **ranked)[0][1]
    assert facts[2] in retrieve("keeper", ranked, **options)[0][1]


@pytest.mark.parametrize("mode", ["summary", "content"])
def test_a_summary_in_shreds_is_repaired_under_its_own_id(vendor, retrieve, mode):
    shreds, sentence = "the\n...\nof\n...\n});", "The tide turns twice a day."
    vendor.script(results(hit("https://a.com/", summary=shreds, snippet=f"and so ... {sentence}")))
    [(id_, text, _)] = retrieve("tides", mode=mode)
    assert text == sentence
    assert id_ == str(uuid.uuid5(uuid.NAMESPACE_URL, f"https://a.com/\nsummary\n{shreds}"))


def test_unknowns_can_be_filled_in(vendor, retrieve):
    vendor.script(results(hit(date=None, site_name=None)))
    [(_, _, metadata)] = retrieve("tides", fill_unknown=True)
    assert (metadata["timestamp"], metadata["site_name"]) == (0, "")


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ('"why do tides turn twice a day?"', "why do tides turn twice a day?"),
        ("“潮汐是怎么形成的？”", "潮汐是怎么形成的？"),
        ('"spring tide"',) * 2,
        ('who said "why not?"',) * 2,
    ],
)
def test_a_whole_question_in_quotes_is_not_an_exact_phrase(vendor, retrieve, question, query):
    retrieve(question)
    assert sent(vendor) == [query]


def test_configurable_options_keep_the_config_schema_working(vendor):
    fields = {name: ConfigurableField(id=name) for name in ("include_domains", "k")}
    retriever = langchain.DeepSeekSearchRetriever(ranker=lambda _, passages: map(len, passages))
    configurable = retriever.configurable_fields(**fields)
    assert "include_domains" in str(configurable.get_config_jsonschema())
    configurable.invoke("tides", {"configurable": {"include_domains": ["a.com"]}})
    assert sent(vendor) == ["tides site:a.com"]
