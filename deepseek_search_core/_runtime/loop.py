"""The private event loop, and the ways on and off it.

Requests are coroutines on this loop. Sync callers block on it and async callers await it, so rate
limits, connections and calls in flight are shared across threads, loops and notebooks. The
caller's context variables go with each coroutine, and its cancellation follows.
"""

import asyncio
import contextlib
import contextvars
import importlib
import selectors
import sys
from _queue import SimpleQueue
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any, TypeVar, cast

from .._base.errors import ConfigurationError
from .._base.lifetimes import per_process
from .threads import Signal, Workers, under_gevent, unpatched

T = TypeVar("T")

_INLINE_CHARS = 30_000


workers = per_process(Workers)


class LoopThread:
    """An event loop in a thread of its own, both of which start with the first coroutine."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._starting = unpatched("allocate_lock")()

    def is_current(self) -> bool:
        return self.loop is not None and asyncio._get_running_loop() is self.loop

    @contextlib.contextmanager
    def _task(
        self, work: Coroutine[Any, Any, T], when_done: Callable[[], object]
    ) -> Generator[list[asyncio.Task[T]]]:
        """Start a task, which is cancelled if the caller leaves. The list gets it once it runs."""
        loop, started = self.start(), []

        def start() -> None:
            started.append(loop.create_task(work))
            started[0].add_done_callback(finish)

        def finish(task: asyncio.Task[T]) -> None:
            if not task.cancelled():
                task.exception()  # a caller that has left must cause no "never retrieved" warning
            when_done()

        loop.call_soon_threadsafe(start)
        try:
            yield started
        except BaseException:
            loop.call_soon_threadsafe(lambda: started[0].cancel())
            raise

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Block until the coroutine ends."""
        if self.is_current():
            work.close()
            raise RuntimeError("A blocking call from the client's own loop would never return.")
        done = Signal()
        with self._task(work, done.wake) as started:
            done.wait()
        return started[0].result()

    async def arun(self, work: Coroutine[Any, Any, T]) -> T:
        """Await the coroutine from any asyncio loop."""
        if self.is_current():
            return await work
        try:
            caller = running_loop()
        except ConfigurationError:
            work.close()
            raise
        done = caller.create_future()
        with self._task(work, lambda: _resolve(done)) as started:
            await done
        return started[0].result()

    def start(self) -> asyncio.AbstractEventLoop:
        if self.loop is None:
            with self._starting:
                if self.loop is None:
                    _import_libraries()
                    self.loop = _start_loop()
        return self.loop


private_loop = per_process(LoopThread)
# Users' coroutines have a loop of their own, where one that blocks holds up no request.
guest_loop = per_process(lambda: LoopThread())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the private loop, and block until it ends."""
    return private_loop().run(work)


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the private loop, from any loop."""
    return await private_loop().arun(work)


def iterate(stream: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Step through a stream on the private loop, and close it when the caller stops."""

    async def step() -> T | None:
        return await anext(stream, None)

    async def close() -> None:
        with contextlib.suppress(Exception):  # the caller has left, so nobody could be told
            await stream.aclose()

    loop = private_loop()
    try:
        while (item := loop.run(step())) is not None:
            yield item
    finally:
        if not sys.is_finalizing():
            loop.start().call_soon_threadsafe(asyncio.create_task, close())


def running_loop() -> asyncio.AbstractEventLoop:
    if (loop := asyncio._get_running_loop()) is None:
        raise ConfigurationError(
            "The async methods need asyncio. From trio, call the sync ones in a thread."
        )
    return loop


def _resolve(future: "asyncio.Future[Any]", outcome: object = None) -> None:
    """Complete a future from any thread, unless its waiter or its loop has gone."""

    def complete() -> None:
        if not future.done():
            future.set_result(outcome)

    with contextlib.suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(complete)


async def in_thread(function: Callable[[], T]) -> T:
    """Call a function in another thread, with the caller's context variables."""
    done, context = running_loop().create_future(), contextvars.copy_context()

    def work() -> None:
        try:
            _resolve(done, (context.run(function), None))
        except BaseException as error:
            _resolve(done, (None, error))  # as a result, since a future refuses a StopIteration

    workers().start(work)
    result, error = await done
    if error is not None:
        raise error
    return cast(T, result)


async def call_user(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a user's function, sync or async, where it can block without holding up a request."""
    result = await in_thread(lambda: function(*arguments))
    # Always the same loop, to which the function's own connections then belong.
    return await guest_loop().arun(result) if isinstance(result, Coroutine) else result


async def text_work(chars: int, work: Callable[[], T]) -> T:
    """Do work on `chars` of text, in a thread when it is enough to delay other calls."""
    if chars <= _INLINE_CHARS:
        return work()

    async def in_turn() -> T:
        async with _text_threads():
            return await in_thread(work)

    return await arun(in_turn())


# More threads would only take turns at the interpreter lock away from the loop.
_text_threads = per_process(lambda: asyncio.Semaphore(2))


def _import_libraries() -> None:
    """These are left out of start-up, and loaded here in the first caller's thread.

    On the loop they would take several times as long beside a batch's threads, and the requests
    held up by that would leave in a bunch.
    """
    # httpcore imports trio if it is installed, which fails under gevent.
    hides_trio = under_gevent() and "trio" not in sys.modules
    if hides_trio:
        sys.modules["trio"] = None  # type: ignore[assignment]
    try:
        for name in ("httpx", "httpcore", "pyrate_limiter"):
            importlib.import_module(name)
    finally:
        if hides_trio:
            del sys.modules["trio"]
    with contextlib.suppress(ImportError):  # only a head start on what anyio loads by itself
        importlib.import_module("anyio._backends._asyncio")


def _start_loop() -> asyncio.AbstractEventLoop:
    made: SimpleQueue[asyncio.AbstractEventLoop | OSError] = SimpleQueue()

    def serve() -> None:
        loop: asyncio.AbstractEventLoop
        try:
            # Made here: in the main thread, Windows's loop would take Ctrl-C from the user's.
            if sys.platform == "win32":
                loop = asyncio.ProactorEventLoop()
            else:
                loop = asyncio.SelectorEventLoop(unpatched("DefaultSelector", selectors)())
        except OSError as error:
            return made.put(error)
        # asyncio looks names up in its executor, whose threads gevent would patch.
        loop.run_in_executor = _run_in_worker  # type: ignore[method-assign,assignment]
        made.put(loop)
        while True:
            # asyncio re-raises these out of the loop, after handing them to the waiting caller.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    unpatched("start_new_thread")(serve, ())
    if isinstance(outcome := made.get(), OSError):
        raise outcome
    return outcome


def _run_in_worker(_executor: object, function: Callable[..., T], *args: Any) -> asyncio.Task[T]:
    return asyncio.ensure_future(in_thread(lambda: function(*args)))
