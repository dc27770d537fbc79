"""How many of real answers' marks `cite` links, and what streaming an answer costs.

Run: python benchmarks/citations.py [ANSWERS.json.gz]

The file holds a list of `{"answer": ..., "urls": [...]}`, where `[n]` cites `urls[n - 1]`.
"""

import gzip
import json
import re
import sys
import time
from pathlib import Path

from deepseek_search_core.components.citations import CitationStream, cite

UNITS = {
    "Prose with a citation a sentence": "The gauge at the harbour read high water that day [1]. ",
    "Nothing but marks": "[1]",
    "Marks after an unclosed backtick": "\n\n` [1] [1] [1] [1] [1] [1] [1] [1] [1] [1] [1] [1]",
    "Brackets that never close": "[" + "1, " * 200,
}
PAGE = " ".join(f"Gauge {number} read high water at the harbour." for number in range(2000))


def linking_rate(path: str) -> None:
    marks = linked = 0
    for each in json.loads(gzip.decompress(Path(path).read_bytes())):
        urls = each["urls"]
        documents = [(f"Passage {number}.", {"url": url}) for number, url in enumerate(urls)]
        cited = cite(each["answer"], documents=documents)
        numbers = [int(number) for number in re.findall(r"\[(\d+)\]", each["answer"])]
        meant = [urls[number - 1] for number in numbers if 0 < number <= len(urls)]
        got = [claim.citation.url for claim in cited.claims]
        marks += len(meant)
        linked += sum(min(meant.count(url), got.count(url)) for url in set(meant))
    print(f"{linked} of {marks} marks are linked to their own address ({linked / marks:.1%}).")


def streaming_ms(text: str) -> float:
    """CPU time to feed four characters at a time, and then to find the quotes."""
    started = time.process_time()
    stream = CitationStream(documents=[(PAGE, {"url": "https://example.com/tides"})])
    for start in range(0, len(text), 4):
        stream.feed(text[start : start + 4])
    stream.close()
    _ = stream.answer
    return (time.process_time() - started) * 1000


if __name__ == "__main__":
    if len(sys.argv) > 1:
        linking_rate(sys.argv[1])
    sizes = (3_000, 30_000, 300_000)
    print("| Answer |", " | ".join(f"{size:,} characters" for size in sizes), "|")
    for name, unit in UNITS.items():
        times = (streaming_ms((unit * size)[:size]) for size in sizes)
        print(f"| {name} |", " | ".join(f"{each:,.0f} ms" for each in times), "|")
