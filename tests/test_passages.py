"""Choosing passages, cutting text and condensing questions."""

import re
import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepseek_search_core import select_passages
from deepseek_search_core._text import condense, natural_cut, select_across
from deepseek_search_core._text.pages import repaired
from deepseek_search_core._text.passages.layout import outline
from deepseek_search_core._text.passages.top_k import best_passages

GAP = "[…]"
ANSWER = "The lighthouse keeper was paid forty crowns a year."
QUESTION = "How much was the lighthouse keeper paid?"

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
AWKWARD = [
    *[
        "\n",
        "\n\n",
        "\r\n",
        " ",
        " " * 30,
        "\n...\n",
        "# ",
        "- ",
        "> ",
        ":\n",
        "```\n",
        "| a | b |\n",
        "---\n",
        "\t",
    ],
    *[
        "keeper ",
        "Paid. ",
        "a\n",
        "灯塔",
        "。",
        "ก้",
        "e\u0301",
        "ß",
        "\x00",
        "\ud800",
        "🙂",
        "x" * 90,
    ],
]
pages = st.lists(st.sampled_from(AWKWARD), max_size=120).map("".join)
questions = st.one_of(st.sampled_from(["keeper paid", "灯塔", "a", ""]), st.text(max_size=20))


def padding(count: int, first: int = 0) -> str:
    return "\n\n".join(
        f"Orchard {number} grows apples on a gentle slope. Its fruit ripens in late autumn."
        for number in range(first, first + count)
    )


def buried(text: str) -> str:
    return f"{padding(30)}\n\n{text}\n\n{padding(30, 30)}"


def test_text_that_fits_is_returned_whole() -> None:
    text = f"  {ANSWER}\n\n"
    assert select_passages(text, "orchards", len(text)) == text


def test_a_negative_budget_is_refused() -> None:
    with pytest.raises(ValueError, match="max_chars"):
        select_passages("", QUESTION, -1)


def test_a_buried_answer_is_found_and_both_ends_are_marked() -> None:
    result = select_passages(buried(ANSWER), QUESTION, 200)
    assert ANSWER in result
    assert result.startswith(f"{GAP}\n")
    assert result.endswith(f"\n{GAP}")


def test_passages_keep_page_order_with_the_gap_between_them_marked() -> None:
    weaker = "A lighthouse stands on the cape."
    result = select_passages(f"{weaker}\n\n{padding(30)}\n\n{ANSWER}", QUESTION, 100)
    assert result == f"{weaker}\n{GAP}\n{ANSWER}"


@pytest.mark.parametrize("question", ["", "🙂", "What is the telescope?", "灯塔", '" OR * \x00'])
def test_the_top_of_the_page_is_returned_when_nothing_matches(question: str) -> None:
    page = f"{padding(30)}\n\nThe slope is what the scope of the survey covers."
    assert select_passages(page, question, 170) == f"{padding(2)}\n{GAP}"


@pytest.mark.parametrize("noise", ['"', "NEAR(a b) AND *", "\x00", "\ud800", "(?P<", "🙂" * 5000])
def test_any_characters_may_stand_in_the_question(noise: str) -> None:
    assert ANSWER in select_passages(buried(ANSWER), f"lighthouse {noise} keeper", 200)


@pytest.mark.parametrize("heading", ["## Wages", "Wages\n=====", "**Wages**", "Wages"])
def test_a_passage_keeps_its_heading(heading: str) -> None:
    page = buried(f"{heading}\n\n{padding(10, 60)}\n\n{ANSWER}")
    assert f"{heading}\n" in select_passages(page, QUESTION, 200)


def test_a_matching_heading_brings_the_text_under_it() -> None:
    section = "## Refunds\n\nWrite to us within thirty days."
    assert section in select_passages(buried(f"{section}\n\n## Farms"), "refunds", 80)


def test_a_comment_in_code_does_not_replace_the_heading() -> None:
    page = buried(f"## Wages\n\n# load it\nimport csv\n\n{padding(10, 60)}\n\n{ANSWER}")
    assert "## Wages" in select_passages(page, QUESTION, 200)


def test_table_rows_stay_whole_under_their_column_names() -> None:
    head = ["| Model | Notes |", "|---|---|"]
    rows = [f"| unit{n} | Ships flat. Needs {n} bolts. {'Very sturdy. ' * 9}|" for n in range(40)]
    lines = select_passages("\n".join(head + rows), "unit27", 400).splitlines()
    assert lines[:2] == head
    assert rows[27] in lines
    assert set(lines) <= {*head, *rows, GAP}


def test_code_lines_stay_whole_with_their_indentation() -> None:
    code = [f'  log("Step {n} done. {"All is well. " * 10}", retry_{n})' for n in range(40)]
    lines = select_passages("\n".join(["```", *code, "```"]), "retry_27", 400).splitlines()
    assert code[27] in lines
    assert set(lines) <= {*code, GAP, "```"}


def test_a_row_that_only_just_fits_is_preferred_to_the_gap_marks() -> None:
    row = "| lighthouse keeper | Paid yearly. Forty crowns. Lodging included. |"
    assert select_passages(buried(row), QUESTION, len(row)) == row


def test_a_wrapped_sentence_is_kept_whole() -> None:
    sentence = (
        "The lighthouse keeper, who had served on the northern cape since the winter of the great "
        "storm, received in the end no more than forty crowns."
    )
    page = textwrap.fill(buried(sentence).replace("\n\n", " "), 70)
    assert sentence in " ".join(select_passages(page, "lighthouse keeper", 160).split())


WRAPPED = {
    "code spans": "The `lighthouse.keeper()` method is only a special case of the older\n"
    "`station.crew()` method, and so it takes the very same options as\n[`crew`][] does.",
    "named functions": 'A class with a "lighthouse_keeper()" method and no "tend()"\n'
    '"light()" pair is passed over, as crew(7) explains at length in\nits last section.',
    "hanging item": "  * `keeper` {number} The most that the lighthouse may spend on oil or\n"
    "    wicks in any year, counted from the first of March.\n    **Default:** `40`.",
    "indented": "       The lighthouse keeper is paid at the end of each quarter by\n"
    "       the harbour board, unless the lamp has failed more than\n       twice.",
}


@pytest.mark.parametrize("text", WRAPPED.values(), ids=list(WRAPPED))
def test_a_manuals_wrapped_sentence_is_not_cut_at_a_line(text):
    rivals = "\n\n".join(f"{padding(2, n)} Leaflet {n} names a keeper." for n in range(9))
    page = f"{padding(9)}\n\n{text}\n\n{rivals}"
    for budget in range(200, 600, 50):
        assert text.strip() in select_passages(page, "lighthouse keeper", budget)
    last = text.splitlines()
    assert last[0].strip() in select_passages(page, last[1], 200)


def test_a_copy_that_lost_its_heading_is_not_given_again():
    texts = [f"{padding(9)}\n\n## Wages\n\n{ANSWER}", f"{padding(9, 20)}\n\n{ANSWER}"]
    texts[1] += "\n\nThe lighthouse keeper was paid in much the same way at Dover."
    chosen = select_across(texts, "How much was the lighthouse keeper paid?", 600)
    assert "".join(each.text for each in chosen).count(ANSWER) == 1


def test_repeated_boilerplate_does_not_crowd_out_the_answer() -> None:
    advert = "Ask how much a lighthouse keeper was paid!"
    page = "\n\n".join(f"{advert}\n\n{padding(3, 3 * n)}" for n in range(20)) + f"\n\n{ANSWER}"
    assert ANSWER in select_passages(page, QUESTION, 250)


SCRIPTS = {
    "chinese": ("果园里种着许多苹果。", "灯塔看守人每年领四十克朗。", "看守人的工资是多少"),
    "japanese": ("果樹園でりんごが育つ。", "灯台守の給料は四十円だった。", "灯台守の給料は"),
    "thai": ("สวนนี้ปลูกแอปเปิล ", "ผู้ดูแลประภาคารได้เงินสี่สิบบาท", "ใครดูแลประภาคาร"),
    "korean": ("과수원에서 사과가 자란다. ", "등대지기는 사십 원을 받았다.", "등대지기의 월급"),
    "hindi": ("बाग़ में सेब उगते हैं। ", "चौकीदार को चालीस रुपये मिले।", "चौकीदारों का वेतन"),
    "arabic": ("ينمو التفاح في البستان. ", "تقاضى حارس المَنَارَة أربعين.", "منارة"),
    "turkish": ("Bahçede elma yetişir. ", "IŞIKÇILAR kırk lira aldı.", "ışıkçı"),
    "greek": ("Στον κήπο έχει μήλα. ", "Ο φαροφύλακας πήρε σαράντα.", "ΦΑΡΟΦΥΛΑΚΕΣ"),
    "vietnamese": ("Vườn này trồng táo. ", "Người gác đèn nhận bốn mươi.", "nguoi gac den"),
    "german": ("Im Garten wachsen Äpfel. ", "Der Turmwärter bekam vierzig.", "Wärter"),
    "decomposed": ("Il pleut ici. ", unicodedata.normalize("NFD", "L'été fut long."), "été"),
}


@pytest.mark.parametrize(("filler", "answer", "question"), SCRIPTS.values(), ids=list(SCRIPTS))
def test_an_answer_is_found_in_any_script_without_paragraphs(
    filler: str, answer: str, question: str
) -> None:
    assert answer in select_passages(f"{filler * 200}{answer} {filler * 200}", question, 200)


def test_an_answer_is_found_in_text_with_no_breaks_at_all() -> None:
    filler = "果园里种着许多苹果" * 7000
    answer = "灯塔看守人每年领四十克朗"
    assert answer in select_passages(filler + answer + filler, "灯塔看守人", 400)


@seeded
@given(pages, questions, st.integers(0, 400))
def test_passages_are_word_for_word_in_order_and_within_budget(
    page: str, question: str, budget: int
) -> None:
    result = select_passages(page, question, budget)
    assert len(result) <= budget
    assert result.replace(GAP, "").strip() or not page.strip() or not budget
    position = 0
    for part in re.split(rf"\n?{re.escape(GAP)}\n?", result):
        position = page.index(part, position) + len(part)


MAIL = """\
> We looked at the lamp again last week. The wick is sound, the lens is clean, and
> the
> remedy depends on *where* the oil is lost.
> The
> oil can go in two places, and the gauge cannot
> show which:
>
> 1. The feed pipe. It cracks in a hard frost, and then it drips
> all night.
> 2. The tank. Its seam rusts through.
>
> Tell them apart with chalk: dust each joint and wait
> an hour."""
WHOLES = {
    "lead-in": ("The wage table is this:\n\n```\npay = 40\n```", "wage table", ["pay = 40"]),
    "quotation": ('My suspicion is this part:\n\n"It fails at night."', "suspicion", ["at night"]),
    "list": ("Wages come in two kinds:\n\n- Coin.\n- Lodging.", "wages", ["Coin", "Lodging"]),
    "item": (
        "Never do the following.\n\n" + "- Leave a door open.\n" * 20 + "- Trim the wick.",
        "wick",
        ["Never do the following."],
    ),
    "nested item": (
        "Rules:\n- Never:\n" + "  - Leave a door open.\n" * 20 + "  - Trim the wick.\n- Rest.",
        "wick",
        ["Rules:", "- Never:"],
    ),
    "chinese": (
        "不得从事下列活动：\n" + "（一）擅自离岗；\n" * 40 + "（二）修剪灯芯。",
        "灯芯",
        ["不得从事"],
    ),
    "wrapped mail": (MAIL, "remedy depends", ["The wick is sound", "the oil is lost."]),
    "back reference": (MAIL, "chalk", ["two places", "The feed pipe.", "The tank.", "an hour."]),
}


@pytest.mark.parametrize(("text", "question", "parts"), WHOLES.values(), ids=list(WHOLES))
def test_a_passage_comes_with_what_it_cannot_be_read_without(text, question, parts):
    # Other matches compete for the room that mere neighbours would get.
    rivals = "\n\n".join(f"{padding(2, n)} Leaflet {n} covers {question}." for n in range(20))
    page = f"{text}\n\n{padding(9)}\n\n{rivals}"
    first_passage = best_passages([page], question, k=4, max_chars=480)[0][1]
    for kept in (select_passages(page, question, 330), first_passage):
        assert [part for part in parts if part not in kept] == []


def test_no_budget_ends_a_source_at_a_lead_in_or_inside_a_wrapped_sentence():
    texts = [buried(ANSWER), buried(MAIL), buried(WHOLES["quotation"][0])]
    for budget in range(450, 1500, 25):
        chosen = select_across(texts, "keeper suspicion oil remedy chalk gauge", budget)
        for each in chosen:
            assert all(part.strip()[-1:] in '."' for part in each.text.split(GAP))
            assert ("remedy" in each.text) == ("The wick is sound" in each.text)


@pytest.mark.parametrize(
    ("question", "talk", "answer"),
    [
        ("How long does a permit take?", "A permit can take effort", "A permit needs six weeks."),
        ("When was the tower built?", "The tower was built well", "The tower dates from 1887."),
        ("How much is a ticket?", "A ticket is not much", "Every ticket now sells at $12."),
        ("备案需要多长时间", "备案需要材料", "备案周期通常为6-8个月。"),
    ],
)
def test_a_question_that_asks_for_a_figure_gets_a_sentence_with_one(question, talk, answer):
    filler = "\n\n".join(["Apples ripen on the slope."] * 3)
    page = "".join(f"{talk} {letter * 2}.\n\n{filler}\n\n" for letter in "bcdefgjkpq")
    assert answer in select_passages(f"{page}{answer}\n\n{filler}", question, 120)


def test_a_list_of_references_yields_to_the_text_unless_it_is_asked_for():
    cited = "\n".join(f"- The lighthouse keeper paid, volume {n}." for n in "ABCDEFGH")
    page = f"{buried('The keeper of the lighthouse had forty crowns.')}\n\n## References\n\n{cited}"
    assert "forty crowns" in select_passages(page, "lighthouse keeper paid", 150)
    assert "forty crowns" not in select_passages(page, "references on a paid keeper", 150)


def test_one_budget_goes_to_the_source_with_the_evidence_and_all_keep_a_sample():
    facts = [f"The lighthouse keeper was paid {n} crowns in year {n}." for n in range(20)]
    texts = [buried("A keeper of bees lives beside the second orchard."), padding(40), ""]
    chosen = select_across([*texts, buried(" ".join(facts))], QUESTION, 1600)
    assert all(fact in chosen[3].text for fact in facts)
    assert "keeper of bees" in chosen[0].text
    assert chosen[1].text.startswith(padding(1))
    assert [each.matched for each in chosen] == [True, False, True, True]


def test_a_source_keeps_more_than_its_title():
    titled = (
        f"# How much the lighthouse keeper was paid, and by whom\n\n2024-05-08\n\n{padding(40)}"
    )
    rich = " ".join(f"The lighthouse keeper was paid {n} crowns in year {n}." for n in range(60))
    assert "grows apples" in select_across([rich, titled], QUESTION, 900)[1].text


def test_of_equal_sources_the_earlier_gets_more():
    texts = [
        "\n\n".join(f"The keeper of {name} was paid {n} crowns.\n\n{padding(1)}" for n in range(30))
        for name in ("Skerry", "Ardnam")
    ]
    for order in (texts, texts[::-1]):
        first, second = select_across(order, "keeper paid", 900)
        assert len(first.text) > 2 * len(second.text) > 0


def test_a_mirror_keeps_only_its_sample():
    text = " ".join(f"The lighthouse keeper was paid {n} crowns in year {n}." for n in range(60))
    original, mirror = select_across([text, text], QUESTION, 2000)
    assert len(mirror.text) < 400 < 1500 < len(original.text)


def test_when_nothing_matches_the_sources_share_the_room_equally():
    chosen = select_across([padding(40), "Short.", padding(40, 40)], "telescope", 1000)
    assert [each.matched for each in chosen] == [False, True, False]
    assert all(400 < len(each.text) < 600 for each in chosen[::2])


@seeded
@given(st.lists(pages, max_size=4), questions, st.integers(0, 900), st.booleans())
def test_several_sources_stay_word_for_word_within_one_budget(texts, question, budget, ranked):
    ranker = (lambda _, passages: map(len, passages)) if ranked else None
    chosen = select_across(texts, question, budget, ranker=ranker)
    assert sum(len(each.text) for each in chosen) <= budget
    for text, each in zip(texts, chosen, strict=True):
        assert all(part in text for part in re.split(rf"\n?{re.escape(GAP)}\n?", each.text))
        if text.strip() and budget >= 100 * len(texts):
            assert each.text.replace(GAP, "").strip()


def test_an_outline_gives_offsets_and_spans_the_page_in_any_room():
    page = "".join(
        f"## Part {n}\n\n```\n# code\n```\n\n### Detail {n}\n\n{padding(2)}\n\n" for n in range(50)
    )
    for room, parts, details in [(5000, 50, 50), (900, 50, 13), (200, 13, 0), (5, 0, 0)]:
        lines = outline(page, room)
        assert len(lines) <= room
        assert (lines.count("Part"), lines.count("Detail")) == (parts, details)
        for offset, title in re.findall(r"(\d+): (.*)", lines):
            assert page[int(offset) :].lstrip("# ").startswith(f"{title}\n")
    assert "Part 48" in outline(page, 200)
    assert outline(page, 99, start=page.index("### Detail 49")).endswith(": Detail 49")
    assert outline(padding(9), 99) == ""


def test_the_best_passage_comes_first_with_its_heading_whatever_its_page() -> None:
    texts = [buried("A lighthouse stands here."), buried(f"## Wages\n\n{ANSWER}")]
    found = best_passages(texts, QUESTION, k=2, max_chars=600)
    assert [index for index, _ in found] == [1, 0]
    assert found[0][1].startswith(f"## Wages\n\n{ANSWER}")
    assert sum(len(passage) for _, passage in found) > 500


def test_a_mirror_is_skipped_but_a_different_figure_is_not() -> None:
    fact = "The lighthouse keeper on the northern cape was paid 40 crowns a year."
    texts = [fact, fact.upper().replace(" A ", ", A "), fact.replace("40", "55")]
    assert [index for index, _ in best_passages(texts, QUESTION, k=3, max_chars=900)] == [0, 2]


def test_the_tops_of_the_best_ranked_texts_stand_in_when_nothing_matches() -> None:
    texts = ["", "Apples ripen late.", "Bees swarm in May.", "Cows graze."]
    assert best_passages(texts, QUESTION, k=2, max_chars=900) == [(1, texts[1]), (2, texts[2])]


@seeded
@given(st.lists(pages, max_size=3), questions, st.integers(1, 5), st.integers(1, 600))
def test_best_passages_stay_within_their_count_and_budget(
    texts: list[str], question: str, k: int, budget: int
) -> None:
    found = best_passages(texts, question, k=k, max_chars=budget)
    assert len(found) <= k
    assert sum(len(passage) for _, passage in found) <= budget
    for index, passage in found:
        assert passage.strip()
        assert all(part in texts[index] for part in passage.split(f"\n{GAP}\n"))


@pytest.mark.parametrize(
    ("kept", "rest"),
    [
        ("One two three.\n\n", "Four\nfive six seven"),
        ("One two three\n", "Go. Five six seven"),
        ("One two three. ", "Four five six seven"),
        ("Hi.\n\nOne two three ", "fourfivesix"),
        ("x" * 23, "e\u0301xxx"),
    ],
)
def test_text_is_cut_at_the_best_break_that_is_not_too_early(kept: str, rest: str) -> None:
    assert natural_cut(kept + rest, 24) == len(kept)


@seeded
@given(pages, st.integers(1, 200))
def test_a_cut_always_makes_progress_within_the_limit(page: str, limit: int) -> None:
    assert min(len(page), max(1, limit // 2)) <= natural_cut(page, limit) <= limit


def test_shreds_are_dropped_and_short_facts_kept() -> None:
    facts = ["## Limits", "40 MB/s", "2026-08-11", "算法备案", "It never retries."]
    assert (
        repaired("\n...\n".join(["});", "the", *facts, "as the", "3."]), "").split("\n...\n")
        == facts
    )
    assert repaired("the", "") == "the"


def test_condensing_keeps_what_cannot_be_reworded_in_order() -> None:
    question = (
        "Hello, could you please tell me why it is that np.linalg.norm in C++ fails with "
        '0x80070005 and "access is denied", but not on 3.12? -mac -"windows 7" Thanks in advance!'
    )
    assert condense(question, 100) == (
        'np.linalg.norm C++ fails 0x80070005 "access is denied" not 3.12 -mac -"windows 7"'
    )


def test_condensing_drops_chinese_filler() -> None:
    question = "大家好，请问一下，为什么 PostgreSQL 的复制延迟一直增长呢？非常感谢！"
    assert condense(question, 30) == "PostgreSQL 复制延迟 增长"


def test_condensing_a_traceback_keeps_the_error_and_drops_the_frames() -> None:
    frame = 'File "/srv/app/main.py", line 12, in load rows = fetch_rows(db) '
    question = f"Traceback (most recent call last): {frame * 3}KeyError: 'tenant' Why?"
    assert condense(question, 60) == "KeyError tenant"


TOKENS = [
    *["the", "not", "Paris", "-spam", '-"junk mail"', '"red fox"', '"a -b c d e f g h i j k l m"'],
    *["(site:a.b)", "x,lang:en", "(-c)", "请问-d", "e-", "-", '5"', "y" * 50, "的", "\ud800", "?"],
]


@seeded
@given(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=40), st.integers(20, 128))
def test_condensing_fits_and_never_changes_what_is_an_operator(
    tokens: list[str], budget: int
) -> None:
    question = " ".join(tokens)
    query = condense(question, budget)
    if len(question) <= budget:
        assert query == question
        return
    assert 0 < len(query.strip()) <= budget
    assert query.count('"') % 2 == 0
    for token in re.findall(r'-?"[^"]*"|\S+', query):
        assert not token.startswith(("site:", "lang:"))
        assert token.startswith("-") == ("spam" in token or "junk" in token)
