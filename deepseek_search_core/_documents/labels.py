"""A page's label: how it is made, how models write it, and how web text is kept from forging it."""

import hashlib
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from .._base.urls import hit_url, page_key

UNSEEN = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\U000e0000-\U000e0fff"

_SQUARE, _ROUND = r"\[【［〔〖", "(（"
_CLOSERS = r"\]】］〕〗)）"
_DASHES = "-\u2010-\u2015\u2212\uff0d"
_WORDS = r"sources?|see|also|and|refs?|cf|来源|资料|参见|参考|见|和|及"
_GLUE = rf"(?:{_WORDS}|[\s,;:.&^*_`†/|，、；：{UNSEEN}])"
_GAP = f"[{UNSEEN}]*+"
_LABEL = re.compile(
    rf"(?<![0-9a-z/=-])S{_GAP}(?P<dash>[{_DASHES}])(?P<code>(?:{_GAP}[0-9a-z]){{4,8}})(?![0-9a-z])",
    re.IGNORECASE,
)
# Addresses and the text of links are matched only to be passed over.
_BARE = re.compile(rf"https?://[!-~]++|\[[^\[\]\n]*+\]\(|{_LABEL.pattern}", re.IGNORECASE)
_WELL_FORMED = re.compile("S-[0-9a-f]{6}")
_ONLY_GLUE = re.compile(f"{_GLUE}*+", re.IGNORECASE)
_INSIDE = rf"[^{_SQUARE}{_ROUND}{_CLOSERS}\n]"
_OPENED = re.compile(rf"[{_SQUARE}{_ROUND}]{_INSIDE}++")
_GROUP = re.compile(
    rf"(?P<double>\[(?=\[))?\\?(?P<opener>[{_SQUARE}{_ROUND}])(?P<inside>{_INSIDE}++)[{_CLOSERS}]"
    r"(?(double)\])"
    # A model may link the label itself, to an address of its own.
    r"(?P<target>(?<=\])\((?:(?P=inside)|(?:https?://|#)(?:[^()\n]|\([^()\n]*+\))*+)\))?"
)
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


def label_for(url: str) -> str:
    """The label of a page, such as `S-3f9a2c`. Every spelling of an address gives the same one."""
    # Saved conversations hold labels, so a change here would split each page in two.
    return "S-" + hashlib.sha256(page_of(url).encode(errors="replace")).hexdigest()[:6]


def is_label(text: str) -> bool:
    return bool(_WELL_FORMED.fullmatch(text))


def page_of(url: str) -> str:
    address = hit_url(url)
    return page_key(address) if address else url


def without_labels(web_text: str) -> str:
    """Disarm whatever `mentions` would take for a real label. The length stays."""

    def disarm(opened: re.Match[str]) -> str:
        found = [each for each in _labels_in(opened[0][1:]) if _WELL_FORMED.match(_spelling(each))]
        if not found:
            return opened[0]
        inside = list(opened[0][1:])
        for label in found:
            inside[label.start("dash")] = "_"
        return "(" + "".join(inside)

    def disarm_bare(found: re.Match[str]) -> str:
        # Six digits are more likely a part number, which must reach the model as it is.
        if not is_label(_spelling(found)) or found["code"].isdigit():
            return found[0]
        return found[0].replace(found["dash"], "_")

    if not _LABEL.search(web_text):
        return web_text
    return _BARE.sub(disarm_bare, _OPENED.sub(disarm, web_text))


def mentions(prose: str, known: Container[str], *, numbered: bool) -> Iterator[Mention]:
    """Find the citations in an answer. `[2]` is one only if the sources were `numbered`."""
    done = 0
    for bracketed in (*_in_brackets(prose, numbered=numbered), None):
        for found in _BARE.finditer(prose, done, bracketed.start if bracketed else len(prose)):
            label = _spelling(found)
            if is_label(label) and (label in known or not found["code"].isdigit()):
                yield Mention(*found.span(), [label])
        if bracketed:
            yield bracketed
            done = bracketed.end


def _in_brackets(prose: str, *, numbered: bool) -> Iterator[Mention]:
    last = Mention(0, 0, [])
    for group in _GROUP.finditer(prose):
        inside = group["inside"].removesuffix("\\")
        is_square = group["opener"] not in _ROUND
        start, end = group.span()
        labels, remark = _read_labels(inside, is_square=is_square)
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


def _labels_in(inside: str) -> list[re.Match[str]]:
    """The labels in brackets that begin with one. `(part no. S-123456)` cites nothing."""
    found = list(_LABEL.finditer(inside))
    return found if found and _ONLY_GLUE.fullmatch(inside, 0, found[0].start()) else []


def _spelling(label: re.Match[str]) -> str:
    return "S-" + re.sub(f"[{UNSEEN}]", "", label["code"] or "").lower()


def _read_labels(inside: str, *, is_square: bool) -> tuple[list[str], str]:
    labels = list(map(_spelling, _labels_in(inside)))
    # A garbled label is still reported, but "(S-shaped)" and "[S-curve]" are words.
    garbled = is_square and any(len(each) == 8 or not each[2:].isalpha() for each in labels)
    if not garbled and not any(map(is_label, labels)):
        return [], ""
    rest = [part for part in _LABEL.split(inside)[::3] if not _ONLY_GLUE.fullmatch(part)]
    return labels, ", ".join(part.strip(" ,;:|†，、；：") for part in rest)


def _read_numbers(inside: str) -> tuple[list[str], str]:
    if not _ONLY_GLUE.fullmatch(_NUMBER.sub("", inside)) or re.search(r"\d[.:/]\d|:$", inside):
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
