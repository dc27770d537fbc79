"""Leave one record of each call: in the log, with whoever is collecting, and with `on_call`."""

import asyncio
import atexit
import contextvars
import copy
import inspect
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, cast
from weakref import WeakSet

from .._base.errors import DeepSeekSearchError, logger
from .._base.lifetimes import per_process
from .._base.models import CallRecord, Endpoint
from .._base.sanitize import one_line
from .._runtime.loop import guest_loop, resolve, workers
from .jobs import CallContext

_MOST_UNDELIVERED = 10_000
# A quick callback has run by the time that its call returns. A slow one is not waited for again.
_QUICK_SECONDS = 0.05
_EXIT_SECONDS = 2

_collectors: contextvars.ContextVar[tuple[list[CallRecord], ...]] = contextvars.ContextVar(
    "deepseek_search_collectors", default=()
)


@contextmanager
def collect_calls() -> Iterator[list[CallRecord]]:
    """Gather the record of each search and fetch that is made in this block, by any client."""
    records: list[CallRecord] = []
    token = _collectors.set((*_collectors.get(), records))
    try:
        yield records
    finally:
        _collectors.reset(token)


class Recorder:
    """One client's records."""

    def __init__(self, on_call: Callable[[CallRecord], object] | None) -> None:
        self._on_call = on_call
        self._delivery: _Delivery | None = None

    @asynccontextmanager
    async def recording(
        self, endpoint: Endpoint, subject: str, context: CallContext
    ) -> AsyncIterator[None]:
        started = time.monotonic()
        error: BaseException | None = None
        task = cast(asyncio.Task[Any], asyncio.current_task())
        context.job.tasks.add(task)
        try:
            yield
        except BaseException as caught:
            # With no traceback, whose frames may hold the key.
            is_ours = isinstance(caught, DeepSeekSearchError | asyncio.CancelledError)
            error = copy.copy(caught) if is_ours else DeepSeekSearchError(type(caught).__name__)
            raise
        finally:
            context.job.tasks.discard(task)
            attempts = tuple(context.attempts)
            record = CallRecord(
                endpoint=endpoint,
                subject=subject,
                provider=context.provider or (attempts[-1].provider if attempts else None),
                cached=not (error or attempts),
                attempts=attempts,
                queued_seconds=context.queued,
                seconds=time.monotonic() - started,
                cost_usd=round(sum(attempt.cost_usd for attempt in attempts), 10),
                error=error,
            )
            logger.debug("%r", record)
            for records in _collectors.get():
                records.append(record)
            if self._on_call:
                if self._delivery is None or self._delivery not in _deliveries():  # after a fork
                    _deliveries().add(delivery := _Delivery(self._on_call))
                    self._delivery = delivery
                await self._delivery.send(record)


class _Delivery:
    """Calls one callback with each record in turn, in a thread that holds up no call."""

    def __init__(self, callback: Callable[[CallRecord], object]) -> None:
        self.waiting: deque[tuple[CallRecord, contextvars.Context, asyncio.Future[None]]] = deque()
        self._callback = callback
        self._is_slow = self._has_dropped = False

    async def send(self, record: CallRecord) -> None:
        if len(self.waiting) >= _MOST_UNDELIVERED:
            if not self._has_dropped:
                logger.warning("on_call is %d records behind: dropping more", _MOST_UNDELIVERED)
            self._has_dropped = True
            return
        done = asyncio.get_running_loop().create_future()
        self.waiting.append((record, contextvars.copy_context(), done))
        if len(self.waiting) == 1:
            self._start()
        if not self._is_slow and not (await asyncio.wait([done], timeout=_QUICK_SECONDS))[0]:
            self._is_slow = True

    def _start(self) -> None:
        record, context, done = self.waiting[0]
        done.add_done_callback(self._next)
        workers().start(lambda: context.run(self._deliver, record, done))

    def _next(self, _done: object) -> None:
        self.waiting.popleft()
        if self.waiting:
            self._start()

    def _deliver(self, record: CallRecord, done: "asyncio.Future[None]") -> None:
        started = time.monotonic()
        try:
            if inspect.iscoroutine(result := self._callback(record)):
                guest_loop().run(result)
        except BaseException as error:
            logger.warning("on_call raised %s", one_line(repr(error), 200))
        self._is_slow = time.monotonic() - started > _QUICK_SECONDS / 5
        resolve(done)


@per_process
def _deliveries() -> WeakSet[_Delivery]:
    atexit.register(_finish_deliveries)
    return WeakSet()


def _finish_deliveries() -> None:
    give_up_at = time.monotonic() + _EXIT_SECONDS
    while any(each.waiting for each in _deliveries()) and time.monotonic() < give_up_at:
        time.sleep(0.01)
