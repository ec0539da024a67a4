"""The station's SQLite file: private, versioned, and whole after a power cut."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from device_runtime.errors import SmearkitError
from device_runtime.records import migrations

DATABASE_FILE = "records.sqlite"
_JSON_COLUMNS = {"rules", "result", "worded_result", "rejection"}
Row = TypeVar("Row")


class StorageError(SmearkitError):
    """Raised when the records cannot be read or written. The failed change leaves no trace."""


class NotFoundError(SmearkitError):
    """Raised for a slide, field or mark that the records do not hold."""


class Database:
    """One connection, shared by all threads, one transaction at a time."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.path = data_dir / DATABASE_FILE
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)  # SQLite gives its journal the same mode.
        self.path.chmod(0o600)
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(
            self.path, 20, isolation_level=None, check_same_thread=False
        )
        self._connection.row_factory = sqlite3.Row
        try:
            self._prepare()
        except (sqlite3.DatabaseError, StorageError) as error:
            self.close()
            raise StorageError(f"{self.path}: {error}") from error

    def _prepare(self) -> None:
        version = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > migrations.SCHEMA_VERSION:
            raise StorageError(f"the records have a newer format ({version}); update smearkit")
        # Unlike a write-ahead log, a rollback journal needs no free space for reading.
        self._connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON;")
        migrations.migrate(self._connection, self.path, version)

    def drop_earlier_copies(self) -> None:
        """Call this once the station has shown that it works with the migrated records."""
        for copy in migrations.copies(self.path):
            copy.unlink(missing_ok=True)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """On the disk when the outermost block ends, or undone if it raises."""
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            try:
                with self._connection:
                    self._connection.execute("BEGIN")
                    yield self._connection
            except sqlite3.OperationalError as error:
                raise StorageError(f"Not saved: {error}. What was saved before is safe.") from error

    def execute(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(query, tuple(map(_stored, values))).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, *values)]

    def select(self, kind: type[Row], query: str, *values: Any) -> list[Row]:
        rows = [dict(row) for row in self.execute(query, *values)]
        for row in rows:
            row |= {x: msgspec.json.decode(row[x]) for x in _JSON_COLUMNS & row.keys() if row[x]}
        return [msgspec.convert(row, kind, strict=False) for row in rows]  # SQLite has no bool.

    def insert(self, table: str, row: Mapping[str, Any]) -> int:
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self.transaction() as connection:
            return connection.execute(query, tuple(map(_stored, row.values()))).lastrowid or 0

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def only(rows: list[Row], what: str) -> Row:
    if not rows:
        raise NotFoundError(f"There is no such {what}.")
    return rows[0]


def _stored(value: Any) -> Any:
    structured = isinstance(value, msgspec.Struct | dict)
    return msgspec.json.encode(value).decode() if structured else value
