"""Two tasks from one template are two tasks, and one task stays itself however much it is edited."""

import json

import pytest

from testgen.guard.tasks.lifecycle import described, start_task
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.tasks.records import Description
from tests.support import write_files

TEMPLATE = "# {}\n\nWrite a function that takes a list of whole numbers and returns the {} of them.\n"
LARGEST, SMALLEST = (TEMPLATE.format("Pick one", which) for which in ("largest", "smallest"))


@pytest.fixture
def start(workspace):
    (workspace / "tests").mkdir()

    def run(file, text=None, *, name=None, solution=None, **options):
        if text:
            write_files(workspace, {file: text})
        return start_task(described(workspace, file, name), workspace, Settings(solution=solution), **options)

    return run


@pytest.mark.parametrize(
    ("file", "text", "options"),
    [
        ("other/task.md", SMALLEST, {}),
        ("other/task.md", LARGEST + "But skip the odd ones.", {}),
        ("task.md", TEMPLATE.format("Smallest", "smallest"), {}),
        ("task.md", SMALLEST, {"solution": "small.py"}),
        ("task.md", LARGEST, {"name": "again"}),
    ],
    ids=["another file", "a longer text", "another title", "another solution", "another name"],
)
def test_what_the_user_says_makes_another_task_with_a_suite_of_its_own(start, file, text, options):
    first, warnings = start("task.md", LARGEST, solution="big.py"), []
    second = start(file, text, warn=warnings.append, **options)
    assert (first.key != second.key, first.suite != second.suite) == (True, True)
    assert "`testgen start --name pick_one`" in warnings[0]
    assert start(None, name="pick_one") == first


def test_a_file_that_names_its_tasks_holds_another_once_its_title_changes(start):
    first = start("bug.md", LARGEST)
    assert start("bug.md", TEMPLATE.format("Smallest", "smallest")).suite != first.suite


def test_texts_from_standard_input_are_one_task_only_if_they_are_the_same(workspace):
    texts = (LARGEST, SMALLEST, LARGEST.replace("\n", "\n\n"))
    first, second, third = (start_task(Description("task", text), workspace, Settings()) for text in texts)
    assert first.key == third.key != second.key


def test_a_task_stays_itself_when_a_file_that_gave_it_is_rewritten(start):
    first = start("task.md", LARGEST, depth="short")
    start("copy.md", LARGEST)
    edited = start("copy.md", "# Pick one\n\nNothing of the old text is left.")
    assert (edited.key, edited.depth, edited.task.description[-5:]) == (first.key, "short", "left.")
    assert start(".testgen/tasks/pick_one/task.md", "Nor now.").key == first.key


def test_a_task_of_the_first_release_is_known_by_its_name(start):
    first = start("largest.md", LARGEST)
    record = json.loads((first.folder / "task.json").read_text())
    old = {name: value for name, value in record.items() if name not in ("description", "sources", "depth")}
    (first.folder / "task.json").write_text(json.dumps(old | {"format": 1}))
    assert start("smallest.md", SMALLEST).key != first.key
    assert start("largest.md", LARGEST + "More.").key == first.key


def test_the_suite_of_a_finished_task_is_not_the_next_ones(start, workspace):
    first = start("task.md", LARGEST)
    (workspace / first.suite).touch()
    first.close("finished")
    assert start("task.md", SMALLEST).suite == "tests/test_pick_one_2.py"


def test_a_locked_task_is_taken_up_as_it_is_or_not_at_all(start):
    first = start("task.md", LARGEST)
    first.lock_file.touch()
    assert start("task.md") == first
    with pytest.raises(InputError, match="locked"):
        start("task.md", depth="short")
    with pytest.raises(InputError, match="locked"):
        start("task.md", SMALLEST)


@pytest.mark.parametrize(
    ("file", "name", "words"), [(None, "other", "pick_one"), ("task.md", "../x", "usable")]
)
def test_a_name_that_is_of_no_use_is_refused(start, file, name, words):
    start("task.md", LARGEST)
    with pytest.raises(InputError, match=words):
        start(file, name=name)
