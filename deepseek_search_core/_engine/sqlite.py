"""Use a SQLite file that other processes use too, without ever blocking on their locks."""

import asyncio
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from .._base.lifetimes import per_process
from .._runtime.loop import in_thread
from .._runtime.threads import unpatched

T = TypeVar("T")

# No connection outlives this lock. So `fork` never copies an open one, and reading a file's header
# never drops the locks that SQLite holds on it for this process.
files_lock: Callable[[], Any] = per_process(lambda: unpatched("allocate_lock")())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: files_lock().acquire(), after_in_parent=lambda: files_lock().release()
    )


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file, making it for its user alone if need be. Hold `files_lock` meanwhile."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    with closing(sqlite3.connect(path, timeout=0.002)) as database, database:
        # The journal alone survives a killed process, and a flush for each request is too slow.
        database.execute("PRAGMA synchronous = OFF")
        yield database


async def when_unlocked(work: Callable[[], T], seconds: float) -> T:
    """Do the work in a thread, trying again while another process holds the file's lock."""

    def locked() -> T:
        with files_lock():
            return work()

    give_up_at = None
    while True:
        try:
            return await in_thread(locked)
        except sqlite3.Error as error:
            give_up_at = give_up_at or time.monotonic() + seconds
            if not is_error(error, sqlite3.SQLITE_BUSY) or time.monotonic() >= give_up_at:
                raise
        await asyncio.sleep(random.uniform(0.002, 0.03))


def is_error(error: Exception, *codes: int) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in codes
