"""Serve MCP over HTTP. The tools spend the user's money, so who may call them is checked."""

import hmac
import socket
from typing import Any

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from deepseek_search_core import ConfigurationError
from deepseek_search_core.components import is_loopback

from ._terminal import note


def serve_http(server: MCPServer[Any], host: str, port: int, token: str | None) -> None:
    token, local = (token or "").strip(), is_loopback(host)
    if not local and not token:
        raise ConfigurationError(
            f"Anyone who can reach {host} could spend your balance. "
            "Set DEEPSEEK_SEARCH_MCP_TOKEN, or leave --host on loopback."
        )
    is_ipv6 = ":" in host
    name = f"[{host}]" if is_ipv6 else host
    hosts = [f"{each}:*" for each in {name, "127.0.0.1", "localhost", "[::1]"}]
    # Elsewhere the server's names are unknown, and the token is what keeps web pages out.
    security = TransportSecuritySettings(
        enable_dns_rebinding_protection=local,
        allowed_hosts=hosts,
        allowed_origins=[f"http://{each}" for each in hosts],
    )
    # With sessions, a call would go on spending after its client's connection had closed.
    app: ASGIApp = server.streamable_http_app(
        transport_security=security, host=host, stateless_http=True
    )
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        note(f"Serving MCP at http://{name}:{port}/mcp")
        config = uvicorn.Config(
            _requiring(token, app) if token else app,
            log_level="warning",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.encode(), token.encode()
            ):
                challenge = {"WWW-Authenticate": "Bearer"}
                answer = PlainTextResponse("Send the server's bearer token.", 401, challenge)
        await answer(scope, receive, send)

    return guarded
