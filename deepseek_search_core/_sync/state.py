"""The state file of `sync`: a SQLite database, and a stored format. Version any change."""

import hashlib
import json
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import ConfigurationError
from .._documents.records import Record
from .._engine.sqlite import is_error

_APPLICATION, _VERSION = 0x44535953, 2
# What each version of the format adds to the one before.
_SCHEMA = ["""
CREATE TABLE pages (
    key TEXT PRIMARY KEY, url TEXT NOT NULL, origin TEXT NOT NULL, lastmod TEXT,
    checked REAL NOT NULL, recheck INTEGER NOT NULL, fingerprint TEXT, copy TEXT
);
CREATE TABLE records (key TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE copies (id TEXT PRIMARY KEY, chunks TEXT NOT NULL, retired REAL);
CREATE TABLE unreported (key TEXT PRIMARY KEY, url TEXT NOT NULL, outcome TEXT NOT NULL);
CREATE TABLE unfinished (input TEXT PRIMARY KEY, done REAL NOT NULL);
""", """
ALTER TABLE pages ADD COLUMN missing INTEGER NOT NULL DEFAULT 0;
CREATE TABLE changes (key TEXT PRIMARY KEY, old TEXT, new TEXT, held INTEGER, record BLOB);
CREATE TABLE abilities (name TEXT PRIMARY KEY);
"""]  # fmt: skip


@dataclass(frozen=True)
class Copy:
    """One write of a page to the target. Its ids are random, so it can overwrite nothing."""

    id: str
    chunk_ids: list[str]


class PageState(NamedTuple):
    key: str
    url: str
    origin: str
    """The kind of list that named it, or "search"."""
    lastmod: str | None = None
    checked: float = 0
    """When it was last fetched. 0 for a page that is not in the file yet."""
    recheck: bool = False
    fingerprint: str | None = None
    """Of the text, metadata and splitter that `copy` was made from."""
    copy: str | None = None
    missing: int = 0
    """On how many runs in a row the site has said that it is not there."""


class State(sqlite3.Connection):
    """Holds the file's lock until it is closed. Changes take effect together, at `commit`."""

    def __init__(self, path: str | os.PathLike[str], dry_run: bool) -> None:
        """For a `dry_run`, work on a temporary copy, and neither change the file nor make it."""
        self._path, self.dry_run = Path(path).expanduser().absolute(), dry_run
        with self._own_errors():
            if not dry_run:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            super().__init__("" if dry_run else self._path, timeout=0.2)
            try:
                if dry_run and self._path.exists():
                    with closing(sqlite3.connect(self._path, timeout=0.2)) as file:
                        # Take the lock first, as `backup` would wait for it without end.
                        file.executescript("BEGIN; SELECT 1 FROM sqlite_master;")
                        file.backup(self)
                self._open()
            except BaseException:
                self.close()
                raise

    def _open(self) -> None:
        # Locked before the mode is set, or two runs could each keep a read lock from the other.
        self.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT;")
        [(application, version, tables)] = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != _APPLICATION:
            raise ValueError("it is some other database")
        if tables and version > _VERSION:
            raise ValueError(f"it has format {version}. Upgrade to read it")
        # This always writes, so a read-only file is refused before anything is paid for.
        self.executescript(
            f"PRAGMA auto_vacuum = FULL; BEGIN; {''.join(_SCHEMA[version if tables else 0 :])}"
            f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {_VERSION}; COMMIT;"
        )

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        """Kept close around the file's own work, since a store may use SQLite too."""
        try:
            yield
        except (OSError, ValueError, sqlite3.Error, zlib.error) as error:
            cause = "another sync is using it" if is_error(error, sqlite3.SQLITE_BUSY) else error
            message = f"Cannot use {self._path} as the state file: {cause}."
            raise ConfigurationError(message) from None

    def _run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._own_errors():
            return self.execute(sql, values).fetchall()

    def commit(self) -> None:
        with self._own_errors():
            super().commit()

    def page(self, key: str) -> PageState | None:
        rows = self._run("SELECT * FROM pages WHERE key = ?", [key])
        return PageState(*rows[0]) if rows else None

    def keys(self, origin: str) -> list[str]:
        return [key for (key,) in self._run("SELECT key FROM pages WHERE origin = ?", [origin])]

    def record(self, key: str) -> Record:
        with self._own_errors():
            [(packed,)] = self.execute("SELECT record FROM records WHERE key = ?", [key])
            return Record(*json.loads(zlib.decompress(packed)))

    def save(self, page: PageState) -> None:
        self._run("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", page)

    def save_record(self, key: str, record: Record, before: Record | None) -> None:
        """A text that would replace another waits among the changes, until `settle_changes`."""
        packed = zlib.compress(json.dumps([record.id, record.text, record.metadata]).encode())
        if before and before.text != record.text:
            self._run(
                "INSERT INTO changes VALUES (?, ?, ?, 0, ?) ON CONFLICT (key) DO UPDATE SET"
                " held = held AND new = excluded.new, new = excluded.new, record = excluded.record",
                [key, _digest(before.text), _digest(record.text), packed],
            )
            return
        self._run("DELETE FROM changes WHERE key = ?", [key])
        if record != before:
            self._run("REPLACE INTO records VALUES (?, ?)", [key, packed])

    def changes(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM changes")}

    def settle_changes(self, *, accept_all: bool) -> None:
        """Accept each new text, unless three different ones became it, now or on an earlier run."""
        self._run(
            "UPDATE changes SET held = NOT ? AND new IN"
            " (SELECT new FROM changes GROUP BY new HAVING count(DISTINCT old) >= 3 OR max(held))",
            [accept_all],
        )
        self._run("REPLACE INTO records SELECT key, record FROM changes WHERE NOT held")
        self._run("DELETE FROM changes WHERE NOT held")

    def forget(self, key: str) -> None:
        for table in ("pages", "records", "changes"):
            self._run(f"DELETE FROM {table} WHERE key = ?", [key])

    def copy(self, id: str) -> Copy:
        with self._own_errors():
            [(chunks,)] = self.execute("SELECT chunks FROM copies WHERE id = ?", [id])
            return Copy(id, json.loads(chunks))

    def save_copy(self, copy: Copy, *, retired: bool) -> Copy:
        """A retired copy is one that must not be in the target."""
        values = [copy.id, json.dumps(copy.chunk_ids), time.time() if retired else None]
        self._run("REPLACE INTO copies VALUES (?, ?, ?)", values)
        return copy

    def retired_copies(self) -> Iterator[Copy]:
        rows = self._run("SELECT id FROM copies WHERE retired IS NOT NULL")
        return (self.copy(id) for (id,) in rows)

    def forget_copies(self, *, retired_before: float) -> None:
        self._run("DELETE FROM copies WHERE retired < ?", [retired_before])

    def has_copies(self) -> bool:
        return bool(self._run("SELECT 1 FROM copies WHERE retired IS NULL LIMIT 1"))

    def note_can_find(self) -> None:
        self._run("INSERT OR IGNORE INTO abilities VALUES ('find')")

    def can_find(self) -> bool:
        """Whether the store has ever found a chunk by its id."""
        return bool(self._run("SELECT 1 FROM abilities WHERE name = 'find'"))

    def note_outcome(self, page: PageState, outcome: str) -> None:
        """Kept until a run finishes, so that what a killed run added is still reported."""
        self._run(
            "INSERT INTO unreported VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE"
            " SET outcome = excluded.outcome WHERE excluded.outcome != 'changed'",
            [page.key, page.url, outcome],
        )

    def outcomes(self) -> list[tuple[str, str, str]]:
        return self._run("SELECT key, url, outcome FROM unreported ORDER BY rowid")

    def note_done(self, input: str, now: float) -> None:
        self._run("REPLACE INTO unfinished VALUES (?, ?)", [input, now])

    def done_since(self, moment: float) -> set[str]:
        """The pages and queries that a run which did not finish has already paid for."""
        rows = self._run("SELECT input FROM unfinished WHERE done > ?", [moment])
        return {input for (input,) in rows}

    def finish(self) -> None:
        self._run("DELETE FROM unreported")
        self._run("DELETE FROM unfinished")
        self.commit()


def _digest(text: str) -> str:
    """Addresses are left out, since a login wall's links lead back to each page."""
    words = re.sub(r"https?://[!-(*-~]+", "", text)
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()
