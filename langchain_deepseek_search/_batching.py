"""Make a batch one job, wide enough for the account's rate. LangChain gives it a few threads."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig, get_config_list
from langchain_core.runnables.config import get_executor_for_config

from deepseek_search_core.components import Job

# The whole search rate at two seconds a call. The threads only wait; the core does the pacing.
_THREADS = 200
# Started at once, calls would all do LangChain's bookkeeping before the first was sent, and hold up
# every other call meanwhile.
_START_SECONDS = 0.002

_Config = RunnableConfig | Sequence[RunnableConfig] | None

_chain_jobs: WeakValueDictionary[tuple[int, int], Job] = WeakValueDictionary()


class BatchAsJob:
    if not TYPE_CHECKING:  # their types stay those of the class that this is mixed into

        def invoke(self, input, config=None, **kwargs):
            with _job_of_chain(config):
                return super().invoke(input, config, **kwargs)

        async def ainvoke(self, input, config=None, **kwargs):
            with _job_of_chain(config):
                return await super().ainvoke(input, config, **kwargs)

    def batch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        configs, batch = _widened(config, inputs), super().batch  # type: ignore[misc]
        if len(inputs) <= 1:
            return list(batch(inputs, configs, **kwargs))
        with Job().active() as job, get_executor_for_config(configs[0]) as executor:
            parts = []
            try:
                for at in range(len(inputs)):
                    parts.append(executor.submit(batch, inputs[at : at + 1], configs[at], **kwargs))
                    time.sleep(_START_SECONDS if at < _THREADS else 0)
                return [_result_of(part)[0] for part in parts]
            except KeyboardInterrupt:
                job.cancel()
                raise
            finally:
                for part in parts:
                    part.cancel()

    async def abatch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        configs = get_config_list(config, len(inputs))
        step = len(inputs) if configs and configs[0].get("max_concurrency") else 1
        parts: list[asyncio.Task[list[Any]]] = []
        try:
            with Job().active():
                for at in range(0, len(inputs), step):
                    part = super().abatch(inputs[at : at + step], configs[at : at + step], **kwargs)  # type: ignore[misc]
                    parts.append(asyncio.create_task(part))
                    await asyncio.sleep(_START_SECONDS if at + step < len(inputs) else 0)
            return [output for part in await asyncio.gather(*parts) for output in part]
        except asyncio.CancelledError:
            for part in parts:
                part.cancel()
            raise

    # Every call starts with the first step. The job must not be active while the caller has one.
    def batch_as_completed(
        self, inputs: Sequence[Any], config: _Config = None, **kwargs: Any
    ) -> Iterator[tuple[int, Any]]:
        outputs = super().batch_as_completed(inputs, _widened(config, inputs), **kwargs)  # type: ignore[misc]
        with Job().active():
            first = next(outputs, None)
        if first:
            yield first
            yield from outputs

    async def abatch_as_completed(
        self, inputs: Sequence[Any], config: _Config = None, **kwargs: Any
    ) -> AsyncIterator[tuple[int, Any]]:
        outputs = super().abatch_as_completed(inputs, config, **kwargs)  # type: ignore[misc]
        with Job().active():
            first = await anext(outputs, None)
        if first:
            yield first
            async for output in outputs:
                yield output


def _job_of_chain(config: RunnableConfig | None) -> AbstractContextManager[object]:
    """When LangChain batches a whole chain, `max_concurrency` is the only sign that reaches us."""
    if not (width := config and config.get("max_concurrency")):
        return nullcontext()
    return _chain_jobs.setdefault((os.getpid(), width), Job(bulk=False)).active()


def _result_of(future: Future[list[Any]]) -> list[Any]:
    while not future.done():  # on Windows, Ctrl-C does not interrupt a wait with no end
        wait([future], timeout=0.2)
    return future.result()


def _widened(config: _Config, inputs: Sequence[Any]) -> list[RunnableConfig]:
    return [
        {**each, "max_concurrency": each.get("max_concurrency") or _THREADS}
        for each in get_config_list(config, len(inputs))
    ]
