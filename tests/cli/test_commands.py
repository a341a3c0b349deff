import os
import pty
import subprocess
import sys

import pytest

from tests.support import write_files
from tests.support.cli import cli, plain_pytest
from tests.support.median import GOOD, TASK, lay_out, median

VET = ("vet", "task.md", "--tests", "draft.py", "--witnesses", "witnesses")
ASSUMPTIONS = "### ENTITIES\n- sku: a code\n### CONSTRAINTS\n- required: not empty, applies_to: [sku]\n"


def test_vet_then_answer_with_a_negative_number(workspace):
    lay_out(workspace, "def test_one():\n    assert median([4]) == 4\n", [GOOD, median(empty="return -1")])
    result = cli(*VET, "--json")
    assert result.code == 0
    assert {"id": "draft.py::test_one", "evidence": "agreed", "blocking": True}.items() <= next(
        test for test in result.json["tests"] if test["id"].startswith("draft")
    ).items()
    (question,) = result.json["questions"]
    assert (question["call"], question["test"]) == ("median([])", None)
    assert "median([]) == -1" in cli("answer", question["id"], "-1", "--json").out


def test_vet_exits_1_without_a_blocking_test(workspace):
    lay_out(workspace)
    result = cli("vet", "-", "--tests", "draft.py", stdin=TASK.split("    >>>")[0])
    assert result.code == 1
    assert "no blocking test" in result.out


def test_in_a_terminal_vet_asks(workspace):
    lay_out(workspace, "", [GOOD, median(empty="return 0")])
    ours, theirs = pty.openpty()
    os.write(ours, b"3\nraises KeyError\n")
    subprocess.run(
        [sys.executable, "-m", "testgen", *VET], stdin=theirs, stderr=theirs, check=True, timeout=120
    )
    os.close(theirs)
    shown = b""
    while b"outside the task" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    assert b"3. something else" in shown
    assert "pytest.raises(KeyError)" in (workspace / "testgen_tests.py").read_text()


@pytest.mark.parametrize(
    "args", [("vet", "missing.md", "--tests", "x"), ("vet", "--nonsense"), ("nonsense",), ("answer",)]
)
def test_bad_input_is_exit_2_and_one_json_document(workspace, args):
    result = cli(*args, "--json")
    assert result.code == 2
    assert result.json["error"] in result.err


def test_escape_codes_from_a_draft_do_not_reach_the_terminal(workspace):
    lay_out(
        workspace, "def test_a():\n    '''\\x1b[2J[bold]hi'''\n    assert median([1]) == 5\n", [GOOD, GOOD]
    )
    result = cli(*VET)
    assert "\\x1b[2J[bold]hi" in result.out
    assert "\x1b" not in result.out + (workspace / "testgen_tests.py").read_text()


def test_parse_and_expand_are_filters_and_an_unfilled_scaffold_fails(workspace):
    parsed = cli("parse", stdin=ASSUMPTIONS)
    assert parsed.json["constraints"] == [
        {"id": "required", "description": "not empty", "applies_to": ["sku"]}
    ]
    scaffold = cli("expand", stdin=parsed.out).out
    assert scaffold == cli("expand", stdin=ASSUMPTIONS.encode("utf-16")).out
    (workspace / "test_it.py").write_text(scaffold)
    assert "1 failed" in plain_pytest().out


def test_mutate_lists_survivors_and_can_gate_on_the_score(workspace):
    suite = "from solution import big\ndef test_big():\n    assert big(50) and not big(0)\n"
    write_files(workspace, {"solution.py": "def big(n):\n    return n > 10\n", "testgen_tests.py": suite})
    result = cli("mutate", "--json")
    assert result.code == 0
    assert result.json["killed"] + len(result.json["survivors"]) == result.json["mutants"]
    gated = cli("mutate", "--fail-under", "100")
    assert gated.code == 1
    assert "+    return n >= 10" in gated.out
