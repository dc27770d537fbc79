from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Unpack

from llama_index.core.schema import Document
from llama_index.core.tools import FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec

from deepseek_search_core import DeepSeekSearchClient, DeepSeekSearchError
from deepseek_search_core.components import (
    ComponentHolder,
    FetchTool,
    SearchTool,
    Toolkit,
    ToolkitKeywords,
    ToolReply,
    for_the_model,
    hiding_secrets,
)

from ._documents import to_source_document


@dataclass(frozen=True)
class ToolResult:
    """A tool's `raw_output`. The model is shown `text`; `documents` have the whole text."""

    text: str
    documents: list[Document] = field(repr=False)

    def __str__(self) -> str:
        return self.text

    def __iter__(self) -> Iterator[Document]:
        # `OnDemandLoaderTool` indexes whatever the tool's function returns.
        return iter(self.documents)


class _ListedResult(ToolResult, list[Document]):
    def __init__(self, text: str, documents: list[Document]) -> None:
        ToolResult.__init__(self, text, documents)
        self.extend(documents)


class _Tool(FunctionTool):
    def __call__(self, *args: Any, **kwargs: Any) -> ToolOutput:
        # `LoadAndSearchToolSpec` indexes the `str()` of anything but a list. It becomes one only
        # now, since `FunctionTool` shows a model a list's bare texts.
        output = super().__call__(*args, **kwargs)
        if isinstance(result := output.raw_output, ToolResult):
            output.raw_output = _ListedResult(result.text, result.documents)
        return output


class DeepSeekSearchToolSpec(ComponentHolder, BaseToolSpec):
    """Web search and page reading for an agent: `DeepSeekSearchToolSpec().to_tool_list()`.

    It takes the options of `ToolkitOptions`.
    """

    spec_functions: list[SPEC_FUNCTION_TYPE] = [  # noqa: RUF012
        ("deepseek_search", "adeepseek_search"),
        ("deepseek_fetch", "adeepseek_fetch"),
    ]

    component: Toolkit

    @hiding_secrets
    def __init__(
        self, *, client: DeepSeekSearchClient | None = None, **options: Unpack[ToolkitKeywords]
    ) -> None:
        self.component = Toolkit(client=client, **options)

    def deepseek_search(self, query: str | None = None, **arguments: Any) -> ToolResult:
        """Search the web."""
        with _errors_for_the_model():
            return _result(self._search_tool().call({"query": query, **arguments}))

    async def adeepseek_search(self, query: str | None = None, **arguments: Any) -> ToolResult:
        """Search the web."""
        with _errors_for_the_model():
            return _result(await self._search_tool().acall({"query": query, **arguments}))

    def deepseek_fetch(self, urls: Sequence[str] | None = None, **arguments: Any) -> ToolResult:
        """Read web pages."""
        with _errors_for_the_model():
            return _result(self._fetch_tool().call({"urls": urls, **arguments}))

    async def adeepseek_fetch(
        self, urls: Sequence[str] | None = None, **arguments: Any
    ) -> ToolResult:
        """Read web pages."""
        with _errors_for_the_model():
            return _result(await self._fetch_tool().acall({"urls": urls, **arguments}))

    def get_metadata_from_fn_name(
        self, fn_name: str, spec_functions: list[SPEC_FUNCTION_TYPE] | None = None
    ) -> ToolMetadata:
        tool = self.component.tools()[fn_name.endswith("fetch")]
        return ToolMetadata(tool.description, tool.name, tool.arguments_model)

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        # Chosen by name, a tool would lose its async half.
        pairs: dict[SPEC_FUNCTION_TYPE, SPEC_FUNCTION_TYPE] = {}
        for tool, pair in zip(self.component.tools(), self.spec_functions, strict=False):
            pairs |= dict.fromkeys((tool.name, *pair), pair)
        chosen = [pairs.get(function, function) for function in spec_functions or []]
        tools = super().to_tool_list(chosen, func_to_metadata_mapping)
        return [_Tool(tool.fn, tool.metadata, tool.async_fn) for tool in tools]

    def _search_tool(self) -> SearchTool:
        return SearchTool.of(self.component)

    def _fetch_tool(self) -> FetchTool:
        return FetchTool.of(self.component, **self.component.fetch_overrides)


@contextmanager
def _errors_for_the_model() -> Iterator[None]:
    """LlamaIndex's agents hand the model any exception's text, with an error status."""
    try:
        yield
    except DeepSeekSearchError as error:
        raise for_the_model(error) from None


def _result(reply: ToolReply) -> ToolResult:
    return ToolResult(reply.text, list(map(to_source_document, reply.documents)))
