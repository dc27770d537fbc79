"""One load, from its first request to its last error."""

from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .._engine.call import logger
from .._engine.jobs import Job, JobStoppedError, in_order
from .._errors import DeepSeekSearchError, IncompleteLoadError, InvalidRequestError
from .._models import SearchResult, SearchResults
from .._request.urls import normalised, public_url, shown_url
from .._sanitize import one_line
from ._calls import search
from ._records import ContentKind, Record, best_text, has_text, hit_record, page_record

if TYPE_CHECKING:
    from ._loader import LoaderOptions

Outcome = tuple[str, Record | DeepSeekSearchError]

_QUERIES_AT_ONCE = 200
_FAILURES_NAMED = 5


@dataclass(frozen=True, eq=False)
class _Hit:
    result: SearchResult
    position: int
    query: str


class Load:
    """`outcomes` runs on a loop. The rest, with users' callbacks, runs in the caller's thread."""

    def __init__(
        self, options: "LoaderOptions", convert: Callable[[Record], Any], *, lazy: bool
    ) -> None:
        self.failures: dict[str, DeepSeekSearchError] = {}
        self._options, self._convert, self._lazy = options, convert, lazy
        self._job = Job(is_load=True)
        self._urls = _each_once(options.urls or [])
        self._documents: list[Any] = []
        """Those that the caller will not have if the load ends in an error."""
        self._callback_error: Exception | None = None
        self._progress: Any = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the progress, and end with the right error, which carries what was paid for."""
        if self._options.show_progress:
            from tqdm import tqdm

            total = None if self._options.queries else len(self._urls)
            self._progress = tqdm(total=total, desc="Loading", unit="page")
        try:
            yield
            if self._callback_error:
                raise self._callback_error
            if self.failures and self._options.raise_on_error:
                raise self._incomplete()
        except (Exception, KeyboardInterrupt) as error:
            with suppress(AttributeError):
                error.documents = self._documents  # type: ignore[union-attr]
            raise
        finally:
            if self._progress is not None:
                self._progress.close()

    async def outcomes(self) -> AsyncGenerator[Outcome, None]:
        loaded: set[str] = set()
        async with aclosing(in_order(self._page, self._urls, self._job, lazy=self._lazy)) as pages:
            async for url, outcome in pages:
                if isinstance(outcome, Record) and self._options.queries:
                    loaded.add(normalised(outcome.metadata["url"]))
                yield url, outcome

        queries = list(dict.fromkeys(self._options.queries or []))
        step = _QUERIES_AT_ONCE if self._lazy else len(queries) or 1
        for start in range(0, len(queries), step):
            async with aclosing(self._hits(queries[start : start + step], loaded)) as hits:
                async for each in hits:
                    yield each

    def take(self, outcome: Outcome) -> list[Any]:
        """The documents to hand over now."""
        name, result = outcome
        if self._progress is not None:
            self._progress.update()
        if isinstance(result, DeepSeekSearchError):
            self.failures[name] = result
            if not self._options.raise_on_error:
                logger.warning("Skipped %s: %s", shown_url(name), result)
            return []
        if extra := self._options.extra_metadata:
            try:
                added = extra(result.metadata["url"])
                result = replace(result, metadata={**result.metadata, **added})
            except Exception as error:
                self._callback_error = self._callback_error or error
                self._job.stop()
        document = self._convert(result)
        if self._callback_error or not self._lazy:
            self._documents.append(document)
        return [] if self._callback_error else [document]

    async def _hits(self, queries: list[str], loaded: set[str]) -> AsyncGenerator[Outcome, None]:
        waiting: dict[_Hit, None] = {}
        fatal = None
        try:
            async with aclosing(in_order(self._search, queries, self._job)) as searches:
                async for query, results in searches:
                    if isinstance(results, DeepSeekSearchError):
                        yield query, results
                    else:
                        waiting |= dict.fromkeys(_new_hits(results, loaded))
            reading = in_order(self._hit, list(waiting), self._job, lazy=self._lazy)
            async with aclosing(reading) as records:
                async for hit, outcome in records:
                    del waiting[hit]
                    yield hit.result.url, outcome
        except DeepSeekSearchError as error:
            fatal = error
        # The job has stopped, but the text that came with these searches is paid for.
        for hit in waiting:
            if not self._needs_fetch(hit.result):
                yield hit.result.url, self._record(hit, *best_text(hit.result))
        if fatal:
            raise fatal

    async def _page(self, url: str) -> Record:
        return page_record(await self._options.client.afetch(url, refresh=self._options.refresh))

    async def _search(self, query: str) -> SearchResults:
        options = self._options
        return await search(
            options.client,
            query,
            options,
            max_results=options.max_results,
            need_content=True,
            refresh=options.refresh,
        )

    async def _hit(self, hit: _Hit) -> Record:
        result, options = hit.result, self._options
        if self._needs_fetch(result):
            try:
                page = await options.client.afetch(result.url, refresh=options.refresh)
            except DeepSeekSearchError as error:
                if (
                    error.needs_developer
                    or isinstance(error, JobStoppedError)
                    or not has_text(result)
                ):
                    raise
                logger.info("Keeping the text that the search gave: %s", error)
            else:
                from_page = {"title": result.title or page.title, "provider": page.provider}
                hit = replace(hit, result=result.model_copy(update=from_page))
                return self._record(hit, "page", page.content)
        return self._record(hit, *best_text(result))

    def _needs_fetch(self, result: SearchResult) -> bool:
        return self._options.full_pages or best_text(result)[0] == "summary"

    def _record(self, hit: _Hit, kind: ContentKind, text: str) -> Record:
        return hit_record(
            hit.result,
            kind,
            text,
            position=hit.position,
            query=hit.query,
            drop_unknown=self._options.drop_unknown,
        )

    def _incomplete(self) -> IncompleteLoadError:
        names = [shown_url(name) for name in list(self.failures)[:_FAILURES_NAMED]]
        more = len(self.failures) - len(names)
        first = one_line(str(next(iter(self.failures.values()))), 300)
        parts = ".failures" if self._lazy else ".documents and .failures"
        return IncompleteLoadError(
            f"Could not load {', '.join(names)}{f' and {more} more' if more else ''}. "
            f"The first error: {first} See {parts} on this error, or pass raise_on_error=False.",
            failures=self.failures,
        )


def _each_once(urls: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for url in urls:
        try:
            first.setdefault(normalised(public_url(url)), url)
        except InvalidRequestError:
            first.setdefault(url, url)  # it fails in its turn, with the reason
    return list(first.values())


def _new_hits(results: SearchResults, loaded: set[str]) -> Iterator[_Hit]:
    for position, result in enumerate(results, 1):
        if (key := normalised(result.url)) not in loaded:
            loaded.add(key)
            yield _Hit(result, position, results.query)
