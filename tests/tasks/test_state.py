import json

import pytest

from testgen.support.errors import InputError
from testgen.tasks.identity import find_task
from testgen.tasks.records import Description, Task
from testgen.tasks.state import active_task, all_tasks, new_task, require_task

TEXT = "Write a function that gives the median of a list of numbers."


@pytest.fixture
def state(workspace):
    (workspace / "solution.py").write_text("old")
    state = new_task(Task("median", TEXT, workspace), "testgen_tests.py")
    state.activate()
    return state


def test_a_task_survives_moving_the_workspace(state, workspace):
    moved = workspace.rename(workspace.with_name("moved"))
    assert require_task(moved).private == state.private
    assert not [path for path in moved.rglob("*.json") if str(workspace) in path.read_text()]


def test_the_solution_is_remembered_as_the_task_found_it(state, workspace):
    (workspace / "solution.py").write_text("new")
    state.activate()
    assert state.original_solution == b"old"


def test_saving_a_task_keeps_its_parts_and_one_in_a_file_of_its_own_stays_there(state):
    (state.folder / "reviews.json").write_text('{"format": 1, "rounds": []}')
    state.save_part("answers", answers={"median([])": "None"})
    state.save_part("reviews", rounds=[1])
    state.close("finished")
    assert state.part("answers") == {"answers": {"median([])": "None"}}
    assert json.loads((state.folder / "reviews.json").read_text()) == {"format": 1, "rounds": [1]}


def test_a_locked_task_has_to_end_before_another_begins(state, workspace):
    state.lock_file.touch()
    with pytest.raises(InputError, match="testgen finish"):
        find_task(workspace, Description("date", "Parse a date."))


def test_a_closed_task_is_kept_and_its_name_is_not_reused(state, workspace):
    state.close("finished")
    assert active_task(workspace) is None
    assert find_task(workspace, Description("median", TEXT)) is None
    assert [found.status for found in all_tasks(workspace)] == ["finished"]
    assert new_task(state.task, state.suite).folder.name == "median-2"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"solution": "../outside.py"}, "not as TestGen wrote it"),
        ({"key": "../../elsewhere"}, "not as TestGen wrote it"),
        ({"depth": "deep"}, "not as TestGen wrote it"),
        ({"format": "1"}, "not as TestGen wrote it"),
        ({"format": 3}, "newer TestGen"),
    ],
)
def test_a_record_that_is_unsafe_or_newer_is_refused(state, workspace, change, message):
    path = state.folder / "task.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        active_task(workspace)
