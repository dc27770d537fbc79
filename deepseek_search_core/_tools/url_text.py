"""Read the URLs that a person would see in what a model wrote."""

import re

from .._base.sanitize import unwrap
from .._base.validation import as_list

_LINES = re.compile(r"[\r\n]")
_MARKDOWN_LINK = re.compile(
    r"""!?\[[^\[\]]*+\]\(\s*+<?((?:[^\s()<>]|\([^\s()]*+\))++)>?(?:\s++"[^"]*+")?\s*+\)"""
)
_HOST = r"(?:[a-z0-9-]++\.)++[a-z][a-z0-9-]++"
_ADDRESS = re.compile(rf"[a-z][a-z0-9+.-]{{0,30}}+://|{_HOST}", re.IGNORECASE)
_SCHEME = re.compile(r"https?://", re.IGNORECASE)
# A mark may be part of a URL, so it separates only before a space or another address.
_SEPARATOR = re.compile(
    rf"[,;，、；]\s|[\s,;|，、；。](?=[<(（\"'“]?https?://)|[，、；](?={_HOST})", re.IGNORECASE
)
_BARE_HOST_THEN_MORE = re.compile(rf"(?:https?://)?{_HOST}/?[\s,;]++(?={_HOST})", re.IGNORECASE)
_TWO_ADDRESSES = re.compile(rf"\s(?={_HOST}/)", re.IGNORECASE)
_PAIRS = dict(zip("([{（【《「『", ")]}）】》」』", strict=True))
_WIDE_MARKS = "，、；：！？（【《「『"
_STOPS = ".,;:!?*…。，、；：！？"
# Titles in a wiki's addresses end in these: `/wiki/Apple_Inc.`, `/wiki/Yahoo!`.
_OWN_STOP = re.compile(r"(?:[._][A-Z]|_(?:Inc|Ltd|Co|Corp|Jr|Sr|Bros))\.$|/wiki/[^?#]*[!！？]$")
# Chinese marks belong to an address only within a title: `/wiki/你好，李焕英`.
_TITLE = re.compile(r"/(?:wiki|item)/|[^\W\x00-\x7f]")
_MAX_CHARS = 100_000


def urls_in(value: object) -> list[str]:
    """Read a list or a string of URLs. An item that shows none is kept, to be refused by name."""
    urls = []
    for item in map(str, as_list(value, _LINES)):
        if len(item) > _MAX_CHARS:
            raise ValueError(f"an item has more than {_MAX_CHARS:,} characters")
        pieces = [piece for each in as_list(item, _LINES) for piece in _pieces(str(each))]
        found = (_url_in(piece, alone=len(pieces) == 1) for piece in pieces)
        urls += list(filter(None, found)) or [item]
    return urls


def _pieces(text: str) -> list[str]:
    pieces = []
    for index, part in enumerate(_MARKDOWN_LINK.split(text)):
        # The odd parts are the targets of links, whose ends are known.
        for piece in [f"<{part}>"] if index % 2 else map(str.strip, _SEPARATOR.split(part)):
            start = 0
            while first := _BARE_HOST_THEN_MORE.match(piece, start):
                pieces.append(first[0])
                start = first.end()
            rest = piece[start:]
            pieces += _TWO_ADDRESSES.split(rest) if _ADDRESS.match(rest) else [rest]
    return pieces


def _url_in(piece: str, *, alone: bool) -> str | None:
    bare = unwrap(piece)
    scheme = _SCHEME.search(bare)
    if _ADDRESS.match(bare) and not (scheme and " " in bare[: scheme.start()]):
        text, in_prose = bare, not alone
    elif scheme:
        text, in_prose = bare[scheme.start() :], True
    else:
        # Perhaps a host in another script, or in brackets.
        text, in_prose = bare.lstrip("([（【*"), True
        if not re.match(r"(?://)?[\w-]++\.\w", text):
            return None
    if piece == f"<{text}>":
        return text
    url = text[: _end(text, in_prose=in_prose)].rstrip()
    stripped = url.rstrip(_STOPS + ("'" if in_prose else ""))
    return (
        with_stop if _OWN_STOP.search((with_stop := url[: len(stripped) + 1])[-300:]) else stripped
    )


def _end(text: str, *, in_prose: bool) -> int:
    """Where the URL that starts `text` ends."""
    awaited: list[str] = []
    has_path = re.match(r"(?:\w+://)?+[^/\s]++/\S", text)
    enders = "<>`“”。" + ('"' if in_prose else "")
    title_start = title.end() if (title := _TITLE.search(text)) else len(text)
    for index, char in enumerate(text):
        before, after = text[index - 1 : index], text[index + 1 : index + 2]
        if char.isspace():
            # Browsers take `/wiki/New York`, and stopping at the space would read another page.
            if in_prose or not has_path or not after.isalnum() or before in _STOPS:
                return index
        elif char in enders or (char in _WIDE_MARKS and index < title_start):
            return index
        elif char in _PAIRS:
            awaited.append(_PAIRS[char])
        elif char in _PAIRS.values() and (not awaited or awaited.pop() != char):
            return index
    return len(text)
