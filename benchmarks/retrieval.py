"""Measure passage selection and question condensing: python benchmarks/retrieval.py DATA_FOLDER

docs/passages.md describes the data and what the figures do and do not show.
"""

import argparse
import gzip
import json
import random
import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from math import log2, sqrt
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from deepseek_search_core import select_passages
from deepseek_search_core._text import condense, natural_cut, select_across

BUDGET = 2_000
QUERY_LIMIT = 128
PARTS = 8
PAGE_SIZES = (3_000, 50_000, 500_000, 5_000_000)
SAME_LANGUAGE = ("real-nq", "real-qasper", "real-dureader", "real-aws")
RECORDED_QUESTION_BASELINES = {
    "First distinct content words (recorded)": 0.254,
    "Most repeated content words (recorded)": 0.303,
    "Three such requests, fused (recorded)": 0.305,
}

Record = dict[str, Any]
Method = Callable[[str, str, int], str]


class Case(NamedTuple):
    text: str
    question: str
    evidence: list[str]


Sets = dict[str, list[Case]]


def load(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


def one_line(text: str) -> str:
    return " ".join(text.split())


def print_row(label: str, *cells: object, width: int = 44) -> None:
    print(f"{label:<{width}}" + "".join(f"{cell!s:>12}" for cell in cells), flush=True)


def is_kept(case: Case, method: Method, budget: int) -> bool:
    kept = one_line(method(case.text, case.question, budget))
    return any(one_line(evidence) in kept for evidence in case.evidence)


def margin(hits: Sequence[bool]) -> float:
    """Half the width of Wilson's 95% interval."""
    share, count, z = mean(hits), len(hits), 1.96
    return z * sqrt(share * (1 - share) / count + (z / count / 2) ** 2) / (1 + z * z / count)


def heading(title: str, sets: Sets) -> None:
    print(f"\n{title}")
    print_row("", *(name.partition("-")[2] for name in sets), "pooled", "CPU each")
    print_row("Questions", *map(len, sets.values()), sum(map(len, sets.values())))


def report(label: str, sets: Sets, method: Method, budget: int = BUDGET) -> None:
    start = time.process_time()
    hits = [[is_kept(case, method, budget) for case in cases] for cases in sets.values()]
    pooled = [hit for each in hits for hit in each]
    cells = [f"{mean(each) * 100:.1f} ±{margin(each) * 100:.0f}" for each in [*hits, pooled]]
    milliseconds = (time.process_time() - start) * 1000 / len(pooled)
    print_row(f"{label}, {budget:,}", *cells, f"{milliseconds:.1f} ms")


def top_of_page(text: str, _question: str, budget: int) -> str:
    return text[:budget]


def parts_of(text: str) -> list[str]:
    parts = []
    for left in range(PARTS, 0, -1):
        cut = natural_cut(text, len(text) // left * 9 // 8)
        parts.append(text[:cut])
        text = text[cut:]
    return parts


def equal_shares(text: str, question: str, budget: int) -> str:
    return "\n".join(select_passages(part, question, budget // PARTS) for part in parts_of(text))


def one_budget(text: str, question: str, budget: int, *, shuffle: bool = False) -> str:
    parts = parts_of(text)
    if shuffle:
        random.Random(question).shuffle(parts)
    return "\n".join(each.text for each in select_across(parts, question, budget))


def with_focus_words(sets: Sets) -> Sets:
    words = json.loads(Path(__file__).with_name("focus_words.json").read_bytes())["words"]
    return {
        name: [
            case._replace(question=f"{case.question} {added}")
            for case, added in zip(cases, words[name.removeprefix("real-")], strict=True)
        ]
        for name, cases in sets.items()
    }


def report_passages(sets: Sets) -> None:
    groups = {
        "Real questions": {name: sets[name] for name in SAME_LANGUAGE if name in sets},
        "Across languages": {name: cases for name, cases in sets.items() if "2" in name},
        "Easy questions": {name: cases for name, cases in sets.items() if "passages" in name},
    }
    for title, group in groups.items():
        if not group:
            continue
        heading(f"{title}: percent of answers kept, by characters of room", group)
        for budget in (BUDGET, 8_000):
            report("Top of the page", group, top_of_page, budget)
            report("select_passages", group, select_passages, budget)
            if title == "Real questions":
                label = "With model-labelled words"
                report(label, with_focus_words(group), select_passages, budget)

    if long_pages := {name: sets[name] for name in SAME_LANGUAGE[:2] if name in sets}:
        heading(f"Each page as {PARTS} sources", long_pages)
        for budget in (BUDGET, 4_000, 6_000):
            report("Whole page", long_pages, select_passages, budget)
            report("Equal shares", long_pages, equal_shares, budget)
            report("One budget", long_pages, one_budget, budget)
            report("One budget, shuffled", long_pages, partial(one_budget, shuffle=True), budget)


def report_models(sets: Sets) -> None:
    import torch
    from langchain_community.cross_encoders import HuggingFaceCrossEncoder
    from langchain_core.vectorstores import InMemoryVectorStore
    from langchain_huggingface import HuggingFaceEmbeddings
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    torch.set_num_threads(1)
    embeddings = HuggingFaceEmbeddings(model_name="sentence-transformers/all-MiniLM-L6-v2")
    cross_encoder = HuggingFaceCrossEncoder(model_name="cross-encoder/ms-marco-MiniLM-L6-v2")

    @cache
    def store(text: str, size: int) -> InMemoryVectorStore:
        splitter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=size // 10)
        return InMemoryVectorStore.from_texts(splitter.split_text(text), embeddings)

    def nearest_chunks(text: str, question: str, budget: int, *, size: int) -> str:
        kept = ""
        for chunk in store(text, size).similarity_search(question, k=100):
            if len(kept) + len(chunk.page_content) > budget:
                break
            kept += chunk.page_content + "\n"
        return kept

    sets = {name: sets[name] for name in SAME_LANGUAGE if name in sets}
    heading("With models, both trained on English", sets)
    for size in (500, 1_000):
        for budget in (BUDGET, 8_000):
            method = partial(nearest_chunks, size=size)
            report(f"LangChain, chunks of {size}, MiniLM", sets, method, budget)
    report("ranker=cross-encoder", sets, partial(select_passages, ranker=cross_encoder))
    report("ranker=MiniLM", sets, partial(select_passages, ranker=embeddings))


def ndcg_at_10(index: sqlite3.Connection, query: str, relevant: Sequence[object]) -> float:
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) or '""'
    found = index.execute("SELECT id FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10", [words])
    gain = sum(1 / log2(rank + 2) for rank, (id_,) in enumerate(found) if id_ in relevant)
    return gain / sum(1 / log2(rank + 2) for rank in range(min(10, len(relevant))))


def report_questions(collection: Record) -> None:
    methods: dict[str, Callable[[str], str]] = {
        "Whole question (over the limit)": lambda question: question,
        f"First {QUERY_LIMIT} characters": lambda question: question[:QUERY_LIMIT],
        "Condensed": lambda question: condense(one_line(question), QUERY_LIMIT),
    }
    print(f"\nnDCG@10 on {len(collection['questions'])} long questions")
    print_row("Query sent", "All", "Dev", "Held out", width=40)
    for label, recorded in RECORDED_QUESTION_BASELINES.items():
        print_row(label, recorded, width=40)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(
            "CREATE VIRTUAL TABLE docs USING "
            "fts5(id UNINDEXED, title, text, tokenize='porter unicode61')"
        )
        index.executemany("INSERT INTO docs VALUES (:id, :title, :text)", collection["documents"])
        for label, shorten in methods.items():
            scores = [
                ndcg_at_10(index, shorten(question["question"]), question["relevant"])
                for question in collection["questions"]
            ]
            parts = (scores, scores[::2], scores[1::2])
            print_row(label, *(f"{mean(part):.3f}" for part in parts), width=40)


def best_time(text: str, question: str) -> str:
    times = []
    for _ in range(3):
        start = time.process_time()
        select_passages(text, question, min(BUDGET, len(text) // 3))
        times.append(time.process_time() - start)
    return f"{min(times) * 1000:,.1f} ms"


def report_timings(sets: Sets) -> None:
    print("\nCPU time to select, by characters in the page (best of three)")
    print_row("Page", *(f"{size:,}" for size in PAGE_SIZES))
    for name in ("passages-en", "passages-zh", "real-zh2en", "real-en2zh"):
        if name in sets:
            text = "\n\n".join(dict.fromkeys(case.text for case in sets[name]))
            for label, sample in ((name, text), (f"{name}, unbroken", re.sub(r"\W", "", text))):
                repeated = sample * (max(PAGE_SIZES) // len(sample) + 1)
                question = sets[name][0].question
                print_row(label, *(best_time(repeated[:size], question) for size in PAGE_SIZES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--models", action="store_true", help="run only the rows that need models")
    arguments = parser.parse_args()
    folder: Path = arguments.data_folder
    sets = {
        path.name.removesuffix(".json.gz"): [
            Case(page["text"], each["question"], each["evidence"])
            for page in load(path)
            for each in page["questions"]
        ]
        for path in sorted([*folder.glob("passages-*.json.gz"), *folder.glob("real-*.json.gz")])
    }
    questions = folder / "long-questions.json.gz"
    if not sets and not questions.exists():
        parser.error(f"{folder} has no passages-*.json.gz, real-*.json.gz or {questions.name}")
    if arguments.models:
        report_models(sets)
        return
    report_passages(sets)
    if questions.exists():
        report_questions(load(questions))
    report_timings(sets)


if __name__ == "__main__":
    main()
