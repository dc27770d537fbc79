"""Find where an answer cites, by label or by number."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from .._documents.labels import BARE, BRACKETS, ONLY_GLUE, is_label, read_labels, spelling

_NUMBER = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|undated)|(?P<first>\d++)(?: ?[-–] ?(?P<last>\d++))?", re.IGNORECASE
)
_NAMES_A_SOURCE = re.compile("source|来源|资料", re.IGNORECASE)
# What stands before the bracket of `x[1]` or `f(x)[1]`.
_SUBSCRIPTED = re.compile(r"[0-9A-Za-z_)\]]")
# Of those, what no sentence would end in: `x`, `my_list`, `sys.argv`, `f(x)` and `grid[0]`.
_CODE = re.compile(r"(?:\b[a-z]|_\w*|[a-z]\.[a-z]\w*|\w\([^()]*\)|\])\Z", re.ASCII)
_LONGEST_NAME = 40
_LONGEST_RANGE = 50


@dataclass(frozen=True)
class Mention:
    """One pair of brackets in an answer that cites, or a label that has none."""

    start: int
    end: int
    labels: list[str]
    remark: str = ""
    """What else the brackets held, such as a date."""
    may_be_index: bool = False
    """It is a number straight after a word, as in both `Moon[1]` and `items[1]`."""


def mentions(prose: str, known: Container[str], *, numbered: bool) -> Iterator[Mention]:
    """Find the citations in an answer. `[2]` is one only if the sources were `numbered`."""
    done = 0
    for bracketed in (*_in_brackets(prose, numbered=numbered), None):
        for found in BARE.finditer(prose, done, bracketed.start if bracketed else len(prose)):
            label = spelling(found)
            if is_label(label) and (label in known or not found["code"].isdigit()):
                yield Mention(*found.span(), [label])
        if bracketed:
            yield bracketed
            done = bracketed.end


def _in_brackets(prose: str, *, numbered: bool) -> Iterator[Mention]:
    last = Mention(0, 0, [])
    for group in BRACKETS.finditer(prose):
        inside = group["inside"].removesuffix("\\")
        is_square = not group["round"]
        start, end = group.span()
        labels, remark = read_labels(inside, is_square=is_square)
        may_be_index = False
        if not labels and numbered:
            if _NAMES_A_SOURCE.search(inside):
                labels, remark = _read_numbers(inside)
            elif is_square and not group["target"]:
                is_attached = start > last.end and bool(_SUBSCRIPTED.match(prose, start - 1))
                may_be_index = is_attached or (start == last.end and last.may_be_index)
                if not (is_attached and _CODE.search(prose, max(0, start - _LONGEST_NAME), start)):
                    labels, remark = _read_numbers(inside)
        if labels:
            yield (last := Mention(start, end, labels, remark, may_be_index))


def _read_numbers(inside: str) -> tuple[list[str], str]:
    if not ONLY_GLUE.fullmatch(_NUMBER.sub("", inside)) or re.search(r"\d[.:/]\d|:$", inside):
        return [], ""
    numbers: list[int] = []
    days = []
    for found in _NUMBER.finditer(inside):
        if found["day"]:
            days.append(found["day"])
            continue
        first, last = found["first"], found["last"] or found["first"]
        # No source is number 0 or 2026, so these brackets hold something else.
        if max(len(first), len(last)) > 3 or not 0 < int(first) <= int(last):
            return [], ""
        if int(last) - int(first) > _LONGEST_RANGE:
            return [], ""
        numbers += range(int(first), int(last) + 1)
    return list(map(str, numbers)), ", ".join(days)
