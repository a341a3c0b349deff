"""Bug reports: drafts and witnesses as diffs, and a suite among the project's own tests."""

import difflib
import json
import subprocess
import sys

import pytest

import testgen
from testgen.cli.summary import remedy
from testgen.support.errors import InputError
from tests.support import write_files
from tests.support.cli import cli, plain_pytest

REPORT = "# Empty basket\n\nThe total of an empty basket crashes. It should be zero.\n"
BASKET = "def total(prices):\n    return sum(prices[1:], prices[0])\n"
FIXES = ["def total(prices):\n    return sum(prices)\n", "def total(prices):\n    return sum(prices, 0)\n"]
WRONG = "def total(prices):\n    return sum(prices) if prices else None\n"
OLD = """\
import unittest

from shop.basket import total


class BasketTests(unittest.TestCase):
    def test_two(self):   # odd  spacing stays
        self.assertEqual(total([1, 2]), 3)
"""
PROJECT = {
    "shop/__init__.py": "",
    "shop/basket.py": BASKET,
    "tests/__init__.py": "",
    "tests/test_basket.py": OLD,
    "pytest.ini": "[pytest]\n",
}


def diff(path, new, old=None):
    old = PROJECT.get(path) if old is None else old
    names = f"a/{path}" if old else "/dev/null", f"b/{path}"
    return "".join(difflib.unified_diff((old or "").splitlines(True), new.splitlines(True), *names))


def method(name, check):
    return f"\n    def {name}(self):\n        {check}\n"


EMPTY = method("test_empty", "self.assertEqual(total([]), 0)")


def git(*arguments):
    command = ["git", "-c", "user.name=u", "-c", "user.email=u@e.x", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def vet(workspace, tmp_path):
    write_files(workspace, PROJECT)
    git("init", "-qb", "main")
    git("add", "-A")
    git("commit", "-qm", "base")

    def run(drafts, fixes=(*FIXES, WRONG), report=REPORT, **options):
        files = {
            f"w{n}.diff": f if f.startswith("---") else diff("shop/basket.py", f) for n, f in enumerate(fixes)
        }
        for name, text in {**files, **drafts, "bug.md": report}.items():
            (tmp_path / name).write_text(text)
        paths = [[tmp_path / name for name in names] for names in (drafts, files)]
        return testgen.vet(tmp_path / "bug.md", paths[0], **{"witness": paths[1], **options})

    return run


def blocking(report):
    return [test.suite_id for test in report.tests if test.blocking]


def test_drafts_of_one_file_are_merged_and_a_bad_diff_costs_only_itself(vet, workspace):
    other = method("test_empty", "self.assertIs(type(total(())), int)")
    drafts = {
        "a.diff": diff(
            "tests/test_basket.py", OLD + EMPTY + method("test_bad", "self.assertIsNone(total([]))")
        ),
        "b.patch": diff("tests/test_basket.py", OLD + other),
        "stale.diff": diff("tests/test_basket.py", "x\n", "y\n"),
        "c.diff": diff("tests/test_new.py", "import shop\nshop.nothing\ndef test_x():\n    assert shop\n"),
    }
    report = vet(drafts, [*FIXES, WRONG, diff("shop/basket.py", "x\n", "y\n")])

    assert report.reproduces
    assert report.suite_files == ("tests/test_basket.py",)
    assert (workspace / report.suite).read_text() == OLD + EMPTY + other.replace("test_empty", "test_empty_2")
    assert len({test.id for test in report.tests}) == 3
    assert [witness.qualified for witness in report.witnesses] == [True, True, True, False]
    said = "\n".join(report.warnings)
    assert "stale.diff: hunk 1 (@@ -1 +1 @@) does not apply to tests/test_basket.py" in said
    assert "tests/test_new.py: pytest cannot collect it" in said
    assert git("status", "--porcelain") == " M tests/test_basket.py\n?? .testgen/\n"


def test_a_draft_that_lacks_a_variable_leads_to_the_grant_and_not_to_another_draft(vet):
    needy = diff("tests/test_new.py", "import os\nos.environ['SHOP_KEY']\ndef test_x():\n    assert os\n")
    report = vet({"a.diff": needy}, FIXES)

    assert "with any witness: KeyError: 'SHOP_KEY'" in report.warnings[0]
    assert "the grant that the warning names" in remedy(report)


def test_doctor_still_runs_the_old_tests_of_a_file_that_the_suite_has_joined(vet):
    vet({"a.diff": diff("tests/test_basket.py", OLD + EMPTY)}, FIXES)

    assert "1 of 1 pass in the sandbox" in cli("doctor").out


@pytest.mark.slow
def test_an_answer_rewrites_the_projects_file_and_spares_the_users_edits(vet, workspace):
    report = vet({"a.diff": diff("tests/test_basket.py", OLD + EMPTY)}, [WRONG, WRONG])
    assert not report.reproduces
    assert (workspace / "tests/test_basket.py").read_text() == OLD
    (question,) = (question for question in report.questions if not question.is_probe)

    (workspace / "shop/basket.py").write_text(FIXES[0])  # work that has begun is no part of the base
    report = testgen.answer({question.id: "yes"})
    assert (report.reproduces, report.suite_files) == (True, ("tests/test_basket.py",))
    assert not (workspace / "tests/test_bug.py").exists()

    (workspace / report.suite).write_text(OLD + EMPTY + "# mine\n")
    with pytest.raises(InputError, match="it was edited"):
        testgen.answer({question.id: "no"})
    (workspace / report.suite).write_text(OLD + EMPTY)
    testgen.answer({question.id: "no"})
    assert (workspace / "tests/test_basket.py").read_text() == OLD


@pytest.mark.slow
def test_when_nothing_reproduces_the_bug_the_command_says_so(vet, tmp_path):
    pinned = method("test_crash", "self.assertRaises(IndexError, total, [])")
    report = vet({"a.diff": diff("tests/test_basket.py", OLD + pinned)}, [BASKET + "# a\n", BASKET + "# b\n"])
    assert blocking(report) == []
    result = cli(
        "vet", tmp_path / "bug.md", "--tests", tmp_path / "a.diff", "--witness", tmp_path / "w0.diff"
    )
    assert result.code == 1
    assert "Nothing reproduces the bug" in result.out
    assert "testgen lock --force" in result.out


@pytest.mark.slow
def test_a_branch_and_a_worktree_are_witnesses_and_their_tests_are_not_used(vet, tmp_path):
    for name, fix in zip(("one", "two"), FIXES, strict=True):
        git("worktree", "add", "-qb", name, str(tmp_path / name))
        files = {"shop/sums.py": fix, "shop/basket.py": "from shop.sums import total\n"}
        write_files(tmp_path / name, files | {"conftest.py": "raise SystemExit\n"})
    git("-C", str(tmp_path / "one"), "add", "-A")
    git("-C", str(tmp_path / "one"), "commit", "-qm", "fix")
    write_files(
        tmp_path,
        {"bug.md": REPORT, "d.py": "from shop.basket import total\ndef test_no_crash():\n    total([])\n"},
    )
    result = cli(
        "vet",
        tmp_path / "bug.md",
        "--tests",
        tmp_path / "d.py",
        "--witness",
        "one",
        "--witness",
        tmp_path / "two",
        "--json",
    )
    report = json.loads(result.out)
    assert (report["reproduces"], report["suite_files"]) == (True, ["tests/test_bug.py"])
    assert report["tests"][0]["witnesses"] == {"one": True, "two": True}
    assert "1 failed, 1 passed" in plain_pytest().out


@pytest.mark.slow
def test_an_old_test_that_every_fix_breaks_gives_way_and_the_reports_wrong_output_binds_nobody(
    vet, workspace
):
    doubled = [f"def total(prices):\n    return {e}\n" for e in ("2 * sum(prices)", "sum(prices * 2)")]
    new = OLD.replace("3)", "6)")
    text = "# Double\n\nTotals are half of what they should be:\n\n    >>> total([5])\n    5\n"
    report = vet({"a.diff": diff("tests/test_basket.py", new)}, [*doubled, BASKET + "# no fix\n"], text)
    assert report.superseded == ("tests/test_basket.py::BasketTests::test_two",)
    assert [test.evidence for test in report.tests] == ["refuted", "agreed"]
    assert (workspace / "tests/test_basket.py").read_text() == new


@pytest.mark.slow
def test_a_unittest_project_gets_a_suite_that_needs_no_pytest(vet, workspace):
    draft = OLD + EMPTY + method("test_doubtful", "self.assertIsNone(total([]))")
    draft += (
        '\ndef test_bare():\n    text = """\n"""\n    assert total(text[1:]) == 0\nclass TestBare:\n'
        + method("test_it", "assert total(()) == 0")
    )
    text = REPORT + "\n    >>> total([])\n    0\n"
    report = vet({"draft.py": draft}, [*FIXES, WRONG], text, framework="unittest")
    assert "tests/test_bug.py::DraftTests::test_bare" in blocking(report)
    assert "pytest" not in (workspace / report.suite).read_text()
    command = [sys.executable, "-B", "-m", "unittest"]
    assert b"errors=3" in subprocess.run(command, capture_output=True, check=False).stderr
    (workspace / "shop/basket.py").write_text(FIXES[0])
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0


def test_a_fix_that_breaks_an_old_test_still_seconds_a_test_that_a_qualified_one_passes(vet):
    careless = "def total(prices):\n    return 0\n"
    report = vet({"a.diff": diff("tests/test_basket.py", OLD + EMPTY)}, [WRONG, FIXES[0], careless])

    assert report.reproduces
    assert [witness.qualified for witness in report.witnesses] == [True, True, False]


def test_a_task_that_nothing_reproduces_is_locked_by_force_and_still_gets_a_verdict(vet, workspace):
    vet({"a.diff": diff("tests/test_basket.py", OLD + EMPTY)}, [WRONG])
    assert cli("lock", "--force").code == 0

    (workspace / "shop/basket.py").write_text("def total(prices):\n    return 0\n")

    assert [each["kind"] for each in json.loads(cli("verify", "--json").out)["findings"]] == ["regression"]


def test_a_quote_does_not_carry_a_test_that_the_disqualified_fixes_fail(vet):
    quoting = method("test_empty", 'self.assertIsNone(total([]))  # Quote: "The total of an empty basket"')
    draft = {"a.diff": diff("tests/test_basket.py", OLD + quoting)}

    assert vet(draft, []).tests[0].evidence == "quoted"
    assert not vet(draft, ["def total(prices):\n    return 0\n"]).reproduces


def test_witnesses_that_do_not_import_are_disqualified_and_supersede_nothing(vet):
    draft = "from shop.basket import total\ndef test_empty():\n    assert total([]) == 0\n"
    report = vet({"draft.py": draft}, [f"import nowhere\n{fix}" for fix in FIXES])

    assert ["No module named 'nowhere'" in witness.reason for witness in report.witnesses] == [True, True]
    assert (report.superseded, report.tests[0].evidence) == ((), "unconfirmed")


def test_a_renamed_import_supersedes_only_the_tests_that_use_it(vet, workspace):
    tests = "from shop.basket import _tax, total\ndef test_tax(): assert _tax\ndef test_one(): assert total([1])\n"
    write_files(workspace, {"shop/basket.py": f"{BASKET}_tax = 1\n", "tests/test_tax.py": tests})
    fixes = [diff("shop/basket.py", f"{fix}tax = 1\n", f"{BASKET}_tax = 1\n") for fix in FIXES]
    report = vet({"a.diff": diff("tests/test_basket.py", OLD + EMPTY)}, fixes)
    assert (report.reproduces, report.superseded) == (True, ("tests/test_tax.py::test_tax",))

    cli("lock")
    renamed = tests.replace(" _tax", " tax")
    write_files(workspace, {"shop/basket.py": f"{FIXES[0]}tax = 1\n", "tests/test_tax.py": renamed})
    assert json.loads(cli("verify", "--json").out)["findings"] == []


def test_a_draft_whose_fixture_breaks_an_old_test_is_left_out(vet, workspace):
    fixture = "import pytest\n@pytest.fixture\ndef prices():\n    return [1]\n"
    test = "from shop.basket import total\ndef test_it(prices):\n    assert total(prices) == {}\n"
    write_files(workspace, {"tests/conftest.py": fixture, "tests/test_old.py": test.format(1)})
    draft = diff("tests/conftest.py", fixture.replace("[1]", "[]"), fixture)
    report = vet({"a.diff": draft + diff("tests/test_new.py", test.format(0))}, FIXES)

    assert "breaks tests/test_old.py::test_it" in report.tests[0].reason
    assert (workspace / "tests/conftest.py").read_text() == fixture


def test_a_module_that_only_ends_like_a_test_is_source_and_ignored_edits_are_named(vet, workspace):
    write_files(workspace, {"shop/ab_test.py": BASKET})
    draft = "from shop.ab_test import total\ndef test_empty():\n    assert total([]) == 0\n"
    fixes = [
        diff("shop/ab_test.py", fix, BASKET) + diff("tests/test_basket.py", OLD + EMPTY) for fix in FIXES
    ]
    report = vet({"draft.py": draft}, fixes)

    assert report.reproduces
    assert (
        "w0.diff: a witness cannot change the tests, so this is ignored: tests/test_basket.py."
        in report.warnings
    )


def test_a_test_that_lacks_a_grant_is_not_said_to_be_refuted(vet):
    report = vet({"draft.py": "import os\ndef test_x():\n    assert os.environ['SHOP_KEY']\n"}, FIXES)

    assert [(test.evidence, test.in_suite) for test in report.tests] == [("unconfirmed", False)]
    assert not any("test_x" in question.key for question in report.questions)
