"""A page's label: how it is made, how models write it, and how web text is kept from forging it."""

import hashlib
import re

from .._base.urls import hit_url, page_key

# Unicode's default ignorable, format and control characters, but for the tab and the line feed.
UNSEEN = (
    "\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u115f"
    "\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff0-\ufffb\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)

_SQUARE, _ROUND = r"\[【［〔〖", "(（"
_CLOSERS = r"\]】］〕〗)）"
_DASHES = "-\u2010-\u2015\u2212\uff0d"
_WORDS = r"sources?|see|also|and|refs?|cf|来源|资料|参见|参考|见|和|及"
_GLUE = rf"(?:{_WORDS}|[\s,;:.&^*_`†/|，、；：{UNSEEN}])"
_GAP = f"[{UNSEEN}]*+"
# `re` skips ahead to a first letter only if its cases are spelt out and nothing stands before it.
_S = "(?-i:[Ss\u017f])(?<![0-9a-z/=-].)"
_LABEL = re.compile(
    rf"{_S}{_GAP}(?P<dash>[{_DASHES}])(?P<code>(?:{_GAP}[0-9a-z]){{4,8}})(?![0-9a-z])",
    re.IGNORECASE,
)
# Addresses and the text of links are matched only to be passed over.
BARE = re.compile(rf"https?://[!-~]++|\[[^\[\]\n]*+\]\(|{_LABEL.pattern}", re.IGNORECASE)
_WELL_FORMED = re.compile("S-[0-9a-f]{6}")
ONLY_GLUE = re.compile(f"{_GLUE}*+", re.IGNORECASE)
_INSIDE = rf"[^{_SQUARE}{_ROUND}{_CLOSERS}\n]"
_OPENED = re.compile(rf"[{_SQUARE}{_ROUND}]{_INSIDE}++")
BRACKETS = re.compile(
    rf"(?P<double>\[(?=\[))?\\?(?:[{_SQUARE}]|(?P<round>[{_ROUND}]))"
    rf"(?P<inside>{_INSIDE}++)[{_CLOSERS}](?(double)\])"
    # A model may link the label itself, to an address of its own.
    r"(?P<target>(?<=\])\((?:(?P=inside)|(?:https?://|#)(?:[^()\n]|\([^()\n]*+\))*+)\))?"
)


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
    """Disarm whatever would be taken for a real label in an answer. The length stays."""

    def disarm(opened: re.Match[str]) -> str:
        inside = list(opened[0][1:])
        found = [each for each in _labels_in(opened[0][1:]) if _WELL_FORMED.match(spelling(each))]
        for label in found:
            inside[label.start("dash")] = "_"
        return "(" + "".join(inside) if found else opened[0]

    def disarm_bare(found: re.Match[str]) -> str:
        # Six digits are more likely a part number, which must reach the model as it is.
        if not is_label(spelling(found)) or found["code"].isdigit():
            return found[0]
        return found[0].replace(found["dash"], "_")

    if not _LABEL.search(web_text):
        return web_text
    return BARE.sub(disarm_bare, _OPENED.sub(disarm, web_text))


def _labels_in(inside: str) -> list[re.Match[str]]:
    """The labels in brackets that begin with one. `(part no. S-123456)` cites nothing."""
    found = list(_LABEL.finditer(inside))
    return found if found and ONLY_GLUE.fullmatch(inside, 0, found[0].start()) else []


def spelling(label: re.Match[str]) -> str:
    return "S-" + re.sub(f"[{UNSEEN}]", "", label["code"] or "").lower()


def read_labels(inside: str, *, is_square: bool) -> tuple[list[str], str]:
    labels = list(map(spelling, _labels_in(inside)))
    # A garbled label is still reported, but "(S-shaped)" and "[S-curve]" are words.
    garbled = is_square and any(len(each) == 8 or not each[2:].isalpha() for each in labels)
    if not garbled and not any(map(is_label, labels)):
        return [], ""
    rest = [part for part in _LABEL.split(inside)[::3] if not ONLY_GLUE.fullmatch(part)]
    return labels, ", ".join(part.strip(" ,;:|†，、；：") for part in rest)
