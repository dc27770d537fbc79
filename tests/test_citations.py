"""How `cite` reads an answer, checked by rendering its Markdown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from markdown_it import MarkdownIt

from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components.citations import label_for
from langchain_deepseek_search import as_message, cite, format_documents

MOON, SUN = "https://a.com/moon", "https://b.com/sun"
A, B = label_for(MOON), label_for(SUN)
TIDES = "The Moon pulls harder on the near side\nof the Earth than on the far side."
SPRING = "Spring tides come twice a month."


def source(url, text="", **metadata):
    metadata = {"url": url, "title": "A title", "label": label_for(url), **metadata}
    return {"id": "1", "page_content": text, "metadata": metadata}


def messages(*sources):
    return [ToolMessage("", tool_call_id="1", artifact=[each]) for each in sources]


READ = messages(source(MOON, f"# Tides\nBoats rest in mud. {TIDES} {SPRING}"), source(SUN))


def rendered(markdown):
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown)
    return [token for block in blocks for token in block.children or [block]]


def links(markdown):
    return [token.attrs["href"] for token in rendered(markdown) if token.type == "link_open"]


def test_a_label_never_changes_and_is_the_same_for_every_spelling():
    spellings = [MOON, "https://A.com:443/moon?utm_source=x#2", "https://a.com/moon#phases"]
    assert set(map(label_for, spellings)) == {"S-713e7a"}
    assert label_for(f"{MOON}?page=2") != A


def test_sources_are_numbered_in_order_of_first_use():
    cited = cite(AIMessage(f"Sun [{B}]. Moon [{A}]. Sun again [{B}]."), {"messages": READ})
    assert cited.text == f"Sun [[1]]({SUN}). Moon [[2]]({MOON}). Sun again [[1]]({SUN})."
    assert [(each.label, each.url) for each in cited.citations] == [(B, SUN), (A, MOON)]
    assert cited.unknown == []


@pytest.mark.parametrize(
    "written",
    [
        *("[{A}][{B}]", "[{A}, {B}]", "[{A}; {B}; {A}]", "[{A} and {B}]", "[ {A} {B} ]"),
        *("【{A}】【{B}】", "【{A}、{B}】", "({A}, {B})", "（{A}，{B}）", "[{A}]({B})"),
        *("[Sources: {A}, {B}]", "(see {A} and {B})", "（来源：{A}和{B}）", "[^{A}][^{B}]"),
        *("[citation:{A}][cite: {B}]", "[citation:{A}, citation:{B}]", "[ID:{A}]【文档{B}】"),
        *("（来源{A}）（见{B}）", "[{A}][{A}][{B}][{A}]"),
        *("[[{A}]][[{B}]]", r"\[{A}\]\[{B}\]", "[{A}](https://made.up/x_(y))[{B}]"),
    ],
)
@pytest.mark.parametrize("spell", [str, str.lower, str.upper, lambda it: it.replace("-", "\u2011")])
def test_labels_are_read_as_models_write_them(written, spell):
    answer = "潮汐 tides" + written.format(A=spell(A), B=spell(B)) + "."
    assert cite(answer, READ).text == f"潮汐 tides[[1]]({MOON})[[2]]({SUN})."


@pytest.mark.parametrize(
    "written", ["Source: {}", "So says {}.", "<sup>{}</sup>", "见{}。", "**{}**"]
)
def test_a_label_needs_no_brackets(written):
    assert cite(written.format(A), READ).text == written.format(f"[[1]]({MOON})")
    invented = cite(written.format("S-00a000"), READ)
    assert (links(invented.text), invented.unknown) == ([], ["S-00a000"])


def test_a_label_linked_to_itself_is_one_citation():
    assert cite(f"So [{A}]({A}).", READ).text == f"So [[1]]({MOON})."


DOCUMENTS = [Document(text, metadata={"url": url}) for url, text in [(MOON, TIDES), (SUN, "")]]


@pytest.mark.parametrize(
    "before",
    [
        *("So [2]. The Moon", "Newton's", "vitamin D", "in 2020", "the 1990s", "Größe", "5 m"),
        *("_stressed_", "on Amazon.com", "the agency(WHO)", "(so it is)", "e.g", "x[2] or items"),
        *("attention(注意力)", "token(词元)"),
    ],
)
def test_a_sources_number_cites_straight_after_a_word(before):
    assert links(cite(f"{before}[1][2] and so on.", DOCUMENTS).text)[-2:] == [MOON, SUN]


@pytest.mark.parametrize(
    "mark",
    [
        *("[citation:2]", "[cite: 2]", "[ID:2]", "[^2]", "[^2^]", "【2†L1-L4】", "【2†source】"),
        *("[Document 2]", "[doc2]", "[文档2]", "(Source 2)", "【2】", "[citation:2, citation:2]"),
        *("[Reference 2]", "[references: 2]", "[web:2]", "[webpage 2]", "[引用2]", "[网页2]"),
    ],
)
def test_numbers_are_read_as_models_write_them_and_disarmed_in_a_prompt(mark):
    assert cite(f"So x{mark}.", DOCUMENTS).text == f"So x[[1]]({SUN})."
    prompt = format_documents([Document(f"A page{mark}.", metadata={"title": f"T {mark}"})])
    assert prompt.count(f"‹{mark[1:-1]}›") == 2
    assert cite(prompt.replace("[Source 1]", ""), DOCUMENTS).citations == []


def test_a_prompt_keeps_a_pages_code_and_loses_no_text():
    kept = "items[1][2], x[1], `a [1]`, $[1, 2]$, [1](https://c.com)\n```\ny = [1]\n```\n"
    prompt = format_documents([Document(f"{kept}完成登记[1]。In 2020[2][3], so [4, 5].")])
    assert f"{kept}完成登记‹1›。In 2020‹2›‹3›, so ‹4, 5›." in prompt


@pytest.mark.parametrize(
    "maths",
    [
        *("$[1, 2]$", r"\(x \in [1, 2]\)", r"so \[ y = [1] \]", "$$ [1] $$", r"$2 \cdot [1]$"),
        *(r"$ x \in [1, 2] $", "$5 and $[1, 2]$", "价格$5，区间$[1,2]$", "a $$\n[1]\n$$"),
        *(f"$$\n[1]\n\n{'x + ' * 99}\n$$", f"\\[\n[1, 2] {'x + ' * 99}\n\\]", "`a\n[1]`"),
    ],
)
def test_maths_stays_as_written(maths):
    assert cite(f"{maths} [2].", DOCUMENTS).text == f"{maths} [[1]]({SUN})."


@pytest.mark.parametrize(
    "answer",
    [
        *("$5 [1] or $6 [2]", "$5[1]-$6[2]", "US$5 [1] or 6$ [2]", "5 $ [1] or 6 $ [2]"),
        *("$x$ [1] and $y$ [2]", "$HOME [1] and $PATH [2]", "$a [1]\nb$ [2]", "`$a` [1] `b$` [2]"),
        *("- a ` [1]\n- b ` [2]", "$$ is cheap [1].\n\nSo [2]"),
    ],
)
def test_prices_and_stray_signs_hide_no_citation(answer):
    assert links(cite(answer, DOCUMENTS).text) == [MOON, SUN]


def test_several_passages_of_a_page_are_one_citation_and_each_claim_has_its_quote():
    read = [(MOON, TIDES), (f"{MOON}#spring", SPRING), ("", "One file."), ("", "Another.")]
    said = ["The Moon pulls harder on the near side", "and spring tides are twice a month"]
    answer = f"Hello. {said[0]} [1], {said[1]} [2]. It is all so very simple [1, 2][3][4]."
    cited = cite(answer, [Document(text, metadata={"url": url}) for url, text in read])
    assert [each.url for each in cited.citations] == [MOON, "", ""]
    assert links(cited.text) == [MOON] * 3
    assert [(cited.text[it.start : it.end], it.quote) for it in cited.claims[:3]] == [
        (said[0], TIDES),
        (said[1], SPRING),
        ("It is all so very simple", None),
    ]
    assert [cited.citations.index(each.citation) for each in cited.claims] == [0, 0, 0, 1, 2]


def test_marks_that_touch_link_a_page_once_and_quote_any_of_its_passages():
    read = [(MOON, TIDES), (MOON, SPRING), (SUN, "")]
    documents = [Document(text, metadata={"url": url}) for url, text in read]
    cited = cite("Spring tides come twice a month[1][3][2](sic). So [2].", documents)
    assert links(cited.text) == [MOON, SUN, MOON]
    assert [each.quote for each in cited.claims] == [SPRING, None, None]


@pytest.mark.parametrize("last", ["``` [1]", "```[citation:1]", f"  ```` 【{A}】"])
def test_a_mark_on_a_closing_fence_moves_below_it(last):
    cited = cite(f"```\ny = z [2]\n{last}\n\nSo [2].", [*READ, *DOCUMENTS])
    assert links(cited.text) == [MOON, SUN]
    assert rendered(cited.text)[0].content == "y = z [2]\n"


def test_a_quote_is_found_among_thousands_of_like_sentences():
    text = " ".join(f"Gauge {number} read high water that day." for number in range(3000))
    cited = cite(f"Gauge 2718 read high water [{A}].", messages(source(MOON, text)))
    assert cited.claims[0].quote == "Gauge 2718 read high water that day."


def test_as_message_has_standard_annotations_that_outlive_a_checkpoint():
    cited = cite(f"Spring tides come twice a month [{A}]. The Sun is very hot [{B}].", READ)
    graph = StateGraph(MessagesState).add_node("say", lambda _: {"messages": as_message(cited)})
    chat = graph.set_entry_point("say").compile(checkpointer=InMemorySaver())
    chat.invoke({"messages": "Why?"}, config := {"configurable": {"thread_id": "1"}})
    [block] = chat.get_state(config).values["messages"][-1].content_blocks
    first, second = block["annotations"]
    assert block["text"] == cited.text
    place = {"type": "citation", "start_index": 0, "end_index": len(SPRING) - 1}
    assert first == place | {"url": MOON, "title": "A title", "cited_text": SPRING}
    assert cited.text[second["start_index"] : second["end_index"]] == "The Sun is very hot"
    assert "cited_text" not in second


@pytest.mark.parametrize("above", ["## Tides\n", "Boats rest.\n\n", ""])
def test_a_quote_holds_no_gap_mark(above):
    read = messages(source(MOON, f"{above}[…]\n{SPRING}\n[…]"))
    assert cite(f"Spring tides are twice a month [{A}].", read).citations[0].quote == SPRING


def test_what_else_the_brackets_held_stays():
    assert cite(f"So [{A}, table 2].", READ).text == f"So [[1]]({MOON}) (table 2)."


@pytest.mark.parametrize(
    "answer",
    [
        f"Write `[{A}]` or ``a ` [{A}]``.",
        f"```python\nx = y[{A}]\n\nz = [1]\n```",
        f"1. Run:\n   ~~~\n   [{A}]\n   ~~~",
        f"Unclosed:\n````\n```\n[{A}]",
        f"Indented:\n\n    print([{A}], [1])",
        "x[1], x[1][2], my_list[1], sys.argv[1], grid[0][2], f(x)[1], items[7], items[:2]",
        "[0, 1], [1.5], [1:2], [2026], (1), (ID: 2), [1](https://c.com) and [[1]](https://c.com)",
        "sizes = [1, 2], size=[1], n ∈ [1, 2], [^1_2], [Web2] and (web 2)",
        "See https://c.com/?ids[1]=2.",
        f"See https://c.com/a_{A} and [the page {A}](https://c.com), or order part S-123456.",
        "An (S-shaped) [S-curve], a form (S-1), a missile (S-400) and (part no. S-123456).",
    ],
)
def test_code_and_other_brackets_are_left_alone(answer):
    cited = cite(answer, [Document(**source(MOON)), Document(**source(SUN))])
    assert (cited.text, cited.citations, cited.unknown) == (answer, [], [])


def test_citations_beside_code_and_in_nested_lists_are_read():
    answer = (
        f"A stray ` [{A}].\n\n```\nx\n```\n- One `x` [{A}]\n\n    - Two [{A}]\n\n        More [{A}]"
    )
    assert links(cite(answer, READ).text) == [MOON] * 4


def test_an_invented_label_is_reported_and_never_linked():
    answer = f"A [S-000000](https://made.up). B [S-3f9a2, {A}]. C (S-111111)(sic). D [S-000000]."
    cited = cite(answer, READ)
    assert cited.unknown == ["S-000000", "S-3f9a2", "S-111111"]
    assert links(cited.text) == [MOON]


def test_a_label_that_two_pages_share_names_neither():
    first = {}
    pages = (f"https://a.com/{number}" for number in range(100_000))
    twin = next(url for url in pages if first.setdefault(label_for(url), url) != url)
    label = label_for(twin)
    cited = cite(f"So [{label}].", messages(source(first[label]), source(twin)))
    assert (cited.text, cited.citations, cited.unknown) == (f"So [{label}].", [], [label])


@pytest.mark.parametrize(
    ("answer", "quote"),
    [
        ("Boats rest. The Moon's pull is harder on Earth's near side [{A}].", TIDES),
        ("Boats rest in mud. A spring tide comes twice each month. [{A}] Boats rest.", SPRING),
        ("According to [{A}], spring tides come twice monthly.", SPRING),
        ("The Moon pulls harder on the near side [{B}], and spring tides follow [{A}].", SPRING),
        ("Spring tides come twice a month [{B}][{A}].", SPRING),
        ("It is on the shelf of the shop than on the side [{A}].", None),
        ("[{A}]", None),
    ],
)
def test_the_quote_is_the_passage_most_like_the_citing_sentence(answer, quote):
    cited = cite(answer.format(A=A, B=B), READ)
    assert {each.label: each.quote for each in cited.citations}[A] == quote


def test_a_quote_comes_from_any_reading_of_the_page_and_spans_no_gap():
    read = messages(
        source(MOON, "算法备案很快。", date="2026-10-27T00:00:00+08:00"),
        source(f"{MOON}#more", "[…]\n材料很多\n[…]\n大模型备案周期通常为6-8个月。其他另算。"),
    )
    [citation] = cite(f"大模型备案需要6-8个月【{A}】。", read).citations
    assert citation.quote == "大模型备案周期通常为6-8个月。"
    assert citation.date.startswith("2026-10-27")


MARKS = [*"[]()<>!*_`\\&#|~ \n\"'a", "](https://evil.com)", "<img src=x>", "&amp;", "https://e.com"]
hostile = st.lists(st.sampled_from(MARKS), max_size=12).map("".join)


@given(title=hostile, path=hostile, before=st.sampled_from(["Wow!", "So ", "a\\", "[x]", "**So**"]))
def test_titles_and_urls_stay_text(title, path, before):
    url, title = f"https://a.com/x{path}x", f"T{title}T"
    cited = cite(f"{before}[{label_for(url)}]", messages(source(url, title=title)))
    [address] = links(cited.text)
    assert address.startswith("https://a.com/x")
    assert address.endswith("x")
    assert links(cited.references) == [address]
    inline = [token for token in rendered(cited.references) if not token.block]
    assert [token.type for token in inline] == ["link_open", "text", "link_close"]
    assert inline[1].content == " ".join(title.split())


def test_only_web_addresses_are_linked():
    cited = cite("So [1].", [Document("So.", metadata={"source": "javascript:alert(1)"})])
    assert links(f"{cited.text}\n\n{cited.references}") == []
    assert cited.citations[0].url == "javascript:alert(1)"


def test_documents_are_cited_by_number():
    documents = [Document(text, metadata={"url": url}) for url, text in [(MOON, TIDES), (SUN, "")]]
    cited = cite("A [Source 2]. B [1, 2026-10-27]. C [1-2]. 潮汐[2][1]. D [7].", documents)
    sun, moon = f"[[1]]({SUN})", f"[[2]]({MOON})"
    assert cited.text == f"A {sun}. B {moon} (2026-10-27). C {moon}{sun}. 潮汐{sun}{moon}. D [?]."
    assert cited.unknown == ["7"]
    assert cite("A [1].", READ).text == "A [1]."


def test_messages_as_dicts_work_and_other_tools_artifacts_are_passed_over():
    others = [ToolMessage("", tool_call_id="1", artifact=it) for it in (b"png", [1], {"a": 1})]
    as_dicts = [each.model_dump() for each in [AIMessage("Hello"), *others, *READ]]
    assert links(cite(f"So [{A}].", as_dicts).text) == [MOON]
    with pytest.raises(InvalidRequestError, match="not str"):
        cite("So.", "the tool's text")
