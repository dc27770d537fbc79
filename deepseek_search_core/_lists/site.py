"""Find a site's pages in the lists that it publishes."""

import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit
from urllib.robotparser import RobotFileParser

from .._base.errors import DeepSeekSearchError, InvalidRequestError, PageUnavailableError
from .._base.urls import hit_url, host_of, shown_url
from .._local.reader import Download, Reader
from .._runtime.loop import in_thread
from .entries import NotAListError, NoUrlsError, Rank, UrlList, resolved
from .formats import MAX_BYTES, read_list

_MOST_SITEMAPS, _DEEPEST_INDEX = 500, 3
_SECONDS = 60
_USUAL_SITEMAPS = ("sitemap.xml", "sitemap_index.xml", "sitemap.xml.gz")
_USUAL_FEEDS = ("feed", "feed.xml", "rss.xml", "atom.xml", "index.xml")
_LIST_ADDRESS = re.compile(r"(?:\.xml|\.xml\.gz|\.rss|\.atom|/llms\.txt)$")


class SiteLists:
    """One walk through lists on the web, within the limits."""

    def __init__(self, reader: Reader, max_pages: int) -> None:
        self._reader, self._max_pages = reader, max_pages
        self._seen: set[str] = set()
        self._pages: set[str] = set()
        self._hosts: set[str] = set()
        self._path = ""
        self._elsewhere: str | None = None

    async def discover(self, site: str) -> UrlList:
        """The pages under `site`, from its sitemaps, else its `llms.txt`, else a feed."""
        parts = urlsplit(site)
        self._hosts = {_host(site)}
        if _LIST_ADDRESS.search(parts.path):
            return await self.read(site)
        self._path = re.sub(r"/(?:index\.html?)?$", "", unquote(parts.path))
        origin = f"{parts.scheme}://{parts.netloc}"
        steps = self._path.split("/")
        folders = [f"{origin}{'/'.join(steps[:end])}/" for end in range(len(steps), 0, -1)]

        named = await self._robots_sitemaps(f"{origin}/robots.txt")
        listed = await self.follow(UrlList(sitemaps=named))
        if not listed.entries:
            listed.rank = Rank.GUESSED_SITEMAP
            sitemaps = [folder + name for folder in folders for name in _USUAL_SITEMAPS]
            listed.extend(await self._first(sitemaps))
        if not listed.entries:
            listed.rank = Rank.LLMS_TXT
            listed.extend(await self._first(f"{folder}llms.txt" for folder in folders))
        if not listed.entries:
            feeds = [folder + name for folder in folders for name in _USUAL_FEEDS]
            listed.extend(await self._first([*await self._linked_feeds(site), *feeds]))
        return self._checked(site, listed)

    async def read(self, url: str) -> UrlList:
        """The pages in the one list at this address."""
        listed = await self.follow(UrlList(sitemaps=[url]))
        if listed.entries or listed.failures or self._elsewhere:
            return self._checked(url, listed)
        raise NoUrlsError(f"No URLs were found in {shown_url(url)}.")

    async def follow(self, listed: UrlList, depth: int = 0) -> UrlList:
        """Add the pages of the sitemaps that a list names. One that fails is among the failures."""
        waiting = [url for url in dict.fromkeys(listed.sitemaps) if url not in self._seen]
        self._seen.update(waiting)
        if len(self._seen) > _MOST_SITEMAPS or (waiting and depth > _DEEPEST_INDEX):
            raise InvalidRequestError(
                f"There are more than {_MOST_SITEMAPS} sitemaps, or indexes nested more than "
                f"{_DEEPEST_INDEX} deep. Give the address of one sitemap instead."
            )
        for url in waiting:
            try:
                child = await self._parse(await self._download(url))
            except DeepSeekSearchError as error:
                listed.extend(UrlList(failures={url: error}, whole=False))
            else:
                listed.extend(await self.follow(await self._in_scope(child), depth + 1))
        return listed

    def _checked(self, site: str, listed: UrlList) -> UrlList:
        if listed.entries:
            return listed
        if listed.failures:
            raise next(iter(listed.failures.values()))
        found = (
            f"Its lists name only other pages, such as {shown_url(self._elsewhere)}."
            if self._elsewhere
            else "It has no sitemap, llms.txt or feed, and links are not followed."
        )
        raise InvalidRequestError(
            f"Found no list of the pages under {shown_url(site)}. {found} List the URLs yourself."
        )

    async def _first(self, guesses: Iterable[str]) -> UrlList:
        for url in dict.fromkeys(guesses):
            if url in self._seen or not (download := await self._if_there(url)):
                continue
            try:
                listed = await self._parse(download)
            except NotAListError:
                continue  # many sites answer any address with a page of their own
            listed = await self.follow(await self._in_scope(listed), 1)
            if listed.entries or listed.failures:
                return listed
        return UrlList()

    async def _robots_sitemaps(self, url: str) -> list[str]:
        if not (download := await self._if_there(url)):
            return []
        self._hosts.add(_host(download.url))  # the site may have moved
        robots = RobotFileParser()
        robots.parse(download.body.decode("utf-8-sig", "replace").splitlines())
        return [resolved(each, download.url) for each in robots.site_maps() or []]

    async def _linked_feeds(self, site: str) -> Iterator[str]:
        links = _FeedLinks()
        if download := await self._if_there(site):
            links.feed(download.body[:200_000].decode("utf-8", "replace"))
        return (resolved(each, download.url if download else site) for each in links.found[:5])

    async def _if_there(self, url: str) -> Download | None:
        """Only a clear "no" counts: taking an outage for it would switch to a shorter list."""
        try:
            return await self._download(url)
        except PageUnavailableError as error:
            if not 400 <= (error.status or 0) < 500:
                raise
            return None

    async def _download(self, url: str) -> Download:
        return await self._reader.read(url, max_bytes=MAX_BYTES, seconds=_SECONDS)

    async def _parse(self, download: Download) -> UrlList:
        name = shown_url(download.url)
        if not download.body.strip():
            raise NotAListError(f"{name} is empty.")
        try:
            return await in_thread(lambda: read_list(download.body, name, download.url))
        except NoUrlsError:
            return UrlList()

    async def _in_scope(self, listed: UrlList) -> UrlList:
        entries = listed.entries
        if self._hosts:
            listed.entries = await in_thread(
                lambda: [it for it in entries if self._is_under(it.url)]
            )
        if entries and not listed.entries:
            self._elsewhere = self._elsewhere or entries[0].url
        self._pages.update(entry.url for entry in listed.entries)
        if len(self._pages) > self._max_pages:
            raise InvalidRequestError(
                f"The site lists more than {self._max_pages:,} pages, so none was fetched. "
                "Give a longer path, or raise max_pages."
            )
        return listed

    def _is_under(self, url: str) -> bool:
        if not hit_url(url) or _host(url) not in self._hosts:
            return False
        path = unquote(urlsplit(url).path)
        return path in (f"{self._path}.md", f"{self._path}.html") or f"{path}/".startswith(
            f"{self._path}/"
        )


class _FeedLinks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        if tag == "link" and link.get("type") in ("application/rss+xml", "application/atom+xml"):
            self.found.append(link.get("href") or "")


def _host(url: str) -> str:
    return host_of(url).removeprefix("www.")
