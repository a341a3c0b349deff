import json

import pytest

import testgen
from testgen import InputError
from testgen.frameworks.python.runner import Runner
from testgen.vetting.questions.answers import parse_answers
from tests.support.median import GOOD, LOWER, TASK, UPPER, accepts, evidence, median, vet

NONE_IF_EMPTY = median(empty="return None")


def calls(report):
    return [question.call for question in report.questions]


def test_an_empty_draft_gives_one_small_question_for_each_cause(workspace):
    report = vet(workspace, "", [GOOD, UPPER, LOWER, NONE_IF_EMPTY])
    assert len(report.questions) == 2
    even, empty = report.questions
    assert len(even.options) == 3
    assert even.call.count(",") == 1, "shrunk to two values"
    assert (empty.call, set(empty.options)) == ("median([])", {"raises ValueError", "None"})


def test_witnesses_that_agree_leave_nothing_to_ask(workspace):
    assert vet(workspace, "", [GOOD] * 3).questions == ()


def test_an_answer_becomes_a_test_and_is_not_asked_again(workspace):
    question = vet(workspace, "", [GOOD, NONE_IF_EMPTY]).questions[0]
    report = testgen.answer({question.id: "raises ValueError"})
    assert report.questions == ()
    assert accepts(workspace, GOOD, report)
    assert not accepts(workspace, NONE_IF_EMPTY, report)
    assert vet(workspace, "", [GOOD, NONE_IF_EMPTY]).counts["answered"] == 1


def test_answers_do_not_carry_over_to_another_task(workspace):
    vet(workspace, "", [GOOD, NONE_IF_EMPTY], answers={"median([])": "None"})
    other = (
        "# Middle\n\nGive `median(values)` the middle element once sorted.\nFor example median([7]) == 7\n"
    )
    assert vet(workspace, "", [GOOD, NONE_IF_EMPTY], task=other).counts["answered"] == 0


def test_an_answer_discounts_witnesses_only_on_related_behaviour(workspace):
    draft = """
        def test_even():
            assert median([10, 20, 30, 40]) == 25

        def test_odd():
            assert median([6, 8, 7]) == 7
    """
    before = vet(workspace, draft, [GOOD, GOOD, UPPER, UPPER, UPPER])
    assert evidence(before) == {"test_even": "unconfirmed", "test_odd": "agreed"}
    after = testgen.answer({"median([1, 2])": "1.5"})
    assert evidence(after) == {"test_even": "agreed", "test_odd": "agreed"}


def test_when_an_answer_contradicts_every_witness_unrelated_tests_stay_and_new_ones_are_needed(workspace):
    draft = "def test_odd():\n    assert median([6, 8, 7]) == 7\ndef test_even():\n    assert median([1, 2, 3, 4]) == 3"
    report = vet(workspace, draft, [UPPER] * 3, answers={"median([1, 2])": "1.5"})
    assert evidence(report) == {"test_odd": "agreed", "test_even": "unconfirmed"}
    assert report.needs_witnesses
    assert accepts(workspace, GOOD, report)


def test_outside_the_task_drops_the_tests_on_that_input(workspace):
    draft = "def test_empty():\n    assert median([]) is None\n"
    report = vet(workspace, draft, [GOOD, NONE_IF_EMPTY], answers={"median([])": "skip"})
    assert evidence(report) == {"test_empty": "refuted"}
    assert report.questions == ()


def test_a_question_about_a_whole_test_takes_yes_and_lapses_if_the_test_changes(workspace):
    draft = "def test_keeps_input():\n    values = [3, 1, 2]\n    median(values)\n    assert values == [3, 1, 2]\n"
    witnesses = [GOOD, median(first="values.sort()")]
    question = vet(workspace, draft, witnesses).questions[0]
    assert (question.call, question.test, question.options) == (
        None,
        "draft.py::test_keeps_input",
        ("yes", "no"),
    )
    assert evidence(testgen.answer({question.id: "yes"})) == {"test_keeps_input": "answered"}
    changed = draft.replace("== [3, 1, 2]", "== [1, 2, 3]")
    assert evidence(vet(workspace, changed, witnesses)) == {"test_keeps_input": "unconfirmed"}


def test_vetting_after_an_answer_runs_nothing_again(workspace, monkeypatch):
    vet(workspace, "def test_one():\n    assert median([4]) == 4\n", [GOOD, NONE_IF_EMPTY])
    monkeypatch.setattr(Runner, "ask", lambda *_, **__: pytest.fail("something was run again"))
    assert testgen.answer({"median([])": "None"}).counts["answered"] == 1


def test_at_most_three_questions_are_asked_and_each_answer_counts(workspace):
    asked = []

    def ask(question):
        asked.append(question.call)
        return question.options[0]

    report = vet(workspace, "", [GOOD, GOOD, UPPER, NONE_IF_EMPTY], ask=ask)
    assert len(asked) == len(set(asked)) == 2 == report.counts["answered"]


def test_answers_are_never_evaluated(workspace):
    payload = "__import__('pathlib').Path('pwned').touch()"
    answers = {
        "median([])": payload,
        f"median({payload})": "1",
        "exec('1')": "1",
        "median([0])": "raises A;B",
    }
    report = vet(workspace, "", [GOOD, GOOD], answers=answers)
    assert report.counts["answered"] == 0
    assert len(report.warnings) == 2
    assert "pwned" not in (workspace / report.suite).read_text()
    assert payload in parse_answers(answers).clarify(TASK)


def test_backticks_odd_spaces_and_a_full_stop_do_not_turn_an_answer_into_free_text():
    typed = ["raises\xa0KeyError", "Raises `KeyError`.", "`[1]`", "'a  `b`.'", "Yes."]
    answers = parse_answers({f"f({n})": text for n, text in enumerate(typed)})
    assert list(answers.results.values()) == ["raises KeyError", "raises KeyError", "[1]", '"a  `b`."']
    assert answers.verdicts == {"f(4)": "yes"}


def test_an_unknown_question_id_is_refused(workspace):
    vet(workspace)
    with pytest.raises(InputError, match="no question q0000"):
        testgen.answer({"q0000": "1"})


def test_held_back_cases_are_private_and_unseen(workspace, testgen_home):
    report = vet(workspace, "def test_one():\n    assert median([4]) == 4\n", [GOOD] * 3)
    (stored,) = testgen_home.glob("tasks/*/held_back.json")
    held = [claim["call"] for claim in json.loads(stored.read_text())["claims"]]
    assert len(held) == report.held_back >= 10
    shared = [workspace / report.suite, workspace / "draft.py", *workspace.glob(".testgen/**/*.*")]
    text = "".join(path.read_text() for path in shared)
    assert not [call for call in held if call.removeprefix("median(")[:-1] in text]
    assert str(workspace) not in text


def test_a_question_about_a_row_shows_that_row(workspace):
    draft = (
        "import pytest\n"
        "@pytest.mark.parametrize('size, middle', [(3, 1), (4, 2)])\n"
        "def test_range(size, middle, tmp_path):\n"
        "    assert median(list(range(size))) == middle\n"
    )
    report = vet(workspace, draft, [GOOD, UPPER])
    (question,) = [question for question in report.questions if question.call is None]
    assert question.context.startswith("# With size=4, middle=2\ndef test_range(")


def test_without_examples_a_witness_that_is_wrong_throughout_silences_no_question(workspace):
    task = "Write `median(values)`, which gives the median of a list of numbers.\n"
    draft = "from solution import median\n\ndef test_odd():\n    assert median([3, 1, 2]) == 2\n"
    witnesses = [GOOD, GOOD, UPPER, LOWER, "def median(values):\n    return len(values) + 100\n"]
    report = vet(workspace, draft, witnesses, task=task)
    assert any(call and call != "median([3, 1, 2])" for call in calls(report))


def test_a_few_witnesses_that_an_answer_leaves_standing_promote_no_test(workspace):
    draft = "def test_even():\n    assert median([10, 20, 30, 40]) == 25\n"
    report = vet(workspace, draft, [GOOD] * 2 + [UPPER] * 5, answers={"median([1, 2])": "1.5"})
    assert evidence(report) == {"test_even": "unconfirmed"}


def test_an_input_unlike_the_examples_that_a_witness_refuses_is_neither_asked_about_nor_agreed(workspace):
    task, header = (
        "Write `double(n)` for n up to 20.\n\n    double(4) == 8\n",
        "from solution import double\n",
    )
    draft = "def test_in():\n    assert double(20) == 40\ndef test_out():\n    assert double(30) == 60\n"
    strict = "def double(n):\n    if n > 20:\n        raise ValueError\n    return 2 * n\n"
    report = vet(workspace, draft, ["def double(n): return 2 * n\n"] * 4 + [strict], task, header)
    assert (evidence(report), report.questions) == ({"test_in": "agreed", "test_out": "unconfirmed"}, ())
