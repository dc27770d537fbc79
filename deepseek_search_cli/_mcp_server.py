"""The MCP server: the two tools, a research prompt and a guide to the operators."""

from typing import Annotated, Any

from mcp import MCPError, types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from deepseek_search_core import DeepSeekSearchError, InvalidRequestError
from deepseek_search_core.components import Toolkit, for_the_model

from ._doctor import DISTRIBUTION, version_of
from ._mcp_guides import OPERATOR_GUIDE, research_prompt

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
    def __init__(self, tools: Toolkit) -> None:
        super().__init__("deepseek-search", version=version_of(DISTRIBUTION), log_level="WARNING")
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

    # The tools' schemas and checks are the core's, so the SDK derives none from signatures.
    async def list_tools(self) -> list[types.Tool]:
        return [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters,
                output_schema=_OUTPUT_SCHEMA,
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
            raise ToolError(str(for_the_model(error))) from None
        sources = [record.metadata for record in reply.sources]
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=reply.text)],
            structured_content={"text": reply.text, "sources": sources},
        )
