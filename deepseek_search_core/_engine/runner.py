"""Run many pieces of work as one job, a bounded number at a time."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from itertools import islice
from typing import TypeVar

from .._base.errors import DeepSeekSearchError
from .._runtime.loop import running_loop
from .jobs import Job, JobStoppedError, active_job

Item = TypeVar("Item")
T = TypeVar("T")

# A lazy consumer is kept this far ahead of: five seconds of the fetch rate, growing while it
# waits on one slow page so that the account stays busy.
_AHEAD, _GROWTH_PER_SECOND, _MOST_AHEAD = 128, 64, 1024
# A long list is started a little at a time, so that it holds up no other call.
_STARTS_PER_STEP, _STEP_SECONDS = 16, 0.005
# What is in flight when a job stops has been paid for, so it is given this long to arrive.
_WIND_DOWN_SECONDS = 20


async def run_job(
    work: Callable[[Item], Awaitable[T]],
    items: Iterable[Item],
    job: Job,
    *,
    lazy: bool = False,
    in_order: bool = True,
) -> AsyncGenerator[tuple[Item, T | DeepSeekSearchError], None]:
    """Yield each item with its result or its error, in order or else as they arrive.

    An error that only the developer can fix stops the job. It is raised after what had been paid
    for is yielded. Once the job has stopped, items that were not tried are left out.
    """
    loop, waiting, ahead = running_loop(), iter(items), _AHEAD
    started: OrderedDict[asyncio.Task[T | DeepSeekSearchError | None], Item] = OrderedDict()
    fatal: list[Exception] = []

    async def outcome(item: Item) -> T | DeepSeekSearchError | None:
        active_job.set(job)
        try:
            return await work(item)
        except JobStoppedError:
            return None
        except Exception as error:
            if isinstance(error, DeepSeekSearchError) and not error.needs_developer:
                return error.with_traceback(None)
            fatal.append(error)
            job.stop()
            return None

    async def start_more() -> bool:
        while not job.stopped_at:
            room = min(_STARTS_PER_STEP, ahead - len(started)) if lazy else _STARTS_PER_STEP
            batch = list(islice(waiting, room))
            started.update((loop.create_task(outcome(item)), item) for item in batch)
            if len(batch) < _STARTS_PER_STEP:
                break
            await asyncio.sleep(_STEP_SECONDS)
        return bool(started)

    try:
        while await start_more():
            due = list(islice(started, 1 if in_order else None))
            if task := next((task for task in due if task.done()), None):
                item = started.pop(task)
                if (result := task.result()) is not None:
                    yield item, result
            elif job.stopped_at and time.monotonic() > job.stopped_at + _WIND_DOWN_SECONDS:
                started.popitem(last=False)[0].cancel()
            elif not (await asyncio.wait(due, timeout=1, return_when=asyncio.FIRST_COMPLETED))[0]:
                ahead = min(ahead + _GROWTH_PER_SECOND, _MOST_AHEAD)
        if fatal:
            raise fatal[0]
    finally:
        for task in started:
            task.cancel()
