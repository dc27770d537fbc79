"""Measure how whole the `local` provider reads pages: python benchmarks/pages.py DATA_FOLDER

docs/fallbacks.md describes the data. LangChain's WebBaseLoader is measured too, if
langchain-community and beautifulsoup4 are installed. Pages are served on loopback.
"""

import argparse
import gzip
import json
import re
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from typing import Any

from markdown_it import MarkdownIt

from deepseek_search_core import DeepSeekSearchClient, PageUnavailableError
from deepseek_search_core.providers import Local

FIRST_ARTICLES = 40
BOILERPLATE_RUN = 25

Lines = list[tuple[bool, str]]
"""A page's blocks of text, each with whether it is marked as a heading."""
Read = Callable[[bytes], Lines]


class OnePage(BaseHTTPRequestHandler):
    body = b""

    def do_GET(self) -> None:
        body = b"" if self.path == "/robots.txt" else self.body
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments: Any) -> None:
        pass


def read_locally(url: str, body: bytes) -> Lines:
    OnePage.body = body
    provider = Local(host_requests_per_minute=60_000)
    client = DeepSeekSearchClient(providers=[provider], private_hosts="127.0.0.1", cache_ttl=0)
    try:
        markdown = re.sub(r"</?su[bp]>|<br>", "", client.fetch(url).content)
    except PageUnavailableError:
        return []
    lines, in_heading = [], False
    for token in MarkdownIt("commonmark", {"html": False}).enable("table").parse(markdown):
        parts = token.children or [token]
        lines.append((in_heading, "".join(" " if "break" in p.type else p.content for p in parts)))
        in_heading = token.type == "heading_open"
    return lines


def read_with_langchain(url: str, body: bytes) -> Lines:
    from langchain_community.document_loaders import WebBaseLoader

    OnePage.body = body
    return [(False, WebBaseLoader(url, encoding="utf-8").load()[0].page_content)]


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def runs(text: str) -> list[str]:
    return [text[at : at + BOILERPLATE_RUN] for at in range(len(text) - BOILERPLATE_RUN + 1)]


def count_manual(page: dict[str, Any], lines: Lines) -> Counter[str]:
    text = squeezed("".join(line for _, line in lines))
    headings = Counter(squeezed(line) for is_heading, line in lines if is_heading)
    foreign = set(runs(page["outside"])) - set(runs(page["inside"]))
    stray = bytearray(len(text))
    for at, run in enumerate(runs(text)):
        if run in foreign:
            stray[at : at + BOILERPLATE_RUN] = b"\1" * BOILERPLATE_RUN
    blocks = Counter(page["blocks"])
    return Counter(
        headings=len(page["headings"]),
        kept=(headings & Counter(page["headings"])).total(),
        blocks=blocks.total(),
        intact=(blocks & Counter({block: text.count(block) for block in blocks})).total(),
        letters=len(text),
        stray=sum(stray),
    )


def report_manuals(path: Path, read: Read) -> None:
    pages = json.loads(gzip.decompress(path.read_bytes()))
    total: Counter[str] = Counter()
    for page in pages:
        total += count_manual(page, read(page["html"].encode()))
    print(
        f"  {path.name}, {len(pages)} pages: headings {total['kept'] / total['headings']:.1%},",
        f"blocks {total['intact'] / total['blocks']:.1%},",
        f"boilerplate {total['stray'] / total['letters']:.1%}",
    )


def word_f1(found: str, wanted: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", text.casefold())) for text in (found, wanted))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def report_articles(folder: Path, read: Read) -> None:
    scores = []
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        lines = read(gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()))
        scores.append(word_f1(" ".join(line for _, line in lines), truth["articleBody"]))
    first = mean(scores[:FIRST_ARTICLES])
    print(f"  articles: F1 {first:.3f} on {FIRST_ARTICLES}, {mean(scores):.3f} on {len(scores)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds pages*.json.gz, and perhaps articles/")
    data = parser.parse_args().data
    readers = {"local": read_locally}
    if find_spec("langchain_community") and find_spec("bs4"):
        readers["WebBaseLoader"] = read_with_langchain
    with ThreadingHTTPServer(("127.0.0.1", 0), OnePage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, reader in readers.items():
            print(name)
            read = partial(reader, f"http://127.0.0.1:{server.server_port}/page")
            for path in sorted(data.glob("pages*.json.gz")):
                report_manuals(path, read)
            if (data / "articles").is_dir():
                report_articles(data / "articles", read)
        server.shutdown()


if __name__ == "__main__":
    main()
