"""The loader: from URLs and queries to documents."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from pydantic import BeforeValidator, Field, PrivateAttr
from typing_extensions import TypeVar

from .._client import DeepSeekSearchClient
from .._engine.runtime import iterate
from .._errors import DeepSeekSearchError, InvalidRequestError
from .._request.options import ResultCount
from .._request.urls import url_list
from .._validation import as_list
from ._keywords import LoaderKeywords
from ._load import Load
from ._options import Options
from ._records import Record

Document = TypeVar("Document", default=Record)
Convert = Callable[[Record], Document] | None


def _url_list(urls: object) -> list[str] | None:
    return None if urls is None else url_list(urls)


def _query_list(queries: object) -> list[Any] | None:
    # One string is one query, whatever commas it has.
    return None if queries is None else as_list([queries] if isinstance(queries, str) else queries)


class LoaderOptions(Options):
    """The options of a loader. The search options apply to `queries`."""

    urls: Annotated[
        list[str] | None, BeforeValidator(_url_list, json_schema_input_type=str | Iterable[str])
    ] = None
    """Pages to fetch."""
    queries: Annotated[
        list[str] | None, BeforeValidator(_query_list, json_schema_input_type=str | Iterable[str])
    ] = None
    """Searches whose hits are loaded."""
    max_results: ResultCount = 10
    """How many hits to load for each query."""
    full_pages: bool = False
    """Fetch every hit of a query, not only those that came without the index's text."""
    raise_on_error: bool = True
    """If False, failed inputs are logged, skipped and listed in `failures`."""
    refresh: bool = False
    """Go past the cache."""
    show_progress: bool = False
    """Show a progress bar on standard error."""
    extra_metadata: Callable[[str], Mapping[str, Any]] | None = Field(default=None, exclude=True)
    """Called with each document's URL; what it returns is added to the metadata."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            urls: str | Iterable[str] | None = None,
            **options: Unpack[LoaderKeywords],
        ) -> None: ...


class Loader(LoaderOptions):
    """Load pages by `urls`, or the hits of `queries`, concurrently and in input order.

    Each method takes a function that turns a `Record` into your own type of document, and any
    option for that load alone.
    """

    _failures: dict[str, DeepSeekSearchError] = PrivateAttr(default_factory=dict)

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            client: DeepSeekSearchClient | None = None,
            urls: str | Iterable[str] | None = None,
            **options: Unpack[LoaderKeywords],
        ) -> None: ...

    @property
    def failures(self) -> dict[str, DeepSeekSearchError]:
        """Each URL or query that failed in the last load, with its error."""
        return self._failures

    def load(
        self,
        convert: Convert[Document] = None,
        *,
        urls: str | Iterable[str] | None = None,
        **overrides: Unpack[LoaderKeywords],
    ) -> list[Document]:
        """Load everything.

        Raises:
            IncompleteLoadError: If some inputs failed, unless `raise_on_error` is False.
            AuthenticationError, InsufficientBalanceError, ConfigurationError: These stop the load,
                as does an error from `extra_metadata`. What was paid for is in `.documents`.
        """
        return list(_documents(self._begin(convert, {"urls": urls, **overrides}, lazy=False)))

    async def aload(
        self,
        convert: Convert[Document] = None,
        *,
        urls: str | Iterable[str] | None = None,
        **overrides: Unpack[LoaderKeywords],
    ) -> list[Document]:
        """`load`, for async code."""
        load = self._begin(convert, {"urls": urls, **overrides}, lazy=False)
        return [document async for document in _adocuments(load)]

    def lazy_load(
        self,
        convert: Convert[Document] = None,
        *,
        urls: str | Iterable[str] | None = None,
        **overrides: Unpack[LoaderKeywords],
    ) -> Iterator[Document]:
        """Yield the documents in flat memory. Dropping the iterator stops the load.

        Raises:
            DeepSeekSearchError: As `load` does, after the documents.
        """
        return _documents(self._begin(convert, {"urls": urls, **overrides}, lazy=True))

    def alazy_load(
        self,
        convert: Convert[Document] = None,
        *,
        urls: str | Iterable[str] | None = None,
        **overrides: Unpack[LoaderKeywords],
    ) -> AsyncIterator[Document]:
        """`lazy_load`, for async code."""
        return _adocuments(self._begin(convert, {"urls": urls, **overrides}, lazy=True))

    def _begin(self, convert: Convert[Any], overrides: dict[str, Any], *, lazy: bool) -> Load:
        inputs = {
            name: it for name in ("urls", "queries") if (it := overrides.get(name)) is not None
        }
        if inputs:  # they replace all of the constructor's
            overrides |= {"urls": [], "queries": [], **inputs}
        options = LoaderOptions.of(self, **overrides)
        if options.urls is None and options.queries is None:
            raise InvalidRequestError("There is nothing to load: pass urls= or queries=.")
        load = Load(options, convert or (lambda record: record), lazy=lazy)
        self._failures = load.failures
        return load


def _documents(load: Load) -> Iterator[Any]:
    with load.running(), closing(iterate(load.outcomes())) as outcomes:
        for outcome in outcomes:
            yield from load.take(outcome)


async def _adocuments(load: Load) -> AsyncIterator[Any]:
    with load.running():
        async with aclosing(load.outcomes()) as outcomes:
            async for outcome in outcomes:
                for document in load.take(outcome):
                    yield document
