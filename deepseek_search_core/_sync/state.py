"""The state file of `sync`: a SQLite database, and a stored format. Version any change."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._base.errors import ConfigurationError
from .._documents.records import Record
from .._engine.sqlite import is_error

_APPLICATION, _VERSION = 0x44535953, 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE pages (
    key TEXT PRIMARY KEY, url TEXT NOT NULL, origin TEXT NOT NULL, lastmod TEXT,
    checked REAL NOT NULL, recheck INTEGER NOT NULL, fingerprint TEXT, copy TEXT
);
CREATE TABLE records (key TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE copies (id TEXT PRIMARY KEY, chunks TEXT NOT NULL, retired REAL);
CREATE TABLE unreported (key TEXT PRIMARY KEY, url TEXT NOT NULL, outcome TEXT NOT NULL);
CREATE TABLE unfinished (input TEXT PRIMARY KEY, done REAL NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_VERSION};
COMMIT;
"""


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
    """Of the text, metadata and splitter that `copy` was made from. "" after a refusal."""
    copy: str | None = None


class State(sqlite3.Connection):
    """Holds the file's lock until it is closed. Changes take effect together, at `commit`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = Path(path).expanduser().absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            super().__init__(path, timeout=0.2)
            try:
                self._open(path)
            except BaseException:
                self.close()
                raise
        except (OSError, sqlite3.Error) as error:
            cause = "another sync is using it" if is_error(error, sqlite3.SQLITE_BUSY) else error
            raise ConfigurationError(f"Cannot use {path} as the state file: {cause}.") from None

    def _open(self, path: Path) -> None:
        # Locked before the mode is set, or two runs could each keep a read lock from the other.
        self.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT;")
        application, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            self.executescript(_SCHEMA)
        elif application != _APPLICATION:
            raise ConfigurationError(f"{path} is some other database, not a state file of sync.")
        elif version != _VERSION:
            raise ConfigurationError(f"{path} has format {version}. Upgrade to read it.")

    def page(self, key: str) -> PageState | None:
        row = self.execute("SELECT * FROM pages WHERE key = ?", [key]).fetchone()
        return PageState(*row) if row else None

    def keys(self, origin: str) -> Iterator[str]:
        return (key for (key,) in self.execute("SELECT key FROM pages WHERE origin = ?", [origin]))

    def record(self, key: str) -> Record:
        (packed,) = self.execute("SELECT record FROM records WHERE key = ?", [key]).fetchone()
        return Record(*json.loads(zlib.decompress(packed)))

    def save(self, page: PageState, record: Record | None = None) -> None:
        self.execute("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", page)
        if record:
            packed = zlib.compress(json.dumps([record.id, record.text, record.metadata]).encode())
            self.execute("REPLACE INTO records VALUES (?, ?)", [page.key, packed])

    def forget(self, key: str) -> None:
        self.execute("DELETE FROM pages WHERE key = ?", [key])
        self.execute("DELETE FROM records WHERE key = ?", [key])

    def copy(self, id: str) -> Copy:
        (chunks,) = self.execute("SELECT chunks FROM copies WHERE id = ?", [id]).fetchone()
        return Copy(id, json.loads(chunks))

    def save_copy(self, copy: Copy, *, retired: bool) -> Copy:
        """A retired copy is one that must not be in the target."""
        values = [copy.id, json.dumps(copy.chunk_ids), time.time() if retired else None]
        self.execute("REPLACE INTO copies VALUES (?, ?, ?)", values)
        return copy

    def retired_copies(self) -> Iterator[Copy]:
        rows = self.execute("SELECT id, chunks FROM copies WHERE retired IS NOT NULL")
        return (Copy(id, json.loads(chunks)) for id, chunks in rows)

    def forget_copies(self, *, retired_before: float) -> None:
        self.execute("DELETE FROM copies WHERE retired < ?", [retired_before])

    def has_copies(self) -> bool:
        return bool(self.execute("SELECT 1 FROM copies WHERE retired IS NULL").fetchone())

    def note_outcome(self, page: PageState, outcome: str) -> None:
        """Kept until a run finishes, so that what a killed run added is still reported."""
        self.execute(
            "INSERT INTO unreported VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE"
            " SET outcome = excluded.outcome WHERE excluded.outcome != 'changed'",
            [page.key, page.url, outcome],
        )

    def outcomes(self) -> Iterator[tuple[str, str, str]]:
        return self.execute("SELECT key, url, outcome FROM unreported ORDER BY rowid")

    def note_done(self, input: str, now: float) -> None:
        self.execute("REPLACE INTO unfinished VALUES (?, ?)", [input, now])

    def done_since(self, moment: float) -> set[str]:
        """The pages and queries that a run which did not finish has already paid for."""
        rows = self.execute("SELECT input FROM unfinished WHERE done > ?", [moment])
        return {input for (input,) in rows}

    def finish(self) -> None:
        self.execute("DELETE FROM unreported")
        self.execute("DELETE FROM unfinished")
        self.commit()
