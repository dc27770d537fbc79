"""A tool's reply: its entries, fitted into a budget by what was asked or a part at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._base.errors import DeepSeekSearchError
from .._base.models import DEEPSEEK, Endpoint, Page, SearchResult, SearchResults
from .._base.sanitize import one_line
from .._base.urls import hit_url, shown_url
from .._documents.labels import label_for
from .._documents.model_text import FENCE, WARNING, defused, source_block, source_header
from .._documents.options import Options
from .._documents.records import Record, best_text, hit_record, page_record, shaped
from .._text.breaks import natural_cut
from .._text.fences import block_at, closed, top_of
from .._text.pages import all_text, in_shreds, repaired
from .._text.passages.dictionary import miss_advice
from .._text.passages.layout import outline
from .._text.passages.rankers import Ranker
from .._text.passages.scoring import scored_pages
from .._text.passages.selection import select_across, select_from
from .hits import Hit

SOURCE_KEYS = ("label", "snippet", "site_icon")
"""The metadata that a tool's sources have beyond a document's."""

_SNIPPET_CHARS = 300
# A source is left out rather than shown with less room than this.
_LEAST_TEXT = 160
_FENCE_CHARS = len("\n" + FENCE.format(""))
_READ_ON_CHARS = 60
_OUTLINE_CHARS = 600
# Enough of a page that does not match to show what it is about, and in which language.
_OPENING_CHARS = 400
_NO_MATCH = (
    "Nothing in these results matches your words, so each is only its start. "
    "Try other words, or the pages' language."
)


@dataclass(frozen=True)
class ToolReply:
    """The `text` for the model, and the `sources` in it, in order, with the text that it shows.

    `documents` are the same sources with their whole text.
    """

    text: str
    sources: list[Record]
    documents: list[Record]
    hits: Sequence[Hit] = ()
    """A search's hits, for a host with a layout of its own. The last may have had no room."""
    answers: Sequence[SearchResults] = ()
    """What each of a search's queries found, unless it failed."""
    notes: Sequence[str] = ()
    """What follows a source's text, and a search's failed queries and absent phrases."""


class Entry(NamedTuple):
    """A source, the part of its text that may be shown, and our own words about it."""

    record: Record
    text: str
    note: str
    error: DeepSeekSearchError | None = None


class Body(NamedTuple):
    """What is shown of an entry's text, and our own lines after it."""

    text: str
    footer: str = ""


Shorten = Callable[[list[str], int], list[Body]]
"""Fits texts and their footers into so many characters in all."""


def hit_entry(hit: SearchResult, position: int, query: str) -> Entry:
    kind, text = best_text(hit)
    source = _as_source(hit_record(hit, kind, text, position=position, query=query), hit)
    if kind == "indexed_text":
        # A quote is looked for in the document, so that must hold whatever may be shown.
        whole = text if (shown := all_text(hit)) == text.strip() else shown
        return Entry(Record(source.id, whole, source.metadata), closed(shown), "")
    # A summary that lost nothing had no shreds, and need not be read for them again.
    is_repaired = source.text != text and in_shreds(hit.summary)
    note = "This summary is only fragments. Fetch the page for more." if is_repaired else ""
    return Entry(source, closed(source.text.strip()), note)


def page_entry(found: Page | SearchResult, offset: int) -> Entry:
    """A fetched page from `offset` on, or else the hit that stands in for it."""
    notes = []
    if isinstance(found, Page):
        source = _as_source(page_record(found), None)
    else:
        kind, text = best_text(found)
        source = _as_source(hit_record(found, kind, text, position=None, query=None), found)
        what = "summary" if kind == "summary" else "text, possibly partial,"
        notes.append(f"The page could not be fetched: this is its {what} from the search index.")
    if offset >= len(source.text):
        notes.append(f"There is nothing at offset {offset}: it has {len(source.text)} characters.")
    return Entry(source, source.text[offset:], " ".join(notes))


def failure_entry(url: str, error: DeepSeekSearchError) -> Entry:
    """It has no label, and so is no source."""
    # A request's id is for the vendor's support, and of no use for a dead link.
    needless = f", request id {error.request_id}" if error.about_the_page else ""
    nothing = Record("", "", {"url": shown_url(url)})
    return Entry(nothing, "", str(error).replace(needless, ""), error)


def _as_source(record: Record, hit: SearchResult | None) -> Record:
    """Takes over the metadata of a record that was made for it."""
    text, metadata = record.text, record.metadata
    if hit and metadata["content_kind"] == "summary":
        text = repaired(text, hit.snippet) or hit.title
    metadata.update(
        label=label_for(metadata["url"]),
        snippet=one_line(((hit and hit.snippet) or text)[: 2 * _SNIPPET_CHARS], _SNIPPET_CHARS),
        # A page puts this in an `<img>`, so only a web address will do.
        site_icon=hit_url(hit.site_icon) if hit else None,
    )
    return Record(record.id, text, metadata)


def render(
    intro: str, entries: list[Entry], shorten: Shorten, max_chars: int, options: Options
) -> ToolReply:
    """Lay entries out. Each keeps its header, and they share the room that is left."""
    top = f"{defused(intro)}\n{WARNING}" if intro else WARNING
    headers = []
    for metadata, note in ((entry.record.metadata, entry.note) for entry in entries):
        by = metadata.get("provider", DEEPSEEK)
        kind: Endpoint = "fetch" if metadata.get("content_kind") == "page" else "search"
        is_fallback = by != DEEPSEEK and options.client.is_fallback(by, kind)
        headers.append(source_header(metadata, note, is_fallback))
    texts = [entry.text for entry in entries]
    count, room, closing = _fitting(max_chars - len(top), headers, texts)
    blocks, sources, documents = [top], [], []
    bodies = shorten(texts[:count], room)
    for entry, header, body in zip(entries, headers, bodies, strict=False):
        blocks.append(source_block(header, shown := defused(body.text), body.footer))
        if not entry.error:
            if options.fill_unknown and entry.record.metadata["site_icon"] is None:
                entry.record.metadata["site_icon"] = ""
            documents.append(whole := shaped(entry.record, options))
            sources.append(Record(whole.id, shown, dict(whole.metadata)))
    notes = [body.footer for body in bodies if body.footer]
    return ToolReply(("\n\n".join(blocks) + closing)[:max_chars], sources, documents, notes=notes)


def _fitting(room: int, headers: list[str], texts: list[str]) -> tuple[int, int, str]:
    """How many entries fit, the room for their texts, and a last paragraph about the rest."""
    frames = [
        len(f"\n\n{header}") + (_FENCE_CHARS if text else 0)
        for header, text in zip(headers, texts, strict=True)
    ]
    least = [min(len(text), _LEAST_TEXT) for text in texts]
    count, closing = len(texts), ""
    while count > 1 and sum(frames[:count]) + sum(least[:count]) + max(len(closing), 2) > room:
        count -= 1
        closing = f"\n\n({len(texts) - count} more left out for lack of room.)"
    return count, max(0, room - sum(frames[:count]) - len(closing)), closing


def about_query(question: str, ranker: Ranker | None, texts: list[str], room: int) -> list[Body]:
    """The passages of search results that answer the question."""
    chosen = select_across(texts, question, room, ranker=ranker)
    bodies = [Body(each.text) for each in chosen]
    # One result that does not match is no reason to search again.
    if not any(each.matched for each in chosen) and len(chosen[0].text) > len(_NO_MATCH):
        bodies[0] = Body(top_of(texts[0], len(chosen[0].text) - len(_NO_MATCH) - 1), _NO_MATCH)
    return bodies


def about_focus(
    focus: str, ranker: Ranker | None, offset: int, texts: list[str], room: int
) -> list[Body]:
    """The passages of pages that match the focus. A page with none says so, and has an outline."""
    if not focus:
        return _from_offset(offset, texts, room)
    if sum(map(len, texts := list(map(closed, texts)))) <= room:
        return list(map(Body, texts))
    pages = scored_pages(texts, focus, room)
    matches = [page for page in pages if page.matched]
    share = room // sum(map(bool, texts))
    if matches:
        share = min(share, max(share // 2, _OPENING_CHARS))
    bodies = {page: _miss(focus, page.text, offset, share) for page in pages if not page.matched}
    left = max(0, room - sum(map(_size, bodies.values())))
    for page, chosen in zip(matches, select_from(matches, focus, left, ranker), strict=True):
        bodies[page] = Body(chosen.text)
    return [bodies[page] for page in pages]


def _from_offset(offset: int, texts: list[str], room: int) -> list[Body]:
    """The next part of each page. Short ones take what they need, and leave the rest."""
    bodies: dict[int, Body] = {}
    for index, text in sorted(enumerate(texts), key=lambda each: len(each[1])):
        bodies[index] = _part(text, offset, room // (len(texts) - len(bodies)))
        room = max(0, room - _size(bodies[index]))
    return [bodies[index] for index in range(len(texts))]


def _part(text: str, offset: int, room: int) -> Body:
    if len(text) <= room:
        return Body(text)
    room -= _READ_ON_CHARS
    for_outline = 0 if offset else min(room // 6, _OUTLINE_CHARS)
    guide = _outline(text, 0, for_outline, start=natural_cut(text, room - for_outline))
    block = block_at(text, cut := natural_cut(text, room - len(guide)))
    if block and block.start() and len(block[0]) <= room:  # It will be whole in the next part.
        cut = block.start()
    more = f"{len(text) - cut} more characters. Read on with offset={offset + cut}."
    return Body(text[:cut], guide + more)


def _miss(focus: str, text: str, offset: int, room: int) -> Body:
    if len(text) <= room:
        return Body(text)
    advice = f"Only its start is shown. {miss_advice(focus, text)}"
    room -= len(advice) + 1
    guide = _outline(text, offset, min(2 * room // 3, _OUTLINE_CHARS), start=0)
    return Body(top_of(text, min(room - len(guide), _OPENING_CHARS)), guide + advice)


def _outline(text: str, offset: int, room: int, *, start: int) -> str:
    """The headings from `start` on, in a text that begins at `offset` in its page."""
    intro = "Headings, each after the offset that reads from it (with no focus):"
    room -= len(f"{intro}\n") + _FENCE_CHARS
    # Blank lines stand in for what comes before, so that the offsets are the page's own.
    headings = outline("\n" * offset + text, room, start=offset + start) if room > 0 else ""
    return headings and source_block(intro, defused(headings)) + "\n"


def _size(body: Body) -> int:
    return len(body.text) + (len(body.footer) + 1 if body.footer else 0)
