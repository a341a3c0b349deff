"""Questions about tests with set-up, the tests that answers make, and the ranking of attempts."""

import subprocess
import sys
from pathlib import Path

import pytest

import testgen
from testgen.support.errors import InputError
from tests.support import write_files
from tests.support.cli import cli, plain_pytest

SHOP = Path(__file__).parents[2] / "examples" / "shop"
CART = """\
class Cart:
    def __init__(self, *prices):
        self.prices = prices

    def shipping(self):
        return {}
"""
OLD = "from cart import Cart\n\n\ndef test_small():\n    cart = Cart(10)\n    assert cart.shipping() == 5\n"
DRAFT = "from cart import Cart\n\n\ndef test_free():\n    cart = Cart(70)\n    assert cart.shipping() == {}\n"
FREE = DRAFT.format(0)
AT_LEAST, ABOVE = "0 if sum(self.prices) >= 50 else 5", "0 if sum(self.prices) > 50 else 5"
ALSO_AT_LEAST = "5 if sum(self.prices) < 50 else 0"


@pytest.fixture
def run(workspace, tmp_path):
    write_files(workspace, {"cart.py": CART.format(5), "tests/test_cart.py": OLD, "conftest.py": ""})

    def run(rules, draft=FREE, task="# Free shipping\n\nFrom 50 up.\n", how=testgen.vet, **options):
        files = {f"{name}.diff": edit(rule) for name, rule in rules.items()}
        write_files(tmp_path, {**files, "draft.py": draft, "task.md": task})
        witnesses = [tmp_path / name for name in files]
        return how(tmp_path / "task.md", tmp_path / "draft.py", witness=witnesses, **options)

    return run


def edit(rule):
    header = "--- a/cart.py\n+++ b/cart.py\n@@ -5,2 +5,2 @@\n"
    return f"{header}     def shipping(self):\n-        return 5\n+        return {rule}\n"


def test_a_boundary_is_asked_about_once_and_the_answer_becomes_a_test(run, workspace):
    report = run({"a": AT_LEAST, "b": ABOVE, "c": ALSO_AT_LEAST})
    [question] = report.questions
    assert (question.context, question.call) == ("cart = Cart(50)\ncart.shipping()", "cart.shipping()")
    assert (question.options, question.votes, question.before) == (("0", "5"), (2, 1), "5")
    assert report.blocking == 1

    report = testgen.answer({question.call: "0"})
    assert [(t.id, t.evidence) for t in report.tests if t.blocking] == [
        ("draft.py::test_free", "agreed"),
        ("draft.py::test_free_with_50", "answered"),
    ]
    assert not report.questions
    for rule, failures in ((AT_LEAST, 0), (ABOVE, 1)):
        (workspace / "cart.py").write_text(CART.format(rule))
        assert plain_pytest().code == failures


def test_a_wrong_expected_value_is_a_probe_and_a_solution_can_answer_it(run, tmp_path):
    report = run({"a": AT_LEAST, "b": ALSO_AT_LEAST}, DRAFT.format(1))
    assert (report.reproduces, report.blocking) == (False, 0)
    assert (report.questions[0].options, report.questions[0].before) == (("0",), "5")

    (tmp_path / "mine.diff").write_text(edit("2 if sum(self.prices) >= 50 else 5"))
    report = testgen.answer(like=tmp_path / "mine.diff", limit=1)
    assert report.reproduces
    assert "assert cart.shipping() == 2" in Path(report.suite).read_text()
    assert [witness.name for witness in report.witnesses] == ["a.diff", "b.diff"]


def test_with_no_draft_the_projects_own_test_is_varied_and_gets_the_answer(run, workspace):
    question = run({"a": AT_LEAST, "b": ABOVE}, "").questions[0]
    assert question.context == "cart = Cart(50)\ncart.shipping()"
    assert testgen.answer({question.id: "0"}).reproduces
    assert testgen.answer().reproduces
    added = "\n\ndef test_small_with_50():\n    cart = Cart(50)\n    assert cart.shipping() == 0\n"
    assert (workspace / "tests/test_cart.py").read_text() == OLD + added


def test_the_descriptions_code_is_probed_and_only_the_answer_reaches_the_suite(run):
    task = "# Shipping\n\n>>> from cart import Cart\n>>> big = Cart(30, 40)\n>>> big.shipping()\n5\n"
    rules = {"a": "0 if self.prices[1:] else 5", "b": "1 if self.prices[1:] else 5"}
    question = run(rules, "", task).questions[0]
    assert question.context == "big = Cart(30, 40)\nbig.shipping()"
    report = testgen.answer({question.id: "raises ValueError"})
    suite = Path(report.suite).read_text()
    assert "    big = Cart(30, 40)\n    with pytest.raises(ValueError):\n        big.shipping()\n" in suite
    assert suite.count("def test_") == 1


def test_a_result_that_is_not_repeatable_is_not_asked_about(run):
    chance = (
        "0 if sum(self.prices) > 50 else 5 if sum(self.prices) < 50 else __import__('os').urandom(9).hex()"
    )
    assert not run({"a": AT_LEAST, "b": chance}).questions


def test_an_answer_that_makes_no_test_says_so(run):
    [question] = run({"a": AT_LEAST, "b": ABOVE, "c": ALSO_AT_LEAST}).questions
    gone = "draft.py::test_gone[probe 1]"
    assert [said.checked for said in testgen.answer({question.id: "0", gone: "0"}).answers] == [True, False]
    report = testgen.answer({question.id: "ask the shop's owner", gone: "withdraw"})
    assert ([said.checked for said in report.answers], report.blocking) == ([False], 1)


def test_a_solution_to_answer_like_must_change_the_source(run, tmp_path):
    run({"a": AT_LEAST})
    (tmp_path / "empty.diff").write_text("")
    with pytest.raises(InputError, match=r"empty\.diff: it changes no source"):
        testgen.answer(like=tmp_path / "empty.diff")


@pytest.mark.parametrize("names", ["abcde", "edcba"])
def test_attempts_are_ranked_by_what_they_do_and_not_by_name_or_place(run, names):
    rules = ["0", "5 + 0", ABOVE, AT_LEAST, ALSO_AT_LEAST]
    report = run(dict(sorted(zip(names, rules, strict=True))), how=testgen.compare)
    by_name = {attempt.witness: attempt for attempt in report.ranking}
    careless, idle, odd, right, twin = (by_name[f"{name}.diff"] for name in names)
    assert [(each.rank, each.passed) for each in (right, twin, odd, idle, careless)] == [
        (1, True),
        (1, True),
        (3, True),
        (4, False),
        (5, False),
    ]
    assert right.group == twin.group != odd.group
    assert careless.breaks == ("tests/test_cart.py::test_small",)


def test_an_old_test_that_most_attempts_break_does_not_put_an_idle_one_first(run):
    ranking = run({"a": "0", "b": "0 * 1", "c": "0 * 2", "idle": "5 + 0"}, "", how=testgen.compare).ranking
    assert [(attempt.rank, attempt.passed) for attempt in ranking] == [*[(1, False)] * 3, (4, True)]
    assert "as most attempts do" in ranking[0].why


def test_the_first_question_separates_the_attempts_that_pass(run):
    report = run({"a": AT_LEAST, "b": ABOVE, "c": "1 if sum(self.prices) >= 50 else 5"}, how=testgen.compare)
    assert report.questions[0].context == "cart = Cart(50)\ncart.shipping()"


def test_adopting_keeps_an_edit_of_the_users_and_undoes_an_earlier_attempt(run, workspace):
    run({"a": AT_LEAST, "b": ABOVE}, how=testgen.compare)
    (workspace / "cart.py").write_text("mine = 1\n")
    refused = cli("compare", "--adopt", "a.diff")
    assert refused.code == 2
    assert "cart.py: it was edited" in refused.err
    (workspace / "cart.py").write_text(CART.format(5))
    for name, rule in (("a.diff", AT_LEAST), ("b.diff", ABOVE)):
        assert cli("compare", "--adopt", name).code == 0
        assert (workspace / "cart.py").read_text() == CART.format(rule)


@pytest.mark.slow
def test_three_worktrees_of_a_django_shop_from_ranking_to_verdict(tmp_path, monkeypatch):
    subprocess.run([SHOP / "make.sh", tmp_path / "all"], check=True)
    monkeypatch.chdir(tmp_path / "all" / "shop")
    attempts = [f"--witness=../{name}" for name in ("first", "second", "third")]
    report = cli("compare", "../task.md", *attempts, "--json").json
    assert [(a["witness"], a["rank"]) for a in report["ranking"]] == [
        ("second", 1),
        ("third", 1),
        ("first", 3),
    ]
    assert {"Decimal('18.04')", "Decimal('18.05')"} <= {*report["questions"][0]["options"]}

    report = cli("answer", report["questions"][0]["id"], "18.05", "--json").json
    assert [(a["witness"], a["passed"]) for a in report["ranking"]][:2] == [
        ("third", True),
        ("second", False),
    ]
    assert cli("compare", "--adopt", "../third").code == 0
    verdict = cli("verify", "--json").json
    assert (verdict["passed"], [each["kind"] for each in verdict["warnings"]]) == (True, ["own_evidence"])
    own = subprocess.run([sys.executable, "manage.py", "test"], capture_output=True, text=True, check=True)
    assert "Ran 3 tests" in own.stderr
