"""One load, from its first request to its last error."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from .._base.errors import DeepSeekSearchError, IncompleteLoadError
from .._base.sanitize import one_line
from .._base.urls import shown_url
from .._documents.records import Record
from .._engine.outages import LoadJob
from .._engine.runner import run_job
from .inputs import Inputs, read_inputs
from .options import LoaderOptions
from .progress import Progress
from .sources import Hit, Sources, new_hits

Outcome = tuple[str, str, Record | DeepSeekSearchError]
"""A page's key, the input as it was given, and what came of it."""

_QUERIES_AT_ONCE = 200
_FAILURES_NAMED = 5


class Load:
    """`outcomes` runs on a loop. The rest, with users' callbacks, runs in the caller's thread."""

    def __init__(
        self, options: LoaderOptions, convert: Callable[[Record], Any], *, lazy: bool
    ) -> None:
        self._options, self._convert, self._lazy = options, convert, lazy
        self._job, self._inputs, self._sources = LoadJob(), Inputs(), Sources(options)
        self._progress = Progress(options)
        self.failures = self._progress.failures
        self._arrived: dict[str, Record] = {}
        """Pages that wait for their turn, by key."""
        self._documents: list[Any] = []
        """Those that the caller will not have if the load ends in an error."""
        self._callback_error: Exception | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the progress, and end with the right error, which carries what was paid for."""
        try:
            yield
            if self._callback_error:
                raise self._callback_error
            if self.failures and self._options.raise_on_error:
                raise self._incomplete()
        except (Exception, KeyboardInterrupt) as error:
            self._job.stop()
            for key, record in list(self._arrived.items()):
                with suppress(Exception):  # the first error is the one to report
                    self._documents.append(self._document(key, record))
            with suppress(AttributeError):
                error.documents = self._documents  # type: ignore[union-attr]
            raise
        finally:
            self._progress.close()

    async def outcomes(self) -> AsyncGenerator[Outcome, None]:
        self._inputs = await read_inputs(self._options)
        entries, loaded = self._inputs.entries, set()
        self._progress.expect(len(entries) + len(self._inputs.failures))
        for name, error in self._inputs.failures.items():
            yield "", name, error
        async with aclosing(run_job(self._page, entries, self._job, lazy=self._lazy)) as pages:
            async for key, outcome in pages:
                if isinstance(outcome, Record):
                    loaded.add(key)
                yield key, entries[key].url, outcome

        queries = list(dict.fromkeys(self._options.queries or []))
        step = _QUERIES_AT_ONCE if self._lazy else len(queries) or 1
        for start in range(0, len(queries), step):
            async with aclosing(self._hits(queries[start : start + step], loaded)) as hits:
                async for each in hits:
                    yield each

    def take(self, outcome: Outcome) -> list[Any]:
        """The documents to hand over now."""
        key, name, result = outcome
        self._progress.count(name, result)
        if isinstance(result, DeepSeekSearchError):
            return []
        self._arrived.pop(key, None)
        document = self._document(key, result)
        if self._callback_error or not self._lazy:
            self._documents.append(document)
        return [] if self._callback_error else [document]

    def _document(self, key: str, record: Record) -> Any:
        record = self._sources.finished(record, key, self._inputs)
        try:
            record = self._sources.with_extra(record)
        except Exception as error:
            self._callback_error = self._callback_error or error
            self._job.stop()
        return self._convert(record)

    async def _page(self, key: str) -> Record:
        self._arrived[key] = record = await self._sources.page(self._inputs.entries[key].url)
        return record

    async def _hit(self, hit: Hit) -> Record:
        self._arrived[hit.key] = record = await self._sources.hit(hit)
        return record

    async def _hits(self, queries: list[str], loaded: set[str]) -> AsyncGenerator[Outcome, None]:
        waiting: dict[Hit, None] = {}
        sources, fatal = self._sources, None
        try:
            async with aclosing(run_job(sources.search, queries, self._job)) as searches:
                async for query, results in searches:
                    if isinstance(results, DeepSeekSearchError):
                        yield "", query, results
                    else:
                        waiting |= dict.fromkeys(new_hits(results, loaded))
            reading = run_job(self._hit, list(waiting), self._job, lazy=self._lazy)
            async with aclosing(reading) as records:
                async for hit, outcome in records:
                    del waiting[hit]
                    yield hit.key, hit.result.url, outcome
        except DeepSeekSearchError as error:
            fatal = error
        # The job has stopped, but the text that came with these searches is paid for.
        for hit in waiting:
            if not sources.needs_fetch(hit):
                yield hit.key, hit.result.url, await sources.hit(hit)
        if fatal:
            raise fatal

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
