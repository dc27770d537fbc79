"""The cache file behind `cache_path`."""

import asyncio
import contextvars
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from cachetools import FIFOCache

from .._base.errors import ConfigurationError, logger
from .sqlite import is_error, transaction, when_unlocked

T = TypeVar("T")

_APPLICATION_ID = b"DSsc"
_APPLICATION_ID_OFFSET = 68
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
    CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, expires_at REAL, value TEXT);
    CREATE INDEX IF NOT EXISTS answers_by_expiry ON answers (expires_at);
    COMMIT;
"""
# Another process's write takes milliseconds. Once a lock has outlasted this, no call waits for it.
_LOCK_SECONDS = 0.25
_UNSAVED_CHARS = 64 * 1024 * 1024


def check_cache_file(path: Path) -> bool:
    """Return whether the cache exists yet. Anything else there is refused without a write."""
    try:
        with path.open("rb") as file:
            header = file.read(_APPLICATION_ID_OFFSET + len(_APPLICATION_ID))
    except FileNotFoundError:
        return False
    except OSError as error:
        raise _unusable(path, error.strerror) from None
    if header and header[_APPLICATION_ID_OFFSET:] != _APPLICATION_ID:
        raise _unusable(path, "it holds other data, which was left untouched")
    return bool(header)


def _unusable(path: Path, reason: object) -> ConfigurationError:
    return ConfigurationError(f"Cannot keep the cache in {path}: {reason}. Change cache_path.")


class CacheFile:
    def __init__(self, path: Path) -> None:
        self.writer: asyncio.Task[None] | None = None
        self._path = path
        self._unsaved: FIFOCache[str, tuple[float, str]] = FIFOCache(
            _UNSAVED_CHARS, getsizeof=lambda row: min(len(row[1]), _UNSAVED_CHARS)
        )
        self._reads_blocked = self._writes_blocked = self._warned = False

    async def get(self, key: str) -> bytes | None:
        def read(database: sqlite3.Connection) -> bytes | None:
            select = "SELECT CAST(value AS BLOB) FROM answers WHERE key = ?"
            row = database.execute(select, (key,)).fetchone()
            return row[0] if row else None

        try:
            value = await self._use(read, 0 if self._reads_blocked else _LOCK_SECONDS)
        except sqlite3.Error as error:
            self._reads_blocked = True
            self._warn(error)
            return None
        self._reads_blocked = False
        return value

    async def put(self, key: str, value: str, ttl: float) -> None:
        self._unsaved[key] = (time.time() + ttl, value)
        if self.writer is None or self.writer.done():
            self.writer = asyncio.create_task(self._save(), context=contextvars.Context())
        # A worker process may end without warning as soon as it has its answer.
        if not (self._reads_blocked or self._writes_blocked):
            await asyncio.wait([self.writer], timeout=_LOCK_SECONDS)

    async def _save(self) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM answers WHERE expires_at < ?", (time.time(),))
            insert = "INSERT OR REPLACE INTO answers VALUES (?, ?, ?)"
            database.executemany(insert, [(key, *row) for key, row in rows.items()])
            database.commit()
            # A file that was made without auto_vacuum is rebuilt with it, once half is free.
            sizes = "SELECT * FROM pragma_freelist_count, pragma_page_count"
            free, pages = database.execute(sizes).fetchone()
            if 2 * free > pages:
                database.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
            with suppress(OSError):  # another user's file
                self._path.chmod(0o600)

        while rows := dict(self._unsaved):
            try:
                await self._use(write, _LOCK_SECONDS)
            except (sqlite3.Error, ConfigurationError) as error:
                # The answers are paid for, so their calls go on. The next look-up raises.
                self._warn(error)
                if is_error(error, sqlite3.SQLITE_BUSY):
                    self._writes_blocked = True
                    continue
            self._writes_blocked = False
            for key, row in rows.items():
                if self._unsaved.get(key) is row:
                    del self._unsaved[key]

    async def _use(self, work: Callable[[sqlite3.Connection], T], seconds: float) -> T:
        def on_file() -> T:
            exists = check_cache_file(self._path)
            with transaction(self._path) as database:
                if not exists:
                    database.executescript(_SCHEMA)
                return work(database)

        def replacing_if_damaged() -> T:
            try:
                return on_file()
            except sqlite3.Error as error:
                damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
                if not is_error(error, *damage):
                    raise
                logger.warning("The cache %s is damaged (%s): replacing it", self._path, error)
            self._path.unlink(missing_ok=True)
            return on_file()

        try:
            return await when_unlocked(replacing_if_damaged, seconds)
        except OSError as error:
            raise _unusable(self._path, error.strerror) from None

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            logger.warning("The cache %s failed (%s): going on without it", self._path, error)
        self._warned = True
