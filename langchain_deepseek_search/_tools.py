from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from langchain_core.callbacks import BaseRunManager, Callbacks
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import ArgsSchema, BaseTool, BaseToolkit, ToolException
from pydantic import BaseModel, Field

from deepseek_search_core import DeepSeekSearchError, InvalidRequestError
from deepseek_search_core.components import (
    FETCH_NAME,
    SEARCH_NAME,
    FetchTool,
    FetchToolKeywords,
    FetchToolOptions,
    SearchTool,
    SearchToolKeywords,
    SearchToolOptions,
    Tool,
    ToolkitKeywords,
    ToolkitOptions,
    ToolOptions,
    ToolReply,
)

from ._batching import BatchAsJob
from ._runs import Client, HasComponent, areporting_calls, client_for, reporting_calls

_Output = str | tuple[str, list[dict[str, Any]]]


class _BaseToolKeywords(TypedDict, total=False):
    """LangChain's own options, and what goes in its artifact."""

    artifact: Literal["shown", "full"]
    response_format: Literal["content", "content_and_artifact"]
    handle_tool_error: bool | str | Callable[[ToolException], str]
    return_direct: bool
    verbose: bool
    callbacks: Callbacks
    tags: list[str] | None
    metadata: dict[str, Any] | None
    extras: dict[str, Any] | None


class _SearchKeywords(SearchToolKeywords, _BaseToolKeywords): ...


class _FetchKeywords(FetchToolKeywords, _BaseToolKeywords): ...


class _ToolkitKeywords(ToolkitKeywords, total=False):
    artifact: Literal["shown", "full"]


class _LangChainTool(BatchAsJob, HasComponent, ToolOptions, BaseTool, extra="forbid"):
    name: str
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"
    handle_tool_error: Any = True
    artifact: Literal["shown", "full"] = "shown"
    """Whether a message's artifact holds the text that was shown, or each source's whole text."""
    args_schema: ArgsSchema | None = Field(default=None, exclude=True, repr=False)

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        # As JSON Schema, which LangChain does not check: the core reads the arguments, and its
        # errors are written for the model.
        vars(self)["args_schema"] = self.args_schema or self.arguments_model.model_json_schema()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "need_content":
            self.args_schema = self.arguments_model.model_json_schema()

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return self.arguments_model

    def run(self, tool_input: str | dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().run(self._arguments(tool_input, kwargs), *args, **kwargs)

    async def arun(self, tool_input: str | dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return await super().arun(self._arguments(tool_input, kwargs), *args, **kwargs)

    def _run(
        self, /, run_manager: BaseRunManager, config: RunnableConfig, **arguments: Any
    ) -> _Output:
        with _errors_for_the_model(), reporting_calls(run_manager):
            tool: Tool = self._component(client_for(self.client, config))
            return self._output(tool.call(arguments))

    async def _arun(
        self, /, run_manager: BaseRunManager, config: RunnableConfig, **arguments: Any
    ) -> _Output:
        with _errors_for_the_model():
            async with areporting_calls(run_manager):
                tool: Tool = self._component(client_for(self.client, config))
                return self._output(await tool.acall(arguments))

    def _arguments(self, given: str | dict[str, Any], keywords: dict[str, Any]) -> dict[str, Any]:
        """LangChain passes keywords only to callbacks, so one that is meant for us is refused."""
        arguments = list(self.arguments_model.model_fields)
        for name in keywords.keys() & {*arguments, *self.component_type.model_fields}:
            raise InvalidRequestError(
                f"A tool takes no keyword {name}. Put a model's arguments in the input, as in "
                f'invoke({{"{arguments[0]}": ...}}), and your own limits in the constructor.'
            )
        return {arguments[0]: given} if isinstance(given, str) else given

    def _output(self, reply: ToolReply) -> _Output:
        if self.response_format == "content":
            return reply.text
        sources = reply.documents if self.artifact == "full" else reply.sources
        return reply.text, [source.as_dict() for source in sources]


@contextmanager
def _errors_for_the_model() -> Iterator[None]:
    """A `ToolException` becomes an error message; anything else stops the agent."""
    try:
        yield
    except DeepSeekSearchError as error:
        if error.needs_developer:
            raise
        raise ToolException(str(error)) from error


class DeepSeekSearchTool(SearchToolOptions, _LangChainTool):
    """Web search for an agent: `create_agent(model, tools=[DeepSeekSearchTool()])`.

    `client` may be a function that takes a run's config.
    """

    component_type = SearchTool
    name: str = SEARCH_NAME

    if TYPE_CHECKING:

        def __init__(
            self, *, client: Client | None = None, **options: Unpack[_SearchKeywords]
        ) -> None: ...


class DeepSeekFetchTool(FetchToolOptions, _LangChainTool):
    """Lets an agent read up to ten pages a call, within `include_domains` and `exclude_domains`."""

    component_type = FetchTool
    name: str = FETCH_NAME

    if TYPE_CHECKING:

        def __init__(
            self, *, client: Client | None = None, **options: Unpack[_FetchKeywords]
        ) -> None: ...


class DeepSeekSearchToolkit(ToolkitOptions, BaseToolkit):
    """Both tools, over one client and one set of limits."""

    takes_client_function = True

    artifact: Literal["shown", "full"] = "shown"
    """As on each tool."""

    if TYPE_CHECKING:

        def __init__(
            self, *, client: Client | None = None, **options: Unpack[_ToolkitKeywords]
        ) -> None: ...

    def get_tools(self) -> list[BaseTool]:
        return [DeepSeekSearchTool.of(self), DeepSeekFetchTool.of(self, **self.fetch_overrides)]
