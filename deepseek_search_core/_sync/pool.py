"""Calls whose outcomes are handed over as they arrive, so that none waits behind a slow page."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from typing import Generic, TypeVar

from .._base.errors import DeepSeekSearchError
from .._engine.jobs import Job, JobStoppedError

T = TypeVar("T")

_AT_ONCE = 128  # five seconds of the fetch rate


class Pool(Generic[T]):
    def __init__(self, work: Callable[[str], Awaitable[T]], names: Iterable[str], job: Job) -> None:
        self._work, self._waiting, self._job = work, iter(names), job
        self._running: set[asyncio.Task[None]] = set()
        self._done: list[tuple[str, T | DeepSeekSearchError]] = []
        self._fatal: Exception | None = None

    async def next_done(self) -> list[tuple[str, T | DeepSeekSearchError]]:
        """Empty at the end. An error that stops the job is raised once the rest has arrived."""
        while True:
            self._running = {task for task in self._running if not task.done()}
            room = 0 if self._job.stopped_at else _AT_ONCE - len(self._running)
            names = islice(self._waiting, room)
            self._running.update(asyncio.create_task(self._one(name)) for name in names)
            if self._done or not self._running:
                break
            await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        if self._fatal and not self._done:
            raise self._fatal
        done, self._done = self._done, []
        return done

    async def close(self) -> None:
        for task in self._running:
            task.cancel()

    async def _one(self, name: str) -> None:
        try:
            with self._job.active():
                outcome: T | DeepSeekSearchError = await self._work(name)
        except JobStoppedError:
            return
        except Exception as error:
            if not isinstance(error, DeepSeekSearchError) or error.needs_developer:
                self._fatal = self._fatal or error
                self._job.stop()
                return
            outcome = error.with_traceback(None)
        self._done.append((name, outcome))
