"""No answer is lost, and none is final."""

import pytest

import testgen
from testgen import InputError
from testgen.vetting.questions.spelling import check_exceptions
from tests.support.cli import cli
from tests.support.median import GOOD, accepts, median, vet

NONE_IF_EMPTY = median(empty="return None")


def test_an_answer_in_words_stays_visible_until_it_is_changed_or_withdrawn(workspace):
    [question] = vet(workspace, "", [GOOD, NONE_IF_EMPTY]).questions
    cli("answer", question.id, "it should complain")
    listed = cli("answer").out.partition("Answers that made no test")[2]
    assert f"{question.id}  median([]): it should complain" in listed

    assert accepts(workspace, GOOD, testgen.answer({question.id: "raises ValueError"}))
    report = testgen.answer({question.id: "None"})
    assert [(answer.answer, answer.checked) for answer in report.answers] == [("None", True)]
    assert not accepts(workspace, GOOD, report)

    testgen.answer({question.id: "withdraw"})
    report = testgen.answer()
    assert (report.answers, report.questions) == ((), (question,))
    assert accepts(workspace, GOOD, report)


def test_a_misspelt_exception_is_refused_and_not_kept(workspace):
    vet(workspace, "", [GOOD, NONE_IF_EMPTY])
    with pytest.raises(InputError, match="Answer `raises ValueError`"):
        testgen.answer({"median([])": "raises ValeuError"})
    assert testgen.answer().answers == ()


@pytest.mark.parametrize("name", ["KeyEror", "valueerror", "InsufficentFunds", "ZeroDivisonError"])
def test_a_name_that_is_nearly_a_known_one_is_a_misspelling(name):
    with pytest.raises(InputError, match=f"no exception {name}"):
        check_exceptions({"f()": f"raises {name}"}, ["class InsufficientFunds(Exception): pass"])


@pytest.mark.parametrize(
    "name", ["KeyError", "InsufficientFunds", "ParseError", "httpx.ConnectError", "errors"]
)
def test_other_names_are_taken(name):
    assert check_exceptions({"f()": f"raises {name}"}, ["Error. class InsufficientFunds: pass"]) is None
