"""Recognising text that another page has already supplied."""

from ..patterns import lazy_pattern
from ..words import fold, grams

_SHINGLE = 5
_SAME_SHARE = 0.7

_number = lazy_pattern(r"\d+")
_footnote = lazy_pattern(r"\[\d+\]")


class Duplicates:
    """Remembers text by its overlapping groups of letters, so small edits do not hide a copy."""

    def __init__(self) -> None:
        self._first_page: dict[str, int] = {}
        self._numbers: set[str] = set()
        self._exact: set[str] = set()

    def remember(self, page: int, text: str) -> None:
        """Note that `text` has been taken from `page`."""
        letters, numbers = _read(text)
        self._exact.add(letters)
        self._numbers.update(numbers)
        for shingle in grams(letters, _SHINGLE):
            self._first_page.setdefault(shingle, page)

    def has(self, page: int, text: str) -> bool:
        """Tell whether `text` was taken before, or something very like it from another page."""
        letters, numbers = _read(text)
        if letters in self._exact:
            return True
        # The same sentence with another figure in it is another fact.
        if not self._numbers.issuperset(numbers):
            return False
        shingles = grams(letters, _SHINGLE)
        copied = sum(self._first_page.get(shingle, page) != page for shingle in shingles)
        return copied >= _SAME_SHARE * len(shingles)


def _read(text: str) -> tuple[str, list[str]]:
    folded = fold(_footnote().sub("", text))
    return folded.replace(" ", ""), _number().findall(folded)
