"""Jobs: calls that belong together, and so take one share of the rate between them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import DeepSeekSearchError
from .._base.models import Attempt
from .._runtime.loop import private_loop, running_loop


class Job:
    """Calls that share one turn at the account's rate, so that other calls never wait for all."""

    def __init__(self, *, bulk: bool = True) -> None:
        self.bulk = bulk
        self.has_departed = self.has_answer = False
        self.stopped_at: float | None = None
        self.tasks: set[asyncio.Task[Any]] = set()
        # A load looks up every URL at once, and other calls' look-ups must not queue behind that.
        self.look_ups = asyncio.Semaphore(4)

    @contextmanager
    def active(self) -> Iterator["Job"]:
        """Calls made in this block belong to the job, as do those of tasks started in it.

        Inside another job's block they belong to that one, which is then the value given. A load
        or a sync is always a job of its own.
        """
        private_loop().start()  # before the calls, which would compete with it
        token = active_job.set(job := active_job.get() or self)
        try:
            yield job
        finally:
            active_job.reset(token)

    def cancel(self) -> None:
        """Stop, and also abandon the calls under way, from any thread."""
        self.stop()
        private_loop().start().call_soon_threadsafe(lambda: [task.cancel() for task in self.tasks])

    def stop(self) -> None:
        """Send no more of its requests. Those in flight go on."""
        self.stopped_at = self.stopped_at or time.monotonic()


class JobStoppedError(DeepSeekSearchError):
    """The call was never sent, since its job had stopped or its caller had left."""

    is_callers_own = True


@dataclass(eq=False)
class CallContext:
    """What travels with a call: its job, its deadline and its attempts so far."""

    job: Job
    timeout: float
    """Requests and backoff use this up; our own queue does not."""
    max_retries: int
    attempts: list[Attempt] = field(default_factory=list)
    provider: str | None = None
    """The one that answered."""
    has_fallback: bool = False
    spent: float = 0
    queued: float = 0
    departed: bool = False
    has_left: bool = False
    """Its caller has gone. Others may still wait for it, but it pays for no further request."""


active_job: ContextVar[Job | None] = ContextVar("deepseek_search_job", default=None)
_gathered: dict[asyncio.AbstractEventLoop, Job] = {}


def current_job() -> Job:
    """The active job. Otherwise, calls begun in one pass of a loop, as by `gather`, make one."""
    if job := active_job.get():
        return job
    if private_loop().is_current():
        return Job(bulk=False)
    if (loop := running_loop()) not in _gathered:
        _gathered[loop] = Job(bulk=False)
        loop.call_soon(_gathered.pop, loop)
    return _gathered[loop]
