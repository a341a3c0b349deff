import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from testgen.store import Store, StoredRun, StoreError, Trajectory, schema, store_path
from testgen.support.config.generator import GeneratorConfig
from tests.support.evolving import wait_for

CONFIG = GeneratorConfig()
FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def save(store, **fields):
    return store.runs.save(StoredRun(task_id="t", **fields), Trajectory(suite_text="x" * 3000), CONFIG)


def sql(statement):
    with closing(sqlite3.connect(store_path())) as connection, connection:
        return connection.execute(statement).fetchall()


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


@pytest.fixture
def filled():
    with Store("write") as store:
        for _ in range(20):
            save(store)
    return store_path()


def test_reading_creates_nothing_and_notices_a_database_that_appears(testgen_home):
    with Store() as reader:
        assert reader.runs.count() == 0
        assert not list(testgen_home.iterdir())
        with Store("write") as writer:
            save(writer)
        assert reader.runs.count() == 1
        with pytest.raises(StoreError):
            save(reader)


def test_reading_and_copying_leave_the_files_as_they_were(filled, testgen_home):
    before = files(testgen_home)
    with Store() as reader, Store("copy") as copy:
        save(copy)
        assert (reader.runs.count(), copy.runs.count()) == (20, 21)
    assert files(testgen_home) == before


def test_the_columns_default_to_the_default_configuration(filled):
    sql("INSERT INTO testgen_configs (config_hash) VALUES ('bare')")
    with Store() as store:
        assert store.configs.get(2).config == CONFIG
    assert set(GeneratorConfig.model_fields) <= {row[1] for row in sql("PRAGMA table_info(testgen_configs)")}
    assert sql("SELECT id FROM testgen_configs WHERE is_current") == [(1,)]
    assert sql("PRAGMA journal_mode") == [("wal",)]


def newer_with_a_log(path):
    def write():
        connection = sqlite3.connect(path)
        connection.execute("PRAGMA user_version = 99")
        os._exit(0)  # leaves the change in the log

    process = FORK.Process(target=write)
    process.start()
    process.join()


def overwritten(path):
    data = path.read_bytes()
    path.write_bytes(data[:-40960] + b"\xff" * 8192 + data[-32768:])


@pytest.mark.parametrize("mode", ["read", "write", "copy"])
@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda path: sql("PRAGMA user_version = 99"), "Upgrade TestGen"),
        (newer_with_a_log, "Upgrade TestGen"),
        (lambda path: path.write_text("notes\n" * 500), "move it"),
        (lambda path: path.write_bytes(b"x"), "move it"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "move it"),
        (overwritten, "move it"),
        (lambda path: sql("DROP TABLE testgen_trials"), "move it"),
        (lambda path: sql("PRAGMA user_version = 0"), "another program"),
    ],
)
def test_a_newer_or_damaged_database_is_refused_untouched(filled, testgen_home, spoil, remedy, mode):
    spoil(filled)
    before = files(testgen_home)
    with pytest.raises(StoreError, match=remedy):
        Store(mode)
    assert files(testgen_home) == before


def test_a_later_migration_keeps_the_rows_and_a_failed_one_leaves_no_trace(filled, monkeypatch):
    first, column = schema.migrations(), "ALTER TABLE testgen_runs ADD COLUMN extra TEXT;\n"
    monkeypatch.setattr(schema, "migrations", lambda: (*first, column + "NONSENSE;\n"))
    with pytest.raises(StoreError):
        Store("write")
    monkeypatch.setattr(schema, "migrations", lambda: (*first, column))
    with Store() as reader:
        assert reader.runs.count() == 20
    assert sql("PRAGMA user_version") == [(len(first),)]
    Store("write").close()
    assert sql("SELECT count(*), max(extra) FROM testgen_runs") == [(20, None)]


@pytest.mark.parametrize("attempt", range(4))
def test_writers_and_a_reader_never_meet_a_lock_even_while_creating_the_file(attempt):
    start = FORK.Barrier(3)

    def work(mode):
        start.wait()
        for _ in range(12):
            with Store(mode) as store:
                save(store) if mode == "write" else store.stats()

    processes = [FORK.Process(target=work, args=(mode,)) for mode in ("write", "write", "read")]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert sql("SELECT count(*), count(DISTINCT config_id) FROM testgen_runs") == [(24, 1)]


def test_a_killed_writer_leaves_whole_runs_and_all_that_it_had_saved():
    saved = FORK.Value("i", 0, lock=False)

    def write():
        with Store("write") as store:
            while save(store):
                saved.value += 1

    for kills in range(1, 6):
        process = FORK.Process(target=write)
        process.start()
        wait_for(lambda goal=saved.value + 5: saved.value >= goal)
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        with Store() as store:
            runs = store.runs.count()
            assert store.configs.best("local").total_runs == runs
        assert saved.value <= runs <= saved.value + kills
        assert sql("SELECT count(*) FROM testgen_trajectories") == [(runs,)]
