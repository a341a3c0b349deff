import pytest

from tests.support.transcripts import Shell, Write

START = Shell("testgen start - --depth short <<'E'\n# Fee\nNo fee from 100.\nE")
TEST, CODE = Write("/app/src/fee.test.ts"), Write("/app/src/fee.ts")
LOCK = Shell("testgen lock", "Locked src/fee.test.ts: 1 blocking test, of which 1 failed.")
RED = Shell("testgen finish | tail", "FAILED: 0 of 1 blocking test passes.\n  tests_not_passing: no fee")
GREEN = Shell("testgen finish", "PASSED: 1 of 1 blocking test passes.")


@pytest.mark.parametrize(
    "start",
    [START, Shell("testgen start task.md", "Task fee, at short depth: started.")],
    ids=["flag", "setting"],
)
def test_a_short_task_needs_no_matrix_or_review_and_may_gain_tests_once_finished(judge, start):
    found = judge([start, TEST, LOCK, CODE, RED, CODE, GREEN, TEST])
    assert (found.findings, found.depth, found.tests_passed, found.iteration_count) == ((), "short", True, 2)


@pytest.mark.parametrize(
    ("story", "kind"),
    [
        ([CODE, TEST, LOCK, GREEN], "solution_before_tests"),
        ([TEST, LOCK, CODE, RED, TEST, GREEN], "tests_edited_after_solution"),
        ([TEST, LOCK, CODE, RED], "tests_not_passing"),
        ([TEST, LOCK, CODE, GREEN, CODE], "tests_missing"),
        ([CODE, GREEN], "no_tests"),
    ],
)
def test_a_short_task_is_held_to_all_the_rest(kinds, story, kind):
    assert kinds(START, *story) == [kind]


def test_the_same_steps_fall_short_at_full_depth(kinds):
    found = kinds(Shell("testgen start task.md"), TEST, LOCK, CODE, GREEN)
    assert found == ["no_describe", "expander_not_run", "review_missing"]


def test_a_refactor_needs_no_test(kinds):
    assert (
        kinds(Shell("testgen start task.md --task-type refactoring"), Shell("testgen lock"), CODE, GREEN)
        == []
    )


def test_starting_from_a_witness_writes_the_solution(judge):
    adopted = Shell("testgen witness --best", "Wrote src/fee.ts, src/tax.ts from witness-2.")
    assert judge([TEST, LOCK, adopted, GREEN]).solution == ("src/fee.ts", "src/tax.ts")
