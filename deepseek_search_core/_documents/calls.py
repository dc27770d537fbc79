"""The components' two ways of calling the client."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from .._base.errors import DeepSeekSearchError, logger
from .._base.models import Page, SearchResult, SearchResults
from .._client import DeepSeekSearchClient
from .._engine.jobs import JobStoppedError
from .._request.options import SearchOptions, options_in
from .._runtime.loop import in_thread, text_work
from .._text.passages.dictionary import may_need_dictionary
from .._text.passages.rankers import Ranker
from .records import has_text

T = TypeVar("T")


async def search(
    client: DeepSeekSearchClient, query: str, options: SearchOptions, **arguments: Any
) -> SearchResults:
    hits: Iterable[SearchResult] = await client.asearch(
        query, **arguments, **options_in(vars(options))
    )
    # A subclass or a mock may give a plain list.
    is_plain = not (isinstance(hits, SearchResults) and hits.query)
    return SearchResults(hits, query=query, question=query) if is_plain else hits  # type: ignore[return-value]


async def page_or_recent_hit(
    client: DeepSeekSearchClient,
    url: str,
    *,
    refresh: bool = False,
    after: Callable[[DeepSeekSearchError], bool] = lambda _error: True,
) -> Page | SearchResult:
    """The page, or if it cannot be fetched, the text that a recent search gave for it."""
    try:
        return await client.afetch(url, refresh=refresh)
    except DeepSeekSearchError as error:
        if error.needs_developer or isinstance(error, JobStoppedError) or not after(error):
            raise
        if (hit := await client.arecall(url)) is None or not has_text(hit):
            raise
        logger.info("Using the search index's text instead: %s", error)
        return hit


async def passage_work(
    work: Callable[[], T], question: str, texts: Sequence[str], ranker: Ranker | None
) -> T:
    """Choose passages, in a thread if that may take long enough to delay other calls."""
    if ranker is not None:
        # It may wait on a network, so it must not hold one of the few turns at text work.
        return await in_thread(work)
    chars = sum(map(len, texts))
    is_ascii = all(map(str.isascii, (question, *texts)))
    is_slow = not is_ascii and may_need_dictionary(question, texts)
    return await text_work(sys.maxsize if is_slow else chars, work)
