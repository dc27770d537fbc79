"""Turn the labels in a model's answer into links to the sources that it was shown."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from io import StringIO

from .._base.errors import InvalidRequestError
from .markdown import as_text, link
from .mentions import Mention, Scanner
from .quotes import quoter, sentence_spans
from .sources import FACTS, Documents, Readings, Shown, Source

# This bounds the work that finding one quote takes.
_MAX_CLAIM_CHARS = 1000
_TAIL_CHARS = 40
_FENCE_LINE = re.compile(r"\n[ \t>]*+(?:`{3,}|~{3,}) *\Z")


@dataclass(frozen=True)
class Citation:
    """One cited source. The title and the quote are web text: escape them for your page."""

    label: str
    """What the model cited: `S-3f9a2c`, or a document's number in the prompt."""
    url: str
    title: str
    date: str | None
    """The publication time in ISO 8601, as in the source's metadata."""
    quote: str | None
    """The source's passage that is most like the first claim that has one."""


@dataclass(frozen=True)
class Claim:
    """One use of a source."""

    citation: Citation
    quote: str | None
    """The source's passage that is most like this claim. It may not support it."""
    start: int
    end: int
    """`text[start:end]` of the answer is the sentence or clause that cites."""


@dataclass(frozen=True)
class CitedAnswer:
    text: str
    """The answer in Markdown, where the link `[1]` leads to `citations[0]`."""
    citations: list[Citation]
    """The cited sources, in order of first use."""
    unknown: list[str]
    """Labels that no source has, or that two pages share. They are not linked."""
    claims: list[Claim] = field(default_factory=list)
    """Each use of a source, in order."""

    @property
    def references(self) -> str:
        """The cited sources as a numbered Markdown list."""
        return "\n".join(
            f"{number}. {link(as_text(each.title.strip() or each.url), each.url)}"
            + (f" ({as_text(each.date[:10])})" if each.date else "")
            for number, each in enumerate(self.citations, 1)
        )

    def __str__(self) -> str:
        return self.text


@dataclass
class _Mark:
    """Where a run of links stands in the text, and what was cited of each page."""

    start: int
    end: int = 0
    cited: dict[str, list[Readings]] = field(default_factory=dict)


class CitationStream:
    """Links an answer's citations as it arrives. The arguments are those of `cite`."""

    def __init__(self, sources: Iterable[Source] = (), *, documents: Iterable[Source] = ()) -> None:
        self._shown = Shown()
        self._shown.add(sources, documents)
        self._scanner = Scanner(self._shown)
        self._text, self._tail, self._is_closed = StringIO(newline=""), "\n", False
        self._marks: list[_Mark] = []
        self._pages: dict[str, tuple[int, str, Readings]] = {}
        """Each cited page's number in the answer, and what it was first cited as."""
        self._unknown: dict[str, None] = {}

    def add(self, sources: Iterable[Source] = (), *, documents: Documents = ()) -> None:
        """Add sources. Documents are numbered on from the last, unless a dict numbers them."""
        self._shown.add(sources, documents)

    def feed(self, token: str) -> str:
        """Take the next piece of the answer, and return the text that is ready, perhaps "".

        Raises:
            InvalidRequestError: If `token` is not a string, or the stream is closed.
        """
        if not isinstance(token, str):
            raise InvalidRequestError(f"The answer must be text, not {type(token).__name__}.")
        if self._is_closed:
            raise InvalidRequestError("This CitationStream is closed. Make one for each answer.")
        return self._scan(token)

    def close(self) -> str:
        """End the answer, and return the text that was held back."""
        self._is_closed = True
        return self._scan("")

    @property
    def answer(self) -> CitedAnswer:
        """What has been returned so far. Each reading of it goes through the whole text."""
        text = self._text.getvalue()
        quoter_of = cache(lambda read: quoter(read.texts))
        uses = [
            (page, next(filter(None, (quoter_of(it)(words) for it in readings)), None), *place)
            for mark, words, place in _claims(text, self._marks)
            for page, readings in mark.cited.items()
        ]
        quotes = {page: quote for page, quote, *_ in reversed(uses) if quote}
        citations = {}
        for page, (_, label, first) in self._pages.items():
            url, title, date = map(first.facts.get, FACTS)
            citations[page] = Citation(label, url or "", title or "", date, quotes.get(page))
        claims = [Claim(citations[page], quote, start, end) for page, quote, start, end in uses]
        return CitedAnswer(text, list(citations.values()), list(self._unknown), claims)

    def _scan(self, more: str) -> str:
        start = self._text.tell()
        for piece in self._scanner.scan(more, self._is_closed, self._shown.is_numbered):
            if isinstance(piece, Mention):
                self._link(piece)
            else:
                # "(" would make a link of an unknown label.
                is_target = self._is_after_mark() and self._tail[-1] + piece[:1] == "]("
                self._write(f" {piece}" if is_target else piece)
        self._text.seek(start)
        return self._text.read()

    def _write(self, text: str) -> None:
        self._text.write(text)
        self._tail = (self._tail + text)[-_TAIL_CHARS:]

    def _is_after_mark(self) -> bool:
        return bool(self._marks) and self._marks[-1].end == self._text.tell()

    def _link(self, mention: Mention) -> None:
        # Marks that touch are one, so that it links each page once.
        if not self._is_after_mark():
            self._marks.append(_Mark(self._text.tell()))
        mark = self._marks[-1]
        # A fence closes only on a line of its own, and "!" would make the link an image.
        self._write("\n" if _FENCE_LINE.search(self._tail) else " " * (self._tail[-1] in "!\\"))
        for label in dict.fromkeys(mention.labels):
            # A label that two pages share names neither.
            if len(pages := self._shown.get(label, {})) == 1:
                [(address, read)] = pages.items()
                page = address or label  # Documents with no address are not one page.
                number, _, first = self._pages.setdefault(page, (len(self._pages) + 1, label, read))
                if page not in mark.cited:
                    self._write(link(f"[{number}]", first.facts.get("url", "")))
                mark.cited.setdefault(page, []).append(read)
            else:
                self._unknown[label] = None
                # A bare "[7]" would pass for one of the new numbers.
                self._write("[?]" if label.isdigit() else f"[{label}]")
        self._write(f" ({mention.remark})" if mention.remark else "")
        mark.end = self._text.tell()


def cite(
    answer: str, sources: Iterable[Source] = (), *, documents: Iterable[Source] = ()
) -> CitedAnswer:
    """Link an answer's citations.

    Args:
        answer: What the model wrote.
        sources: What the tools returned, cited by the `label` in their metadata.
        documents: What a prompt listed, cited by number.
    """
    stream = CitationStream(sources, documents=documents)
    stream.feed(answer)
    stream.close()
    return stream.answer


def _claims(text: str, marks: list[_Mark]) -> Iterator[tuple[_Mark, str, tuple[int, int]]]:
    """The words that each mark belongs to and their place, be it before or after the stop."""
    ends = [0, *(mark.end for mark in marks)]
    parts = (text[end : it.start].ljust(it.end - end) for end, it in zip(ends, marks, strict=False))
    blanked = "".join(parts) + text[ends[-1] :]
    spans = list(sentence_spans(blanked)) or [(0, 0)]
    starts = [start for start, _ in spans]
    words, place = "", (0, 0)
    for previous_end, mark in zip(ends, marks, strict=False):
        start, end = spans[max(0, bisect_right(starts, mark.start) - 1)]
        start = max(start, mark.start - _MAX_CLAIM_CHARS)
        clause = blanked[max(start, previous_end) : mark.start]
        # In "A [1], but B [2]", each source is cited for its own clause.
        if len(re.findall(r"[^\W\u3040-\u9fff]+|\w", clause)) >= 4:
            start, end = max(start, previous_end), mark.start
        # In "A [1], [2]" both are cited for A, and in "According to [1], A" for the sentence.
        if previous_end <= start or len(re.findall(r"\w", clause)) >= 4:
            whole = blanked[start : min(end, mark.end + _MAX_CLAIM_CHARS)].rstrip()
            words = whole.lstrip(" \t\r\n,;，；、")
            place = start + len(whole) - len(words), start + len(whole)
        yield mark, words, place
