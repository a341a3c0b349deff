"""The database's format: numbered migrations, and the checks that come before any write."""

import re
import sqlite3
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from testgen.support.errors import InputError


class StoreError(InputError):
    """The database cannot be used. It has been left as it was."""


@cache
def migrations() -> tuple[str, ...]:
    """The SQL of each migration. The format's version is how many have been applied."""
    files = sorted(Path(__file__).with_name("migrations").glob("[0-9]*.sql"))
    return tuple(file.read_text("utf-8") for file in files)


def version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Apply each missing migration in a transaction of its own."""
    for number, script in enumerate(migrations(), 1):
        if version(connection) >= number:
            continue
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if version(connection) < number:  # another process may have got here first
                for statement in _statements(script):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {number}")


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit the transaction that the migration must stay inside.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def check(connection: sqlite3.Connection, path: Path, every_page: bool) -> int:
    """The version of a database that this TestGen can use. Any other is refused."""
    with connection:
        connection.execute("BEGIN")  # one snapshot, in case another process is migrating
        found = version(connection)
        if found > len(migrations()):
            raise StoreError(
                f"{path}: written by a newer TestGen (format {found}; this one reads up to "
                f"{len(migrations())}). Upgrade TestGen, or set TESTGEN_HOME to another folder."
            )
        _check_tables(connection, path, found)
        if every_page and (fault := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise damaged(path, fault.splitlines()[-1])
    return found


def _check_tables(connection: sqlite3.Connection, path: Path, found: int) -> None:
    tables = {row[0] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if found < 0 or (tables and not found):
        raise damaged(path, "it is another program's database")
    expected = re.findall(r"^CREATE TABLE (\w+)", "\n".join(migrations()[:found]), re.M)
    if missing := [table for table in expected if table not in tables]:
        raise damaged(path, f"the table {missing[0]} is missing")


def damaged(path: Path, cause: object) -> StoreError:
    return StoreError(
        f"{path}: the database is damaged ({cause}) and was left as it is. Restore a backup, or move it "
        f"and any {path.name}-wal aside to start afresh; `sqlite3 FILE .recover` can salvage its rows."
    )
