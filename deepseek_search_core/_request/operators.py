"""Read the vendor's operators out of a query, and write filters back as operators."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from .._base.errors import InvalidRequestError
from .days import parse_day
from .options import MAX_QUERY_CHARS, NO_OPTIONS, SearchOptions, Sites, parse_languages, parse_site

_PHRASE = r'"[^"]*"'
# A value ends at punctuation or at Chinese text, which needs no space before or after it.
_OPERATOR = re.compile(
    _PHRASE
    + r"""|(?<![A-Za-z0-9_:/.=?&-])
          (?P<name>-?site|lang|after|before):
          (?P<value>"[^"\s]+"|[!#-'*-~]+|[^\s"(),，。？！；]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_GAP = "\x00"
# What joined the operators that were taken out: `OR`, `AND`, commas, and brackets around them.
_JOINED_GAPS = re.compile(rf"{_GAP}(?: ?(?:(?i:or|and)|[,|])? ?{_GAP})*")
_GAP_WITH_GLUE = re.compile(rf"(?:\b(?:OR|AND) )?(?:\( ?{_GAP} ?\)|{_GAP})(?: (?:OR|AND)\b)?")
_FLAG = re.compile(
    _PHRASE
    + r"""|(?<![^\s(\[])-+(?!site:)(?=[^\s"-])(?P<name>[!#-~](?:[a-z0-9_=./:+-]*[a-z0-9/])?)?""",
    re.IGNORECASE,
)
_QUOTED_QUESTION = re.compile(r'(?=.*[?？]["”]?$)["“]([^"“”]+)["”]([?？]?)')


class ParsedQuery(NamedTuple):
    words: str
    """The query without its named operators. Phrases and `-word` stay."""
    filters: SearchOptions
    sound: bool
    """Whether the vendor would read the operators, as typed, the way they were meant."""


def parse_query(query: str) -> ParsedQuery:
    """Split a one-line query into words and the filters that its named operators state."""
    if ":" not in query:
        return ParsedQuery(query, NO_OPTIONS, sound=True)
    found: dict[str, list[Any]] = {"site": [], "-site": [], "lang": [], "after": [], "before": []}

    def take(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        name, value = match["name"].lower(), match["value"].rstrip(".,;:!?")
        try:
            found[name].extend(_read_value(name, value))
        except ValueError as error:
            if name in ("after", "before") and re.match(r"\d{4}|\d+[-/.]\d+[-/.]", value):
                raise InvalidRequestError(f"{name}: {error}.") from None
            # Not an operator, as in `before:hover`; the vendor must not take it for one.
            return f"{match['name'].lstrip('-')} {match['value']}"
        return _GAP

    marked = _OPERATOR.sub(take, query)
    filters = NO_OPTIONS.model_copy(
        update={
            "include_domains": Sites(found["site"]),
            "exclude_domains": Sites(found["-site"]),
            "languages": tuple(dict.fromkeys(found["lang"])),
            "after": max(found["after"], default=None),
            "before": min(found["before"], default=None),
        }
    )
    if _GAP not in marked:
        return ParsedQuery(marked, filters, sound=marked == query)
    words = _GAP_WITH_GLUE.sub(" ", _JOINED_GAPS.sub(_GAP, marked)).split()
    stated = [*any_site(filters.include_domains).split(), *map(not_site, filters.exclude_domains)]
    sound = sorted(query.split()) == sorted(words + stated + language_and_dates(filters).split())
    return ParsedQuery(" ".join(words), filters, sound)


def _read_value(name: str, value: str) -> Iterable[Any]:
    if not value:
        raise ValueError("no value")
    if name == "lang":
        return parse_languages(value)
    if name.endswith("site"):
        return [parse_site(site) for site in value.split(",")]
    return filter(None, [parse_day(value)])


def as_plain_question(question: str) -> str:
    """Quote flags such as `-m`, which the vendor would take for words to exclude.

    The dash is dropped instead before other words, and where the quotes would not fit.
    """
    if quoted_whole := _QUOTED_QUESTION.fullmatch(question):
        question = "".join(quoted_whole.groups())  # as a model that rewrites questions sends them
    if question.count('"') % 2:
        # An unpaired quote, as in `27" screen`, would pair with those added here.
        question = "".join(question.rsplit('"', 1))

    def as_text(match: re.Match[str], *, quote: bool) -> str:
        if match[0].startswith('"'):
            return match[0]
        return f'"{match[0]}"' if quote and match["name"] else match["name"] or ""

    quoted = _FLAG.sub(partial(as_text, quote=True), question)
    if len(question) <= MAX_QUERY_CHARS < len(quoted):
        return _FLAG.sub(partial(as_text, quote=False), question)
    return quoted


def any_site(sites: Iterable[str]) -> str:
    # No brackets: the vendor finds nothing for a bracketed group.
    return " OR ".join(f"site:{site}" for site in sites)


def not_site(site: str) -> str:
    return f"-site:{site}"


def language_and_dates(options: SearchOptions) -> str:
    values = {"lang": ",".join(options.languages), "after": options.after, "before": options.before}
    return " ".join(f"{name}:{value}" for name, value in values.items() if value)
