"""Finding and comparing words in any script, whatever their spelling."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

# Thai, Lao, Burmese and Khmer: alphabets written without spaces.
UNSPACED_ALPHABETS = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
HAN = r"\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = r"\u3041-\u30fa\u30fc-\u30ff"
HANGUL = r"\uac00-\ud7a3"
UNSPACED = UNSPACED_ALPHABETS + HAN + KANA


def lazy_pattern(source: str) -> Callable[[], re.Pattern[str]]:
    """Return a function that compiles `source` on its first call, to keep imports fast."""
    return cache(lambda: re.compile(source))


unspaced_run = lazy_pattern(f"[{UNSPACED}]+")

_MAX_REMEMBERED_CHARACTERS = 50_000
# Marks below Devanagari are accents and optional vowel points; from there on they are spelling.
_FIRST_SPELLING_MARK = "\u0900"
_SAME_LETTER = {"\u0131": "i", "\u0111": "d", "\u0649": "\u064a", "\u0629": "\u0647", "\u0640": ""}


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills itself as characters are met."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code)).casefold()
        folded = "".join(map(_fold_part, parts))
        if len(self) < _MAX_REMEMBERED_CHARACTERS:
            self[code] = folded
        return folded


def _fold_part(char: str) -> str:
    category = unicodedata.category(char)
    if category == "Nd":
        return str(unicodedata.digit(char))
    if category[0] in "LN":
        return _SAME_LETTER.get(char, char)
    if category[0] == "M":
        return char if _FIRST_SPELLING_MARK <= char < "\ufe00" else ""
    return "" if category == "Cf" else " "


_FOLDS = _Folds()
_ASCII_FOLDS = bytes(range(128)).decode().translate(_FOLDS).encode() + bytes(range(128, 256))


def fold(text: str) -> str:
    """Drop case, accents and width, and turn everything that is not part of a word to spaces."""
    if text.isascii():  # Bytes are translated several times as fast.
        return text.encode().translate(_ASCII_FOLDS).decode()
    return unicodedata.normalize("NFC", text.translate(_FOLDS))


# What is neither ASCII nor a Chinese character or mark.
_FOREIGN = r"[^\x00-\x7f\u3001-\u3011\u4e00-\u9fff，：；？！（）]"
# `re` skips ahead to the lone first character, and a run goes on over a comma or a stop.
_foldable = lazy_pattern(rf"{_FOREIGN}(?:[\x00-\x7f]{{0,3}}+{_FOREIGN}++)*+")


def roughly_folded(text: str) -> str:
    """`fold`, but Chinese marks stay. It is several times as quick on a whole page."""
    if not text.isascii():
        text = _foldable().sub(lambda run: fold(run[0]), text)
    return text.encode().translate(_ASCII_FOLDS).decode()


def grams(run: str, size: int) -> list[str]:
    """Return every stretch of `size` characters, or the whole run if it is shorter."""
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]
