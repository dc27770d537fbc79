"""Shortening a question to fit a search engine's limit."""

from collections.abc import Iterable, Sequence

from .candidates import Candidate, weigh
from .keywords import Keyword, Role, read_keywords

# A pasted log or JSON body is all names and quotes, and must leave room for the question itself.
_CROWDED_SHARE = 0.75


def condense(question: str, max_chars: int) -> str:
    """Return the most telling words of `question` that fit in `max_chars`, in their order.

    Quoted phrases and exclusions are kept first, then identifiers, numbers and names, then the
    words that the question repeats or opens with. A question that fits is returned unchanged.
    """
    if len(question) <= max_chars:
        return question
    if max_chars <= 0:
        return ""
    keywords = read_keywords(question, max_chars)
    return _choose(weigh(keywords), max_chars) or _last_resort(question, keywords, max_chars)


def _choose(candidates: Sequence[Candidate], max_chars: int) -> str:
    best_first = sorted(candidates, key=lambda candidate: -candidate.worth)
    explicit = [candidate for candidate in best_first if candidate.role is not Role.WORD]
    exact = [candidate for candidate in best_first if candidate.is_exact]
    crowded = int(max_chars * _CROWDED_SHARE)

    query = _Query()
    # Exclusions alone find nothing, so they never push out the last thing to search for.
    wanted = [each for each in explicit + exact + best_first if each.role is not Role.EXCLUSION]
    query.add_fitting(wanted[:1], max_chars)
    query.add_fitting(explicit, max_chars if query.fits(explicit, max_chars) else crowded)
    if not query.fits(exact, max_chars):
        query.add_fitting(exact, crowded)
        query.add_fitting((each for each in best_first if each.is_asked), max_chars)
    query.add_fitting(exact, max_chars)
    query.add_fitting(best_first, max_chars)
    return query.render()


class _Query:
    def __init__(self) -> None:
        self._words: dict[int, str] = {}
        self._size = -1  # The first word has no space before it.

    def fits(self, candidates: Iterable[Candidate], max_chars: int) -> bool:
        added = (len(new.text) + 1 for new in candidates if new.position not in self._words)
        return self._size + sum(added) <= max_chars

    def add_fitting(self, candidates: Iterable[Candidate], max_chars: int) -> None:
        for candidate in candidates:
            if candidate.position not in self._words and self.fits([candidate], max_chars):
                self._words[candidate.position] = candidate.text
                self._size += len(candidate.text) + 1

    def render(self) -> str:
        return " ".join(text for _, text in sorted(self._words.items()))


def _last_resort(question: str, keywords: Sequence[Keyword], max_chars: int) -> str:
    """Make a query from nothing but filler, symbols, or exclusions too long to keep."""
    query = _Query()
    query.add_fitting(
        (Candidate(keyword.text, position) for position, keyword in enumerate(keywords)), max_chars
    )
    if filler := query.render():
        return filler
    if keywords:
        exclusion = keywords[0].text
        if exclusion.endswith('"'):
            return (exclusion[: max_chars - 1].rstrip() + '"')[:max_chars]
        return exclusion[:max_chars]
    return "".join(question.replace('"', "").split()).lstrip("-")[:max_chars] or "?"
