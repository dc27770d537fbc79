"""Make a batch one job, wide enough for the account's rate. LangChain gives it a few threads."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any

from langchain_core.runnables import RunnableConfig, get_config_list
from langchain_core.runnables.config import get_executor_for_config

from deepseek_search_core.components import Job

# The whole search rate at two seconds a call. The threads only wait; the core does the pacing.
_THREADS = 200
# As many as the core keeps open. More would only wait, and lengthen the garbage collector's pauses.
_TASKS = 512
# Started at once, calls would all do LangChain's bookkeeping before the first was sent, and hold up
# every other call meanwhile.
_START_SECONDS = 0.002

_Config = RunnableConfig | Sequence[RunnableConfig] | None


class BatchAsJob:
    def batch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        configs, batch = _widened(config, inputs), super().batch  # type: ignore[misc]
        if len(inputs) <= 1:
            return list(batch(inputs, configs, **kwargs))
        with Job().active() as job, get_executor_for_config(configs[0]) as executor:
            try:
                parts = []
                for at, one in enumerate(inputs):
                    parts.append(executor.submit(batch, [one], configs[at], **kwargs))
                    time.sleep(_START_SECONDS if at < _THREADS else 0)
                return [_result_of(part)[0] for part in parts]
            except KeyboardInterrupt:
                job.cancel()  # or the executor would wait for every call that it has begun
                raise
            finally:
                executor.shutdown(wait=False, cancel_futures=True)

    async def abatch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        configs, abatch = get_config_list(config, len(inputs)), super().abatch  # type: ignore[misc]
        room, starting = asyncio.Semaphore(_TASKS), asyncio.Lock()

        async def start(at: int) -> Any:
            async with room:
                async with starting:
                    await asyncio.sleep(_START_SECONDS if at else 0)
                return (await abatch([inputs[at]], configs[at], **kwargs))[0]

        with Job().active():
            if configs and configs[0].get("max_concurrency"):
                return list(await abatch(inputs, configs, **kwargs))
            return await asyncio.gather(*map(start, range(len(inputs))))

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


def _result_of(future: Future[list[Any]]) -> list[Any]:
    while not future.done():  # on Windows, Ctrl-C does not interrupt a wait with no end
        wait([future], timeout=0.2)
    return future.result()


def _widened(config: _Config, inputs: Sequence[Any]) -> list[RunnableConfig]:
    return [
        {**each, "max_concurrency": each.get("max_concurrency") or _THREADS}
        for each in get_config_list(config, len(inputs))
    ]
