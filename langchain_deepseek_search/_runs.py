"""What belongs to one LangChain run: its client, its component, and the events that it reports."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any, ClassVar

from langchain_core.callbacks import AsyncCallbackManager, BaseRunManager, CallbackManager
from langchain_core.runnables import RunnableConfig, ensure_config
from pydantic import PrivateAttr

from deepseek_search_core import CallRecord, ConfigurationError, DeepSeekSearchClient
from deepseek_search_core.components import Options, collect_calls

EVENT_NAME = "deepseek_search_call"

Client = DeepSeekSearchClient | Callable[[RunnableConfig], DeepSeekSearchClient]


class HasComponent(Options):
    takes_client_function = True
    component_type: ClassVar[type[Options]]

    _built: tuple[dict[str, Any], Options] | None = PrivateAttr(default=None)

    def _component(self, client: DeepSeekSearchClient | None = None, **overrides: Any) -> Any:
        """Built once, and again only when an option has changed or a run has its own."""
        if overrides or client not in (None, self.client):
            return self.component_type.of(self, client=client, **overrides)
        if not (built := self._built) or built[0] != vars(self):
            self._built = built = dict(vars(self)), self.component_type.of(self)
        return built[1]


def client_for(client: Client, config: RunnableConfig | None) -> DeepSeekSearchClient:
    found = client if isinstance(client, DeepSeekSearchClient) else client(ensure_config(config))
    # None must not mean the default client, whose key would then pay for an unknown tenant.
    if not isinstance(found, DeepSeekSearchClient):
        raise ConfigurationError("The client function must return a DeepSeekSearchClient.")
    return found


@contextmanager
def reporting_calls(run: BaseRunManager) -> Iterator[None]:
    with collect_calls() as records:
        try:
            yield
        finally:
            for record in records if run.handlers else []:
                manager = CallbackManager(run.handlers, tags=run.tags, metadata=run.metadata)
                with suppress(Exception):  # LangChain has logged it
                    manager.on_custom_event(EVENT_NAME, _as_json(record), run.run_id)


@asynccontextmanager
async def areporting_calls(run: BaseRunManager) -> AsyncIterator[None]:
    with collect_calls() as records:
        try:
            yield
        finally:
            for record in records if run.handlers else []:
                manager = AsyncCallbackManager(run.handlers, tags=run.tags, metadata=run.metadata)
                with suppress(Exception):
                    await manager.on_custom_event(EVENT_NAME, _as_json(record), run.run_id)


def _as_json(record: CallRecord) -> dict[str, Any]:
    error = record.error and (str(record.error) or type(record.error).__name__)
    return asdict(replace(record, error=None)) | {"error": error}
