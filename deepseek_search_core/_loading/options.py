"""What a developer sets on a loader."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from .._base.urls import is_file_name, url_list
from .._base.validation import as_list
from .._documents.options import Options
from .._request.options import ResultCount

Urls = str | Iterable[str] | Mapping[str, Mapping[str, Any]]


def _url_list(urls: object) -> list[str] | dict[str, Any] | None:
    if isinstance(urls, Mapping):
        if not all(isinstance(each, Mapping | None) for each in urls.values()):
            raise ValueError("each URL's metadata must be a dict")
        return {str(url): dict(metadata or {}) for url, metadata in urls.items()}
    is_file = isinstance(urls, str) and (is_file_name(urls) or os.path.isfile(urls))
    if is_file or isinstance(urls, os.PathLike):
        raise ValueError(f"{urls} is a file, not a URL. To read a list, pass url_file=")
    return None if urls is None else url_list(urls)


def _path_text(file: object) -> object:
    return os.fspath(file) if isinstance(file, os.PathLike) else file


def _one_or_several(texts: object) -> list[Any] | None:
    # One string is one query or pattern, whatever commas it has.
    return None if texts is None else as_list([texts] if isinstance(texts, str) else texts)


_Texts = Annotated[
    list[str] | None, BeforeValidator(_one_or_several, json_schema_input_type=str | Iterable[str])
]


class LoaderOptions(Options):
    """The options of a loader. The search options apply to `queries`."""

    urls: Annotated[
        list[str] | dict[str, dict[str, Any]] | None,
        BeforeValidator(_url_list, json_schema_input_type=Urls),
    ] = None
    """Pages to fetch, or a dict from each to metadata for its document."""
    url_file: Annotated[
        str | bytes | None,
        BeforeValidator(_path_text, json_schema_input_type=str | os.PathLike[str] | bytes),
    ] = None
    """The path, address or bytes of a list: text, CSV, TSV, Markdown, a sitemap, RSS or Atom."""
    site: str | None = None
    """A host with an optional path, whose pages are found in its sitemaps, `llms.txt` or feed."""
    include_urls: _Texts = None
    """Glob patterns. Only those pages of `url_file` and `site` whose whole URL matches one."""
    exclude_urls: _Texts = None
    """Glob patterns. Pages of `url_file` and `site` whose whole URL matches one are left out."""
    max_pages: int = Field(default=10_000, gt=0)
    """The most pages that lists read from the web may name. With more, none is fetched."""
    queries: _Texts = None
    """Searches whose hits are loaded."""
    max_results: ResultCount = 10
    """How many hits to load for each query."""
    full_pages: bool = False
    """Fetch every hit of a query, not only those that came without the index's text."""
    namespace: Annotated[str | None, Field(min_length=1, coerce_numbers_to_str=True)] = None
    """Enters the ids, so that one page can be stored for several tenants or collections."""
    raise_on_error: bool = True
    """If False, failed inputs are logged, skipped and listed in `failures`."""
    refresh: bool = False
    """Go past the cache."""
    show_progress: bool = False
    """Show a progress bar on standard error."""
    extra_metadata: Callable[[str], Mapping[str, Any]] | None = Field(default=None, exclude=True)
    """Called with each document's URL; what it returns is added to the metadata."""
