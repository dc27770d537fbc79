"""Fenced code comes whole, or as one run of lines in a closed fence."""

import re

from hypothesis import given
from hypothesis import strategies as st

from deepseek_search_core import select_passages

from .support import article, hit, page, results
from .test_tools import LangChainTools, bodies


def block(name, lines):
    code = (f"    {name}_{n} = configure({n})" if n % 7 else "..." for n in range(1, lines + 1))
    return "\n".join([f"```{name}", *code, "```"])


def manual(sizes):
    blocks = {f"tool{n}": block(f"tool{n}", size) for n, size in enumerate(sizes)}
    parts = (f"## Use {name}\n\n{article(2)} Run this:\n\n{code}" for name, code in blocks.items())
    return "\n\n".join(parts), blocks


def assert_unbroken(shown, blocks, whole_up_to):
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", shown)
    assert 2 * len(found) == shown.count("```")
    assert "configure(" not in re.sub(r"(?ms)^```\w+\n.*?^```$", "", shown)
    for name, code in found:
        assert code.removeprefix("[…]\n").removesuffix("[…]\n") in blocks[name]
        assert len(blocks[name]) > whole_up_to or blocks[name] in shown


@given(
    sizes=st.lists(st.integers(1, 90), min_size=1, max_size=8),
    budget=st.integers(200, 3000),
    question=st.sampled_from(["Use tool0", "tool1_40 configure", "configure", "upkeep", "quantum"]),
)
def test_a_block_is_whole_or_absent_or_one_closed_run(sizes, budget, question):
    text, blocks = manual(sizes)
    shown = select_passages(text, question, budget)
    assert len(shown) <= budget
    assert_unbroken(shown, blocks, budget)


def test_a_focused_fetch_gives_the_block_under_each_heading(fast_vendor):
    text, blocks = manual([5, 30, 12, 200, 20])
    fast_vendor.add_page("https://a.com/", text)
    for name, code in blocks.items():
        [shown] = bodies(LangChainTools(max_chars=2000).fetch("a.com", focus=f"Use {name}"))
        assert_unbroken(shown, blocks, 1700)
        assert code in shown or (len(code) > 2000 and f"```{name}" in shown)


def test_a_long_block_is_cut_around_its_match():
    shown = select_passages(manual([400])[0], '"tool0_300"', 600)
    assert "tool0_299 = configure(299)\n    tool0_300 = configure(300)" in shown


def test_a_fence_that_the_vendor_cut_open_is_closed(fast_vendor):
    summary = "Run this:\n```sh\nmake all\n...\nThen it is built, and can be used."
    fast_vendor.script(results(hit(summary=summary)))
    assert bodies(LangChainTools().search()) == [summary.replace("all", "all\n```")]


def test_reading_on_starts_with_the_block_that_did_not_fit(fast_vendor):
    text, blocks = manual([22, 22])
    fast_vendor.script(page(text))
    reply = LangChainTools(max_chars=1450).fetch("a.com")
    assert text[int(re.search(r"offset=(\d+)", reply)[1]) :] == blocks["tool1"]
