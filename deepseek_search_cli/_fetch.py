"""`dsearch fetch`: read the list of URLs, and print or save each page."""

import hashlib
import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack, cast

from tqdm import tqdm

from deepseek_search_core import (
    DeepSeekSearchClient,
    DeepSeekSearchError,
    IncompleteLoadError,
    InvalidRequestError,
    select_passages,
)
from deepseek_search_core.components import Loader, LoaderKeywords, Record, shown_url

from ._terminal import as_json, complain, harmless, note, say

_MOST_INPUT_BYTES = 2**26  # enough for the loader to refuse a list that is too large


@dataclass
class Fetch:
    client: DeepSeekSearchClient
    focus: str | None
    max_chars: int
    out: Path | None
    refresh: bool
    json: bool
    _rows: list[dict[str, Any]] = field(default_factory=list)
    _failures: dict[str, DeepSeekSearchError] = field(default_factory=dict)
    _fetched: int = 0

    def listed(
        self, arguments: list[str], files: list[str], site: str | None, max_pages: int
    ) -> dict[str, str | None]:
        """Every URL with its address. All lists are read before anything is paid for."""
        urls: dict[str, str | None] = {}
        for argument in arguments:
            if argument == "-":
                urls |= self._read(url_file=_standard_input(), max_pages=max_pages)
            elif os.path.isfile(argument) or re.fullmatch(r"[^/]+\.(txt|csv|tsv|xml)", argument):
                raise InvalidRequestError(f"To fetch a list, run: dsearch fetch --from {argument}")
            else:
                urls |= Loader(client=self.client, urls=[argument]).list_urls()
        for file in files:
            urls |= self._read(url_file=file, max_pages=max_pages)
        if site:
            urls |= self._read(site=site, max_pages=max_pages)
        if not urls:
            raise InvalidRequestError("No URLs were given. Name some, or pass --from or --site.")
        return urls

    def _read(self, **options: Unpack[LoaderKeywords]) -> dict[str, str | None]:
        loader = Loader(client=self.client, **options)
        urls = loader.list_urls()
        self._failures |= loader.failures
        return urls

    def run(self, urls: dict[str, str | None]) -> bool:
        """Returns whether every page was fetched."""
        if self.out:
            if self.out.is_file():
                raise InvalidRequestError(f"--out takes a folder, and {self.out} is a file.")
            self.out.mkdir(parents=True, exist_ok=True)
        wanted = [url for url, address in urls.items() if not self._skip(address)]
        loader = Loader(
            client=self.client, urls=wanted, refresh=self.refresh, show_progress=sys.stderr.isatty()
        )
        try:
            self._take(loader.lazy_load())
        except IncompleteLoadError:
            pass  # each failure is reported below
        finally:
            # What was paid for is printed even when an empty balance or Ctrl-C ends the load.
            self._failures |= loader.failures
            self._finish(skipped=len(urls) - len(wanted))
        return not self._failures

    def _skip(self, address: str | None) -> bool:
        if not (self.out and address) or self.refresh:
            return False
        if not (path := self.out / _file_name(address)).exists():
            return False
        self._show({"url": address, "path": str(path), "skipped": True})
        return True

    def _take(self, records: Iterator[Record]) -> None:
        in_hand: list[Record] = []
        try:
            for record in records:
                in_hand = [record]
                page = self._save(record)
                in_hand = []
                self._show(page)
        except KeyboardInterrupt as interrupt:
            # Whichever side it struck, the load answers it with the pages that came out of turn.
            with suppress(KeyboardInterrupt):
                cast(Generator[Record, None, None], records).throw(interrupt)
            pages = [self._save(each) for each in (*in_hand, *getattr(interrupt, "documents", ()))]
            for page in pages:
                self._show(page)
            raise

    def _save(self, record: Record) -> dict[str, Any]:
        focus, text = self.focus, record.text
        page = {key: record.metadata[key] for key in ("url", "title", "provider")}
        page["content"] = select_passages(text, focus, self.max_chars) if focus else text
        if self.out:
            # Whole or absent, since the next run skips a page whose file exists.
            path = self.out / _file_name(page["url"])
            draft = path.with_suffix(f".{os.getpid()}.part")
            draft.write_text(harmless(_markdown(page)), encoding="utf-8")
            page["path"] = str(draft.replace(path))
        self._fetched += 1
        return page

    def _show(self, page: dict[str, Any]) -> None:
        if self.json:
            self._rows.append(page)
        else:
            with tqdm.external_write_mode():
                say(page["path"] if self.out else _markdown(page))

    def _finish(self, skipped: int) -> None:
        for url, error in self._failures.items():
            self._rows.append({"url": shown_url(url, max_chars=None), "error": str(error)})
            complain(str(error) if shown_url(url) in str(error) else f"{shown_url(url)}: {error}")
        if self.json:
            say(as_json(self._rows))
        if not isinstance(sys.exception(), KeyboardInterrupt | BrokenPipeError):
            already = f"{skipped} already written, " if skipped else ""
            note(
                f"{self._fetched} fetched, {already}{len(self._failures)} failed, "
                f"${self.client.usage.cost_usd:.5f} spent."
            )


def _standard_input() -> bytes:
    if sys.stdin.isatty():
        note("Type one URL a line, then Ctrl-D.")
    return sys.stdin.buffer.read(_MOST_INPUT_BYTES)


def _markdown(page: dict[str, Any]) -> str:
    heading = f"# {page['title']}\n\n"
    if not page["title"] or page["content"].startswith(heading):
        heading = ""
    return f"{heading}Source: {page['url']}\n\n{page['content']}\n"


def _file_name(url: str) -> str:
    """Readable, safe on any system, and apart from other URLs' even where case is ignored."""
    slug = "-".join(re.findall(r"[a-z0-9]+", url.lower())[1:])[:80]
    return f"{slug}-{hashlib.sha256(url.encode()).hexdigest()[:16]}.md"
