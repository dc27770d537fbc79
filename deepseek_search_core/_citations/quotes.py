"""Find the passage of a source that shares most with a sentence."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .._text.breaks import natural_cut, sentence_end
from .._text.vocabulary import filler_for
from .._text.words import fold, grams, unspaced_run

# A blank line, a gap between extracts, or the start of a heading, list item or table row.
_BREAK = re.compile(
    r"\n[^\S\n]*+(?:\n|(?=[-*+] |\d+[.)] |[#|]))|^(?:\.\.\.|\[…\])$|^#.*+\n", re.MULTILINE
)
_MAX_QUOTE_CHARS = 400
_STEM = 5
# One shared word is chance, unless the sentence has hardly any others.
_LEAST_SHARED, _LEAST_SHARE = 2, 0.25


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. A hard-wrapped line does not end one."""
    start = 0
    for found in (*_BREAK.finditer(text), None):
        end = len(text) if found is None else found.start()
        for stop in sentence_end().finditer(text, start, end):
            yield start, stop.end()
            start = stop.end()
        if text[start:end].strip():
            yield start, end
        if found:
            if found[0].startswith("#"):
                yield found.span()
            start = found.end()


def best_quote(texts: Iterable[str], claims: Iterable[str]) -> str | None:
    """The best match in `texts`, word for word, for the first of `claims` that has one."""
    passages = [passage for text in texts for passage in _passages(text)]
    holders: dict[str, list[int]] = {}
    for index, passage in enumerate(passages):
        for term in _terms(passage):
            holders.setdefault(term, []).append(index)
    for claim in claims:
        terms = sorted(_terms(claim))
        scores: dict[int, float] = {}
        shared: Counter[int] = Counter()
        for term in terms:
            for index in holders.get(term, ()):
                rarity = math.log(1 + len(passages) / len(holders[term]))
                scores[index] = scores.get(index, 0) + rarity
                shared[index] += 1
        least = max(min(_LEAST_SHARED, len(terms)), _LEAST_SHARE * len(terms))
        if matches := [index for index in sorted(scores) if shared[index] >= least]:
            return passages[max(matches, key=scores.__getitem__)]
    return None


def _passages(text: str) -> Iterator[str]:
    for start, end in sentence_spans(text):
        while start < end:
            window = text[start : min(end, start + _MAX_QUOTE_CHARS + 1)]
            cut = natural_cut(window, _MAX_QUOTE_CHARS)
            yield window[:cut].strip()
            start += cut


def _terms(text: str) -> set[str]:
    folded = fold(text)
    words = unspaced_run().sub(" ", folded).split()
    filler = filler_for(words)
    stems = {
        word.removesuffix("s")[:_STEM] if word.isalpha() else word
        for word in words
        if word not in filler
    }
    return stems.union(*(grams(run, 2) for run in unspaced_run().findall(folded)))
