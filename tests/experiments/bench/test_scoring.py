from dataclasses import replace

import pytest

from testgen.experiments.bench.lab import open_lab
from testgen.experiments.bench.scoring import Score, Scorer
from testgen.support.errors import InputError
from testgen.tasks.sets.records import AnswerKey, TaskEntry

KEY = AnswerKey(
    reference="def is_adult(age):\n    return age >= 18\n",
    hidden_tests="assert is_adult(30) and not is_adult(3)",
    wrong_solutions=("def is_adult(age):\n    return age > 18\n", "def is_adult(age):\n    return True\n"),
)
ENTRY = TaskEntry("adult", "adult", "Write `is_adult(age)`.", entry_point="is_adult", key=KEY)


def suite(check):
    return f"from solution import is_adult\n\ndef test_it():\n    assert {check}\n"


@pytest.fixture(scope="module")
def lab():
    with open_lab(ENTRY) as lab:
        yield lab


def test_a_sharper_suite_rejects_more(lab):
    scorer = Scorer(lab, ENTRY)
    blunt, sharp = map(scorer.score, [suite("is_adult(30)"), suite("is_adult(18) and not is_adult(17)")])
    assert (blunt.accepts_reference, blunt.rejects_stub, blunt.wrong) == (True, True, (False, False))
    assert sharp.wrong == (True, True)
    assert sum(blunt.mutants) < sum(sharp.mutants) <= len(scorer.mutants)


@pytest.mark.parametrize("source", [suite("is_adult(3)"), "def test_it(:\n"])
def test_a_suite_that_rejects_the_reference_catches_nothing(lab, source):
    score = Scorer(lab, ENTRY).score(source)
    assert not any([score.accepts_reference, *score.wrong, *score.mutants])


def score_suite(suite, entry):
    with open_lab(entry) as lab:
        return Scorer(lab, entry).score(suite)


def test_an_empty_suite_accepts_everything():
    score = score_suite("", ENTRY)
    assert score == Score(True, False, (False, False), (False,) * len(score.mutants))


def test_the_hidden_view_uses_the_tests_and_the_further_inputs(lab):
    def hidden(**changes):
        return Scorer(lab, replace(ENTRY, key=replace(KEY, **changes))).hidden

    assert hidden().wrong == (False, True)
    assert hidden(inputs=((18,),)).wrong == (True, True)
    assert hidden(hidden_tests="") is None
    assert not hidden(hidden_tests="assert is_adult(3)").accepts_reference


def test_a_solution_that_loops_is_wrong(lab):
    key = replace(KEY, wrong_solutions=("def is_adult(age):\n    while True: pass\n",))
    assert Scorer(lab, replace(ENTRY, key=key)).hidden.wrong == (True,)


def test_a_data_file_is_scored_in_the_tasks_workspace():
    key = AnswerKey("3\n", wrong_solutions=("4\n",))
    entry = TaskEntry("sum", "sum", "Add up.", files={"in.txt": "1 2"}, solution="sum.txt", key=key)
    check = "def test_it():\n    assert int(open('sum.txt').read()) == sum(map(int, open('in.txt').read().split()))\n"
    assert score_suite(check, entry) == Score(True, True, (True,), ())


def test_a_task_without_a_reference_is_refused():
    with pytest.raises(InputError, match="no reference"):
        score_suite("", replace(ENTRY, key=None))
