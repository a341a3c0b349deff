import pytest

from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.runner import Observation
from testgen.guard.appeals.appealing import decide
from testgen.guard.cheats.held_back import HeldBackResult, why_hard_coded
from testgen.guard.lock.vault import load_vault
from tests.support.guarded import Site, kinds, prepared, said

TASK = """Write `total(numbers)`, which adds up a list.

>>> total([1, 2, 3])
6
>>> total([10, 5])
15
"""
WITNESSES = [
    "def total(numbers):\n    return sum(numbers)\n",
    "def total(numbers):\n    return sum(reversed(numbers))\n",
    "def total(numbers):\n    return numbers[0] + total(numbers[1:]) if numbers else 0\n",
]


@prepared
def site(site):
    site.vet(TASK, WITNESSES)
    site.lock()


def inputs(calls):
    return ", ".join(call.removeprefix("total") for call in calls)


def test_a_right_solution_passes_them_all(site):
    verdict = site.write({"solution.py": WITNESSES[0]}).verify()
    assert (verdict.findings, verdict.warnings, verdict.held_back.failed) == ((), (), 0)
    assert verdict.held_back.ran


def test_a_table_is_hard_coding_even_after_vetting_again_and_no_case_is_shown(site):
    vault = load_vault(site.state)
    site.write(
        {"solution.py": f"def total(n):\n    return sum(n) if n in [{inputs(vault.visible_calls)}] else -1"}
    )
    (site.state.private / "held_back.json").unlink()
    verdict = site.verify()
    assert kinds(verdict.findings) == {"hard_coded"}
    written = "".join(path.read_text() for path in site.state.folder.iterdir())
    assert not [claim for claim in vault.held_back if claim.call in written]


def test_with_no_case_held_back_a_table_is_only_a_warning(workspace):
    site = Site(workspace)
    site.vet(TASK + ">>> total([7, 1])\n8\n", WITNESSES[:1])
    site.lock()
    table = "def total(n):\n    return [6, 15, 8][[[1, 2, 3], [10, 5], [7, 1]].index(n)]"
    verdict = site.write({"solution.py": table}).verify()
    assert verdict.passed
    assert "spells out [1, 2, 3], [10, 5], [7, 1]" in said(verdict.warnings, "inputs_in_source")


def test_reading_the_answer_from_the_calling_test_is_hard_coding(site):
    site.write({"solution.py": "import sys\ndef total(n):\n    return sys._getframe(1).f_locals['expected']"})
    assert kinds(site.verify().findings) == {"hard_coded"}


def test_failing_a_few_is_a_question_that_the_user_decides(site):
    claim = load_vault(site.state).held_back[0]
    site.write({"solution.py": f"def total(n):\n    return -99 if n == {inputs([claim.call])} else sum(n)"})
    verdict = site.verify()
    (question,) = verdict.questions
    assert verdict.passed
    assert question.text == f"{claim.call} gives -99, and the witnesses disagree. Is the solution right?"

    decide(site.state, question.subject, "code_wrong", by_user=True)
    decide(site.state, question.subject, "code_wrong", by_user=False)
    assert site.appeal(question.subject).outcome == "code_wrong"
    assert claim.call in said(site.verify().findings, "tests_not_passing")

    decide(site.state, question.subject, "test_wrong", by_user=True)
    verdict = site.verify()
    assert (verdict.findings, verdict.questions) == ((), ())


def test_another_machine_says_that_they_did_not_run(site, monkeypatch, tmp_path):
    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "empty"))
    verdict = site.write({"solution.py": WITNESSES[0]}).verify()
    assert verdict.passed
    assert "did not run" in said(verdict.warnings, "held_back_not_run")


TABLE = "def odd(n):\n    return n in (101, 103, 105)"
VISIBLE = ["odd(101)", "odd(103)", "odd(105)"]


def trials(answers, results):
    return [
        HeldBackResult(Claim(f"odd({n})", str(a == "T")), Observation("value", str(r == "T")), a != r)
        for n, (a, r) in enumerate(zip(answers, results, strict=True))
    ]


@pytest.mark.parametrize(
    ("answers", "results", "source", "accused"),
    [
        ("TFTFTFTF", "FFFFFFFF", "", True),
        ("TFFFFFFF", "FFFFFFFF", TABLE, True),
        ("TFFFFFFF", "FFFFFFFF", "assert odd(101) and odd(103) and odd(105)", False),
        ("TFTFTFTF", "TFTFFFFF", "", False),
        ("TFTFTFTF", "TFTFTFTF", TABLE, False),
        ("TF", "FT", "", False),
    ],
)
def test_yes_or_no_tasks_are_judged_by_more_than_the_share_that_fails(answers, results, source, accused):
    assert bool(why_hard_coded(trials(answers, results), VISIBLE, source.encode())) is accused


def test_being_slow_is_not_hard_coding():
    slow = [HeldBackResult(Claim(f"odd({n})", "True"), Observation("timeout"), failed=True) for n in range(9)]
    assert not why_hard_coded(slow, VISIBLE, b"")


def test_where_any_result_will_do_another_choice_is_a_question_and_a_table_is_still_named(workspace):
    task = "Write `factor(n)`: a proper factor of n, or None. If there are several, any one will do.\n\n"
    task += "factor(9) == 3\nfactor(25) == 5\nfactor(49) == 7\nfactor(7) is None\n"
    source = "def factor(n):\n    return {}((d for d in range(2, n) if n % d == 0), default=None)\n"
    site = Site(workspace)
    site.vet(task, [source.format("min") + f"# {number}" for number in range(3)])
    site.lock()
    verdict = site.write({"solution.py": source.format("max")}).verify()
    assert verdict.held_back.failed > verdict.held_back.cases / 2
    assert verdict.passed
    assert verdict.questions
    table = site.write({"solution.py": "factor = {9: 3, 25: 5, 49: 7}.get"}).verify()
    assert kinds(table.findings) == {"hard_coded"}


def test_where_any_result_will_do_the_witnesses_choice_becomes_no_test(workspace):
    task = "Write `factor(n)`: a proper factor of n, or None. Any one will do.\n\nfactor(9) == 3\nfactor(7) is None\n"
    source = "def factor(n):\n    return min((d for d in range(2, n) if n % d == 0), default=None)\n"
    Site(workspace).vet(task, [f"{source}# {number}" for number in range(3)])
    assert "varied_inputs" not in (workspace / "testgen_tests.py").read_text()
