"""Fit a call's texts into its budget: by what was asked, or from the top a part at a time."""

from collections.abc import Sequence

from .._documents.model_text import Body, Listing, fenced
from .._text import (
    Ranker,
    miss_advice,
    natural_cut,
    outline,
    scored_pages,
    select_across,
    select_from,
)

_READ_ON_CHARS = 60
_OUTLINE_CHARS = 600
# Enough of a page that does not match to show what it is about, and in which language.
_OPENING_CHARS = 400
_NO_MATCH = (
    "Nothing in these results matches the query's words, so each is only its start. "
    "Try other words, or the pages' language."
)


def about_query(
    question: str, ranker: Ranker | None, listings: Sequence[Listing], room: int
) -> list[Body]:
    """The passages of search results that answer the question."""
    texts = [each.text for each in listings]
    chosen = select_across(texts, question, room, ranker=ranker)
    bodies = [Body(each.text) for each in chosen]
    # One result that does not match is no reason to search again.
    if not any(each.matched for each in chosen) and len(chosen[0].text) > len(_NO_MATCH):
        bodies[0] = Body(_opening(texts[0], len(chosen[0].text) - len(_NO_MATCH) - 1), _NO_MATCH)
    return bodies


def about_focus(
    focus: str, offset: int, ranker: Ranker | None, listings: Sequence[Listing], room: int
) -> list[Body]:
    """The passages of pages that match the focus. A page with none says so, and has an outline."""
    texts = [each.text for each in listings]
    if sum(map(len, texts)) <= room:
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


def from_offset(offset: int, listings: Sequence[Listing], room: int) -> list[Body]:
    """The next part of each page. Short ones take what they need, and leave the rest."""
    bodies: dict[int, Body] = {}
    for index in sorted(range(len(listings)), key=lambda index: len(listings[index].text)):
        share = room // (len(listings) - len(bodies))
        bodies[index] = _part(listings[index].text, offset, share)
        room = max(0, room - _size(bodies[index]))
    return [bodies[index] for index in range(len(listings))]


def _part(text: str, offset: int, room: int) -> Body:
    if len(text) <= room:
        return Body(text)
    room -= _READ_ON_CHARS
    for_outline = 0 if offset else min(room // 6, _OUTLINE_CHARS)
    guide = _outline(text, 0, for_outline, start=natural_cut(text, room - for_outline))
    cut = natural_cut(text, room - len(guide))
    more = f"{len(text) - cut} more characters. Read on with offset={offset + cut}."
    return Body(text[:cut], guide + more)


def _miss(focus: str, text: str, offset: int, room: int) -> Body:
    if len(text) <= room:
        return Body(text)
    advice = f"Only its start is shown. {miss_advice(focus, [text])}"
    room -= len(advice) + 1
    guide = _outline(text, offset, min(2 * room // 3, _OUTLINE_CHARS), start=0)
    return Body(_opening(text, min(room - len(guide), _OPENING_CHARS)), guide + advice)


def _opening(text: str, room: int) -> str:
    return text[: natural_cut(text, room)].strip()


def _outline(text: str, offset: int, room: int, *, start: int) -> str:
    """The headings from `start` on, in a text that begins at `offset` in its page."""
    intro = "Headings, each after the offset that reads from it (with no focus):"
    room -= len(f"{intro}\n{fenced('')}\n")
    # Blank lines stand in for what comes before, so that the offsets are the page's own.
    headings = outline("\n" * offset + text, room, start=offset + start) if room > 0 else ""
    return headings and f"{intro}\n{fenced(headings)}\n"


def _size(body: Body) -> int:
    return len(body.text) + (len(body.footer) + 1 if body.footer else 0)
