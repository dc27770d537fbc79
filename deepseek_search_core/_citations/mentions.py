"""Find where a text cites, by label or by number, while it is still arriving."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from .._documents.labels import BARE, BRACKETS, ONLY_GLUE, UNSEEN, is_label, read_labels, spelling
from .verbatim import Verbatim

_NAMES = "source citation cite reference document doc webpage 文档 来源 资料 引用 网页"
_NAME = re.compile(f"(?:{'|'.join(_NAMES.split())})s?", re.IGNORECASE)
# In round brackets, an ID is more likely a user's or an order's.
_SQUARE_NAME = re.compile(rf"{_NAME.pattern}|\bid(?![a-z])|web:", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d|undated", re.IGNORECASE)
_NUMBER = re.compile(r"(?P<first>\d++)(?: ?[-–] ?(?P<last>\d++))?")

_LETTER = "0-9A-Za-z\u00c0-\u024f"
# What no sentence ends in: `x`, `my_list`, `sys.argv`, `f(x)`, `grid[0]`, `=` and a URL's query.
_CODE = re.compile(
    rf"(?:(?<![{_LETTER}'’./-])(?<!\d )[a-z]|_[0-9A-Za-z]++|[^=]= ?|∈ ?"
    r"|[a-z]\.(?!(?:com|org|net|gov|edu|io|ai|cn|js)\b)[a-z]\w++"
    r"|\b[a-z_]\w*+\((?![A-Z]{2}|s\))[ -'*-~]*+\)|\[(?![1-9])[^\[\]]*+\]|://\S*[?&]\w++)"
    r"(?:\[\d++\])*+\Z",
    re.ASCII,
)
_ASCII_NAME = re.compile(rf"(?<![{_LETTER}])[A-Za-z_]\w*+(?:\[\d++\])*+\Z", re.ASCII)
_IN_ADDRESS = re.compile(r"https?://[!-~]*+\Z", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"\[[^\[\]\n]*+\Z")
_REST_OF_LINK = re.compile(r"[^\[\]\n]*+(?:(?P<link>\]\()|\]?\Z)")

# The patterns from here on match the beginnings of citations, which must be held back.
_OPENERS, _CLOSERS = r"\[【［〔〖(（", r"\]】］〕〗)）"
_S_DASH = rf"s[{UNSEEN}]*+[-\u2010-\u2015\u2212\uff0d]"
_BARE_BEGUN = rf"{_S_DASH}[0-9a-z{UNSEEN}]*+|s[{UNSEEN}]*+\Z"
_NAME_OF_LABEL = re.compile(rf"(?:{_SQUARE_NAME.pattern})(?=\W*+{_S_DASH})", re.IGNORECASE)
_START = re.compile(rf"[\\{_OPENERS}]|(?<![0-9a-z/=-])(?P<bare>{_BARE_BEGUN})", re.IGNORECASE)
_UNFINISHED = re.compile(
    rf"\[?\\?(?:(?P<opener>[{_OPENERS}])(?P<inside>[^{_OPENERS}{_CLOSERS}\n]*+)"
    rf"(?:[{_CLOSERS}]\]?(?:\((?P<target>(?:[^()\n]|\([^()\n]*+(?:\)|\Z))*+))?)?)?"
)
_WORDS = f"{_NAMES} id undated see also and refs cf 参见 参考 见 和 及".split()
_BEGUN = sorted({word[:n] for word in _WORDS for n in range(1, 10)}, reverse=True)
_PART = rf"(?:{_S_DASH}|†).{{0,100}}|{'|'.join(_BEGUN)}|[\W_{UNSEEN}]"
_LABELS_BEGUN = re.compile(f"(?:{_PART})*+", re.IGNORECASE)
_NUMBERS_BEGUN = re.compile(rf"(?:{_PART}|\d)*+", re.IGNORECASE)

_LONGEST_MARK, _LONGEST_NAME, _LONGEST_RANGE = 500, 60, 50
_OTHER_BRACKETS = str.maketrans("[【［〔〖(（]】］〕〗)）", "‹" * 7 + "›" * 7)


@dataclass(frozen=True)
class Mention:
    """One pair of brackets that cites, or a label that has none."""

    mark: str
    labels: list[str]
    remark: str = ""
    """What else the brackets held, such as a date."""
    target: str = ""
    """The address that the model linked the mark to, in its brackets."""


class _TooEarlyError(Exception):
    """Only text that has not arrived can tell whether this is a citation."""


class Scanner:
    """Cuts a text into mentions and the rest, in the same places however it arrives.

    Each choice rests on a bounded stretch either side, which keeps the time linear.
    """

    def __init__(self, known: Container[str]) -> None:
        self._known, self._verbatim = known, Verbatim()
        self._text, self._is_whole, self._is_numbered = "", False, False
        self._floor = self._done = 0
        """Where in `_text` the last mention ended, and where what is held back starts."""

    def scan(self, more: str, is_last: bool, is_numbered: bool) -> Iterator[str | Mention]:
        """Yield what is decided. `[2]` cites nothing unless the sources are numbered."""
        gone = max(self._floor, self._done - _LONGEST_MARK)
        self._is_whole, self._is_numbered = is_last, is_numbered
        self._text, self._floor, self._done = self._text[gone:] + more, 0, self._done - gone
        while start := _START.search(self._text, self._done):
            yield self._take(start.start())
            try:
                found = 1 if self._verbatim.in_block() else self._read(start)
            except _TooEarlyError:
                return
            if isinstance(found, int):
                yield self._take(self._done + found)
            else:
                self._take(self._done + len(found.mark + found.target))
                self._floor = self._done
                yield found
        yield self._take(len(self._text))

    def _take(self, end: int) -> str:
        taken, self._done = self._text[self._done : end], end
        self._verbatim.read(taken)
        return taken

    def _read(self, start: re.Match[str]) -> Mention | int:
        """The mention that comes next, or else how many characters to pass over."""
        ahead = self._text[self._done : self._done + _LONGEST_MARK]
        may_grow = not self._is_whole and len(ahead) < _LONGEST_MARK
        if start["bare"] and may_grow and start.end() == len(self._text):
            raise _TooEarlyError
        found = self._bare(ahead, may_grow) if start["bare"] else self._bracketed(ahead, may_grow)
        if isinstance(found, int):
            return found
        in_span = self._verbatim.in_span(self._text, self._done, is_whole=self._is_whole)
        if in_span is None:
            raise _TooEarlyError
        return len(found.mark) if in_span else found

    def _follows(self, pattern: re.Pattern[str], reach: int = _LONGEST_NAME) -> bool:
        return bool(pattern.search(self._text[max(self._floor, self._done - reach) : self._done]))

    def _bare(self, ahead: str, may_grow: bool) -> Mention | int:
        found = BARE.match(ahead)
        if not found or not is_label(label := spelling(found)):
            return 1
        is_part_number = found["code"].isdigit() and label not in self._known
        if is_part_number or self._follows(_IN_ADDRESS, _LONGEST_MARK):
            return 1
        rest = self._follows(_IN_BRACKETS, _LONGEST_MARK) and _REST_OF_LINK.match(ahead)
        if rest and may_grow and not rest["link"]:
            raise _TooEarlyError
        return 1 if rest and rest["link"] else Mention(found[0], [label])

    def _bracketed(self, ahead: str, may_grow: bool) -> Mention | int:
        if may_grow and (begun := _UNFINISHED.fullmatch(ahead)):
            inside, target = begun["inside"] or "", begun["target"] or ""
            may_link = inside.startswith(target) or "http".startswith(target[:4]) or "#" in target
            if may_link and self._may_cite(inside, is_square=begun["opener"] not in ("(", "（")):
                raise _TooEarlyError
        group = BRACKETS.match(ahead)
        if not group or not self._may_cite(group["inside"], is_square=not group["round"]):
            return 1
        inside, target = group["inside"].removesuffix("\\"), group["target"] or ""
        unnamed, names = (_NAME if group["round"] else _SQUARE_NAME).subn(" ", inside)
        labels, remark = read_labels(_NAME_OF_LABEL.sub("", inside), is_square=not group["round"])
        if not labels and self._is_numbered and (names or not group["round"]):
            labels, remark = _read_numbers(unnamed.partition("†")[0])
            is_bare = not names and "^" not in inside and ahead[0] in "[\\"
            if labels and ((target and not names) or (is_bare and self._is_index(labels))):
                return group.end("inside")
        return Mention(group[0].removesuffix(target), labels, remark, target) if labels else 1

    def _may_cite(self, inside: str, *, is_square: bool) -> bool:
        """Whether brackets that begin so may be a citation. Once false, it stays false."""
        has_numbers = self._is_numbered and (is_square or not inside[:1].isdigit())
        return bool((_NUMBERS_BEGUN if has_numbers else _LABELS_BEGUN).fullmatch(inside))

    def _is_index(self, numbers: list[str]) -> bool:
        was_shown = any(number in self._known for number in numbers)
        return self._follows(_CODE) or (not was_shown and self._follows(_ASCII_NAME))


def without_numbers(web_text: str) -> str:
    """Change the brackets of a page's own footnote marks, which a model might repeat as ours."""
    # With no number known, the scanner passes over `items[1]`, which may be unfenced code.
    parts = Scanner(known=()).scan(web_text, is_last=True, is_numbered=True)
    return "".join(
        it if isinstance(it, str) else it.mark.translate(_OTHER_BRACKETS) + it.target
        for it in parts
    )


def _read_numbers(inside: str) -> tuple[list[str], str]:
    bare = _DAY.sub("|", inside)
    # Slices, fractions and `[^2_5]` are no citations.
    if not ONLY_GLUE.fullmatch(_NUMBER.sub("", bare)) or re.search(r"\d[.:/_]\d|:$|^[:.]", bare):
        return [], ""
    numbers: list[int] = []
    for found in _NUMBER.finditer(bare):
        first, last = int(found["first"]), int(found["last"] or found["first"])
        # No source is number 0 or 2026, so these brackets hold something else.
        if not 0 < first <= last <= min(first + _LONGEST_RANGE, 999):
            return [], ""
        numbers += range(first, last + 1)
    return list(map(str, numbers)), ", ".join(_DAY.findall(inside))
