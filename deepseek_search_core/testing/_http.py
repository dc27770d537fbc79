"""HTTP/1.1 for the stand-in: one connection, answering a request at a time."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable
from http.client import responses
from typing import cast

import h11

from ._replies import Reply

Handler = Callable[[h11.Request, bytes, object], Reply]
"""Takes a request, its body, and the client's address."""


class Connection(asyncio.Protocol):
    def __init__(self, handler: Handler, connections: set["Connection"]) -> None:
        self._handler, self._connections = handler, connections
        self._http = h11.Connection(h11.SERVER)
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._connections.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)
        if self._timer:
            self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._http.receive_data(data)
        self._read()

    def _read(self) -> None:
        with contextlib.suppress(h11.RemoteProtocolError):
            while not isinstance(event := self._http.next_event(), type):
                if isinstance(event, h11.Request):
                    self._request, self._body = event, bytearray()
                elif isinstance(event, h11.Data):
                    self._body += event.data
                else:
                    self._answer()
        if self._http.their_state is h11.ERROR:
            self.transport.close()
        elif self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))

    def _answer(self) -> None:
        peer = self.transport.get_extra_info("peername")
        try:
            reply = self._handler(self._request, bytes(self._body), peer)
            head, body = _encode(reply)
        except Exception:
            logging.getLogger(__package__).exception("The stand-in could not answer a request")
            head, body = _encode(reply := Reply.error(500))
        if self._request.method == b"HEAD" or reply.status in (204, 304):
            body = b""
        self._after(reply.delay, lambda: self._respond(head, body, reply.fault))

    def _respond(self, head: h11.Response, body: bytes, fault: str | None) -> None:
        if fault == "reset":
            self.transport.close()
        elif fault == "truncate":
            self._send(head, h11.Data(body[: len(body) // 2]))
            self.transport.close()
        elif fault == "drip":
            self._send(head)
            self._drip(memoryview(body))
        else:
            self._finish(head, h11.Data(body))

    def _drip(self, rest: memoryview) -> None:
        if rest:
            self._send(h11.Data(bytes(rest[:1])))
            self._after(0.1, lambda: self._drip(rest[1:]))
        else:
            self._finish()

    def _finish(self, *events: h11.Event) -> None:
        self._send(*events, h11.EndOfMessage())
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
            self._read()
        else:
            self.transport.close()

    def _send(self, *events: h11.Event) -> None:
        self.transport.write(b"".join(self._http.send(event) or b"" for event in events))

    def _after(self, seconds: float, step: Callable[[], None]) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, step)


def _encode(reply: Reply) -> tuple[h11.Response, bytes]:
    body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
    data = body.encode() if isinstance(body, str) else body
    headers = {
        "content-type": "application/json",
        **{name.lower(): value for name, value in reply.headers.items()},
        "content-length": str(len(data)),
    }
    head = h11.Response(
        status_code=reply.status,
        reason=responses.get(reply.status, ""),
        headers=[(name.encode(), value.encode()) for name, value in headers.items()],
    )
    return head, data
