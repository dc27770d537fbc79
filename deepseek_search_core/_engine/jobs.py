"""Jobs: calls that belong together, and so take one share of the rate between them."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self, TypeVar

from .._base.errors import DeepSeekSearchError
from .._base.models import Attempt
from .._runtime.loop import private_loop, running_loop

Item = TypeVar("Item")
T = TypeVar("T")

# A lazy consumer is kept this far ahead of: five seconds of the fetch rate, growing while it
# waits on one slow page so that the account stays busy.
_AHEAD, _GROWTH_PER_SECOND, _MOST_AHEAD = 128, 64, 1024
# A long list is started a little at a time, so that it holds up no other call.
_STARTS_PER_STEP, _STEP_SECONDS = 16, 0.005
# What is in flight when a job stops has been paid for, so it is given this long to arrive.
_WIND_DOWN_SECONDS = 20


class Job:
    """Calls that share one turn at the account's rate, so that other calls never wait for all."""

    def __init__(self, *, bulk: bool = True, is_load: bool = False) -> None:
        self.bulk = bulk
        self.is_load = is_load
        self.has_departed = self.has_answer = self.has_warned = False
        self.waiting_since: float | None = None
        """When the present outage first held it up."""
        self.stopped_at: float | None = None
        self.tasks: set[asyncio.Task[Any]] = set()
        self.lanes: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        # A load looks up every URL at once, and other calls' look-ups must not queue behind that.
        self.look_ups = asyncio.Semaphore(4)

    @contextmanager
    def active(self) -> Iterator["Job"]:
        """Calls made in this block belong to the job, as do those of tasks started in it.

        Inside another job's block they belong to that one, which is then the value given.
        """
        private_loop().start()  # before the calls, which would compete with it
        token = _current.set(job := _current.get() or self)
        try:
            yield job
        finally:
            _current.reset(token)

    def cancel(self) -> None:
        """Stop, and also abandon the calls under way, from any thread."""
        self.stop()
        private_loop().start().call_soon_threadsafe(lambda: [task.cancel() for task in self.tasks])

    def stop(self) -> None:
        """Send no more of its requests. Those in flight go on."""
        self.stopped_at = self.stopped_at or time.monotonic()


class JobStoppedError(DeepSeekSearchError):
    """The call was never sent, since its job had stopped."""


_current: ContextVar[Job | None] = ContextVar("deepseek_search_job", default=None)
_gathered: dict[asyncio.AbstractEventLoop, Job] = {}


def current_job() -> Job:
    """The active job. Otherwise, calls begun in one pass of a loop, as by `gather`, make one."""
    if job := _current.get():
        return job
    if private_loop().is_current():
        return Job(bulk=False)
    if (loop := running_loop()) not in _gathered:
        _gathered[loop] = Job(bulk=False)
        loop.call_soon(_gathered.pop, loop)
    return _gathered[loop]


async def in_order(
    work: Callable[[Item], Awaitable[T]], items: Iterable[Item], job: Job, *, lazy: bool = False
) -> AsyncGenerator[tuple[Item, T | DeepSeekSearchError], None]:
    """Run the work as one job, and yield each item with its result or its error, in order.

    An error that only the developer can fix stops the job. It is raised after what had been paid
    for is yielded. Once the job has stopped, items that were not tried are left out.
    """
    loop, waiting, ahead = running_loop(), iter(items), _AHEAD
    started: deque[tuple[Item, asyncio.Task[T | DeepSeekSearchError | None]]] = deque()
    fatal: list[DeepSeekSearchError] = []

    async def outcome(item: Item) -> T | DeepSeekSearchError | None:
        _current.set(job)
        try:
            return await work(item)
        except JobStoppedError:
            return None
        except DeepSeekSearchError as error:
            if not error.needs_developer:
                return error.with_traceback(None)
            fatal.append(error)
            job.stop()
            return None

    async def start_more() -> None:
        while not job.stopped_at:
            room = min(_STARTS_PER_STEP, ahead - len(started)) if lazy else _STARTS_PER_STEP
            batch = list(islice(waiting, room))
            started.extend((item, loop.create_task(outcome(item))) for item in batch)
            if len(batch) < _STARTS_PER_STEP:
                return
            await asyncio.sleep(_STEP_SECONDS)

    try:
        await start_more()
        while started:
            item, task = started[0]
            if task.done():
                started.popleft()
                if (result := task.result()) is not None:
                    yield item, result
            elif job.stopped_at and time.monotonic() > job.stopped_at + _WIND_DOWN_SECONDS:
                started.popleft()
                task.cancel()
            elif not (await asyncio.wait([task], timeout=1))[0]:
                ahead = min(ahead + _GROWTH_PER_SECOND, _MOST_AHEAD)
            await start_more()
        if fatal:
            raise fatal[0]
    finally:
        for _, task in started:
            task.cancel()


@dataclass(eq=False)
class CallContext:
    """A call's deadline, its job and its attempts so far."""

    job: Job
    timeout: float
    """Requests and backoff use this up; our own queue does not."""
    attempts: list[Attempt] = field(default_factory=list)
    provider: str | None = None
    """The one that answered."""
    has_fallback: bool = False
    spent: float = 0
    queued: float = 0
    departed: bool = False
    outage: Any = None
    """The outage that ended the call, if the call may wait for its end."""
    probing: Any = None
    """The outage that it is this call's turn to test."""

    @property
    def seconds_left(self) -> float:
        return self.timeout - self.spent

    def part(self, timeout: float, *, has_fallback: bool) -> Self:
        """The context of one request within this call. It adds to the same attempts."""
        return replace(
            self, timeout=timeout, has_fallback=has_fallback, spent=0, queued=0, outage=None
        )

    def absorb(self, parts: "list[CallContext]") -> None:
        """Take account of parts that ran side by side."""
        self.spent += max(min(part.spent, part.timeout) for part in parts)
        self.queued += max(part.queued for part in parts)
        self.outage = next((each.outage for each in [self, *parts] if each.outage), None)
