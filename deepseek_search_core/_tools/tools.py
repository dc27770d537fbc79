"""The two tools: what a developer sets on them, and how they answer a model's call."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, Unpack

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
from .._engine.jobs import current_job
from .._request.options import ResultCount, allows_url, describe_domains, narrowed, options_from
from .._runtime.loop import arun, run
from .._text.passages.phrases import absence_notes
from .._text.passages.rankers import RankerOption
from .arguments import Arguments, ContentSearchArguments, FetchArguments, SearchArguments
from .hits import chosen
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
    "For a specific question give a focus: it reads the pages too, which usually saves a fetch. "
    'Use a few key words. Operators: "exact phrase", -"not this" (a bare -word is text), '
    f"site:a.com, lang:en,zh. Any date filter drops undated pages. {_CITING}"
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
    """Add each result's page text to its summary, unless the model declines it."""

    @property
    def arguments_model(self) -> type[SearchArguments]:
        return ContentSearchArguments if self.need_content else SearchArguments


class WaitOptions(ToolOptions):
    wait_seconds: Annotated[float | None, Field(ge=0)] = 10
    """After this, a fetch replies with the pages that it has, if any. None waits for every page."""

    may_be_none: ClassVar[tuple[str, ...]] = ("wait_seconds",)


class FetchToolOptions(WaitOptions):
    """The options of a fetch tool. Of the search options, the domain limits apply."""

    name: str = FETCH_NAME
    description: str = FETCH_DESCRIPTION

    @property
    def arguments_model(self) -> type[FetchArguments]:
        return FetchArguments


class ToolkitOptions(SearchToolOptions, WaitOptions):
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

    def _raise_if_fatal(
        self, errors: Collection[DeepSeekSearchError], notes: list[str], ok: bool
    ) -> None:
        """If any part was `ok`, only an error that needs the developer fails the call."""
        if fatal := next((error for error in errors if error.needs_developer), None):
            raise fatal
        if not ok:
            worst = min(errors, key=lambda error: error.about_the_page)
            worst.args = (defused("\n".join(dict.fromkeys(notes)))[: self.max_chars],)
            raise worst


class SearchTool(SearchToolOptions, Tool):
    """Web search for a model."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            **options: Unpack[SearchToolKeywords],
        ) -> None: ...

    async def acall(self, arguments: Mapping[str, Any], **how: bool) -> ToolReply:
        """`call`, for async code. A host may pass the client's `refresh` and `plain_question`."""
        call = validated(self.arguments_model, arguments)
        queries = list(dict.fromkeys([call.query, *(call.more_queries or ())]))
        count, focus = call.max_results or self.max_results, call.focus or ""
        reads, limits = call.need_content or bool(focus), narrowed(self, options_from(vars(call)))
        asked = {"plain_question": True, "max_results": count, "need_content": reads} | how
        errors: dict[str, DeepSeekSearchError] = {}

        async def ask(query: str) -> SearchResults | None:
            try:
                return await search(self.client, query, limits, spares=True, **asked)
            except DeepSeekSearchError as error:
                if len(queries) == 1:
                    raise
                errors[f"The search for {one_line(query, 128)} failed: {error}"] = error
                return None

        found = await asyncio.gather(*map(ask, queries)) if queries[1:] else [await ask(*queries)]
        answers, notes = [it for it in found if it is not None], sorted(errors)
        if errors:
            self._raise_if_fatal(errors.values(), notes, bool(answers))
        texts = [text for hit in chain(*answers) for text in (hit.title, hit.summary, hit.content)]
        choose = partial(chosen, answers, count, focus, self.sort)
        shown = await passage_work(choose, focus, texts, None) if reads else choose()
        notes += absence_notes(focus, texts) if focus and shown else []
        sent = [self._about(it) for it in answers if not it or it.query not in queries]
        intro, question = "\n".join(sent + notes), focus or " ".join(it.question for it in answers)
        if not shown:
            return ToolReply(defused(intro)[: self.max_chars], [], [], [], answers, notes)
        entries = [hit_entry(*hit) for hit in shown]
        shorten = partial(about_query, question, self.ranker)
        work = partial(render, intro, entries, shorten, self.max_chars, self)
        reply = await passage_work(work, question, [it.text for it in entries], self.ranker)
        notes += reply.notes
        return ToolReply(reply.text, reply.sources, reply.documents, shown, answers, notes)

    def _about(self, results: SearchResults) -> str:
        sent = one_line(results.query, 700) + (" (condensed to fit)" if results.condensed else "")
        if results:
            return f"Searched for: {sent}"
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
        wait = self.wait_seconds if urls[1:] and self.client.settings.ttl_for("fetch") else None
        with current_job().active():
            # Pages that are left to load need the private loop, since the caller's may close.
            reading = self._read_all(urls, offset, wait)
            entries, late = await (reading if wait is None else arun(reading))
        errors = [entry.error for entry in entries if entry.error]
        self._raise_if_fatal(errors, [it.note for it in entries], len(errors) < len(entries))
        # Two spellings of one page are shown once.
        firsts: dict[tuple[str, str], Entry] = {}
        for entry in entries:
            firsts.setdefault((page_of(entry.record.metadata["url"]), entry.text), entry)
        shorten = partial(about_focus, focus, self.ranker, offset)
        texts = [text for _, text in firsts]
        notes = [f"Still loading, and free to ask for again: {shown_url(it, 300)}" for it in late]
        intro = "\n".join(notes + absence_notes(focus, texts))
        work = partial(render, intro, list(firsts.values()), shorten, self.max_chars, self)
        return await passage_work(work, focus, texts, self.ranker)

    async def _read_all(
        self, urls: Sequence[str], offset: int, wait: float | None
    ) -> tuple[list[Entry], list[str]]:
        """Wait `wait` seconds, and then for a page. Returns the entries, and the late URLs."""
        tasks = {asyncio.create_task(self._read(url, offset)): url for url in dict.fromkeys(urls)}
        asyncio.gather(*tasks, return_exceptions=True)  # Nobody else will see a late error.
        try:
            done, late = await asyncio.wait(tasks, timeout=wait)
            while late and all(task.result().error for task in done):
                done, late = await asyncio.wait(late, return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            for task in tasks:
                task.cancel()
            raise
        entries = [task.result() for task in tasks if task not in late]
        return entries, [url for task, url in tasks.items() if task in late]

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
