"""HTTP/1.1 for the stand-in: one connection, answering a request at a time."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from http.client import responses

import h11

from ._rules import Reply

Handler = Callable[[h11.Request, bytes, object], Reply]
"""Takes a request, its body, and the client's address."""


async def converse(
    handler: Handler, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Answer requests until the client leaves, a fault drops it, or the server cancels this."""
    http = h11.Connection(h11.SERVER)
    writer.transport.set_write_buffer_limits(0)  # so that nothing is unsent when it is dropped

    async def send(*events: h11.Event) -> None:
        writer.write(b"".join(http.send(event) or b"" for event in events))
        await writer.drain()

    async def answer(request: h11.Request, received: bytes) -> None:
        try:
            reply = handler(request, received, writer.get_extra_info("peername"))
            head, body = _encode(reply)
        except Exception:
            logging.getLogger(__package__).exception("The stand-in could not answer a request")
            head, body = _encode(reply := Reply.error(500))
        if request.method == b"HEAD" or reply.status in (204, 304):
            body = b""
        await asyncio.sleep(reply.delay)
        if reply.fault == "truncate":
            await send(head, h11.Data(body[: len(body) // 2]))
        elif reply.fault == "drip":
            await send(head)
            for byte in body:
                await send(h11.Data(bytes([byte])))
                await asyncio.sleep(0.1)
            await send(h11.EndOfMessage())
        elif reply.fault != "reset":
            await send(head, h11.Data(body), h11.EndOfMessage())

    # An unfinished answer makes `start_next_cycle` raise, which drops the connection.
    with suppress(h11.ProtocolError, OSError, asyncio.CancelledError):
        while not isinstance(event := http.next_event(), h11.ConnectionClosed):
            if isinstance(event, h11.Request):
                request, received = event, bytearray()
            elif isinstance(event, h11.Data):
                received += event.data
            elif isinstance(event, h11.EndOfMessage):
                await answer(request, bytes(received))
                http.start_next_cycle()
            else:
                if http.they_are_waiting_for_100_continue:
                    await send(h11.InformationalResponse(status_code=100, headers=[]))
                http.receive_data(await reader.read(2**16))
    writer.transport.abort()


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
