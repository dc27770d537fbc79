"""What a model may pass to the two tools, and the schemas that it is shown.

In strict mode a model must fill in every argument, so each has a value that means "not set".
Strict modes also refuse bounds in a schema, so those are in words and checked here.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from .._base.sanitize import unwrap
from .._base.validation import as_list
from .._documents.labels import is_label

MAX_MODEL_RESULTS = 20
MAX_URLS = 10
MAX_MORE_QUERIES = 4

_BLANK = re.compile(r"|null|None|\[\]|0(?:\.0+)?|-\d+(?:\.\d+)?")
_NEED_CONTENT = "Add each result's page text."
_FOCUS = (
    "Your question, plus 3 to 5 words that the answer is likely to use, in the page's language. "
    'Returns only the passages that match. "" means not set.'
)
_LINES = re.compile(r"[\r\n]")
_WRITTEN_LIST = re.compile(r"""\s*\[\s*["'“]""")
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
    """The URLs that a person would see. An item that shows none is kept, to be refused by name."""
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


def _urls(typed: object) -> list[str]:
    if not 1 <= len(urls := urls_in(typed)) <= MAX_URLS:
        raise ValueError(f"give at least 1 and at most {MAX_URLS}, not {len(urls)}")
    if label := next(filter(is_label, (url.strip("[]") for url in urls)), None):
        raise ValueError(f"{label} is a label. Give the URL that is shown under it")
    return urls


def _queries(typed: object) -> list[Any]:
    """A comma is part of a query, so only a list, or one that is written out, holds several."""
    if not isinstance(typed, str) or not typed.strip() or _WRITTEN_LIST.match(typed):
        return [str(it) if isinstance(it, int | float) else it for it in as_list(typed, _LINES)]
    return [typed]


# Some model providers refuse a property without a top-level `type`, as `X | None` produces.
_Unset = SkipJsonSchema[None]
_Text = Annotated[str, BeforeValidator(str)]
_Domains = Annotated[list[str] | _Unset, BeforeValidator(lambda it: urls_in(as_list(it)))]
_Count = Annotated[int, AfterValidator(lambda count: min(count, MAX_MODEL_RESULTS))] | _Unset


def _optional(description: str) -> Any:
    # A factory, because LangChain would write a plain None into the schema as `"default": null`.
    return Field(default_factory=lambda: None, description=description)


def _lean(schema: dict[str, Any]) -> None:
    """Every word of a schema is paid for on every turn."""
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("additionalProperties", None)


def _is_blank(value: object) -> bool:
    """Whether a model wrote this for an argument that it means to leave out."""
    if isinstance(value, list):
        return not as_list(value)
    return value is False or bool(_BLANK.fullmatch(str(value).strip()))


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=_lean)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, arguments: Any) -> Any:
        if not isinstance(arguments, Mapping):
            return arguments
        # An unknown `min_score=0` stays, to be refused.
        given = {
            name: value
            for name, value in arguments.items()
            if not (_is_blank(value) if name in cls.model_fields else value in (None, "", []))
        }
        if "query" in cls.model_fields:
            # Not from `given`, since even `0` or `null` may be searched for.
            typed = [arguments.get("query"), given.pop("queries", None), given.get("more_queries")]
            query, *more = [query for each in typed for query in _queries(each)] or typed[:1]
            if len(more) > MAX_MORE_QUERIES:
                raise ValueError(f"more_queries: give at most {MAX_MORE_QUERIES} beside the query")
            given |= {"query": query, "more_queries": more}
        if "url" in given and "urls" not in given and "urls" in cls.model_fields:
            given["urls"] = given.pop("url")
        if isinstance(arguments.get("need_content"), int):
            given["need_content"] = arguments["need_content"]
        return given


class SearchArguments(Arguments):
    query: str = Field(description="What to search for, in up to 128 characters.")
    focus: _Text | _Unset = _optional(_FOCUS)
    more_queries: list[str] | _Unset = _optional(
        f"Up to {MAX_MORE_QUERIES} other phrasings or sub-questions, each billed. [] means not set."
    )
    max_results: _Count = _optional(
        f"How many results, up to {MAX_MODEL_RESULTS}. 0 means not set."
    )
    include_domains: _Domains = _optional("Search only these domains. [] means not set.")
    exclude_domains: _Domains = _optional("Leave out these domains. [] means not set.")
    after: _Text | _Unset = _optional('Published on or after YYYY-MM-DD. "" means not set.')
    before: _Text | _Unset = _optional('Published before YYYY-MM-DD. "" means not set.')
    max_age_days: int | _Unset = _optional("Published in the last N days. 0 means not set.")
    need_content: bool = Field(default=False, description=f"{_NEED_CONTENT} Usually false.")


class ContentSearchArguments(SearchArguments):
    need_content: bool = Field(default=True, description=f"{_NEED_CONTENT} Usually true.")


class FetchArguments(Arguments):
    urls: Annotated[list[str], BeforeValidator(_urls)] = Field(
        description=f"The pages to read, 1 to {MAX_URLS}."
    )
    focus: _Text | _Unset = _optional(_FOCUS)
    offset: int = Field(default=0, description="The character to read on from. 0 is the top.")
