"""How often one search holds the answer: python benchmarks/one_call.py DATA_FOLDER

A simulation. Each question gets ten hits: its own page at rank r with a weight of 1/r, and other
pages of its set. docs/tools.md gives the figures, and docs/passages.md describes the data.
"""

import argparse
import json
import random
import time
from pathlib import Path
from statistics import mean

import httpx
from retrieval import SAME_LANGUAGE, load, one_line, print_row

from deepseek_search_core import DeepSeekSearchClient
from deepseek_search_core.components import SearchTool

HITS = 10
PAGE_CHARS = 28_800
CALLS = {
    "need_content": lambda asked: {"need_content": True},
    "need_content, max_results=10": lambda asked: {"need_content": True, "max_results": HITS},
    "focus": lambda asked: {"focus": asked},
}


def cases(folder, name, draws):
    """Yield each question, its model-labelled words, its evidence, and the body of its response."""
    pages = load(folder / f"{name}.json.gz")
    labelled = json.loads(Path(__file__).with_name("focus_words.json").read_bytes())["words"]
    asked = [(page, each) for page in pages for each in page["questions"]]
    for (page, each), words in zip(asked, labelled[name.removeprefix("real-")], strict=True):
        evidence = list(map(one_line, each["evidence"]))
        if not any(it in one_line(page["text"][:PAGE_CHARS]) for it in evidence):
            continue
        for draw in range(draws):
            chance = random.Random(f"{draw} {each['question']}")
            served = chance.sample([other for other in pages if other is not page], HITS - 1)
            [rank] = chance.choices(range(HITS), [1 / (rank + 1) for rank in range(HITS)])
            served.insert(rank, page)
            hits = [
                {"url": f"https://example.com/{n}", "title": it["title"], "summary": ""}
                | {"content": it["text"][:PAGE_CHARS], "rerank_score": 2.4 - n / 20}
                for n, it in enumerate(served)
            ]
            yield (
                each["question"],
                words,
                evidence,
                json.dumps({"results": hits}, ensure_ascii=False).encode(),
            )


def measure(sets, arguments, *, with_words):
    """For each set, whether each answer was shown, and the CPU that each call took."""
    transport = httpx.MockTransport(lambda _request: httpx.Response(200, content=serving[0]))
    settings = {"base_url": "http://127.0.0.1", "cache_ttl": 0, "transport": transport}
    tool = SearchTool(client=DeepSeekSearchClient("benchmark-key", **settings))
    serving, outcomes = [b""], []
    for each_set in sets:
        outcomes.append([])
        for question, words, evidence, serving[0] in each_set:
            asked = f"{question} {words}" if with_words else question
            start = time.process_time()
            text = tool.call({"query": asked} | arguments(asked)).text
            seconds = time.process_time() - start
            outcomes[-1].append((any(it in one_line(text) for it in evidence), seconds))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--draws", type=int, default=5, help="orders of hits for each question")
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    given = parser.parse_args()
    sets = [list(cases(given.data_folder, name, given.draws)) for name in SAME_LANGUAGE]
    print_row("Percent shown, mean CPU in ms", *(it[5:] for it in SAME_LANGUAGE), "pooled")
    counts = [len(each) // given.draws for each in sets]
    print_row("Questions", *counts, sum(counts))
    for with_words in (False, True):
        for name in given.calls:
            outcomes = measure(sets, CALLS[name], with_words=with_words)
            columns = [zip(*each, strict=True) for each in [*outcomes, sum(outcomes, [])]]  # noqa: RUF017
            cells = [f"{mean(shown) * 100:.1f}, {mean(cpu) * 1000:.0f}" for shown, cpu in columns]
            print_row(name + (", with words" if with_words else ""), *cells)


if __name__ == "__main__":
    main()
