"""`dsearch fetch`: read the list of URLs, and print or save each page."""

import hashlib
import re
import sys
from json import detect_encoding
from pathlib import Path
from typing import Any

from tqdm import tqdm

from deepseek_search_core import (
    DeepSeekSearchClient,
    IncompleteLoadError,
    InvalidRequestError,
    select_passages,
)
from deepseek_search_core.components import Loader, Record, shown_url, url_list

from ._terminal import as_json, complain, harmless, note, say


def fetch_pages(
    arguments: list[str],
    base_url: str | None,
    focus: str | None,
    max_chars: int,
    out: Path | None,
    *,
    refresh: bool,
    json: bool,
) -> bool:
    """Returns whether every page was fetched."""
    client = DeepSeekSearchClient(base_url=base_url)
    urls = [url for each in arguments for url in _urls_in(each)]
    if not any(map(str.strip, urls)):
        raise InvalidRequestError("No URLs were given. List one on each line.")
    if out:
        if out.is_file():
            raise InvalidRequestError(f"--out takes a folder, and {out} is a file.")
        out.mkdir(parents=True, exist_ok=True)
    loading = Loader(
        client=client,
        urls=urls,
        refresh=refresh,
        show_progress=sys.stderr.isatty(),
    )

    def as_page(record: Record) -> dict[str, Any]:
        text = select_passages(record.text, focus, max_chars) if focus else record.text
        return {key: record.metadata[key] for key in ("url", "title", "provider")} | {
            "content": text
        }

    rows, fetched = [], 0
    try:
        for page in loading.lazy_load(as_page):
            fetched += 1
            if out:
                path = out / _file_name(page["url"])
                path.write_text(harmless(_markdown(page)), encoding="utf-8")
                page = {**page, "path": str(path)}
            if json:
                rows.append(page)
            else:
                with tqdm.external_write_mode():
                    say(page["path"] if out else _markdown(page))
    except IncompleteLoadError:
        pass  # each failure is reported below
    finally:
        # What was paid for is printed even when an empty balance or Ctrl-C ends the load.
        failures = loading.failures
        for url, error in failures.items():
            rows.append({"url": shown_url(url, max_chars=None), "error": str(error)})
            complain(str(error) if shown_url(url) in str(error) else f"{shown_url(url)}: {error}")
        if json:
            say(as_json(rows))
        if not isinstance(sys.exception(), KeyboardInterrupt | BrokenPipeError):
            note(f"{fetched} fetched, {len(failures)} failed, ${client.usage.cost_usd:.5f} spent.")
    return not failures


def _urls_in(argument: str) -> list[str]:
    if argument == "-":
        return _listed_urls()
    if argument.endswith((".txt", ".csv")) and "/" not in argument:
        raise InvalidRequestError(f"To fetch a list, run: dsearch fetch - < {argument}")
    return [argument]


def _listed_urls() -> list[str]:
    if sys.stdin.isatty():
        note("Type one URL a line, then Ctrl-D.")
    data = sys.stdin.buffer.read()
    lines = data.decode(detect_encoding(data), "replace").splitlines()
    # A `#` starts a comment only after a space, as it is also part of URLs.
    urls = [re.split(r"(?:^|\s)#", line)[0].strip() for line in lines]
    if damaged := next((number for number, url in enumerate(urls, 1) if "\ufffd" in url), None):
        raise InvalidRequestError(f"Line {damaged} of the list is not UTF-8. Save it as UTF-8.")
    return url_list("\n".join(urls))


def _markdown(page: dict[str, Any]) -> str:
    heading = f"# {page['title']}\n\n"
    if not page["title"] or page["content"].startswith(heading):
        heading = ""
    return f"{heading}Source: {page['url']}\n\n{page['content']}\n"


def _file_name(url: str) -> str:
    """Readable, safe on any system, and apart from other URLs' even where case is ignored."""
    slug = "-".join(re.findall(r"[a-z0-9]+", url.lower())[1:])[:80]
    return f"{slug}-{hashlib.sha256(url.encode()).hexdigest()[:16]}.md"
