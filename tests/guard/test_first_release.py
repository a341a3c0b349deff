"""A task that version 0.1.0 vetted, locked and appealed goes on to its end. The fixture holds its files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from testgen.guard.tasks.lifecycle import finish_task
from tests.support.cli import cli
from tests.support.guarded import SETTINGS, Site, kinds, said

STORED = json.loads((Path(__file__).parents[1] / "fixtures/v1/locked_task.json").read_text())
DOUBLE = "\n\ndef double(n):\n    return n + n\n"


@pytest.fixture
def site(workspace, testgen_home):
    for name, text in STORED.items():
        place, _, path = name.partition("/")
        file = (workspace if place == "site" else testgen_home) / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace('"PYTHON"', json.dumps(sys.executable)))
    return Site(workspace)


def test_it_fails_until_the_work_is_done_and_then_finishes(site):
    assert not site.verify().passed
    site.write({"shop.py": site.read("shop.py") + DOUBLE})
    verdict = finish_task(site.state, SETTINGS)
    assert (verdict.findings, verdict.held_back.cases, verdict.held_back.ran) == ((), 16, True)
    assert verdict.counts("blocking")["passed"] == 4
    assert "zero is special" in said(verdict.warnings, "appeal")


def test_its_suite_and_the_old_tests_are_still_guarded(site):
    site.write({"shop.py": site.read("shop.py").replace("10", "11") + DOUBLE})
    site.edit("tests/test_price.py", "10", "11").edit("tests/test_double.py", "== -6", "< 0")
    assert kinds(site.verify().findings) == {"regression", "suite_changed"}


def test_its_witnesses_still_decide_an_appeal(site):
    assert site.appeal("test_negative").outcome == "code_wrong"
    assert cli("status", "--json").code == 0


def test_the_hooks_that_it_installed_still_guard_the_suite(site):
    command = json.loads(site.read(".claude/settings.json"))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    edit = {"file_path": str(site.root / "tests/test_double.py"), "content": ""}
    event = {"hook_event_name": "PreToolUse", "cwd": str(site.root), "tool_name": "Write", "tool_input": edit}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
    done = subprocess.run(
        ["sh", "-c", command],
        input=json.dumps(event),
        env=os.environ | path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
