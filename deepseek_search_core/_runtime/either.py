"""Lets a procedure that calls users' objects be written once, for sync and async callers."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from .loop import run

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


def complete(procedure: Coroutine[Any, Any, T]) -> T:
    """Run a procedure whose calls all block. No loop runs, so they may start their own."""
    try:
        procedure.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking procedure waited")
