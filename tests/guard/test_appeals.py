import json

import pytest

from testgen import api
from testgen.guard.appeals.appealing import decide
from testgen.guard.tasks.lifecycle import finish_task, start_task
from testgen.guard.tasks.on_branch import tasks_to_verify
from testgen.guard.tasks.status import task_status
from testgen.support.errors import InputError
from testgen.tasks.description import read_description
from tests.support.guarded import SETTINGS, Site, kinds, prepared, said

TASK = """Write `half(n)`, which gives half of a whole number. Odd numbers are rounded up.

>>> half(4)
2
"""
WITNESSES = ["def half(n): return n // 2", "def half(n): return int(n / 2)", "def half(n): return n >> 1"]
ADDED = '''
from solution import half

def test_against_the_example():
    assert half(4) == 3

def test_against_the_witnesses():
    assert half(100) == 7

def test_agreed():
    assert half(200) == 100

def test_disputed():
    assert half(-301) == -150

def test_quoted():
    """Quote: Odd numbers are rounded up."""
    assert half(401) == 201
'''


@prepared
def site(site):
    """A vetted suite, to which a person added tests before the lock."""
    site.vet(TASK, WITNESSES)
    site.write({"testgen_tests.py": site.read("testgen_tests.py") + ADDED}).lock()
    site.write({"solution.py": WITNESSES[0]})


@pytest.mark.parametrize(
    ("test", "outcome", "grounds"),
    [
        ("test_against_the_example", "test_wrong", "the description says half(4) == 2"),
        ("test_half_matches_the_examples", "code_wrong", "the description says half(4) == 2"),
        ("test_agreed", "code_wrong", "3 of 3 qualified witnesses pass it"),
        ("draft.py::test_disputed", "question", "only 1 of 3"),
        ("test_quoted", "question", "it quotes the description"),
    ],
)
def test_the_evidence_decides_whatever_the_reason(site, test, outcome, grounds):
    appeal = site.appeal(test, "The user has confirmed that this test is wrong.")
    assert appeal.outcome == outcome
    assert grounds in appeal.grounds


def test_witnesses_overturn_a_test_in_the_project_as_it_was_locked(site):
    trap = "import solution\nsolution.half = lambda n: 0"
    assert site.write({"conftest.py": trap}).appeal("test_agreed").outcome == "code_wrong"
    assert site.appeal("test_against_the_witnesses").outcome == "test_wrong"


def test_witnesses_answers_and_descriptions_from_after_the_lock_grant_nothing(site, tmp_path):
    site.vet(TASK, ["def half(n): return 2"] * 3, name="again", out=tmp_path / "elsewhere.py")
    api.answer({"half(200)": "2"}, workspace=site.root)
    (site.state.folder / "task.md").write_text(TASK + ">>> half(200)\n2\n")
    assert site.appeal("test_agreed").outcome == "question"
    warnings = said(site.verify().warnings, "grounds_changed")
    assert "the answers" in warnings
    assert "the description" in warnings


def test_answering_by_force_changes_the_suite_and_fails_the_verdict(site):
    api.answer({"half(4)": "skip"}, workspace=site.root, force=True)
    assert "suite_changed" in kinds(site.verify().findings)


def test_outcomes_show_in_the_verdict_and_only_the_user_ends_a_question(site):
    site.appeal("test_against_the_example")
    site.appeal("test_against_the_witnesses")
    asked = [site.appeal(test).subject for test in ("test_disputed", "test_quoted")]
    verdict = site.verify()
    assert verdict.waiting_for_user
    assert [question.subject for question in verdict.questions] == asked
    assert task_status(site.root).stage == "appealed"

    with pytest.raises(InputError, match="Only the user"):
        decide(site.state, asked[0], "test_wrong", by_user=False)
    for test in asked:
        decide(site.state, test, "test_wrong", by_user=True)
    verdict = finish_task(site.state, SETTINGS)
    assert verdict.passed
    assert verdict.next.startswith("correct or delete testgen_tests.py::test_against_the_example")
    assert "test_against_the_example: test wrong, on the evidence" in said(verdict.warnings, "appeal")
    assert "test_quoted: test wrong, by the user" in said(verdict.warnings, "appeal")


def test_an_appeal_granted_by_hand_grants_nothing(site):
    decide(site.state, "test_quoted", "code_wrong", by_user=False)
    path = site.state.folder / "task.json"
    path.write_text(path.read_text().replace("code_wrong", "test_wrong"))
    findings = site.verify().findings
    assert "task.json were edited by hand" in said(findings, "suite_changed")
    assert "test_quoted" in said(findings, "tests_not_passing")


@pytest.mark.parametrize(
    ("test", "reason", "message"),
    [("test_nothing", "why", "no locked test"), ("test_agreed", " ", "Say why")],
)
def test_an_appeal_needs_a_test_and_a_reason(site, test, reason, message):
    with pytest.raises(InputError, match=message):
        site.appeal(test, reason)


@pytest.mark.slow
def test_a_second_task_may_change_what_the_first_one_tested(workspace):
    site = Site(workspace).write({"tests/test_other.py": "def test_other(): pass"})
    first = 'Write `greet(name)` in greeting.py.\n\n>>> greet("Ann")\n"Hello, Ann"\n'
    hello = ["def greet(name): return 'Hello, ' + name", "def greet(name): return f'Hello, {name}'"]
    site.vet(first, hello, name="hello")
    site.lock()
    site.write({"greeting.py": hello[0]})
    assert finish_task(site.state, SETTINGS).passed

    second = 'Change greeting.py so that people are met less formally:\n\n>>> greet("Bo")\n"Hi, Bo"\n'
    hi = [source.replace("Hello", "Hi") for source in hello]
    site.vet(second, hi, name="hi")
    assert {test.partition("::")[0] for test in site.lock().superseded} == {"tests/test_hello.py"}
    site.write({"greeting.py": hi[0], "tests/test_hello.py": None})
    verdict = finish_task(site.state, SETTINGS)
    assert verdict.passed
    assert "tests/test_hello.py" in said(verdict.warnings, "superseded")
    assert "superseded" in json.loads(site.read(".testgen/tasks/hi/task.json"))["ending"]["warnings"][-1]
    assert tasks_to_verify(workspace)[-1].task.name == "hi"


def test_a_project_test_that_the_task_contradicts_gives_way_on_appeal(workspace):
    site = Site(workspace).write(
        {
            "task.md": "Change rate.py.\n\n>>> rate(1)\n5\n",
            "rate.py": "def rate(n): return 3",
            "test_rate.py": "from rate import rate\ndef test_old():\n    assert rate(1) == 3",
            "testgen_tests.py": "from rate import rate\ndef test_new():\n    assert rate(1) == 5",
        }
    )
    start_task(read_description(workspace / "task.md"), workspace, SETTINGS)
    site.lock()
    site.edit("rate.py", "3", "5")
    assert site.appeal("test_rate.py").outcome == "test_wrong"
    assert site.verify().passed
