"""The sources that a model was shown: how they are numbered, listed, looked up and kept."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._documents.labels import page_of
from .._documents.model_text import WARNING, defused, source_block, source_header
from .._documents.records import known_metadata
from .._text.pages import repaired
from .mentions import without_numbers
from .quotes import passages

Source = tuple[str, Mapping[str, Any]]
"""A document's text and metadata."""
Documents = Iterable[Source] | Mapping[int, Source]

FACTS = ("url", "title", "date")


class Readings:
    """All that was read of one page under one label or number."""

    def __init__(self) -> None:
        self.facts: dict[str, str] = {}
        self.texts: dict[str, None] = {}

    def add(self, text: str, metadata: Mapping[str, Any]) -> None:
        known = known_metadata(metadata) | {"url": _url(metadata)}
        # A fetched page has no date, but the search that found it may.
        self.facts = {key: str(known[key]) for key in FACTS if known.get(key)} | self.facts
        self.texts[text] = None


class Shown(dict[str, dict[str, Readings]]):
    """The pages that each label or number has stood for so far."""

    def __init__(self) -> None:
        self.is_numbered, self._count = False, 0
        self._firsts: dict[tuple[str, str], int] = {}

    def number(self, documents: Iterable[Source]) -> Iterator[tuple[int, Source]]:
        for text, metadata in documents:
            self._count += 1
            if self._firsts.setdefault((page_of(_url(metadata)), text), self._count) == self._count:
                yield self._count, (text, metadata)

    def add(self, sources: Iterable[Source], documents: Documents = ()) -> None:
        if not isinstance(documents, Mapping):
            documents = dict(self.number(documents))
        self.is_numbered |= bool(documents)
        for number, source in documents.items():
            self._read(str(number), *source)
        for text, metadata in (*sources, *documents.values()):
            if str(metadata.get("label")).startswith("S-"):
                self._read(metadata["label"], text, metadata)

    def _read(self, label: str, text: str, metadata: Mapping[str, Any]) -> None:
        pages = self.setdefault(label, {})
        pages.setdefault(page_of(_url(metadata)), Readings()).add(text, metadata)


def numbered(documents: Iterable[Source]) -> dict[int, Source]:
    """Number documents by position, from 1, leaving out any that repeats an earlier one."""
    return dict(Shown().number(documents))


def format_sources(documents: Iterable[tuple[str, Mapping[str, Any]]]) -> str:
    """Number and date whole documents for a prompt. A repeated one is listed once."""
    blocks = []
    for number, (text, metadata) in numbered(documents).items():
        is_summary = metadata.get("content_kind") == "summary"
        body = without_numbers(defused(repaired(text, "") if is_summary else text)).strip()
        title = without_numbers(" ".join(str(metadata.get("title") or "").split()))
        shown = known_metadata(metadata) | {"label": f"Source {number}", "title": title}
        blocks.append(source_block(source_header(shown), body))
    return "\n\n".join([WARNING, *blocks]) if blocks else "No sources were found."


def distilled(sources: Iterable[Source]) -> Iterator[Source]:
    """What `cite` needs of labelled sources: one for each page, which has each passage once."""
    shown = Shown()
    shown.add(sources)
    for label, pages in shown.items():
        for page in pages.values():
            once = dict.fromkeys(each for text in page.texts for each in passages(text))
            yield "\n\n".join(once), page.facts | {"label": label}


def _url(metadata: Mapping[str, Any]) -> str:
    return str(metadata.get("url") or metadata.get("source") or "")
