"""One connection that threads may share, with transactions and errors fit for a user."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from testgen.store import connections
from testgen.store.rows import to_cell
from testgen.store.schema import StoreError, damaged

Mode = Literal["read", "write", "copy"]
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Database:
    def __init__(self, path: Path, mode: Mode) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._awaits_file = False
        with self._explained():
            self._connection = self._open(mode)

    def _open(self, mode: Mode) -> sqlite3.Connection:
        if mode == "write":
            return connections.for_writing(self.path)
        if mode == "copy":
            return connections.to_copy(self.path)
        if reader := connections.for_reading(self.path):
            return reader
        self._awaits_file = True
        stand_in = connections.to_copy(self.path)
        stand_in.execute("PRAGMA query_only = ON")
        return stand_in

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        """Run one statement and return its rows."""
        with self._lock, self._explained():
            # A long-lived reader, such as the dashboard, may start before the first writer.
            if self._awaits_file and (reader := connections.for_reading(self.path)):
                self._connection.close()
                self._connection, self._awaits_file = reader, False
            return self._connection.execute(sql, [to_cell(value) for value in values]).fetchall()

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
