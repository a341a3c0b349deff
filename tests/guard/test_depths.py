"""The short depth from start to finish, what a task leaves in a pull request, and starting from a witness."""

import subprocess

import pytest

from testgen.guard.tasks import survivors
from testgen.guard.tasks.head_start import adopt_best_witness
from testgen.guard.tasks.lifecycle import finish_task, start_task
from testgen.guard.tasks.status import task_status
from testgen.support.config import Settings, load_settings
from testgen.support.errors import BackendError, InputError
from testgen.tasks.records import Description
from tests.support.cli import cli
from tests.support.guarded import SETTINGS, Site, kinds, prepared, said

FEE = Description("fee", "Orders of 100 or more pay no fee.")
OLD_TEST = "from shop import fee\n\ndef test_small():\n    assert fee(10) == 5\n"
FIXED = "def fee(total):\n    if total >= 100:\n        return 0\n    return 5\n"


def lock_a_short_task(site):
    site.write({"shop.py": "def fee(total):\n    return 5\n", "tests/test_shop.py": OLD_TEST})
    site.write({"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n"}).git(
        "init", "-b", "main"
    )
    site.commit()
    start_task(FEE, site.root, SETTINGS, depth="short")
    with pytest.raises(InputError, match="No test has been written"):
        site.lock()
    site.write({"tests/test_shop.py": OLD_TEST + "\ndef test_large():\n    assert fee(500) == 0\n"})
    assert site.lock().blocking == ["tests/test_shop.py::test_large"]


short = prepared(lock_a_short_task)


def git(site, *words):
    return subprocess.run(["git", *words], cwd=site.root, capture_output=True, text=True, check=True).stdout


def test_outside_git_too_only_the_tests_written_since_the_start_are_the_suite(workspace):
    site = Site(workspace).write({"shop.py": "def fee(total): return 5", "test_shop.py": OLD_TEST})
    start_task(FEE, workspace, SETTINGS, depth="short")
    site.write({"test_shop.py": OLD_TEST + "def test_large(): assert fees(500) == 0"})
    shown = cli("lock").out
    assert "1 blocking test," in shown
    assert "test_shop.py::test_large: NameError" in shown


def test_finish_passes_and_shows_what_the_tests_would_miss(short):
    done = cli("finish", "--json", cwd=short.write({"shop.py": FIXED}).root)
    assert (done.code, done.json["passed"], done.json["depth"]) == (0, True, "short")
    assert "if total > 100:" in [each["after"].strip() for each in done.json["survivors"]]
    assert done.json["next"].startswith("look once")
    assert task_status(short.root).stage == "none"


def test_a_failing_finish_leaves_the_task_open_and_mutates_nothing(short):
    verdict = finish_task(short.state, SETTINGS, mutation_seconds=5)
    assert (verdict.passed, verdict.mutation) == (False, {})
    assert "fix the code, then `testgen finish`" in task_status(short.root).next


def test_neither_broken_mutation_nor_a_setting_that_was_passed_over_fails_the_verdict(short, monkeypatch):
    def broken(*_, **__):
        raise BackendError("the sandbox is gone")

    monkeypatch.setattr(survivors, "mutate_change", broken)
    verdict = finish_task(short.write({"shop.py": FIXED}).state, Settings(depth="full"), mutation_seconds=5)
    assert verdict.passed
    assert "Mutation: the sandbox is gone" in verdict.not_run
    assert kinds(verdict.warnings) == {"short_depth"}


def test_a_pull_request_gains_three_generated_files_which_are_all_that_a_clone_needs(
    short, tmp_path, monkeypatch
):
    short.write(
        {"shop.py": FIXED, ".testgen/tasks/fee/draft.py": "", ".testgen/tasks/fee/assumptions.md": ""}
    )
    short.state.save_part("reviews", rounds=[])
    short.commit()
    added = git(short, "diff", "--name-only", "--diff-filter=A", "HEAD~1").split()
    assert added == [
        ".testgen/.gitattributes",
        ".testgen/tasks/fee/lock.json",
        ".testgen/tasks/fee/task.json",
    ]
    assert git(short, "check-attr", "linguist-generated", *added).count(": true") == 3

    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "elsewhere"))
    short.git("clone", ".", tmp_path / "clone")
    clone = Site(tmp_path / "clone")
    verdict = clone.verify()
    assert (verdict.passed, verdict.warnings, verdict.depth) == (True, (), "short")
    assert git(clone, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("setting", "flag", "depth", "warns"),
    [
        ("", None, "full", False),
        ("short", None, "short", False),
        ("short", "full", "full", False),
        ("full", "short", "short", True),
    ],
)
def test_the_flag_chooses_the_depth_and_then_the_project(workspace, setting, flag, depth, warns):
    (workspace / "pyproject.toml").write_text(f"[tool.testgen]\ndepth = '{setting}'\n" * bool(setting))
    warnings = []
    assert start_task(FEE, workspace, load_settings(workspace), None, flag, warnings.append).depth == depth
    assert bool(warnings) == warns


def test_an_unknown_depth_is_refused_where_it_was_given(workspace):
    (workspace / "pyproject.toml").write_text("[tool.testgen]\ndepth = 'deep'\n")
    with pytest.raises(InputError, match=r"tool\.testgen\.depth: 'deep' is no depth"):
        load_settings(workspace)


HALF = "Write `half(n)`, which gives half of n.\n\n>>> half(4)\n2\n"
DRAFT = """from solution import half
def test_odd(): assert half(5) == 2
def test_large(): assert half(100) == 50
"""
FLOOR = "def half(n):\n    return n // 2\n"


def lock_with_witnesses(site):
    site.vet(
        HALF, ["def half(n): return n / 2", FLOOR, "# Shifted.\n" + FLOOR.replace("// 2", ">> 1")], DRAFT
    )
    with pytest.raises(InputError, match="until the suite is locked"):
        adopt_best_witness(site.state, SETTINGS)
    site.lock()


full = prepared(lock_with_witnesses)


def test_the_best_witness_is_a_start_and_no_evidence_for_itself(full):
    assert "`testgen witness --best`" in task_status(full.root).next
    assert cli("witness", "--best", "--json", cwd=full.root).json["witness"] == "w1.py"
    assert full.read("solution.py") == FLOOR
    verdict = full.verify()
    assert (verdict.passed, verdict.started_from, verdict.depth) == (True, "w1.py", "full")
    assert "1 agreed, 1 example. The work started from w1.py" in verdict.proved[-1]
    assert "own_evidence" not in kinds(verdict.warnings)
    assert "2 of 2 qualified" in full.appeal("test_large").grounds


def test_what_needed_the_adopted_witnesss_vote_is_no_longer_agreed(workspace):
    site = Site(workspace)
    site.vet(HALF, [FLOOR, "# Again.\n" + FLOOR], DRAFT)
    site.lock()
    adopt_best_witness(site.state, SETTINGS)
    verdict = site.verify()
    assert "agreed" not in verdict.proved[-1]
    assert " blocking tests and the held-back cases." in said(verdict.warnings, "own_evidence")


def test_adopting_keeps_what_was_written_unless_forced(full):
    full.write({"solution.py": "# mine"})
    with pytest.raises(InputError, match="--force"):
        adopt_best_witness(full.state, SETTINGS)
    assert (full.read("solution.py"), full.state.part("adopted")) == ("# mine", None)
    assert adopt_best_witness(full.state, SETTINGS, force=True).files == ["solution.py"]
