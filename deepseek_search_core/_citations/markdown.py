"""Write web text into Markdown as text."""

import re
from urllib.parse import quote

from .._base.sanitize import one_line
from .._base.urls import hit_url

_SPECIAL = re.compile(r"[\\`*_\[\]<>&!|~$@#]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENDS_A_LINK = re.compile(r"[()\[\]\\`|'{}]")
_ENTITY = re.compile(r"&(?=#?\w+;)")


def as_text(web_text: str) -> str:
    """Escape a title, so that it can start no link, image, tag or table cell."""
    return _SPECIAL.sub(r"\\\g<0>", one_line(web_text))


def link(text: str, url: str) -> str:
    """Link Markdown `text` to a web address. Any other kind of address gets no link."""
    address = hit_url(url)
    if address is None:
        return text
    scheme, host, rest = re.split(r"(?<=://)([^/?#]*)", address, maxsplit=1)
    host = host if re.fullmatch(r"\[[\da-fA-F:.]+\](?::\d+)?", host) else _encoded(host)
    return f"[{text}]({scheme}{host}{_encoded(rest)})"


def _encoded(part: str) -> str:
    return _ENTITY.sub("&amp;", _ENDS_A_LINK.sub(lambda found: quote(found[0]), part))
