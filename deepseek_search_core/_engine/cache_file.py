"""The cache file behind `cache_path`."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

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
    """A read or a write that fails is skipped, and its call goes on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_failing = False

    async def get(self, key: str) -> bytes | None:
        def read(database: sqlite3.Connection) -> bytes | None:
            select = "SELECT CAST(value AS BLOB) FROM answers WHERE key = ?"
            row = database.execute(select, (key,)).fetchone()
            return row[0] if row else None

        return await self._use(read)

    async def put(self, key: str, value: str, ttl: float) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM answers WHERE expires_at < ?", (time.time(),))
            database.execute(
                "REPLACE INTO answers VALUES (?, ?, ?)", (key, time.time() + ttl, value)
            )
            database.commit()
            self._is_failing = False
            with suppress(OSError):  # another user's file
                self._path.chmod(0o600)

        with suppress(ConfigurationError):  # the answer is paid for; the next look-up raises
            await self._use(write)

    async def _use(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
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
            return await when_unlocked(
                replacing_if_damaged, 0 if self._is_failing else _LOCK_SECONDS
            )
        except OSError as error:
            raise _unusable(self._path, error.strerror) from None
        except sqlite3.Error as error:
            if not self._is_failing:
                logger.warning("The cache %s failed (%s): going on without it", self._path, error)
            self._is_failing = True
            return None
