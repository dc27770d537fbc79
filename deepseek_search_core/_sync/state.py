"""The state file of `sync`: a SQLite database, and a stored format. Version any change."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._base.errors import ConfigurationError
from .._documents.records import Record
from .._engine.sqlite import is_error

Origin = Literal["list", "guessed sitemap", "second-best list", "search"]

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


@dataclass(frozen=True)
class PageState:
    key: str
    url: str
    origin: Origin
    lastmod: str | None
    checked: float
    recheck: bool
    fingerprint: str | None = None
    """Of the text, metadata and splitter that `copy` was made from. "" after a refusal."""
    copy: str | None = None


class State:
    """Holds the file's lock until it is closed. Changes take effect together, at `commit`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = Path(path).expanduser().absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=0.2)
            try:
                self._open(path)
            except BaseException:
                self._db.close()
                raise
        except (OSError, sqlite3.Error) as error:
            busy = is_error(error, sqlite3.SQLITE_BUSY)
            cause = "another sync is using it" if busy else error
            raise ConfigurationError(f"Cannot use {path} as the state file: {cause}.") from None

    def _open(self, path: Path) -> None:
        # Locked before the mode is set, or two runs could each keep a read lock from the other.
        self._db.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT;")
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            self._db.executescript(_SCHEMA)
        elif application != _APPLICATION:
            raise ConfigurationError(f"{path} is some other database, not a state file of sync.")
        elif version != _VERSION:
            raise ConfigurationError(f"{path} has format {version}. Upgrade to read it.")

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def page(self, key: str) -> PageState | None:
        row = self._db.execute("SELECT * FROM pages WHERE key = ?", [key]).fetchone()
        return PageState(*row) if row else None

    def keys(self, origin: Origin) -> list[str]:
        return [
            key for (key,) in self._db.execute("SELECT key FROM pages WHERE origin = ?", [origin])
        ]

    def set_origin(self, keys: Iterable[str], origin: Origin) -> None:
        self._db.executemany(
            "UPDATE pages SET origin = :origin WHERE key = :key AND origin != :origin",
            ({"key": key, "origin": origin} for key in keys),
        )

    def record(self, key: str) -> Record:
        (packed,) = self._db.execute("SELECT record FROM records WHERE key = ?", [key]).fetchone()
        return Record(*json.loads(zlib.decompress(packed)))

    def save(self, page: PageState, record: Record | None = None) -> None:
        values = list(vars(page).values())
        self._db.execute("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        if record:
            packed = zlib.compress(json.dumps([record.id, record.text, record.metadata]).encode())
            self._db.execute("REPLACE INTO records VALUES (?, ?)", [page.key, packed])

    def forget(self, key: str) -> None:
        self._db.execute("DELETE FROM pages WHERE key = ?", [key])
        self._db.execute("DELETE FROM records WHERE key = ?", [key])

    def copy(self, id: str) -> Copy:
        (chunks,) = self._db.execute("SELECT chunks FROM copies WHERE id = ?", [id]).fetchone()
        return Copy(id, json.loads(chunks))

    def save_copy(self, copy: Copy, *, retired: float | None) -> None:
        """A retired copy is one that must not be in the target."""
        values = [copy.id, json.dumps(copy.chunk_ids), retired]
        self._db.execute("REPLACE INTO copies VALUES (?, ?, ?)", values)

    def retired_copies(self) -> Iterator[Copy]:
        ids = self._db.execute("SELECT id FROM copies WHERE retired IS NOT NULL").fetchall()
        return (self.copy(id) for (id,) in ids)

    def forget_copies(self, *, retired_before: float) -> None:
        self._db.execute("DELETE FROM copies WHERE retired < ?", [retired_before])

    def has_copies(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM copies WHERE retired IS NULL").fetchone())

    def note_outcome(self, page: PageState, outcome: str) -> None:
        """Kept until a run finishes, so that what a killed run added is still reported."""
        self._db.execute(
            "INSERT INTO unreported VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE"
            " SET outcome = excluded.outcome WHERE excluded.outcome != 'changed'",
            [page.key, page.url, outcome],
        )

    def outcomes(self) -> dict[str, tuple[str, str]]:
        rows = self._db.execute("SELECT * FROM unreported ORDER BY rowid")
        return {key: (url, outcome) for key, url, outcome in rows}

    def note_done(self, input: str, now: float) -> None:
        self._db.execute("REPLACE INTO unfinished VALUES (?, ?)", [input, now])

    def done_since(self, moment: float) -> set[str]:
        """The pages and queries that a run which did not finish has already paid for."""
        rows = self._db.execute("SELECT input FROM unfinished WHERE done > ?", [moment])
        return {input for (input,) in rows}

    def finish(self) -> None:
        self._db.execute("DELETE FROM unreported")
        self._db.execute("DELETE FROM unfinished")
        self.commit()
