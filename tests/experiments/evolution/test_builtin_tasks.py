"""The built-in tasks ship with the project, so their code runs here without a sandbox."""

from collections import Counter

import pytest

from testgen.experiments.evolution.measuring.tasks import builtin_tasks
from testgen.tasks.examples import find_examples
from testgen.tasks.kinds import task_type

TASKS = builtin_tasks()


def passes(solution, tests):
    try:
        exec(f"{solution}\n{tests}", {})
    except Exception:
        return False
    return True


def examples_of(task):
    return [f"assert {example.call} == {example.result}" for example in find_examples(task.description)]


def test_there_are_twelve_distinct_tasks_of_each_type():
    assert Counter(task.category for task in TASKS) == {
        "conversion": 12,
        "implementation": 12,
        "debugging": 12,
    }
    assert len({task.id for task in TASKS}) == len({task.entry_point for task in TASKS}) == 36


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
def test_a_task_is_sound_and_its_bugs_are_subtle(task):
    examples, key = examples_of(task), task.key
    assert len(examples) >= 2
    assert task_type(task.description) == task.category
    assert passes(key.reference, "\n".join([*examples, key.hidden_tests]))

    for wrong in key.wrong_solutions:
        compile(wrong, task.id, "exec")
        assert not passes(wrong, "\n".join([*examples, key.hidden_tests])), wrong
    subtle = [wrong for wrong in key.wrong_solutions if passes(wrong, "\n".join(examples))]
    assert len(subtle) >= 2
    assert task.files.get("solution.py") not in subtle
