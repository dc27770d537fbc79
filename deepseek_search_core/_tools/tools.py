"""The two tools: what a developer sets on them, and how they answer a model's call."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self, Unpack

from pydantic import Field, field_validator, model_validator

from .._base.errors import ConfigurationError, DeepSeekSearchError, InvalidRequestError, logger
from .._base.models import SearchResults
from .._base.sanitize import one_line
from .._base.urls import public_url, shown_url
from .._base.validation import validated
from .._client import DeepSeekSearchClient, redirect_limits
from .._documents.calls import page_or_recent_hit, passage_work, search
from .._documents.keywords import FetchToolKeywords, SearchToolKeywords, ToolkitKeywords
from .._documents.labels import page_of
from .._documents.model_text import defused
from .._documents.options import LimitingOptions
from .._request.options import ResultCount, allows_url, describe_domains, narrowed, options_from
from .._runtime.loop import run, running_loop
from .._text.passages.rankers import RankerOption
from .arguments import Arguments, ContentSearchArguments, FetchArguments, SearchArguments
from .replies import (
    Entry,
    ToolReply,
    about_focus,
    about_query,
    failure_entry,
    hit_entry,
    page_entry,
    render,
)

_CITING = "Cite each claim with its source's label in square brackets, exactly as shown."

SEARCH_NAME = "deepseek_search"
# These are read on every turn, so they leave out what the arguments and the results say themselves.
SEARCH_DESCRIPTION = (
    "Search the web. Results have a summary, a relevance score (0-3) and an authority (0-4). "
    'Use a few key words. Operators: "exact phrase", -word, site:a.com, lang:en,zh. '
    f"Any date filter drops undated pages. {_CITING}"
)
FETCH_NAME = "deepseek_fetch"
FETCH_DESCRIPTION = (
    "Read public web pages. Without a focus, a long page is cut, and the text says which offset "
    f"reads on. {_CITING}"
)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ConfigurationError(
            f"model APIs refuse the name {one_line(name, 80)!r}. "
            "Use 1 to 64 ASCII letters, digits, _ or -, as in uk_law"
        )
    return name


class ToolOptions(LimitingOptions):
    """The search options are limits: a model may narrow them, but never widen them."""

    name: str
    description: str
    max_chars: Annotated[int, Field(ge=200)] = 8000  # less holds no source
    """The most text that one call gives the model."""
    ranker: RankerOption = None
    """Your own model, to reorder the best passages when the text does not all fit."""

    _check_name = field_validator("name")(_checked_name)

    @property
    def arguments_model(self) -> type[Arguments]:
        """The pydantic class of the model's arguments."""
        raise NotImplementedError


class SearchToolOptions(ToolOptions):
    """The options of a search tool."""

    name: str = SEARCH_NAME
    description: str = SEARCH_DESCRIPTION
    max_results: ResultCount = 5
    """How many results, unless the model asks for another number."""
    need_content: bool = False
    """Take each result's text from its page, unless the model asks for summaries."""

    @property
    def arguments_model(self) -> type[SearchArguments]:
        return ContentSearchArguments if self.need_content else SearchArguments


class FetchToolOptions(ToolOptions):
    """The options of a fetch tool. Of the search options, the domain limits apply."""

    name: str = FETCH_NAME
    description: str = FETCH_DESCRIPTION

    @property
    def arguments_model(self) -> type[FetchArguments]:
        return FetchArguments


class ToolkitOptions(SearchToolOptions):
    """The options of both tools together."""

    fetch_name: str | None = None
    """By default `deepseek_fetch`, or `<name>_fetch` so that two named sets do not collide."""
    fetch_description: str = FETCH_DESCRIPTION

    @model_validator(mode="after")
    def _fetch_name_that_models_take(self) -> Self:
        _checked_name(self.fetch_overrides["name"])
        return self

    @property
    def fetch_overrides(self) -> dict[str, str]:
        """Where the fetch tool's options differ from these."""
        usual = FETCH_NAME if self.name == SEARCH_NAME else f"{self.name}_fetch"
        return {"name": self.fetch_name or usual, "description": self.fetch_description}


class Tool(ToolOptions):
    """What both tools have: a `name`, a `description`, `parameters` and a way to call them."""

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

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[SearchToolKeywords],
        ) -> None: ...

    async def acall(self, arguments: Mapping[str, Any]) -> ToolReply:
        call = validated(self.arguments_model, arguments)
        results = await search(
            self.client,
            call.query,
            narrowed(self, options_from(vars(call))),
            max_results=call.max_results or self.max_results,
            need_content=call.need_content,
        )
        sent = one_line(results.query, 700) + (" (condensed to fit)" if results.condensed else "")
        if not results:
            return ToolReply(defused(self._no_results(sent, results))[: self.max_chars], [], [])
        entries = [hit_entry(hit, number, results.query) for number, hit in enumerate(results, 1)]
        intro = "" if results.query == call.query else f"Searched for: {sent}"
        shorten = partial(about_query, results.question, self.ranker)
        work = partial(render, intro, entries, shorten, self.max_chars, self)
        return await passage_work(work, results.question, [it.text for it in entries], self.ranker)

    def _no_results(self, sent: str, results: SearchResults) -> str:
        if not results.below_limits:
            return f"No results for: {sent}\nTry other words, or fewer filters."
        floors = {"score": self.min_score, "authority": self.min_authority}
        limits = ", ".join(f"{name} {it:g}" for name, it in floors.items() if it is not None)
        return (
            f"Results were found, but all fell below this tool's fixed limit ({limits}), "
            f"which you cannot change. Try other words.\nSearched for: {sent}"
        )


class FetchTool(FetchToolOptions, Tool):
    """Page reading for a model."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[FetchToolKeywords],
        ) -> None: ...

    async def acall(self, arguments: Mapping[str, Any]) -> ToolReply:
        call = validated(self.arguments_model, arguments)
        return await self.aread(call.urls, focus=call.focus or "", offset=call.offset)

    async def aread(self, urls: Sequence[str], *, focus: str = "", offset: int = 0) -> ToolReply:
        """`acall` for a host that has exact URLs: none is split, trimmed or sought in prose."""
        if isinstance(urls, str) or not urls or offset < 0:
            raise InvalidRequestError("Give a list of URLs, and an offset of 0 or more.")
        reading = [running_loop().create_task(self._read(it, offset)) for it in dict.fromkeys(urls)]
        entries = await asyncio.gather(*reading)
        errors = [entry.error for entry in entries if entry.error]
        if fatal := next((error for error in errors if error.needs_developer), None):
            raise fatal
        if len(errors) == len(entries):
            worst = min(errors, key=lambda error: error.about_the_page)
            notes = dict.fromkeys(entry.note for entry in entries)
            worst.args = (defused("\n".join(notes))[: self.max_chars],)
            raise worst
        # Two spellings of one page are shown once.
        firsts: dict[tuple[str, str], Entry] = {}
        for entry in entries:
            firsts.setdefault((page_of(entry.record.metadata["url"]), entry.text), entry)
        shorten = partial(about_focus, focus, self.ranker, offset)
        work = partial(render, "", list(firsts.values()), shorten, self.max_chars, self)
        return await passage_work(work, focus, [text for _, text in firsts], self.ranker)

    async def _read(self, url: str, offset: int) -> Entry:
        redirect_limits.set(limits := options_from(vars(self)))
        try:
            if not allows_url(limits, public_url(url, self.client.settings.private_hosts)):
                raise InvalidRequestError(
                    f"{shown_url(url)} is outside this tool's domains. {describe_domains(limits)}"
                )
            return page_entry(await page_or_recent_hit(self.client, url), offset)
        except DeepSeekSearchError as error:
            return failure_entry(url, error)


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
        advice = "You cannot fix this: stop using this tool and inform the user."
        error.args = (f"{str(error).rstrip('.')}. {advice}",)
    return error
