"""A loader's `urls`, `url_file` and `site`, as one list."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.errors import DeepSeekSearchError, InvalidRequestError
from .._base.urls import normalised, public_url
from .._documents.records import OWN_KEYS
from .._lists.entries import Entry, Rank, UrlList, has_scheme
from .._runtime.loop import in_thread
from .options import LoaderOptions

if TYPE_CHECKING:
    from .._lists.site import SiteLists

# LangChain's Milvus keeps metadata in the same row as these fields of its own.
_TAKEN = OWN_KEYS | {"text", "vector", "pk"}


@dataclass
class Inputs:
    entries: dict[str, Entry] = field(default_factory=dict)
    """Each page once, by its normalised URL."""
    failures: dict[str, DeepSeekSearchError] = field(default_factory=dict)
    whole: bool = True
    rank: Rank = Rank.NAMED
    blanks: dict[str, Any] = field(default_factory=dict)
    """An empty value of the right type for each key that any page was given."""


async def read_inputs(options: LoaderOptions) -> Inputs:
    listed = UrlList()
    if options.url_file is not None:
        listed.extend(await _from_file(options.url_file, options))
    if options.site is not None:
        site = public_url(options.site, options.client.settings.private_hosts)
        listed.extend(await _site_lists(options).discover(site))
    # Checking a long list would hold up every other call on this loop.
    return await in_thread(lambda: _merged(listed, options))


def _merged(listed: UrlList, options: LoaderOptions) -> Inputs:
    urls = options.urls or []
    named = (
        starmap(Entry.with_metadata, urls.items())
        if isinstance(urls, Mapping)
        else map(Entry, urls)
    )
    inputs = Inputs({}, listed.failures, listed.whole, listed.rank)
    for entry in (*named, *listed.entries):
        key = normalised(url) if (url := address(entry.url, options)) else entry.url
        given = _beside_ours(entry.metadata or {})
        inputs.blanks |= {
            name: type(it)() for name, it in given.items() if type(it) in (str, int, float, bool)
        }
        # A sitemap may have the lastmod of a page whose metadata is in `urls`.
        first = inputs.entries.get(key, Entry(entry.url))
        metadata = given | dict(first.metadata or {})
        inputs.entries[key] = Entry(first.url, first.lastmod or entry.lastmod, metadata or None)
    return inputs


def address(url: str, options: LoaderOptions) -> str | None:
    """What will be fetched, or None for a URL that will fail in its turn, with the reason."""
    try:
        return public_url(url, options.client.settings.private_hosts)
    except InvalidRequestError:
        return None


def _beside_ours(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {f"list_{key}" if key in _TAKEN else key: it for key, it in metadata.items()}


async def _from_file(file: str | bytes, options: LoaderOptions) -> UrlList:
    from .._lists.formats import MAX_BYTES, read_list

    def read() -> UrlList:
        if isinstance(file, bytes):
            return read_list(file, "the list")
        try:
            with Path(file).expanduser().open("rb") as stream:
                return read_list(stream.read(MAX_BYTES + 1), Path(file).name)
        except OSError as error:
            raise InvalidRequestError(f"Cannot read {file}: {error.strerror}.") from None

    if isinstance(file, str) and has_scheme(file):
        return await _site_lists(options).read(file)
    listed = await in_thread(read)
    return await _site_lists(options).follow(listed) if listed.sitemaps else listed


def _site_lists(options: LoaderOptions) -> "SiteLists":
    from .._lists.site import SiteLists
    from .._local.reader import Reader

    client = options.client
    return SiteLists(Reader(client._network, client.settings.private_hosts), options.max_pages)
