"""One load, from its first request to its last error."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from itertools import islice
from typing import Any

from .._base.errors import DeepSeekSearchError, IncompleteLoadError
from .._base.sanitize import one_line
from .._base.urls import shown_url
from .._documents.records import Record
from .._engine.runner import run_job
from .._runtime.loop import iterate
from .options import LoaderOptions
from .sources import Hit, Sources, new_hits

Outcome = tuple[str, str, Record | DeepSeekSearchError]
"""A page's key, the input as it was given, and what came of it."""

_QUERIES_AT_ONCE = 200
_FAILURES_NAMED = 5


class Load(Sources):
    """`_outcomes` runs on a loop. The rest, with users' callbacks, runs in the caller's thread."""

    def __init__(self, options: LoaderOptions, convert: Callable[..., Any], lazy: bool) -> None:
        super().__init__(options)
        self._convert, self._lazy = convert, lazy
        self._arrived: dict[str, Record] = {}
        """Pages that wait for their turn, by key."""
        self._documents: list[Any] = []
        """Those that the caller will not have if the load ends in an error."""
        self._callback_error: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        with self._running(), closing(iterate(self._outcomes())) as outcomes:
            for outcome in outcomes:
                yield from self._take(*outcome)

    async def __aiter__(self) -> AsyncIterator[Any]:
        with self._running():
            async with aclosing(self._outcomes()) as outcomes:
                async for outcome in outcomes:
                    for document in self._take(*outcome):
                        yield document

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Show the progress, and end with the right error, which carries what was paid for."""
        try:
            yield
            if self._callback_error:
                raise self._callback_error
            if self.failures and self.options.raise_on_error:
                raise self._incomplete()
        except (Exception, KeyboardInterrupt) as error:
            self.job.stop()
            for key, record in list(self._arrived.items()):
                with suppress(Exception):  # the first error is the one to report
                    self._documents.append(self._document(key, record))
            with suppress(AttributeError):
                error.documents = self._documents  # type: ignore[union-attr]
            raise
        finally:
            self.close()

    async def _outcomes(self) -> AsyncGenerator[Outcome, None]:
        listed, loaded = await self.read_lists(), set()
        self.expect(len(self.entries) + len(listed.failures))
        for name, error in listed.failures.items():
            yield "", name, error
        async with aclosing(run_job(self._page, self.entries, self.job, lazy=self._lazy)) as pages:
            async for key, outcome in pages:
                if isinstance(outcome, Record):
                    loaded.add(key)
                yield key, self.entries[key].url, outcome

        queries = iter(dict.fromkeys(self.options.queries or []))
        while batch := list(islice(queries, _QUERIES_AT_ONCE if self._lazy else None)):
            hits = []
            async with aclosing(run_job(self.search, batch, self.job)) as searches:
                async for query, results in searches:
                    if isinstance(results, DeepSeekSearchError):
                        yield "", query, results
                        continue
                    for hit in new_hits(results, loaded):
                        hits.append(hit)
                        if not self.needs_fetch(hit):
                            await self._hit(hit)  # it is paid for, even if the job now stops
            async with aclosing(run_job(self._hit, hits, self.job, lazy=self._lazy)) as records:
                async for hit, outcome in records:
                    yield hit.key, hit.result.url, outcome

    def _take(self, key: str, name: str, result: Record | DeepSeekSearchError) -> list[Any]:
        """The documents to hand over now."""
        self.count(name, result)
        if isinstance(result, DeepSeekSearchError):
            return []
        del self._arrived[key]
        document = self._document(key, result)
        if self._callback_error or not self._lazy:
            self._documents.append(document)
        return [] if self._callback_error else [document]

    def _document(self, key: str, record: Record) -> Any:
        record = self.finished(key, record)
        try:
            record = self.with_extra(record)
        except Exception as error:
            self._callback_error = self._callback_error or error
            self.job.stop()
        return self._convert(record)

    async def _page(self, key: str) -> Record:
        self._arrived[key] = record = await self.page(self.entries[key].url)
        return record

    async def _hit(self, hit: Hit) -> Record:
        self._arrived[hit.key] = record = self._arrived.get(hit.key) or await self.hit(hit)
        return record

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
