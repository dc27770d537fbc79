"""The components' two ways of calling the client."""

from collections.abc import Callable, Iterable
from typing import Any

from .._client import DeepSeekSearchClient
from .._engine.call import logger
from .._engine.jobs import JobStoppedError
from .._errors import DeepSeekSearchError
from .._models import Page, SearchResult, SearchResults
from .._request.options import SearchOptions, options_in
from ._records import has_text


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
