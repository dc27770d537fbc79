"""The parts of some texts that answer a question, within one budget."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ..fences import top_of
from .page import GAP, Excerpt, Page, Unit, ends_in_colon
from .rankers import Ranker, rerank, score_function
from .scoring import scored_pages

_OPENING, _CLOSING = f"{GAP}\n", f"\n{GAP}"
_MARKS = len(_OPENING + _CLOSING)
# After this many better units have failed to fit, what still fits is only scraps.
_MAX_MISSES = 10
_SHORTEST_STATEMENT = 40  # bytes, so that a Chinese character counts as three letters
# What every text keeps to be judged by: a sixth of an equal share, within these bounds.
_SAMPLE_CHARS = (120, 400)
_SAMPLE_TRIES = 30


class Selection(NamedTuple):
    text: str
    matched: bool
    """False if nothing matches the question and the text had to be cut: this is then its top."""


def select_passages(
    text: str, question: str, max_chars: int = 2000, *, ranker: Ranker | None = None
) -> str:
    """Return the parts of `text` that best answer `question`, in at most `max_chars` characters.

    The parts are word for word and in page order, each with its heading, and `[…]` on a line of
    its own stands for what is left out. Text that fits is returned whole. If nothing matches the
    question, the result is the top of the text.

    `ranker` reorders the shortlist of passages. It is a function of `(question, passages)` that
    returns a score for each, or an embedding model or reranker from LangChain or LlamaIndex.

    Raises:
        ValueError: If `max_chars` is negative.
        ConfigurationError: If `ranker` is none of those.
    """
    return select_across([text], question, max_chars, ranker=ranker)[0].text


def select_across(
    texts: Sequence[str], question: str, max_chars: int, *, ranker: Ranker | None = None
) -> list[Selection]:
    """Cut several texts to `max_chars` in all, spending the room where the evidence is.

    `texts` are in the search engine's order, which counts. Each keeps enough to be judged by.
    """
    if max_chars < 0:
        raise ValueError(f"max_chars must be 0 or more, not {max_chars}")
    score = None if ranker is None else score_function(ranker)
    if sum(map(len, texts)) <= max_chars:
        return [Selection(text, True) for text in texts]
    return select_from(scored_pages(texts, question, max_chars), question, max_chars, score)


def select_from(
    pages: Sequence[Page], question: str, max_chars: int, ranker: Ranker | None
) -> list[Selection]:
    """`select_across`, for pages that have been scored."""
    if sum(len(page.text) for page in pages) <= max_chars:
        return [Selection(page.text, True) for page in pages]
    rerank(pages, question, ranker, max_chars=max_chars, longest=max_chars)
    sources = [_Source(page) for page in pages]

    share = max_chars // sum(bool(page.text) for page in pages)
    sample = min(max(_SAMPLE_CHARS[0], share // 6), _SAMPLE_CHARS[1], share)
    best = max(sources, key=lambda source: max(source.page.scores, default=0))
    room = max_chars
    for source in sources:
        if source is not best or not best.page.matched:
            room -= source.keep_sample(sample, share)
    if best.page.matched:
        best.page.room = room
        room -= best.keep(best.best_first()[0], room)
    # The start of a best unit that is too long says more than any other unit would.
    done = None if best.excerpt.chosen else best
    room = _fill([each for each in sources if each.page.matched and each is not done], room)

    # Plain cuts share what is left. Short texts take what they need, and leave the rest.
    cuts = [each for each in sources if not each.excerpt.chosen]
    for place, source in enumerate(sorted(cuts, key=lambda each: len(each.page.text))):
        had = source.size
        room -= source.cut(had + room // (len(cuts) - place)) - had
    selections = []
    for source in sources:
        text = source.render(source.size + room)
        room += source.size - len(text)
        selections.append(Selection(text, source.page.matched or text == source.page.text.strip()))
    return selections


class _Source:
    """What is kept of one text: an excerpt or, where none will do, a plain cut."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.excerpt = Excerpt(page)
        self.size = 0
        """The room that it holds, with that for the marks at its ends."""
        self.is_sample = False
        self._uncut, self._cut = page.text, ""

    def best_first(self) -> list[int]:
        scores = self.page.scores
        return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)

    def keep(self, index: int, max_chars: int) -> int:
        """Keep one unit at any cost to its context, and return the size."""
        if not self.excerpt.start_with(index, max_chars):
            if index not in self.page.blocks or self.page.room <= max_chars:
                self._uncut = self.page.units[index].text
            return self.cut(max_chars)
        self.size = min(self.excerpt.size + _MARKS, max_chars)
        return self.size

    def keep_sample(self, wanted: int, max_chars: int) -> int:
        """Keep a good passage of about `wanted` characters, and return its size."""
        if not self.page.matched:
            return self.cut(wanted)
        units = self.page.units
        if len(self.page.text) <= wanted and self.excerpt.add(set(range(len(units))), wanted):
            self.size = self.excerpt.size
            return self.size
        tries = [each for each in self.best_first()[:_SAMPLE_TRIES] if _tells(units[each])]
        for limit, index in product((wanted, max_chars), tries):
            if self.add(index, limit) and 2 * self.size >= wanted:
                break
        if not self.size:
            whole = (each for each in tries if not ends_in_colon(units[each].text))
            self.keep(next(whole, self.best_first()[0]), max_chars)
        self.is_sample = True
        return self.size

    def cut(self, max_chars: int) -> int:
        text = self._uncut.strip()
        if len(text) > max_chars:
            closing = _CLOSING if max_chars > 2 * len(_CLOSING) else ""
            text = top_of(text, max_chars - len(closing), self.page.room)
            above = text.rpartition("\n")[0].rstrip()
            text = (above if ends_in_colon(text) and 2 * len(above) > len(text) else text) + closing
        self._cut, self.size = text, len(text)
        return self.size

    def add(self, index: int, max_chars: int) -> bool:
        group = self.page.with_context(index)
        # A sample gives way to the first passage that earns its place.
        gives_way = self.is_sample and any(_tells(self.page.units[each]) for each in group)
        excerpt = Excerpt(self.page) if gives_way else self.excerpt
        if not excerpt.add(group, max_chars - _MARKS):
            return False
        self.excerpt, self.size = excerpt, excerpt.size + _MARKS
        self.is_sample = False
        return True

    def render(self, max_chars: int) -> str:
        chosen = self.excerpt.chosen
        if not chosen:
            return self._cut
        passages = self.excerpt.render()
        if len(self.page.units) - 1 not in chosen and len(passages + _CLOSING) <= max_chars:
            passages += _CLOSING
        if 0 not in chosen and len(_OPENING + passages) <= max_chars:
            passages = _OPENING + passages
        return passages


def _says_much(unit: Unit) -> bool:
    return len(unit.text.encode("utf-8", "ignore")) >= _SHORTEST_STATEMENT


def _tells(unit: Unit) -> bool:
    """Whether a unit says something, as a title and a date do not."""
    return not unit.is_heading and _says_much(unit)


def _fill(sources: Sequence[_Source], room: int) -> int:
    """Add the best units of all the texts while they fit, and return the room that is left."""
    places = [(source, index) for source in sources for index in range(len(source.page.units))]
    scores = [score for source in sources for score in source.page.scores]
    said: dict[tuple[str, ...], _Source] = {}
    misses: Counter[object] = Counter()  # A block of code counts as one, however often it is tried.
    for place in sorted(range(len(places)), key=scores.__getitem__, reverse=True):
        source, index = places[place]
        units, unit, chosen = source.page.units, source.page.units[index], source.excerpt.chosen
        saying: tuple[str, ...] = (unit.text,)
        for above in unit.headings + unit.leads:
            saying += (units[above].text,)
        is_repeat = saying in said
        if said.setdefault(saying, source) is not source and _says_much(unit):
            continue  # A mirror of a better source.
        said.setdefault(saying[:1], source)  # A summary's copy may have lost its headings.
        # A repeat is worth its room only inside a passage, as a closing brace is. And once room
        # is short, a stray line would get in only for being short.
        is_weak = is_repeat or (misses and not _says_much(unit))
        if is_weak and chosen.isdisjoint((index - 1, index + 1)):
            continue
        tried = (source, source.page.blocks.get(index, index))
        if (index not in chosen or source.is_sample) and misses.get(tried, 0) < _MAX_MISSES:
            room += source.size
            if not source.add(index, room):
                misses[tried] += 1
            room -= source.size
            if len(misses) == _MAX_MISSES:
                break
    return room
