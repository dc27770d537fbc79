"""Counts of paid requests that processes share: in Redis, or else in a file."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from .._base.errors import BudgetExceededError
from .._base.settings import Settings
from .process import process
from .sqlite import transaction, when_unlocked

_IDLE_SECONDS = 30 * 24 * 3600
_LOCK_SECONDS = 5
_SCRIPT = """
local change, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
local row = redis.call('HMGET', KEYS[1], 'billed', 'sent')
local billed, sent = tonumber(row[1] or ARGV[3]), tonumber(row[2] or ARGV[4])
if change == 0 or (change > 0 and billed >= limit) then return {0, billed, sent} end
billed, sent = billed + change, sent + math.max(change, 0)
redis.call('HSET', KEYS[1], 'billed', billed, 'sent', sent)
redis.call('EXPIRE', KEYS[1], ARGV[5])
return {1, billed, sent}
"""
_TABLE = """
CREATE TABLE IF NOT EXISTS spend (key TEXT PRIMARY KEY, billed INT, sent INT, expires_at REAL)
"""


class StoreUnavailableError(BudgetExceededError):
    """The count cannot be read, so nothing may be spent until it can."""


class Count(NamedTuple):
    billed: int = 0
    """With those in flight."""
    sent: int = 0


async def change_count(
    settings: Settings, key: str, change: int, limit: int, last_seen: Count
) -> tuple[bool, Count]:
    """Add 1 unless `limit` is reached, take 1 back, or with 0 only read. Says if it changed.

    An entry that has expired starts again from `last_seen`.
    """
    if settings.redis_url:
        redis = process().redis(settings.redis_url)
        arguments = (change, limit, *last_seen, _IDLE_SECONDS)
        if row := await redis.evaluate(_SCRIPT, f"spend:{key}", *arguments):
            return bool(row[0]), Count(*row[1:])
        raise _unreachable("Redis", redis.problem, "redis_url")
    path = settings.state_folder() / "spend.db"
    try:
        if not change and not path.exists():
            return False, last_seen
        return await when_unlocked(
            lambda: _change_in_file(path, key, change, limit, last_seen), _LOCK_SECONDS
        )
    except (sqlite3.Error, OSError) as error:
        raise _unreachable(str(path), error, "state_dir") from None


def _change_in_file(
    path: Path, key: str, change: int, limit: int, last_seen: Count
) -> tuple[bool, Count]:
    with transaction(path) as database:
        database.execute("BEGIN IMMEDIATE")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute(_TABLE)
            database.execute("CREATE INDEX spend_by_expiry ON spend (expires_at)")
        database.execute("DELETE FROM spend WHERE expires_at < ?", (time.time(),))
        row = database.execute("SELECT billed, sent FROM spend WHERE key = ?", (key,)).fetchone()
        count = Count(*row) if row else last_seen
        if change == 0 or (change > 0 and count.billed >= limit):
            return False, count
        count = Count(count.billed + change, count.sent + max(change, 0))
        insert = "INSERT OR REPLACE INTO spend VALUES (?, ?, ?, ?)"
        database.execute(insert, (key, *count, time.time() + _IDLE_SECONDS))
        return True, count


def _unreachable(store: str, reason: object, setting: str) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"Nothing is spent, since the spend cap is counted in {store}, which cannot be used: "
        f"{reason}. Check {setting}."
    )
