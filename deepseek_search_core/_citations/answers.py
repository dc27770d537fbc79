"""Turn the labels in a model's answer into links to the sources that it was shown."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._documents.labels import page_of
from .._documents.model_text import WARNING, defused, source_block, source_header
from .._documents.records import known_metadata
from .._text.pages import repaired
from .markdown import as_text, link, without_code
from .mentions import Mention, mentions
from .quotes import best_quote, sentence_spans

Source = tuple[str, Mapping[str, Any]]
"""A document's text and metadata."""

# These bound the work that finding one quote takes.
_MAX_CLAIMS, _MAX_CLAIM_CHARS = 10, 1000
_CLOSES_A_SENTENCE = re.compile(r"(?:\[\d+\]){0,9}(?:[.!?](?!\w)|[。！？]|$)", re.MULTILINE)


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
    """The source's passage that is most like the citing sentence. It may not support it."""


@dataclass(frozen=True)
class CitedAnswer:
    text: str
    """The answer in Markdown, where the link `[1]` leads to `citations[0]`."""
    citations: list[Citation]
    """The cited sources, in order of first use."""
    unknown: list[str]
    """Labels that no source has, or that two pages share. They are not linked."""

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


def numbered(documents: Iterable[Source]) -> dict[int, Source]:
    """Number documents by position, from 1, leaving out any that repeats an earlier one."""
    firsts: dict[tuple[str, str], tuple[int, Source]] = {}
    for number, (text, metadata) in enumerate(documents, 1):
        firsts.setdefault((page_of(_url(metadata)), text), (number, (text, metadata)))
    return dict(firsts.values())


def cite(
    answer: str, sources: Iterable[Source] = (), *, documents: Iterable[Source] = ()
) -> CitedAnswer:
    """Link an answer's citations.

    Args:
        answer: What the model wrote.
        sources: What the tools returned, cited by the `label` in their metadata.
        documents: What a prompt listed, cited by number.
    """
    documents = list(documents)
    known = _by_label([*sources, *documents])
    known |= {str(number): [each] for number, each in numbered(documents).items()}
    found = list(mentions(without_code(answer), known, numbered=bool(documents)))
    if any(each.may_be_index for each in found) and not _cites_without_spaces(answer, found, known):
        found = [each for each in found if not each.may_be_index]

    claims: dict[str, list[str]] = {}
    for mention, claim in zip(found, _claims(answer, found), strict=True):
        for label in mention.labels:
            claims.setdefault(label, []).append(claim)
    citations = [
        _citation(label, known[label], claims[label]) for label in claims if label in known
    ]
    links = {each.label: link(f"[{number}]", each.url) for number, each in enumerate(citations, 1)}
    unknown = [label for label in claims if label not in known]
    return CitedAnswer(_linked(answer, found, links), citations, unknown)


def _url(metadata: Mapping[str, Any]) -> str:
    return str(metadata.get("url") or metadata.get("source") or "")


def _by_label(sources: Iterable[Source]) -> dict[str, list[Source]]:
    """Everything that was read of each page. A label that two pages share names neither."""
    readings: dict[str, list[Source]] = {}
    for text, metadata in sources:
        if isinstance(label := metadata.get("label"), str) and label.startswith("S-"):
            readings.setdefault(label, []).append((text, metadata))
    return {
        label: each
        for label, each in readings.items()
        if len({page_of(_url(metadata)) for _, metadata in each}) == 1
    }


def _cites_without_spaces(
    answer: str, found: Sequence[Mention], known: Mapping[str, Sequence[Source]]
) -> bool:
    """Whether this answer's `word[1]` is a citation, and not code. A model keeps to one style."""
    claimed = zip(found, _claims(answer, found), strict=True)
    closing = [(it, claim) for it, claim in claimed if _CLOSES_A_SENTENCE.match(answer, it.end)]
    return not any(answer.endswith(" ", 0, each.start) for each in found) and any(
        best_quote((text for text, _ in known.get(mention.labels[0], ())), [claim])
        for mention, claim in closing[:_MAX_CLAIMS]
    )


def _claims(answer: str, found: Sequence[Mention]) -> list[str]:
    """The sentence that each mention belongs to, whether it stands before or after the stop."""
    blanked = _replaced(answer, found, [" " * (each.end - each.start) for each in found])
    spans = list(sentence_spans(blanked)) or [(0, 0)]
    starts = [start for start, _ in spans]
    claims: list[str] = []
    previous_end = 0
    for mention in found:
        start, end = spans[max(0, bisect_right(starts, mention.start) - 1)]
        start = max(start, mention.start - _MAX_CLAIM_CHARS)
        # In "A [1], but B [2]", each source is cited for its own clause.
        clause = blanked[max(start, previous_end) : mention.start]
        if previous_end > start and len(re.findall(r"\w", clause)) < 4:
            claims.append(claims[-1])
        elif len(re.findall(r"[^\W\u3040-\u9fff]+|\w", clause)) >= 4:
            claims.append(clause)
        else:  # as in "According to [1], ..."
            claims.append(blanked[start : min(end, mention.end + _MAX_CLAIM_CHARS)])
        previous_end = mention.end
    return claims


def _citation(label: str, readings: Sequence[Source], claims: Sequence[str]) -> Citation:
    def first(key: str) -> str | None:
        # A fetched page has no date, but the search that found it may.
        values = (known_metadata(metadata).get(key) for _, metadata in readings)
        return next(map(str, filter(None, values)), None)

    quote = best_quote(dict.fromkeys(text for text, _ in readings), claims[:_MAX_CLAIMS])
    return Citation(label, _url(readings[0][1]), first("title") or "", first("date"), quote)


def _linked(answer: str, found: Sequence[Mention], links: Mapping[str, str]) -> str:
    def written(mention: Mention) -> str:
        # A bare "[7]" would pass for one of the new numbers.
        marks = "".join(
            links.get(label, "[?]" if label.isdigit() else f"[{label}]")
            for label in dict.fromkeys(mention.labels)
        )
        # "!" would make the link an image, and "(" would make a link of an unknown label.
        before = " " if answer.endswith(("!", "\\"), 0, mention.start) else ""
        after = " " if marks.endswith("]") and answer.startswith("(", mention.end) else ""
        return before + marks + (f" ({mention.remark})" if mention.remark else after)

    return _replaced(answer, found, list(map(written, found)))


def _replaced(answer: str, found: Sequence[Mention], replacements: Sequence[str]) -> str:
    parts, done = [], 0
    for mention, replacement in zip(found, replacements, strict=True):
        parts += [answer[done : mention.start], replacement]
        done = mention.end
    return "".join([*parts, answer[done:]])


def format_sources(documents: Iterable[tuple[str, Mapping[str, Any]]]) -> str:
    """Number and date whole documents for a prompt. A repeated one is listed once."""
    blocks = []
    for number, (text, metadata) in numbered(documents).items():
        is_summary = metadata.get("content_kind") == "summary"
        body = defused(repaired(text, "") if is_summary else text).strip()
        header = source_header(known_metadata(metadata) | {"label": f"Source {number}"})
        blocks.append(source_block(header, body))
    return "\n\n".join([WARNING, *blocks]) if blocks else "No sources were found."
