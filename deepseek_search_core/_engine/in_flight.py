"""Identical calls in flight share one piece of work."""

import asyncio
import copy
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any

from .._base.errors import BudgetExceededError, DeepSeekSearchError
from .._http.call import Answer
from .jobs import CallContext, JobStoppedError
from .limiter import QueueFullError


def is_callers_own(error: BaseException | None) -> bool:
    """One client's limits or one job's end, which say nothing of a provider or another caller."""
    return isinstance(error, BudgetExceededError | QueueFullError | JobStoppedError)


@dataclass
class _Shared:
    task: asyncio.Task[Answer]
    context: CallContext
    waiters: int = 0
    overtaken: bool = False


class InFlight:
    def __init__(self) -> None:
        self._calls: dict[Hashable, _Shared] = {}

    async def join(
        self, key: Hashable, context: CallContext, work: Callable[[], Coroutine[Any, Any, Answer]]
    ) -> Answer:
        """Wait for the work, starting it if need be. It ends when its last waiter leaves."""
        while True:
            shared = self._calls.get(key)
            if shared and _would_hold_up(shared.context, context):
                shared.overtaken = shared.task.cancel()
            if not shared or shared.overtaken or shared.task.done():
                shared = self._calls[key] = _Shared(asyncio.create_task(work()), context)
            shared.waiters += 1
            try:
                await asyncio.wait([shared.task])
            finally:
                shared.waiters -= 1
                if not shared.waiters:
                    shared.task.cancel()
                    shared.task.add_done_callback(lambda task: task.cancelled() or task.exception())
                    if self._calls.get(key) is shared:
                        del self._calls[key]
            if shared.overtaken:
                continue
            error, leader = shared.task.exception(), shared.context
            if leader is not context and is_callers_own(error):
                continue
            context.spent, context.outage = leader.spent, leader.outage
            if isinstance(error, DeepSeekSearchError):
                # Each caller gets its own, with no traceback through frames that held the key.
                raise copy.copy(error)
            return shared.task.result()


def _would_hold_up(leader: CallContext, follower: CallContext) -> bool:
    """Whether a single call would wait for a request that is still deep in a job's queue."""
    is_behind_a_job = leader.job.bulk or leader.job.has_departed
    is_single = not (follower.job.bulk or follower.job.has_departed)
    return is_behind_a_job and is_single and not leader.departed
