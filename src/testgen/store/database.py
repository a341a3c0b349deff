"""One connection that threads may share, with transactions and errors fit for a user.

Readers create nothing, and a file that is refused is never written.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from testgen.store import schema
from testgen.store.rows import Record, from_row, to_cell, where
from testgen.store.schema import StoreError, damaged

Mode = Literal["read", "write", "copy"]
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
BUSY_SECONDS = 60
_SMALLEST_PAGE = 512
# Reading every page takes time in proportion to the file. Past these sizes, damage is reported when met.
_CHECKED_BYTES_TO_READ = 16_000_000
_CHECKED_BYTES_TO_WRITE = 256_000_000


class Database:
    def __init__(self, path: Path, mode: Mode) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._awaits_file = False
        with self._explained():
            self._connection = self._open(mode)

    def _open(self, mode: Mode) -> sqlite3.Connection:
        if mode == "write":
            return _for_writing(self.path)
        if mode == "copy":
            return _to_copy(self.path)
        if reader := _for_reading(self.path):
            return reader
        self._awaits_file = True
        stand_in = _to_copy(self.path)
        stand_in.execute("PRAGMA query_only = ON")
        return stand_in

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        """Run one statement and return its rows."""
        with self._lock, self._explained():
            # A long-lived reader, such as the dashboard, may start before the first writer.
            if self._awaits_file and (reader := _for_reading(self.path)):
                self._connection.close()
                self._connection, self._awaits_file = reader, False
            return self._connection.execute(sql, [to_cell(value) for value in values]).fetchall()

    def select(
        self, record: type[Record], table: str, order: str = "id", limit: str = "", **equal: object
    ) -> list[Record]:
        """The records whose columns have these values. None matches any."""
        condition, values = where({f"{name} = ?": value for name, value in equal.items()})
        rows = self.query(f"SELECT * FROM {table} {condition} ORDER BY {order} {limit}", values)
        return [from_row(record, row) for row in rows]

    def insert(self, table: str, cells: Mapping[str, object], *, replace: bool = False) -> int:
        """Add a row and return its id. A cell that is None takes the column's default."""
        given = {name: value for name, value in cells.items() if value is not None}
        verb = "REPLACE" if replace else "INSERT"
        sql = f"{verb} INTO {table} ({', '.join(given)}) VALUES ({', '.join('?' * len(given))})"
        with self._lock:
            self.query(sql, list(given.values()))
            return int(self.query("SELECT last_insert_rowid()")[0][0])

    def update(self, table: str, cells: Mapping[str, object], **key: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in cells)
        condition = " AND ".join(f"{name} = ?" for name in key)
        self.query(f"UPDATE {table} SET {assignments} WHERE {condition}", [*cells.values(), *key.values()])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none. A nested transaction joins the outer one."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                # Taking the write lock first makes SQLite wait its turn; upgrading a read lock would fail.
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # the caller's mistake, not the file's
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", _DAMAGE[0])  # text that is not UTF-8 has no code
            if code.startswith(_DAMAGE):
                raise damaged(self.path, error) from None
            raise self._unusable(error) from None
        except OSError as error:
            raise self._unusable(error.strerror) from None

    def _unusable(self, cause: object) -> StoreError:
        return StoreError(
            f"{self.path}: the database cannot be used ({cause}). Check permissions, free space and "
            "other programs that have it open, or set TESTGEN_HOME to another folder."
        )


def _for_writing(path: Path) -> sqlite3.Connection:
    """Creates or migrates the file as needed."""
    _checked_version(path, _CHECKED_BYTES_TO_WRITE)
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = _connect(f"{path.absolute().as_uri()}?mode=rwc")
    _use_wal(connection)
    connection.execute("PRAGMA synchronous = NORMAL")
    schema.migrate(connection)
    return connection


def _for_reading(path: Path) -> sqlite3.Connection | None:
    """None while the file is missing or awaits a migration."""
    if _checked_version(path, _CHECKED_BYTES_TO_READ) < len(schema.migrations()):
        return None
    return _reader(path)


def _to_copy(path: Path) -> sqlite3.Connection:
    """A private, migrated copy, which SQLite deletes when it is closed."""
    copy = _connect("")
    if _checked_version(path, _CHECKED_BYTES_TO_WRITE):
        with closing(_reader(path)) as source:
            source.backup(copy)
    schema.migrate(copy)
    return copy


def _checked_version(path: Path, checked_bytes: int) -> int:
    if not path.exists() or not (size := path.stat().st_size):
        return 0
    if size < _SMALLEST_PAGE:  # SQLite would take a file of one byte for an empty database
        raise damaged(path, "it is too short")
    with closing(_reader(path)) as connection:
        return schema.check(connection, path, every_page=size <= checked_bytes)


def _reader(path: Path) -> sqlite3.Connection:
    # On closing, a read-write connection folds an existing log into the file, which would touch a refused
    # database. A read-only one leaves behind the empty log that it creates. So each is used where harmless.
    if path.with_name(f"{path.name}-wal").exists():
        access = "mode=ro"
    else:
        access = "mode=rw" if os.access(path.parent, os.W_OK) else "immutable=1"
    connection = _connect(f"{path.absolute().as_uri()}?{access}")
    connection.execute("PRAGMA query_only = ON")
    return connection


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _use_wal(connection: sqlite3.Connection) -> None:
    # When two processes create the file together, SQLite fails this statement without waiting.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
