"""How this machine behaves towards a site: it obeys robots.txt, and spaces its requests."""

import asyncio
import math
import time
from urllib.parse import urljoin

from cachetools import TTLCache
from protego import Protego

from .._base.errors import PageUnavailableError
from .._base.lifetimes import per_process
from .._base.urls import host_of
from .._runtime.loop import text_work
from .reader import USER_AGENT, Reader, cannot_read

MAX_CRAWL_DELAY = 60

_MAX_ROBOTS_BYTES = 4 * 1024 * 1024
_PARSED_ROBOTS_BYTES = 512 * 1024  # RFC 9309 asks for at least 500 KiB
_ROBOTS_SECONDS = 3600


class Manners:
    """Use it on the private loop."""

    def __init__(self) -> None:
        self._robots: TTLCache[object, asyncio.Task[Protego]] = TTLCache(256, _ROBOTS_SECONDS)
        self._delays: TTLCache[str, float] = TTLCache(10_000, _ROBOTS_SECONDS)
        self._last_requests: TTLCache[str, float] = TTLCache(10_000, _ROBOTS_SECONDS)

    def crawl_delay(self, host: str) -> float:
        """The seconds that a host has asked for between requests, as far as is known."""
        return self._delays.get(host, 0)

    async def check(self, reader: Reader, url: str) -> None:
        """Raise unless the site's robots.txt allows this URL."""
        rules = await self._rules(reader, urljoin(url, "/robots.txt"))
        if not rules.can_fetch(url, USER_AGENT):
            raise PageUnavailableError(cannot_read(url, "the site's robots.txt forbids it"))
        if (delay := rules.crawl_delay(USER_AGENT) or 0) > MAX_CRAWL_DELAY:
            reason = f"the site's robots.txt asks for over {MAX_CRAWL_DELAY} s between requests"
            raise PageUnavailableError(cannot_read(url, reason))
        self._delays[host_of(url)] = delay

    async def wait_turn(self, host: str, least_gap: float) -> None:
        """The engine's queue paces calls, but not redirects, nor calls held up by robots.txt."""
        now, gap = time.monotonic(), max(least_gap, self.crawl_delay(host))
        turn = self._last_requests[host] = max(now, self._last_requests.get(host, -math.inf) + gap)
        await asyncio.sleep(turn - now)

    async def _rules(self, reader: Reader, url: str) -> Protego:
        def forget_a_failure(task: asyncio.Task[Protego]) -> None:
            # So it is shared only with the calls that were waiting for it.
            if task.cancelled() or task.exception():
                self._robots.pop((reader, url), None)

        if not (reading := self._robots.get((reader, url))):
            reading = self._robots[reader, url] = asyncio.create_task(_read_rules(reader, url))
            reading.add_done_callback(forget_a_failure)
        return await asyncio.shield(reading)


manners = per_process(Manners)


async def _read_rules(reader: Reader, url: str) -> Protego:
    """As RFC 9309 has it, a missing file allows everything and an unreachable one nothing."""
    try:
        body = (await reader.read(url, max_bytes=_MAX_ROBOTS_BYTES, seconds=10)).body
    except PageUnavailableError as error:
        if error.status is None:
            raise
        body = b""
    text = body[:_PARSED_ROBOTS_BYTES].decode("utf-8-sig", "replace")
    return await text_work(len(text), lambda: Protego.parse(text))
