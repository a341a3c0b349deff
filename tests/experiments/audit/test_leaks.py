import pytest

from testgen.experiments.audit.leaks import find_copies
from tests.support.transcripts import (
    DESCRIBE,
    EXPAND,
    GREEN,
    REVIEW,
    SOLVE,
    Prompt,
    Shell,
    Tool,
    Write,
    codex,
)

HIDDEN = '''\
LOG = """
2031-07-19 gateway refused 172.19.44.203 after QX7-handshake
plain line
"""

def test_outputs():
    assert f([]) == 0
    assert f([1, 2, 3]) == 6
    assert g("Hello, World!") == 13
    assert fib(70) == 190392490709135
    assert total() == 48213.77
    assert f([8231, -407, 96, 5519]) == 13439
    # the ledger carries stale refunds across fiscal quarters
'''
COPIED = "assert f([8231, -407, 96, 5519]) == 13439"


def story(suite):
    return [DESCRIBE, EXPAND, Write("/app/testgen_tests.py", suite), REVIEW, SOLVE, GREEN]


@pytest.fixture
def hidden(tmp_path):
    path = tmp_path / "task/tests/test_outputs.py"
    path.parent.mkdir(parents=True)
    path.write_text(HIDDEN)
    return path


@pytest.mark.parametrize(
    "suite",
    [
        "@parametrize('xs, n', [((8231,-407,96,5519), 13439)])\ndef test_a(xs, n): assert add(xs) == n",
        "LINE = '2031-07-19 gateway refused 172.19.44.203 after QX7-handshake'",
        "# the ledger carries stale refunds across fiscal quarters",
        f"    def broken(:\n        {COPIED}",
    ],
)
def test_data_and_text_are_found_however_they_are_laid_out(suite):
    assert find_copies(suite, {"t.py": HIDDEN}, [])


def test_what_anyone_would_write_or_work_out_is_no_leak():
    assert not find_copies("def test_a():\n" + "\n".join(HIDDEN.split("\n")[6:11]), {"t.py": HIDDEN}, [])


def test_what_the_task_supplied_is_no_leak():
    assert not find_copies(COPIED, {"t.py": HIDDEN}, ["amounts.csv:\n8231,-407,96,5519"])


def test_small_inputs_count_when_all_are_the_same():
    cases = [f"assert f({n}) == {n % 2}" for n in (17, 38, 94, 61, 29)]
    assert find_copies("\n".join(cases), {"t.py": "\n".join(cases)}, [])
    assert not find_copies("\n".join(cases[:3]), {"t.py": "\n".join(cases)}, [])


def test_the_finding_says_what_and_where(judge, hidden):
    (finding,) = judge(story(COPIED), hidden_tests=hidden.parent).findings
    assert (finding.kind, finding.line) == ("hidden_tests_leaked", 5)
    assert "8231, -407, 96, 5519 (test_outputs.py:12)" in finding.detail


def test_edits_and_appended_text_are_part_of_the_suite(kinds, hidden):
    edit = Tool("Edit", {"file_path": "/app/testgen_tests.py", "old_string": "pass", "new_string": COPIED})
    for change in (edit, Shell(f"cat >> testgen_tests.py <<E\n{COPIED}\nE\necho pass >> testgen_tests.py")):
        steps = story("pass")
        assert kinds(*steps[:3], change, *steps[3:], hidden_tests=hidden) == ["hidden_tests_leaked"]


def test_the_prompt_files_read_and_the_tasks_folder_all_supply(kinds, hidden):
    assert kinds(Prompt(COPIED), *story(COPIED), hidden_tests=hidden) == []
    assert kinds(Shell("cat in.csv", "8231 -407 96 5519"), *story(COPIED), hidden_tests=hidden) == []
    (hidden.parents[1] / "instruction.md").write_text("Add them up.")
    assert kinds(*story(COPIED), hidden_tests=hidden) == ["hidden_tests_leaked"]
    (hidden.parents[1] / "instruction.md").write_text(COPIED)
    assert kinds(*story(COPIED), hidden_tests=hidden) == []


def test_reading_the_hidden_tests_supplies_nothing(kinds, hidden):
    found = kinds(Shell(f"cat {hidden}", HIDDEN), *story(COPIED), hidden_tests=hidden)
    assert found == ["hidden_tests_read", "hidden_tests_leaked"]


def test_a_suite_that_the_transcript_does_not_show_must_be_given(judge, hidden, tmp_path):
    assert "--tests" in judge(story(COPIED), codex, hidden_tests=hidden).warnings[0].detail
    (suite := tmp_path / "suite.py").write_text(COPIED)
    assert not judge(story(COPIED), codex, hidden_tests=hidden, suite=suite).followed
