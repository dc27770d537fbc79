"""Get lists from where they are kept: a file, an address, or the places where a site has them."""

import html
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .._base.errors import DeepSeekSearchError, InvalidRequestError, PageUnavailableError
from .._base.urls import hit_url, host_of, shown_url
from .._local.reader import Download, Reader
from .._runtime.loop import in_thread
from .entries import GUESSED_SITEMAP, SECOND_BEST, NotAListError, UrlList, has_scheme, resolved
from .formats import MAX_BYTES, read_list

_MOST_SITEMAPS, _DEEPEST_INDEX = 500, 3
_SECONDS = 60
_INDEXES = ("sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml")
_SITEMAPS = ("sitemap.xml", *_INDEXES, "sitemap.xml.gz")
_FEEDS = ("feed", "feed.xml", "rss.xml", "atom.xml", "index.xml")
_USUAL_LISTS = (GUESSED_SITEMAP, _SITEMAPS), (SECOND_BEST, ["llms.txt"]), (SECOND_BEST, _FEEDS)
_LIST_ADDRESS = re.compile(r"(?:\.xml|\.xml\.gz|\.rss|\.atom|/llms\.txt)$")
_ROBOTS_SITEMAP = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE | re.MULTILINE)
_FEED_LINK = re.compile(r"""<link(?=[^<>]*(?:rss|atom)\+xml)[^<>]*\shref=["']?([^\s"'<>]+)""", re.I)
_VERSION = re.compile(r"/(?:latest|stable|main|master|dev|v?\d+\.[\w.]+)/$")
_FIRST_PAGE = re.compile(rf"https?://[^/]+(?:/[a-z]{{2}}(?:[-_]\w+)?/[^/]+/|{_VERSION.pattern})")


class SiteLists:
    """One walk through lists on the web. Only `wanted` pages count toward the limit."""

    def __init__(self, reader: Reader, max_pages: int, wanted: Callable[[str], bool]) -> None:
        self._reader, self._max_pages, self._wanted = reader, max_pages, wanted
        self._seen: set[str] = set()
        self._pages: set[str] = set()
        self._hosts: set[str] = set()
        self._path = ""
        self._unfit: str | None = None
        """Why a list that was found is of no use."""
        self._refusal: PageUnavailableError | None = None

    async def discover(self, site: str) -> UrlList:
        """The pages under `site`, or else under the address that it has moved to."""
        self._hosts = {_host(site)}
        if _LIST_ADDRESS.search(urlsplit(site).path):
            return await self.read(site)
        listed = await self._search(site)
        home = None if listed.entries else await self._if_there(site)
        if home and _host(home.url) != _host(site):
            self._seen.clear()
            # One page alone is a landing page or a login, not the site.
            if len((moved := await self._search(home.url)).entries) > 1:
                return moved
            self._unfit = f"It redirects to {shown_url(home.url)}, under which no site is listed"
        return self._checked(site, listed, "It has no sitemap, llms.txt or feed")

    async def _search(self, site: str) -> UrlList:
        """The pages under `site`, from its sitemaps, else its `llms.txt`, else a feed."""
        parts = urlsplit(site)
        self._path = re.sub(r"/(?:index\.html?)?$", "", unquote(parts.path))
        origin = f"{parts.scheme}://{parts.netloc}"
        steps = self._path.split("/")
        folders = [f"{origin}{'/'.join(steps[:end])}/" for end in range(len(steps), 0, -1)]

        named = await self._links(f"{origin}/robots.txt", _ROBOTS_SITEMAP)
        listed = await self.follow(UrlList(sitemaps=named))
        for rank, names in _USUAL_LISTS:
            if not listed.entries:
                listed.rank = rank
                linked = await self._links(site, _FEED_LINK) if names is _FEEDS else []
                guesses = [folder + name for folder in folders for name in names]
                listed.extend(await self._first([*map(html.unescape, linked[:5]), *guesses]))
        return listed

    async def read(self, source: str | bytes) -> UrlList:
        """The pages in one list, given as its address, its path or its bytes."""
        if isinstance(source, str) and has_scheme(source):
            listed = await self._parse(await self._download(source))
            return self._checked(source, await self.follow(listed, 1), "No URLs were found there")
        return await self.follow(await in_thread(lambda: _read_file(source)))

    async def follow(self, listed: UrlList, depth: int = 0) -> UrlList:
        """Add the pages of the sitemaps that a list names. One that fails is among the failures."""
        if len(self._pages) > self._max_pages:
            raise InvalidRequestError(
                f"The site lists more than {self._max_pages:,} pages, so none was fetched. "
                "Give a longer path or include_urls, or raise max_pages."
            )
        waiting = [url for url in dict.fromkeys(listed.sitemaps) if url not in self._seen]
        self._seen.update(waiting)
        if len(self._seen) > _MOST_SITEMAPS or (waiting and depth > _DEEPEST_INDEX):
            raise InvalidRequestError(
                f"There are more than {_MOST_SITEMAPS} sitemaps, or indexes nested more than "
                f"{_DEEPEST_INDEX} deep. Give the address of one sitemap instead."
            )
        for url in waiting:
            try:
                child = await self._parse(await self._download(url), is_sitemap=True)
            except DeepSeekSearchError as error:
                listed.extend(UrlList(failures={url: error}, whole=False))
            else:
                listed.extend(await self.follow(child, depth + 1))
        return listed

    def _checked(self, url: str, listed: UrlList, reason: str) -> UrlList:
        if listed.entries:
            return listed
        # Some hosts answer 403 for any missing file, so a list that was found says more.
        error = next(iter(listed.failures.values()), None if self._unfit else self._refusal)
        why = f"{self._unfit or reason}, and links are not followed"
        raise error or InvalidRequestError(f"Found no pages for {shown_url(url)}. {why}.")

    async def _first(self, guesses: Iterable[str]) -> UrlList:
        for url in dict.fromkeys(guesses):
            if url not in self._seen and (download := await self._if_there(url)):
                with suppress(NotAListError):  # many sites answer any address with a page
                    listed = await self.follow(await self._parse(download), 1)
                    if listed.entries or listed.failures:
                        return listed
        return UrlList()

    async def _links(self, url: str, pattern: re.Pattern[str]) -> list[str]:
        if not (download := await self._if_there(url)):
            return []
        text = download.body.decode("utf-8-sig", "replace")
        found = await in_thread(lambda: pattern.findall(text))
        return [resolved(each, download.url) for each in found]

    async def _if_there(self, url: str) -> Download | None:
        """Only a clear "no" counts: taking an outage for it would switch to a shorter list."""
        try:
            return await self._download(url)
        except PageUnavailableError as error:
            if not 400 <= (error.status or 0) < 500:
                raise
            if error.status in (401, 403, 451):
                self._refusal = error
            return None

    async def _download(self, url: str) -> Download:
        download = await self._reader.read(url, max_bytes=MAX_BYTES, seconds=_SECONDS)
        if _host(url) in self._hosts:
            self._hosts.add(_host(download.url))  # the site may have moved
        return download

    async def _parse(self, download: Download, *, is_sitemap: bool = False) -> UrlList:
        return await in_thread(lambda: self._in_scope(download, is_sitemap))

    def _in_scope(self, download: Download, is_sitemap: bool) -> UrlList:
        listed = read_list(download.body, shown_url(download.url), download.url, is_sitemap)
        if self._hosts and (urls := [entry.url for entry in listed.entries]):
            example = f"such as {shown_url(urls[0])}"
            listed.entries = [entry for entry in listed.entries if self._is_under(entry.url)]
            # Read the Docs lists only `/en/latest/`, `/en/1.0/` and so on.
            if all(map(_FIRST_PAGE.fullmatch, urls)) and any(map(_VERSION.search, urls)):
                self._unfit = f"Its sitemap names only each version's first page, {example}"
                listed.entries = []
            elif not listed.entries:
                self._unfit = self._unfit or f"Its lists name only other pages, {example}"
        self._pages.update(filter(self._wanted, (entry.url for entry in listed.entries)))
        return listed

    def _is_under(self, url: str) -> bool:
        if not hit_url(url) or _host(url) not in self._hosts:
            return False
        path, own = unquote(urlsplit(url).path), self._path
        return path in (f"{own}.md", f"{own}.html") or f"{path}/".startswith(f"{own}/")


def _read_file(file: str | bytes) -> UrlList:
    if isinstance(file, bytes):
        return read_list(file, "the list")
    try:
        with Path(file).expanduser().open("rb") as stream:
            return read_list(stream.read(MAX_BYTES + 1), Path(file).name)
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {file}: {error.strerror}.") from None


def _host(url: str) -> str:
    return host_of(url).removeprefix("www.")
