"""The loader: from URLs and queries to documents."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import PrivateAttr
from typing_extensions import TypeVar

from ._base.errors import DeepSeekSearchError, InvalidRequestError
from ._client import DeepSeekSearchClient
from ._documents.keywords import LoaderKeywords
from ._documents.records import Record
from ._loading.load import Load
from ._loading.options import LoaderOptions, Urls
from ._loading.sources import Sources
from ._runtime.either import Calls, complete
from ._runtime.loop import run

if TYPE_CHECKING:
    from ._sync.run import Sync, SyncReport
    from ._sync.target import SyncTarget

Document = TypeVar("Document", default=Record)
Convert = Callable[[Record], Document] | None

_INPUTS = ("urls", "url_file", "site", "queries")


class LoadKeywords(LoaderKeywords, total=False):
    """An adapter names `urls` itself, so that it can be passed by position."""

    urls: Urls | None


class Loader(LoaderOptions):
    """Load `urls`, a `url_file`, a `site` or the hits of `queries`, concurrently and in order.

    Each way of loading takes a function that turns a `Record` into your own type of document,
    and any option for that load alone.
    """

    _failures: dict[str, DeepSeekSearchError] = PrivateAttr(default_factory=dict)

    if TYPE_CHECKING:

        def __init__(
            self, *, client: DeepSeekSearchClient | None = None, **options: Unpack[LoadKeywords]
        ) -> None: ...

    @property
    def failures(self) -> dict[str, DeepSeekSearchError]:
        """Each URL or query that failed in the last load, with its error."""
        return self._failures

    def load(
        self, convert: Convert[Document] = None, **overrides: Unpack[LoadKeywords]
    ) -> list[Document]:
        """Load everything.

        Raises:
            IncompleteLoadError: If some inputs failed, unless `raise_on_error` is False.
            AuthenticationError, InsufficientBalanceError, ConfigurationError: These stop the load,
                as does an error from `extra_metadata`. What was paid for is in `.documents`.
        """
        return list(self._begin(convert, overrides, lazy=False))

    async def aload(
        self, convert: Convert[Document] = None, **overrides: Unpack[LoadKeywords]
    ) -> list[Document]:
        """`load`, for async code."""
        load = self._begin(convert, overrides, lazy=False)
        return [document async for document in load]

    def lazy_load(
        self, convert: Convert[Document] = None, **overrides: Unpack[LoadKeywords]
    ) -> Iterator[Document]:
        """Yield the documents in flat memory. Dropping the iterator stops the load.

        Raises:
            DeepSeekSearchError: As `load` does, after the documents.
        """
        return iter(self._begin(convert, overrides, lazy=True))

    def alazy_load(
        self, convert: Convert[Document] = None, **overrides: Unpack[LoadKeywords]
    ) -> AsyncIterator[Document]:
        """`lazy_load`, for async code."""
        return aiter(self._begin(convert, overrides, lazy=True))

    def list_urls(self) -> dict[str, str | None]:
        """Each listed URL, with the address that would be fetched or else None. It costs nothing.

        Rows and sitemaps that could not be read are in `failures`.

        Raises:
            DeepSeekSearchError: If a list is missing, cannot be read or is past a limit.
        """
        sources = Sources(self)
        self._failures = run(sources.read_lists()).failures
        return {entry.url: sources.address(entry.url) for entry in sources.entries.values()}

    def sync(
        self,
        target: "SyncTarget[Any]",
        *,
        state: str | os.PathLike[str],
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> "SyncReport":
        """Bring a target in line with the inputs, fetching and embedding only what has changed.

        Args:
            target: Where the chunks go.
            state: The file that remembers the pages from one run to the next.
            allow_mass_removal: Lets a run remove more than half of the pages, and accept one text
                for many pages that differed.
            dry_run: Report what would be fetched, written and removed, and change and pay nothing.

        Raises:
            ConfigurationError: If the state file is in use or cannot be used, or if the store
                drops writes or cannot delete.
            InvalidRequestError: If a list cannot be read, or most pages would be removed.
            AuthenticationError, InsufficientBalanceError: These stop the run, as does an error of
                the store's for page after page. What was paid for is kept for the next run.
        """
        with self._sync(state, dry_run, Calls(blocking=True)) as sync:
            return complete(sync.run(target, allow_mass_removal))

    async def async_sync(
        self,
        target: "SyncTarget[Any]",
        *,
        state: str | os.PathLike[str],
        allow_mass_removal: bool = False,
        dry_run: bool = False,
    ) -> "SyncReport":
        """`sync`, for async code. It uses the target's async methods."""
        with self._sync(state, dry_run, Calls(blocking=False)) as sync:
            return await sync.run(target, allow_mass_removal)

    @contextmanager
    def _sync(self, state: str | os.PathLike[str], dry_run: bool, calls: Calls) -> Iterator["Sync"]:
        from ._sync.run import Sync
        from ._sync.state import State

        # Failures are logged and reported, never raised.
        options = self._options({"raise_on_error": False})
        with closing(State(state, dry_run)) as file, closing(Sync(options, file, calls)) as sync:
            self._failures = sync.failures
            yield sync

    def _options(self, overrides: Mapping[str, Any]) -> LoaderOptions:
        own = self
        if any(overrides.get(name) is not None for name in _INPUTS):
            own = self.model_copy(update=dict.fromkeys(_INPUTS))  # they replace all of these
        options = LoaderOptions.of(own, **overrides)
        if all(getattr(options, name) is None for name in _INPUTS):
            raise InvalidRequestError(
                "There is nothing to load: pass url_file=, site=, urls= or queries=."
            )
        return options

    def _begin(self, convert: Convert[Any], overrides: Mapping[str, Any], *, lazy: bool) -> Load:
        load = Load(self._options(overrides), convert or (lambda record: record), lazy)
        self._failures = load.failures
        return load
