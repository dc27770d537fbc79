"""The MCP server: the two tools, a research prompt, and resources on operators and usage."""

import asyncio
import json
from typing import Annotated, Any

from mcp import MCPError, types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from deepseek_search_core import DeepSeekSearchError, InvalidRequestError
from deepseek_search_core.components import Toolkit, for_the_model

from ._doctor import DISTRIBUTION, version_of
from ._mcp_guides import INSTRUCTIONS, OPERATOR_GUIDE, research_prompt

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)
# Some hosts give the model the structured content in place of the text, so it holds the text,
# and holds no whole pages.
_OUTPUT_SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "sources": {"type": "array", "items": {"type": "object"}},
    },
    "required": ["text", "sources"],
}


class SearchServer(MCPServer[Any]):
    def __init__(self, tools: Toolkit, *, text_only: bool = False) -> None:
        super().__init__(
            "deepseek-search",
            instructions=INSTRUCTIONS,
            version=version_of(DISTRIBUTION),
            log_level="WARNING",
        )
        self._text_only = text_only
        self._web_tools = {tool.name: tool for tool in tools.tools()}

        @self.prompt("web-research", description="Research a topic on the web, citing sources.")
        def web_research(
            topic: str, depth: Annotated[str, Field(description="quick, standard or deep")] = ""
        ) -> str:
            try:
                return research_prompt(topic, depth)
            except InvalidRequestError as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None

        @self.resource("deepseek-search://operators", mime_type="text/markdown")
        def operators() -> str:
            """The search operators, and what scores and authority mean."""
            return OPERATOR_GUIDE

        @self.resource("deepseek-search://usage", mime_type="application/json")
        async def usage() -> str:
            """This server's requests and spend since it started, and its caps."""
            client = tools.client
            caps = client.settings.model_dump(include={"max_spend_usd", "daily_spend_usd"})
            if client.settings.daily_spend_usd is not None:
                caps["spent_today_usd"] = await asyncio.to_thread(client.spent_today)
            return json.dumps(client.usage.model_dump() | caps)

    # The tools' schemas and checks are the core's, so the SDK derives none from signatures.
    async def list_tools(self) -> list[types.Tool]:
        return [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters,
                output_schema=None if self._text_only else _OUTPUT_SCHEMA,
                annotations=_READ_ONLY,
            )
            for tool in self._web_tools.values()
        ]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: object = None
    ) -> types.CallToolResult:
        if name not in self._web_tools:
            raise ToolError(f"No such tool. Use {' or '.join(self._web_tools)}.")
        try:
            reply = await self._web_tools[name].acall(arguments)
        except DeepSeekSearchError as error:
            # Hosts take errors for a broken server: three in a row switch it off in Hermes.
            if error.about_the_page:
                return self._result(str(error), [])
            raise ToolError(str(for_the_model(error))) from None
        return self._result(reply.text, [record.metadata for record in reply.sources])

    def _result(self, text: str, sources: list[dict[str, Any]]) -> types.CallToolResult:
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=None if self._text_only else {"text": text, "sources": sources},
        )
