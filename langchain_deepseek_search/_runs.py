"""What belongs to one LangChain run: the client it uses, and the events that it reports."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import copy_context
from dataclasses import asdict, replace
from threading import Thread
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, BaseRunManager, CallbackManager
from langchain_core.runnables import RunnableConfig, ensure_config

from deepseek_search_core import CallRecord, ConfigurationError, DeepSeekSearchClient
from deepseek_search_core.components import collect_calls

EVENT_NAME = "deepseek_search_call"
# A quick handler has its event before the run ends. A slow one gets it without holding the run up.
_CALLBACK_SECONDS = 0.1

Client = DeepSeekSearchClient | Callable[[RunnableConfig], DeepSeekSearchClient]

_reports: set[asyncio.Task[None]] = set()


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
            if events := _events(run, records):
                manager = CallbackManager(run.handlers, tags=run.tags, metadata=run.metadata)

                def report() -> None:
                    with suppress(Exception):  # LangChain has logged it
                        for event in events:
                            manager.on_custom_event(EVENT_NAME, event, run.run_id)

                (thread := Thread(target=copy_context().run, args=(report,))).start()
                thread.join(_CALLBACK_SECONDS)


@asynccontextmanager
async def areporting_calls(run: BaseRunManager) -> AsyncIterator[None]:
    with collect_calls() as records:
        try:
            yield
        finally:
            if events := _events(run, records):
                manager = AsyncCallbackManager(run.handlers, tags=run.tags, metadata=run.metadata)

                async def report() -> None:
                    with suppress(Exception):
                        for event in events:
                            await manager.on_custom_event(EVENT_NAME, event, run.run_id)

                _reports.add(task := asyncio.create_task(report()))
                task.add_done_callback(_reports.discard)
                await asyncio.wait([task], timeout=_CALLBACK_SECONDS)


def _events(run: BaseRunManager, records: list[CallRecord]) -> list[dict[str, Any]]:
    return list(map(_as_json, records)) if run.handlers else []


def _as_json(record: CallRecord) -> dict[str, Any]:
    error = record.error and (str(record.error) or type(record.error).__name__)
    return asdict(replace(record, error=None)) | {"error": error}
