import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from testgen import history
from testgen.cli.app import run
from testgen.guard.records import Finding, Result, Verdict
from testgen.store import Store, store_path
from tests.support import median

FAILED = Verdict("median", (Finding("regression", "It broke."),), (), (), (), tasks=("median",))


@pytest.fixture
def start(workspace, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (workspace / "task.md").write_text(median.TASK)
    return lambda: run(["start", "task.md"])


def test_a_task_is_recorded_from_its_start_to_its_end(start, workspace):
    assert start() == 0
    [entry] = history.entries()
    assert (entry.name, entry.workspace, entry.status) == ("median", str(workspace), "open")
    assert run(["finish", "--abandon", "--reason", "it is not needed any more"]) == 0
    assert [(each.id, each.status) for each in history.entries()] == [(entry.id, "abandoned")]


def test_what_is_recorded_in_an_agents_sandbox_is_gathered_in_outside(
    start, workspace, testgen_home, tmp_path, monkeypatch
):
    (closed := testgen_home / "history").write_text("in the way")
    (inside := tmp_path / f"claude-{os.getuid()}").mkdir()
    monkeypatch.setenv("TMPDIR", str(inside))
    start()
    history.record_verdict(workspace, FAILED)
    run(["finish", "--abandon", "--reason", "it is not needed any more"])
    assert history.entries() == []  # and a failure to gather them loses none

    closed.unlink()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    [entry] = history.entries()
    assert (entry.status, len(list(history.verdicts_of(entry)))) == ("abandoned", 1)
    assert not list(inside.rglob("*.json"))


def test_a_command_does_not_notice_a_history_that_cannot_be_written(
    start, workspace, testgen_home, capsys, monkeypatch
):
    monkeypatch.setattr(history, "spare_folders", lambda: [workspace / "missing" / "spare"])
    (testgen_home / "history").write_text("in the way")
    assert start() == 0
    history.record_verdict(workspace, FAILED)
    history.record_check(workspace, FAILED, FAILED.to_json())
    assert (capsys.readouterr().err, history.entries()) == ("", [])


def test_a_writer_that_holds_the_database_holds_up_no_record(start):
    Store("write").close()
    with closing(sqlite3.connect(store_path())) as other:
        other.execute("BEGIN EXCLUSIVE")
        start()
        assert len(history.entries()) == 1


def test_it_can_be_switched_off(start, workspace, monkeypatch):
    monkeypatch.setenv("TESTGEN_HISTORY", "off")
    start()
    history.record_verdict(workspace, FAILED)
    history.record_check(workspace, FAILED, FAILED.to_json())
    assert not history.history_folder().exists()


def test_only_the_latest_are_kept_and_no_old_test_that_passed(workspace, monkeypatch):
    monkeypatch.setattr(history, "KEPT_ENTRIES", 2)
    monkeypatch.setattr(history, "KEPT_VERDICTS", 2)
    results = (
        Result("a", "project", "passed"),
        Result("b", "new", "passed"),
        Result("c", "project", "failed"),
    )
    for age, folder in enumerate("xyzzz"):
        history.record_check(
            workspace / folder, replace(FAILED, results=results), {"passed": True, "age": age}
        )
        os.utime(history.history_folder() / f"{history.entries()[0].id}.json", (age, age))
    assert [entry.workspace[-1] for entry in history.entries()] == ["z", "y"]
    assert len(list(history.history_folder().iterdir())) == 4
    kept = list(history.verdicts_of(history.entries()[0]))
    assert [verdict["age"] for verdict in kept] == [4, 3]
    assert [result["id"] for result in kept[0]["results"]] == ["c", "b"]


@pytest.mark.parametrize("content", ["{", '{"format": 1}', '{"format": 2, "name": "later"}'])
def test_a_record_that_cannot_be_read_hides_no_other(start, workspace, content):
    start()
    history.record_verdict(workspace, FAILED)
    [entry] = history.entries()
    for path in ("0123456789ab.json", f"{entry.id}/1.json"):
        (history.history_folder() / path).write_text(content)
    assert history.entries() == [entry]
    assert [verdict["headline"] for verdict in history.verdicts_of(entry)] == [
        "FAILED: no test ran; 1 finding."
    ]
