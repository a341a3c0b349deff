"""Open the database file so that readers create nothing and a refused file is never written."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from testgen.store import schema

BUSY_SECONDS = 60
_SMALLEST_PAGE = 512
# Reading every page takes time in proportion to the file. Past these sizes, damage is reported when met.
_CHECKED_BYTES_TO_READ = 16_000_000
_CHECKED_BYTES_TO_WRITE = 256_000_000


def for_writing(path: Path) -> sqlite3.Connection:
    """Creates or migrates the file as needed."""
    _checked_version(path, _CHECKED_BYTES_TO_WRITE)
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = _connect(_uri(path, "mode=rwc"))
    _use_wal(connection)
    connection.execute("PRAGMA synchronous = NORMAL")
    schema.migrate(connection)
    return connection


def for_reading(path: Path) -> sqlite3.Connection | None:
    """None while the file is missing or awaits a migration."""
    if _checked_version(path, _CHECKED_BYTES_TO_READ) < len(schema.migrations()):
        return None
    return _reader(path)


def to_copy(path: Path) -> sqlite3.Connection:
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
        raise schema.damaged(path, "it is too short")
    with closing(_reader(path)) as connection:
        return schema.check(connection, path, every_page=size <= checked_bytes)


def _reader(path: Path) -> sqlite3.Connection:
    # On closing, a read-write connection folds an existing log into the file, which would touch a refused
    # database. A read-only one leaves behind the empty log that it creates. So each is used where harmless.
    if path.with_name(f"{path.name}-wal").exists():
        access = "mode=ro"
    else:
        access = "mode=rw" if os.access(path.parent, os.W_OK) else "immutable=1"
    connection = _connect(_uri(path, access))
    connection.execute("PRAGMA query_only = ON")
    return connection


def _uri(path: Path, query: str) -> str:
    return f"{path.absolute().as_uri()}?{query}"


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
