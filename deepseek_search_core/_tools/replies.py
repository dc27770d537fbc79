"""A tool's reply: what it lists, and the sources that the model saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._base.errors import DeepSeekSearchError
from .._base.models import SearchResult
from .._base.sanitize import one_line
from .._base.urls import hit_url, shown_url
from .._documents.labels import label_for
from .._documents.model_text import Listing, Shorten, render
from .._documents.records import Record, shaped
from .._text import in_shreds, repaired
from .options import ToolOptions

SOURCE_KEYS = ("label", "snippet", "site_icon")
"""The metadata that a tool's sources have beyond a document's."""

_SNIPPET_CHARS = 300


@dataclass(frozen=True)
class ToolReply:
    """The `text` for the model, and the `sources` in it, in order, with the text that it shows.

    `documents` are the same sources with their whole text.
    """

    text: str
    sources: list[Record]
    documents: list[Record]


@dataclass(frozen=True)
class Entry:
    listing: Listing
    record: Record | None


def hit_entry(record: Record, hit: SearchResult) -> Entry:
    # A summary that lost nothing had no shreds, and need not be read for them again.
    summary, record = record.text, _as_source(record, hit)
    is_repaired = record.text != summary and in_shreds(hit.summary)
    note = "This summary is only fragments. Fetch the page for more." if is_repaired else ""
    return _entry(record, record.text.strip(), note)


def page_entry(record: Record, hit: SearchResult | None, offset: int) -> Entry:
    """A fetched page from `offset` on, or else the `hit` that stands in for it."""
    record, notes = _as_source(record, hit), []
    if hit:
        is_summary = record.metadata["content_kind"] == "summary"
        what = "summary" if is_summary else "text, possibly partial,"
        notes.append(f"The page could not be fetched: this is its {what} from the search index.")
    if offset >= len(record.text):
        notes.append(f"There is nothing at offset {offset}: it has {len(record.text)} characters.")
    return _entry(record, record.text[offset:], " ".join(notes))


def failure_entry(url: str, error: DeepSeekSearchError) -> Entry:
    return Entry(Listing(None, {"url": shown_url(url)}, note=failure_note(error)), None)


def failure_note(error: DeepSeekSearchError) -> str:
    """A request's id is for the vendor's support, and of no use for a dead link."""
    text = str(error)
    return text.replace(f", request id {error.request_id}", "") if error.about_the_page else text


def reply_with(
    intro: str, entries: Sequence[Entry], shorten: Shorten, options: ToolOptions
) -> ToolReply:
    text, bodies = render(intro, [each.listing for each in entries], options.max_chars, shorten)
    shown = [
        (_shaped(each.record, options), body)
        for each, body in zip(entries, bodies, strict=False)
        if each.record
    ]
    sources = [Record(record.id, body, dict(record.metadata)) for record, body in shown]
    return ToolReply(text, sources, [record for record, _ in shown])


def _shaped(record: Record, options: ToolOptions) -> Record:
    if options.fill_unknown and record.metadata["site_icon"] is None:
        record = replace(record, metadata=record.metadata | {"site_icon": ""})
    return shaped(record, options)


def _entry(record: Record, text: str, note: str) -> Entry:
    return Entry(Listing(record.metadata["label"], record.metadata, text, note), record)


def _as_source(record: Record, hit: SearchResult | None) -> Record:
    text = record.text
    if hit and record.metadata["content_kind"] == "summary":
        text = repaired(text, hit.snippet) or hit.title
    metadata = record.metadata | {
        "label": label_for(record.metadata["url"]),
        "snippet": one_line(((hit and hit.snippet) or text)[: 2 * _SNIPPET_CHARS], _SNIPPET_CHARS),
        # A page puts this in an `<img>`, so only a web address will do.
        "site_icon": hit_url(hit.site_icon) if hit else None,
    }
    return replace(record, text=text, metadata=metadata)
