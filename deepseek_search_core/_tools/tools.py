"""The two tools, as every host shows them to a model."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from .._base.errors import DeepSeekSearchError, InvalidRequestError, logger
from .._base.models import Page, SearchResults
from .._base.sanitize import one_line
from .._base.urls import public_url, shown_url
from .._base.validation import validated
from .._client import DeepSeekSearchClient, redirect_limits
from .._documents.calls import page_or_recent_hit, passage_work, search
from .._documents.keywords import FetchToolKeywords, SearchToolKeywords, ToolkitKeywords
from .._documents.labels import page_of
from .._documents.model_text import Shorten, defused
from .._documents.records import best_text, hit_record, page_record, search_records
from .._request.options import allows_url, describe_domains, narrowed, options_from
from .._runtime.loop import run, running_loop
from .options import FetchToolOptions, SearchToolOptions, ToolkitOptions, ToolOptions
from .replies import (
    Entry,
    ToolReply,
    failure_entry,
    failure_note,
    hit_entry,
    page_entry,
    reply_with,
)
from .shortening import about_focus, about_query, from_offset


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

    async def _reply(
        self, intro: str, entries: list[Entry], question: str, shorten: Shorten
    ) -> ToolReply:
        work = partial(reply_with, intro, entries, shorten, self)
        return await passage_work(work, question, [it.listing.text for it in entries], self.ranker)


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
            narrowed(options_from(vars(self)), call.filters()),
            max_results=call.max_results or self.max_results,
            need_content=call.need_content,
        )
        sent = one_line(results.query, 700) + (" (condensed to fit)" if results.condensed else "")
        if not results:
            return ToolReply(defused(self._no_results(sent, results))[: self.max_chars], [], [])
        records = search_records(results)
        entries = [hit_entry(*each) for each in zip(records, results, strict=True)]
        intro = "" if results.query == call.query else f"Searched for: {sent}"
        return await self._reply(
            intro, entries, results.question, partial(about_query, results.question, self.ranker)
        )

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
        call, loop = validated(self.arguments_model, arguments), running_loop()
        urls = list(dict.fromkeys(call.urls))
        reading = [loop.create_task(self._read(url, call.offset)) for url in urls]
        outcomes = await asyncio.gather(*reading)
        errors = [each for each in outcomes if isinstance(each, DeepSeekSearchError)]
        if fatal := next((error for error in errors if error.needs_developer), None):
            raise fatal
        if len(errors) == len(urls):
            worst = min(errors, key=lambda error: error.about_the_page)
            notes = dict.fromkeys(map(failure_note, errors))
            worst.args = (defused("\n".join(notes))[: self.max_chars],)
            raise worst
        entries: dict[tuple[str, str], Entry] = {}
        for url, outcome in zip(urls, outcomes, strict=True):
            entry = outcome if isinstance(outcome, Entry) else failure_entry(url, outcome)
            # Two spellings of one page are read once.
            entries.setdefault((page_of(entry.listing.metadata["url"]), entry.listing.text), entry)
        shorten: Shorten = partial(from_offset, call.offset)
        if call.focus:
            shorten = partial(about_focus, call.focus, call.offset, self.ranker)
        return await self._reply("", list(entries.values()), call.focus or "", shorten)

    async def _read(self, url: str, offset: int) -> Entry | DeepSeekSearchError:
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
            return page_entry(page_record(found), None, offset)
        record = hit_record(found, *best_text(found), position=None, query=None)
        return page_entry(record, found, offset)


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
