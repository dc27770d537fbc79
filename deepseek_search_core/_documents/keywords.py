"""The components' options, for type checkers and editors.

Written by scripts/generate.py from the option classes: change those, and run it.
"""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal

from pydantic import SecretStr

from .._request.keywords import SearchKeywords
from .._text import Ranker


class _Keywords(SearchKeywords, total=False):
    """The fields of `Options`, as keyword arguments."""

    base_url: str | None
    """An https gateway."""
    drop_unknown: bool | None
    """Leave out metadata that is None, for stores that refuse nulls."""
    fill_unknown: bool | None
    """Give every document the same metadata keys and types, for stores with fixed columns."""
    api_key: str | SecretStr | None


class _ToolKeywords(_Keywords, total=False):
    """The fields of `ToolOptions`, as keyword arguments."""

    name: str | None
    description: str | None
    max_chars: int | None
    """The most text that one call gives the model."""
    ranker: Ranker | None
    """Your own model, to reorder the best passages when the text does not all fit."""


class SearchToolKeywords(_ToolKeywords, total=False):
    """The fields of `SearchToolOptions`, as keyword arguments."""

    max_results: int | None
    """How many results, unless the model asks for another number."""
    need_content: bool | None
    """Add each result's page text to its summary, unless the model declines it."""


class _WaitKeywords(_ToolKeywords, total=False):
    """The fields of `WaitOptions`, as keyword arguments."""

    wait_seconds: float | None
    """After this, a fetch replies with the pages that it has, if any. None waits for every page."""


class FetchToolKeywords(_WaitKeywords, total=False):
    """The fields of `FetchToolOptions`, as keyword arguments."""


class ToolkitKeywords(SearchToolKeywords, total=False):
    """The fields of `ToolkitOptions`, as keyword arguments."""

    wait_seconds: float | None
    """After this, a fetch replies with the pages that it has, if any. None waits for every page."""
    fetch_name: str | None
    """By default `deepseek_fetch`, or `<name>_fetch` so that two named sets do not collide."""
    fetch_description: str | None


class RetrieverKeywords(_Keywords, total=False):
    """The fields of `RetrieverOptions`, as keyword arguments."""

    k: int | None
    """How many documents."""
    mode: Literal["summary", "content", "passages"] | None
    """Each hit's summary, each hit's indexed text, or the `k` best passages across the hits."""
    max_chars: int | None
    """The most text in all: by default 4,000 in `mode="passages"`, and no limit in `"content"`."""
    ranker: Ranker | None
    """Your own model, to reorder the shortlist when passages are chosen."""
    refresh: bool | None
    """Go past the cache."""


class LoaderKeywords(_Keywords, total=False):
    """The fields of `LoaderOptions`, as keyword arguments."""

    url_file: str | PathLike[str] | bytes | None
    """The path, address or bytes of a list: text, CSV, TSV, Markdown, a sitemap, RSS or Atom."""
    site: str | None
    """A host with an optional path, whose pages are found in its sitemaps, `llms.txt` or feed."""
    include_urls: str | Iterable[str] | None
    """Glob patterns. Only those pages of `url_file` and `site` whose whole URL matches one."""
    exclude_urls: str | Iterable[str] | None
    """Glob patterns. Pages of `url_file` and `site` whose whole URL matches one are left out."""
    max_pages: int | None
    """The most pages that lists read from the web may name. With more, none is fetched."""
    queries: str | Iterable[str] | None
    """Searches whose hits are loaded."""
    max_results: int | None
    """How many hits to load for each query."""
    full_pages: bool | None
    """Fetch every hit of a query, not only those that came without the index's text."""
    namespace: str | None
    """Enters the ids, so that one page can be stored for several tenants or collections."""
    raise_on_error: bool | None
    """If False, failed inputs are logged, skipped and listed in `failures`."""
    refresh: bool | None
    """Go past the cache."""
    show_progress: bool | None
    """Show a progress bar on standard error."""
    extra_metadata: Callable[[str], Mapping[str, Any]] | None
    """Called with each document's URL; what it returns is added to the metadata."""
