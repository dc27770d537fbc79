"""The parts of one page that answer a question."""

from collections.abc import Sequence

from ..breaks import natural_cut
from .excerpt import GAP, Excerpt
from .scoring import score_pages
from .units import Unit, split_units, with_leads

_OPENING, _CLOSING = f"{GAP}\n", f"\n{GAP}"
# After this many better units have failed to fit, what still fits is only scraps.
_MAX_MISSES = 10
_SHORTEST_AFTERTHOUGHT = 40


def select_passages(text: str, question: str, max_chars: int = 2000) -> str:
    """Return the parts of `text` that best answer `question`, in at most `max_chars` characters.

    The parts are word for word and in page order, each with its heading, and `[…]` on a line of
    its own stands for what is left out. Text that fits is returned whole. If nothing matches the
    question, the result is the top of the text.

    Raises:
        ValueError: If `max_chars` is negative.
    """
    if max_chars < 0:
        raise ValueError(f"max_chars must be 0 or more, not {max_chars}")
    if len(text) <= max_chars:
        return text
    units = split_units(text, max_chars)
    scores = score_pages([(text, units)], question)[0].in_context
    if not any(scores):
        return _top(text, max_chars)

    best_first = sorted(range(len(units)), key=scores.__getitem__, reverse=True)
    best = best_first[0]
    excerpt = Excerpt(text, units)
    if not excerpt.start_with(best, max_chars):
        return _top(text[units[best].start : units[best].end], max_chars)
    _fill(excerpt, text, units, best_first, max_chars - len(_OPENING + _CLOSING))

    passages = excerpt.render()
    if len(units) - 1 not in excerpt.chosen and len(passages + _CLOSING) <= max_chars:
        passages += _CLOSING
    if 0 not in excerpt.chosen and len(_OPENING + passages) <= max_chars:
        passages = _OPENING + passages
    return passages


def _fill(
    excerpt: Excerpt, text: str, units: Sequence[Unit], best_first: list[int], max_chars: int
) -> None:
    said: set[tuple[str, tuple[int, ...]]] = set()
    misses = 0
    for index in best_first:
        unit = units[index]
        saying = (text[unit.start : unit.end], unit.leads)
        is_isolated = excerpt.chosen.isdisjoint((index - 1, index + 1))
        # A repeat is worth its room only inside a passage, as a closing brace is.
        if is_isolated and saying in said:
            continue
        # Once room is short, a stray line would get in only for being short.
        if is_isolated and misses and unit.end - unit.start < _SHORTEST_AFTERTHOUGHT:
            continue
        said.add(saying)
        misses += not excerpt.add(with_leads(units, index), max_chars)
        if misses == _MAX_MISSES:
            return


def _top(text: str, max_chars: int) -> str:
    text = text.strip()
    if len(text) <= max_chars:
        return text
    closing = _CLOSING if max_chars > 2 * len(_CLOSING) else ""
    return text[: natural_cut(text, max_chars - len(closing))].rstrip() + closing
