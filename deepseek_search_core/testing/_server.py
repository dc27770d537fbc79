"""The stand-in's server."""

import asyncio
import json
import re
import ssl
import string
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

import h11

from .._client import DeepSeekSearchClient
from .._request.days import parse_day
from . import _index, _rules
from ._http import converse
from ._rules import Reply

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_BALANCE = {
    "is_available": True,
    "balance_infos": [
        {
            "currency": "USD",
            "total_balance": "10.00",
            "granted_balance": "0.00",
            "topped_up_balance": "10.00",
        }
    ],
}


@dataclass
class Received:
    """A request that the stand-in got."""

    path: str
    body: dict[str, Any]
    """The JSON body, or for a GET the query parameters."""
    headers: dict[str, str] = field(repr=False)
    connection: object
    time: float
    status: int = 0


@dataclass
class StandIn:
    """Use it in a `with` block. Every setting but `port` and `tls` can change while it runs."""

    search_qps: int | None = 100
    fetch_qps: int | None = 25
    domain_qps: dict[str, int] = field(default_factory=dict)
    """Fetch limits by host."""
    search_latency: float = 0
    fetch_latency: float = 0
    escape_pages: bool = False
    """Put a backslash before each punctuation mark of a fetched page, as the vendor has done."""
    api_key: str = field(default_factory=lambda: f"stand-in-{uuid.uuid4().hex}", repr=False)
    """The only key that it accepts."""
    override: Callable[[Received], Reply | None] | None = None
    """Sees each request first; a `Reply` that it returns is the answer."""
    port: int = 0
    tls: ssl.SSLContext | None = None
    requests: list[Received] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        self._pages: dict[str, _index.WebPage] = {}
        self._script: deque[Reply] = deque()
        self._limiter = _rules.Limiter()

    @property
    def base_url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point objects built with no arguments at this stand-in."""
        return {"DEEPSEEK_API_KEY": self.api_key, "DEEPSEEK_BASE_URL": self.base_url}

    def client(self, **settings: Any) -> DeepSeekSearchClient:
        return DeepSeekSearchClient(self.api_key, base_url=self.base_url, **settings)

    def add_page(
        self,
        url: str,
        content: str,
        *,
        title: str = "",
        summary: str | None = None,
        date: date | str | None = None,
        authority: int = 3,
        rerank_score: float | None = None,
        fetch_status: int = 200,
        indexed: bool = True,
    ) -> None:
        """Add a page. Once there are any, only they are found, and any other URL is a 404.

        A page is found by queries that share a word with it. `indexed=False` withholds its text
        from `need_content` searches.
        """
        url = url if "://" in url else f"https://{url}"
        summary = content[:800] if summary is None else summary
        self._pages[_address(url)] = _index.WebPage(
            url,
            title,
            content,
            summary,
            parse_day(date),
            authority,
            rerank_score,
            fetch_status,
            indexed,
        )

    def script(self, *replies: Reply) -> None:
        """Answer the next requests with these, in order."""
        self._script.extend(replies)

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stand-in", daemon=True)
        self._thread.start()
        start = asyncio.start_server(
            partial(converse, self._handle), "127.0.0.1", self.port, ssl=self.tls, backlog=1024
        )
        self._server = asyncio.run_coroutine_threadsafe(start, self._loop).result()
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self) -> None:
        # A task that is cancelled before it has started would leak its connection.
        started: set[asyncio.Task[Any]] = set()
        while unstarted := asyncio.all_tasks() - {asyncio.current_task(), *started}:
            started |= unstarted
            await asyncio.sleep(0)
        self._server.close()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _handle(self, request: h11.Request, body: bytes, peer: object) -> Reply:
        target = request.target.decode()
        # A client that takes this for a proxy sends a whole URL.
        url = urlsplit(f"//host{target}" if target.startswith("/") else target)
        received = Received(
            unquote(url.path),
            json.loads(body) if body else dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.decode(): value.decode(errors="replace") for name, value in request.headers},
            peer,
            time.monotonic(),
        )
        self.requests.append(received)
        reply = self._script.popleft() if self._script else None
        reply = reply or (self.override and self.override(received)) or self._answer(received)
        received.status = reply.status
        return reply

    def _answer(self, request: Received) -> Reply:
        if request.path not in ("/v1/tools/search", "/v1/tools/fetch", "/user/balance"):
            return Reply(404)
        key = request.headers.get("authorization", "").removeprefix("Bearer ")
        if key != self.api_key:
            message = f"Authentication Fails, Your api key: ****{key[-4:]} is invalid"
            return Reply.error(401, message) if key else Reply(401, "Authentication Fails")
        if request.path == "/user/balance":
            return Reply(body=_BALANCE)
        return (self._search if request.path.endswith("search") else self._fetch)(request.body)

    def _search(self, body: dict[str, Any]) -> Reply:
        limits = {"search": self.search_qps}
        if refusal := self._limiter.refusal(limits) or _rules.check_search(body):
            return refusal
        pages, need_content = list(self._pages.values()), body.get("need_content", False)
        results = _index.search(pages, body["query"], body.get("count", 10), need_content)
        return Reply(body={"results": results}, delay=self.search_latency)

    def _fetch(self, body: dict[str, Any]) -> Reply:
        if refusal := _rules.check_fetch(body):
            return refusal
        url = body["url"]
        host = urlsplit(url).hostname
        limits = {"fetch": self.fetch_qps, host: self.domain_qps.get(host)}
        if refusal := self._limiter.refusal(limits):
            return refusal
        page = self._pages.get(_address(url)) if self._pages else _index.made_up_page(url, url)
        if page is None or page.fetch_status != 200:
            return Reply.error(page.fetch_status if page else 404, delay=self.fetch_latency)
        content = _PUNCTUATION.sub(r"\\\g<0>", page.content) if self.escape_pages else page.content
        return Reply(body={"content": content, "title": page.title}, delay=self.fetch_latency)


def _address(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=parts.path or "/", fragment="").geturl()
