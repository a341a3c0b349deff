import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

import testgen
from testgen import history
from testgen.dashboard.tasks import Watch
from testgen.guard.lock.locking import lock_task
from testgen.guard.lock.vault import load_vault
from testgen.guard.records import Finding, Verdict
from testgen.guard.reports.junit_ctrf import save_verdict
from testgen.guard.tasks.endings import end_task
from testgen.guard.tasks.lifecycle import start_task
from testgen.support.config import Settings
from testgen.tasks.records import Description
from testgen.tasks.state import require_task
from tests.support import median
from tests.support.dashboard import run_with_question, save_check, save_run, words

DRAFT = """
def test_even():
    assert median([4, 1, 3, 2]) == 2.5

def test_empty():
    assert median([]) is None
"""
WITNESSES = [median.GOOD, f"{median.GOOD}n = 1\n", median.median(empty="return None")]


@pytest.fixture
def project(tmp_path):
    """Not the folder that the dashboard runs in."""
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def start(folder, name="median", text=median.TASK):
    state = start_task(Description(name, text), folder, Settings())
    history.record_task(folder)
    return state


def test_the_first_page_is_the_tasks_until_something_has_evolved(client, store, project):
    assert "No tasks yet" in words(client.get("/"))
    save_run(store)
    assert "Latest runs" in words(client.get("/"))
    start(project)
    assert "In progress" in words(client.get("/"))
    assert "Latest runs" in words(client.get("/?model=local"))
    save_run(store, role="study")
    assert "Latest runs" in words(client.get("/"))


def test_a_task_takes_answers_until_the_lock_and_keeps_its_secrets_until_it_is_finished(client, act, project):
    median.vet(project, DRAFT, WITNESSES)
    answer = {"task": history.entries()[0].id, "question": "median([])"}
    assert "median([4, 1, 3, 2]) == 2.5 test_even agreed 3 of 3" in words(client.get("/tasks/median"))
    assert "project: " in act("answer", **answer, value="it is up to you").text
    assert "it is up to you no test checks it" in words(client.get("/tasks/median"))
    assert act("answer", **answer, value="withdraw").text.startswith("Withdrawn.")
    assert "What should median([]) give?" in words(client.get("/tasks/median"))

    state = require_task(project)
    lock_task(state, Settings())
    assert "locked" in act("answer", **answer, value="None").text
    secrets = ["sorted(values)", *map(str, load_vault(state).held_back)]
    assert secrets[1:]

    def shown():
        pages = words(client.get("/tasks/median")) + words(client.get("/tasks"))
        return {secret in pages for secret in secrets}

    assert shown() == {False}
    replace(state, status="finished").save()  # as an agent could, without a verdict
    assert shown() == {False}
    for status, is_shown in (("abandoned", False), ("finished", True)):
        end_task(state, status, "", [])
        history.record_task(project)
        assert shown() == {is_shown}
    shutil.rmtree(project)
    assert shown() == {True}


def test_a_runs_survivors_are_hidden_until_its_task_is_finished(client, workspace):
    page = f"/runs/{run_with_question(workspace).run_id}"
    assert "1 survivor, hidden until" in words(client.get(page))
    end_task(require_task(workspace), "finished", "", [])
    assert "a_line_of_a_witness" in words(client.get(page))


def test_attempts_stand_side_by_side_without_their_code(client, project):
    median.lay_out(project, DRAFT, [median.UNSORTED, median.GOOD, f"{median.GOOD}n = 1\n"])
    files = (project / name for name in ("task.md", "draft.py"))
    testgen.compare(*files, witnesses=project / "witnesses", workspace=project)
    page = words(client.get("/tasks/median"))
    assert page.index("1. w1.py passes") < page.index("3. w0.py fails")
    assert "Behaves like w2.py" in page
    assert "sorted(values)" not in page


def test_an_answer_never_lands_on_another_task_or_a_folder_that_is_gone(client, act, project):
    first = start(project)
    answer = {"task": history.entries()[0].id, "question": "median([])", "value": "None"}
    replace(first, folder=first.folder.with_name("other"), key="0" * 16).activate()
    assert "not the task in progress" in act("answer", **answer).text
    shutil.rmtree(project)
    assert "folder is gone" in act("answer", **answer).text
    assert "Write `median(values)`" in words(client.get(f"/tasks/{answer['task']}"))


def test_an_answer_runs_in_the_tasks_environment_and_not_the_dashboards(act, project, monkeypatch):
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", "the task's")
    start(project)
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("CONDA_PREFIX", "the dashboard's")

    def activated():
        return [os.environ.get(name) for name in history.ACTIVATING]

    monkeypatch.setattr("testgen.api.answer", lambda *_, **__: SimpleNamespace(suite=activated(), blocking=0))
    assert """["the task's", None]""" in act("answer", task="median", question="f()", value="1").text
    assert activated() == [None, "the dashboard's"]


def test_a_task_that_was_never_recorded_is_found_in_the_dashboards_own_folder(client, workspace):
    state = start_task(Description("median", median.TASK), workspace, Settings())
    assert "median started" in words(client.get("/tasks/median"))
    save_verdict(state, Verdict("median", (), (Finding("appeal", "It was set aside."),), (), ()))
    end_task(state, "finished", "", [])
    assert not history.entries()
    assert "0 findings, 1 warning." in words(client.get("/tasks"))
    assert "appeal It was set aside." in words(client.get("/tasks/median"))


def test_a_damaged_task_is_explained_and_hides_no_other(client, project, workspace):
    start(workspace, "fine")
    start(project).lock_file.write_text("{")
    assert "fine" in words(client.get("/tasks"))
    assert "not valid JSON" in words(client.get("/tasks/median"))


def test_what_an_agent_writes_to_a_task_is_noticed(project, workspace):
    state = start(project)
    os.utime(state.folder, (0, 0))
    watch = Watch()
    assert not watch.has_changed()
    (state.folder / "notes.md").write_text("")
    assert [watch.has_changed(), watch.has_changed()] == [True, False]


def test_a_check_in_any_language_shows_its_diffs_and_survivors_on_their_lines(client, project):
    save_check(project, [Finding("regression", "TestOld passed on the base.")])
    loosened = Finding(
        "old_test_changed", "It was loosened.", file="cart_test.go", line=9, diff=("-want 4", "+any")
    )
    mutant = {"file": "cart.go", "line": 12, "before": "if n >= 9 {", "after": "if n > 9 {"}
    diff = "--- a/cart.go\n+++ b/cart.go\n@@ -11,3 +11,3 @@\n n := 1\n-if n >= 9 {\n+if n > 9 {\n n--\n"
    survivors = [mutant | {"diff": diff}, mutant | {"line": 40, "status": "not covered"}]
    new = [{"id": "cart_test.go::TestCart/empty", "before": "failed", "after": "passed"}]
    save_check(project, warnings=[loosened], survivors=survivors, new_tests=new)
    [entry] = history.entries()
    assert "passed with warnings" in words(client.get("/tasks"))
    page = words(client.get(f"/tasks/{entry.id}"))
    for part in (
        "old_test_changed cart_test.go:9 It was loosened. -want 4 +any",
        "11 n := 1 12 if n >= 9 { ↳ if n > 9 { 13 n-- ⋮ 40 if n >= 9 { ↳ if n > 9 { no test runs this line",
        "TestCart/empty failed passed",
        "regression TestOld passed on the base.",
    ):
        assert part in page
