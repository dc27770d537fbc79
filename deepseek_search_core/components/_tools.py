"""The two tools, as every host shows them to a model."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Unpack

from pydantic import Field

from .._client import DeepSeekSearchClient, redirect_limits
from .._engine.call import logger
from .._engine.runtime import run, running_loop, text_work
from .._errors import DeepSeekSearchError, InvalidRequestError
from .._models import AUTHORITATIVE, GOOD_SCORE, Page, SearchResults
from .._request.options import (
    ResultCount,
    allows_url,
    describe_domains,
    narrowed,
    options_from,
)
from .._request.urls import public_url, shown_url
from .._sanitize import one_line
from .._text import natural_cut, select_passages
from .._validation import validated
from ._arguments import MAX_URLS, Arguments, FetchArguments, SearchArguments
from ._calls import page_or_recent_hit, search
from ._keywords import FetchToolKeywords, SearchToolKeywords, ToolkitKeywords
from ._model_text import Listing, defused, readable, render
from ._options import LimitingOptions
from ._records import Record, best_text, hit_record, page_record, search_records

SEARCH_NAME = "deepseek_search"
SEARCH_DESCRIPTION = (
    "Search the web. Each result has a title, URL, publication day, relevance score "
    f"(0-3; {GOOD_SCORE} and up is good), authority (0-4; {AUTHORITATIVE} and up is authoritative) "
    'and a summary. Use a few key words. Operators: "exact phrase", -word, '
    "site:a.com OR site:b.com (no brackets), -site:a.com, lang:en,zh, after:YYYY-MM-DD, "
    "before:YYYY-MM-DD. Any date filter drops undated pages. Cite the URLs that you use."
)
FETCH_NAME = "deepseek_fetch"
FETCH_DESCRIPTION = (
    f"Read the text of up to {MAX_URLS} public web pages. Give a focus to get only the passages "
    "that answer it. Without one, a long page is cut, and the text says which offset reads on."
)

_FOOTER_CHARS = 60


class ToolOptions(LimitingOptions):
    """The search options are limits: a model may narrow them, but never widen them."""

    name: str
    description: str
    max_chars: Annotated[int, Field(ge=200)] = 8000  # less holds no source
    """The most text that one call gives the model."""


class SearchToolOptions(ToolOptions):
    """The options of a search tool."""

    name: str = SEARCH_NAME
    description: str = SEARCH_DESCRIPTION
    max_results: ResultCount = 5
    """How many results, unless the model asks for another number."""


class FetchToolOptions(ToolOptions):
    """The options of a fetch tool. Of the search options, the domain limits apply."""

    name: str = FETCH_NAME
    description: str = FETCH_DESCRIPTION


class ToolkitOptions(SearchToolOptions):
    """The options of both tools together."""

    fetch_name: str | None = None
    """By default `deepseek_fetch`, or `<name>_fetch` so that two named sets do not collide."""
    fetch_description: str = FETCH_DESCRIPTION

    @property
    def fetch_overrides(self) -> dict[str, str]:
        """Where the fetch tool's options differ from these."""
        usual = FETCH_NAME if self.name == SEARCH_NAME else f"{self.name}_fetch"
        return {"name": self.fetch_name or usual, "description": self.fetch_description}


@dataclass(frozen=True)
class ToolReply:
    """The `text` for the model, and the `sources` behind it."""

    text: str
    sources: list[Record]


class Tool(ToolOptions):
    """What both tools have: a `name`, a `description`, `parameters` and a way to call them."""

    arguments_model: ClassVar[type[Arguments]]

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of the model's arguments."""
        return self.arguments_model.model_json_schema()

    def call(self, arguments: Mapping[str, Any]) -> ToolReply:
        """Answer a model's call.

        Raises:
            DeepSeekSearchError: Its text is written for the model, unless `.needs_developer`.
        """
        return run(self.acall(arguments))

    @abstractmethod
    async def acall(self, arguments: Mapping[str, Any]) -> ToolReply:
        """`call`, for async code."""


class SearchTool(SearchToolOptions, Tool):
    """Web search for a model."""

    arguments_model = SearchArguments

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[SearchToolKeywords],
        ) -> None: ...

    async def acall(self, arguments: Mapping[str, Any]) -> ToolReply:
        call = validated(SearchArguments, arguments)
        results = await search(
            self.client,
            call.query,
            narrowed(options_from(vars(self)), call.filters()),
            max_results=call.max_results or self.max_results,
            need_content=call.need_content,
        )
        records = search_records(results, drop_unknown=self.drop_unknown)
        text = await text_work(_size(records), lambda: self._text(call.query, results, records))
        return ToolReply(text, records)

    def _text(self, question: str, results: SearchResults, records: list[Record]) -> str:
        sent = one_line(results.query, 700) + (" (condensed to fit)" if results.condensed else "")
        if not records:
            advice = "Try other words, or fewer filters."
            return defused(f"No results for: {sent}\n{advice}")[: self.max_chars]
        shorten = partial(_about, results.question)
        sources = [
            Listing(record.metadata, readable(record.text, record.metadata), shorten=shorten)
            for record in records
        ]
        intro = "" if results.query == question else f"Searched for: {sent}"
        return render(intro, sources, self.max_chars)


class FetchTool(FetchToolOptions, Tool):
    """Page reading for a model."""

    arguments_model = FetchArguments

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[FetchToolKeywords],
        ) -> None: ...

    async def acall(self, arguments: Mapping[str, Any]) -> ToolReply:
        call, loop = validated(FetchArguments, arguments), running_loop()
        reading = {url: loop.create_task(self._read(url)) for url in dict.fromkeys(call.urls)}
        outcomes = dict(zip(reading, await asyncio.gather(*reading.values()), strict=True))
        records = [outcome for outcome in outcomes.values() if isinstance(outcome, Record)]
        errors = [each for each in outcomes.values() if isinstance(each, DeepSeekSearchError)]
        if fatal := next((error for error in errors if error.needs_developer), None):
            raise fatal
        if not records:
            worst = min(errors, key=lambda error: error.about_the_page)
            worst.args = (defused("\n".join(dict.fromkeys(map(str, errors))))[: self.max_chars],)
            raise worst
        sources = [_page_source(url, outcome, call) for url, outcome in outcomes.items()]
        text = await text_work(_size(records), lambda: render("", sources, self.max_chars))
        return ToolReply(text, records)

    async def _read(self, url: str) -> Record | DeepSeekSearchError:
        redirect_limits.set(limits := options_from(vars(self)))
        try:
            if not allows_url(limits, public_url(url, self.client.settings.private_hosts)):
                raise InvalidRequestError(
                    f"{shown_url(url)} is outside this tool's domains. {describe_domains(limits)}"
                )
            found = await page_or_recent_hit(self.client, url)
        except DeepSeekSearchError as error:
            return error
        if isinstance(found, Page):
            return page_record(found)
        return hit_record(
            found, *best_text(found), position=None, query=None, drop_unknown=self.drop_unknown
        )


class Toolkit(ToolkitOptions):
    """Both tools over one client and one set of limits."""

    if TYPE_CHECKING:

        def __init__(
            self, *, client: DeepSeekSearchClient | None = None, **options: Unpack[ToolkitKeywords]
        ) -> None: ...

    def tools(self) -> tuple[SearchTool, FetchTool]:
        """The search tool and the fetch tool, with the options as they are now."""
        return SearchTool.of(self), FetchTool.of(self, **self.fetch_overrides)


def for_the_model(error: DeepSeekSearchError) -> DeepSeekSearchError:
    """For hosts that hand every exception to the model, where no developer would see it."""
    if error.needs_developer:
        logger.error("A tool call failed, and will until this is fixed: %s", error)
        error.args = (f"{error} You cannot fix this: stop using this tool and inform the user.",)
    return error


def _size(records: list[Record]) -> int:
    return sum(len(record.text) for record in records)


def _page_source(url: str, outcome: Record | DeepSeekSearchError, call: FetchArguments) -> Listing:
    if isinstance(outcome, DeepSeekSearchError):
        return Listing({"url": shown_url(url), "title": "Failed"}, note=str(outcome))
    kind, text = outcome.metadata["content_kind"], outcome.text
    notes = []
    if kind != "page":
        what = "summary" if kind == "summary" else "text, possibly partial,"
        notes.append(f"the page could not be fetched: this is its {what} from the search index")
        text = readable(text, outcome.metadata)
    if call.offset >= len(text):
        notes.append(f"nothing at offset {call.offset}: the text has {len(text)} characters")
    note, rest = "; ".join(notes), text[call.offset :]
    if call.focus:
        return Listing(outcome.metadata, rest, note, partial(_about, call.focus))
    return Listing(outcome.metadata, rest, note, partial(_top, call.offset), _FOOTER_CHARS)


def _about(question: str, text: str, budget: int) -> tuple[str, str]:
    return select_passages(text, question, budget), ""


def _top(offset: int, text: str, budget: int) -> tuple[str, str]:
    cut = natural_cut(text, budget)
    return text[:cut], f"{len(text) - cut} more characters. Read on with offset={offset + cut}."
