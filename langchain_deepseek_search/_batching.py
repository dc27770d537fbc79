"""Make a batch one job, wide enough for the account's rate. LangChain gives it a few threads."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig, get_config_list

from deepseek_search_core.components import Job

# The whole search rate at two seconds a call. The threads only wait; the core does the pacing.
_THREADS = 200

_Config = RunnableConfig | Sequence[RunnableConfig] | None


class BatchAsJob:
    def batch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        with Job().active():
            return list(super().batch(inputs, _widened(config, inputs), **kwargs))  # type: ignore[misc]

    async def abatch(self, inputs: list[Any], config: _Config = None, **kwargs: Any) -> list[Any]:
        with Job().active():
            return list(await super().abatch(inputs, config, **kwargs))  # type: ignore[misc]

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


def _widened(config: _Config, inputs: Sequence[Any]) -> list[RunnableConfig]:
    return [
        {**each, "max_concurrency": each.get("max_concurrency") or _THREADS}
        for each in get_config_list(config, len(inputs))
    ]
