"""Leave one record of each call: in the log, with whoever is collecting, and with `on_call`."""

import asyncio
import copy
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Any, cast

from .._base.errors import DeepSeekSearchError, logger
from .._base.models import CallRecord, Endpoint
from .._base.sanitize import one_line
from .._base.settings import Settings
from .._runtime.loop import call_user
from .jobs import CallContext

_collectors: ContextVar[tuple[list[CallRecord], ...]] = ContextVar(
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


@asynccontextmanager
async def recording(
    endpoint: Endpoint, subject: str, context: CallContext, settings: Settings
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
        if settings.on_call:
            try:
                await call_user(settings.on_call, record)
            except Exception as problem:
                logger.warning("on_call raised %s", one_line(repr(problem), 200))
