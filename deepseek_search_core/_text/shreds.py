"""Cleaning the vendor's summaries, which are extracts joined by a line of three dots."""

import re

from .._base.models import EXTRACT_SEPARATOR
from .breaks import sentence_end
from .words import unspaced_run

_MIN_WORDS = 3
_MIN_UNSPACED_LETTERS = 3
_NEVER_A_SHRED = 24  # characters
_SNIPPET_GAP = re.compile(r"\.{3,}|…+")
_STOP = re.compile(r"[.!?。！？][\"'”’)）」]*$")
# No real snippet is longer, and each of its sentences is looked for in the summary.
_MAX_SNIPPET_CHARS = 4000


def in_shreds(summary: str) -> bool:
    """Whether half or more of a summary's extracts say nothing."""
    extracts = summary.split(EXTRACT_SEPARATOR)
    return _are_most(sum(not _says_something(extract) for extract in extracts), len(extracts))


def _are_most(shreds: int, extracts: int) -> bool:
    return shreds > 1 and 2 * shreds >= extracts


def repaired(summary: str, snippet: str) -> str:
    """A summary without its shreds. Where it is mostly shreds, the snippet's sentences lead.

    The result is empty if neither says anything.
    """
    parts = summary.split(EXTRACT_SEPARATOR)
    telling = list(filter(_says_something, parts))
    if not _are_most(len(parts) - len(telling), len(parts)):
        return EXTRACT_SEPARATOR.join(telling) or summary
    pieces = [piece.strip() for piece in _SNIPPET_GAP.split(snippet[:_MAX_SNIPPET_CHARS])]
    whole = list(dict.fromkeys(filter(None, map(_whole_sentences, pieces))))
    said = " ".join(whole)
    extracts = (
        "\n".join(line for line in extract.split("\n") if not line or line.strip() not in said)
        for extract in parts
    )
    kept = [*whole, *(extract.strip() for extract in extracts if _says_something(extract))]
    return EXTRACT_SEPARATOR.join(kept or filter(_says_something, pieces))


def _whole_sentences(piece: str) -> str:
    """A piece of a snippet, without the broken sentences at its two ends."""
    ends = [found.end() for found in sentence_end().finditer(piece)]
    if _STOP.search(piece):
        ends.append(len(piece))
    if not ends:
        return ""
    sentences = piece[ends[0] if piece[0].islower() else 0 : ends[-1]].strip()
    return sentences if _says_something(sentences) else ""


def _says_something(extract: str) -> bool:
    extract = extract.strip()
    if not any(map(str.isalnum, extract)):
        return False
    if len(extract) >= _NEVER_A_SHRED or extract.startswith("#"):
        return True
    if any(map(str.isdigit, extract)):
        # A bare "3" or "[12]." is a list or footnote number; "3 GB", "5%" and "2026" are facts.
        bare = extract.strip("[]().,:")
        return not (bare.isdigit() and len(bare) <= 2)
    if sum(map(len, unspaced_run().findall(extract))) >= _MIN_UNSPACED_LETTERS:
        return True
    words = [word for word in extract.split() if any(map(str.isalnum, word))]
    # Two words count when they read as a name, a title or a label with its value.
    return len(words) >= _MIN_WORDS or (len(words) == 2 and not words[0].islower())
