"""Threads of the operating system, and ways to wait for them, with or without gevent.

Under gevent a `threading.Thread` is a greenlet, so an event loop in one counts as running in the
application's own thread, and Django then refuses every query. A patched lock hangs when real
threads share it. So everything here rests on the unpatched `_thread`.
"""

import _thread
import contextlib
import sys
from _queue import Empty, SimpleQueue
from collections.abc import Callable
from types import ModuleType
from typing import Any

_IDLE_SECONDS = 30
# On Windows, Ctrl-C does not interrupt a wait for a lock.
_SIGNAL_CHECK_SECONDS = 0.2


def under_gevent() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("socket"))


def unpatched(name: str, module: ModuleType = _thread) -> Any:
    """A module's function or class as it was before gevent replaced it."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original(module.__name__, name) if monkey else getattr(module, name)


class Workers:
    """Runs each function at once in a thread of its own, which is then kept a while for the next.

    Unlike an executor, it works after the main thread ends, and a hung function holds up nothing.
    """

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], object]]] = []

    def start(self, function: Callable[[], object]) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            unpatched("start_new_thread")(self._serve, (inbox,))
        inbox.put(function)

    def _serve(self, inbox: "SimpleQueue[Callable[[], object]]") -> None:
        while True:
            try:
                inbox.get(timeout=_IDLE_SECONDS)()
            except Empty:
                with contextlib.suppress(ValueError):  # just taken, so its function is on the way
                    self._idle.remove(inbox)
                    return
            else:
                self._idle.append(inbox)


class Signal:
    """One thread or greenlet makes it and waits, and any thread wakes it."""

    def __init__(self) -> None:
        self._lock = unpatched("allocate_lock")()
        self._lock.acquire()
        self._watcher: Any = None
        if under_gevent():
            import gevent.event

            self._event = gevent.event.Event()
            self._watcher = gevent.get_hub().loop.async_()
            self._watcher.start(self._event.set)

    def wake(self) -> None:
        self._lock.release()
        if watcher := self._watcher:
            watcher.send()

    def wait(self) -> None:
        if not self._watcher:
            while not self._lock.acquire(timeout=_SIGNAL_CHECK_SECONDS):
                pass
            return
        try:
            self._event.wait()
        finally:
            self._watcher.stop()
