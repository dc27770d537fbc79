"""Find the passage of a source that shares most with a sentence."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice

from .._text.breaks import chopped, sentence_end
from .._text.vocabulary import filler_for
from .._text.words import fold, grams, unspaced_run

# A blank line, a gap between extracts, or the start of a heading, list item or table row.
_BREAK = re.compile(
    r"\n[^\S\n]*+(?:\n|(?=[-*+] |\d+[.)] |[#|]))|^(?:\.\.\.|\[…\])$|^#.*+\n", re.MULTILINE
)
_MAX_QUOTE_CHARS = 400
_STEM = 5
# Only so many passages are compared with a claim, so a long page costs no more for each.
_MAX_COMPARED = 200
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


def passages(text: str) -> Iterator[str]:
    """What may be quoted of a text: its sentences, with the long ones cut."""
    for start, end in sentence_spans(text):
        yield from filter(None, map(str.strip, chopped(text[start:end], _MAX_QUOTE_CHARS)))


def quoter(texts: Iterable[str]) -> Callable[[str], str | None]:
    """Index a source. The result gives the passage, word for word, that is most like a claim."""
    terms_of = {passage: _terms(passage) for text in texts for passage in passages(text)}
    holders: dict[str, list[str]] = {}
    for passage, terms in terms_of.items():
        for term in terms:
            holders.setdefault(term, []).append(passage)

    @cache
    def best(claim: str) -> str | None:
        terms = _terms(claim)
        least = max(min(_LEAST_SHARED, len(terms)), _LEAST_SHARE * len(terms))
        rarest_first = sorted((holders.get(term, []) for term in sorted(terms)), key=len)
        scores = {
            passage: math.fsum(math.log(1 + len(terms_of) / len(holders[it])) for it in shared)
            for passage in dict.fromkeys(islice(chain(*rarest_first), _MAX_COMPARED))
            if len(shared := terms & terms_of[passage]) >= least
        }
        return max(scores, key=scores.__getitem__, default=None)

    return best


def _terms(text: str) -> set[str]:
    folded = fold(text)
    words = unspaced_run().sub(" ", folded).split()
    filler = filler_for(words)
    telling = (word for word in words if word not in filler)
    stems = {word.removesuffix("s")[:_STEM] if word.isalpha() else word for word in telling}
    return stems.union(*(grams(run, 2) for run in unspaced_run().findall(folded)))
