"""Lets a procedure that calls users' objects be written once, for sync and async callers."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import Any, TypeVar

from .loop import iterate, run

A = TypeVar("A")
T = TypeVar("T")


@dataclass(frozen=True)
class Calls:
    blocking: bool

    async def either(
        self, plain: Callable[[A], T], awaitable: Callable[[A], Awaitable[T]], argument: A
    ) -> T:
        return plain(argument) if self.blocking else await awaitable(argument)

    async def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Run one of our own coroutines."""
        return run(work) if self.blocking else await work

    async def each(self, stream: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        """Step through one of our own streams, and close it when the caller stops."""
        if self.blocking:
            with closing(iterate(stream)) as items:
                for item in items:
                    yield item
        else:
            async with aclosing(stream):
                async for item in stream:
                    yield item
                    await asyncio.sleep(0)

    async def paced(self, items: Iterable[T]) -> AsyncIterator[T]:
        """Go through many items, and let the caller's loop do its other work between them."""
        for item in items:
            yield item
            if not self.blocking:
                await asyncio.sleep(0)


def complete(procedure: Coroutine[Any, Any, T]) -> T:
    """Run a procedure whose calls all block. No loop runs, so they may start their own."""
    try:
        procedure.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking procedure waited")
