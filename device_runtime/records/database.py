"""The station's SQLite file: private, versioned, and whole after a power cut."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from device_runtime.errors import SmearkitError

SCHEMA_VERSION = 1
DATABASE_FILE = "records.sqlite"


class StorageError(SmearkitError):
    """Raised when the records cannot be read or written. The failed change leaves no trace."""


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
        if version > SCHEMA_VERSION:
            raise StorageError(f"the records have a newer format ({version}); update smearkit")
        # Unlike a write-ahead log, a rollback journal needs no free space for reading.
        self._connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON;")
        if version == 0:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            self._connection.executescript(
                f"BEGIN; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )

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

    def rows(self, query: str, *values: Any) -> list[dict[str, Any]]:
        with self.transaction() as connection:
            return [dict(row) for row in connection.execute(query, values)]

    def insert(self, table: str, row: Mapping[str, Any]) -> int:
        if not all(name.isidentifier() for name in row):
            raise ValueError(f"{list(row)} are not column names")
        with self.transaction() as connection:
            query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            return connection.execute(query, tuple(row.values())).lastrowid or 0

    def close(self) -> None:
        with self._lock:
            self._connection.close()
