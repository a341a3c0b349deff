"""Real repositories with a planted bug, through the command line."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from testgen.install import install
from tests.support import require_program, write_files
from tests.support.cli import cli
from tests.support.generation import Script, code, plan
from tests.support.model_server import ModelServer, chat_response
from tests.support.workflow import BUG, FIX, MEAN, MEDIAN, commit, contents, session, stats_project

SLASH_COMMANDS = [
    *("test-gen", "execute", "status", "plan", "session/start"),
    *("tools/context-gather", "tools/concept-enhanced", "tools/task-generate"),
]
NODE = {
    "vitest": (
        'import { test } from "vitest"; import assert from "node:assert"; import { max } from "./max.js";',
        "export",
    ),
    "jest": ('const assert = require("node:assert"); const { max } = require("./max.js");', ""),
    "node:test": (
        'import { test } from "node:test"; import assert from "node:assert"; import { max } from "./max.js";',
        "export",
    ),
}


def copying(tmp_path, name, text):
    """An agent that knows the right file."""
    (tmp_path / "right").write_text(text)
    return f"command:cp {shlex.quote(str(tmp_path / 'right'))} {name}"


@pytest.mark.slow
def test_pytest_from_test_gen_to_a_passing_execute(workspace, tmp_path):
    source = stats_project(workspace, acceptance=["median([1, 2, 3, 4]) returns 2.5"])
    before = contents(source)
    planned = cli("workflow", "test-gen", "WFS-x", "--json")
    assert (planned.code, planned.json["test_session_id"]) == (0, "WFS-test-x")
    assert re.findall(r"Phase (\d)/4", planned.err) == ["1", "2", "3", "4"]
    assert BUG in (workspace / "stats.py").read_text()
    agent = copying(tmp_path, "stats.py", MEAN + MEDIAN.replace(BUG, FIX))
    done = cli("workflow", "execute", "--agent", agent, "--examples-only", "--json")
    [task] = done.json["tasks"]
    assert (done.code, task["status"], task["changed_files"], len(task["bugs_found"])) == (
        0,
        "completed",
        ["stats.py"],
        1,
    )
    assert cli("workflow", "status", "--session", "WFS-test-x", "--check").code == 0
    assert contents(source) == before


def test_the_phases_are_commands_of_their_own(workspace):
    session(write_files(workspace, {"a.go": ""}), summaries={"IMPL-001": "Wrote a.go"})
    started = cli("workflow", "session", "start", "--new", "Test validation for WFS-x", "--json")
    assert started.json["session_id"] == "WFS-test-x"
    early = cli("workflow", "task-generate", "--json")
    assert (early.code, "context-gather" in early.json["error"]) == (2, True)
    for command in ("context-gather", "analyze", "task-generate"):
        assert cli("workflow", command, "--session", "WFS-test-x").code == 0
    assert "IMPL-001  pending" in cli("workflow", "status").out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--framework", "mocha"], "choose one of cargo, django"),
        (["--framework", "junit"], "--test-command"),
        (["--env-file", "missing.env"], "no such file"),
    ],
)
def test_a_mistyped_flag_is_an_error_before_anything_runs(workspace, flags, said):
    done = cli("workflow", "execute", *flags)
    assert (done.code, said in done.err) == (2, True)


def test_install_adds_the_commands_and_leaves_the_users_own_alone(workspace):
    write_files(workspace, {".claude/commands/workflow/plan.md": "mine"})
    install(workspace, ["claude"])
    texts = {
        name: (workspace / f".claude/commands/workflow/{name}.md").read_text() for name in SLASH_COMMANDS
    }
    assert texts.pop("plan") == "mine"
    assert all("Run `testgen workflow " in text for text in texts.values())
    assert "name: test-fix-agent" in (workspace / ".claude/agents/test-fix-agent.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", NODE)
def test_node_from_test_gen_to_a_passing_execute(workspace, tmp_path, name):
    require_program(name.partition(":")[0])
    head, export = NODE[name]
    source = f"{export} function max(a, b) {{ return a < b ? a : b; }}" + (
        "" if export else "exports.max = max;"
    )
    package = {"type": "module" if export else "commonjs", "scripts": {"test": name.replace(":", " --")}}
    config = 'import { defineConfig } from "vitest/config"; export default defineConfig({});'
    commit(
        workspace,
        {"package.json": json.dumps(package)} | ({"vitest.config.js": config} if name == "vitest" else {}),
    )
    commit(
        workspace,
        {"max.js": source, "max.test.js": f'{head} test("larger", () => assert.equal(max(1, 2), 2));'},
    )
    planned = cli("workflow", "test-gen", "--since", "HEAD~1", "--json")
    assert (planned.json["test_framework"], planned.json["analysis"]["tally"]) == (name, "1 failed")
    done = cli(
        "workflow", "execute", "--agent", copying(tmp_path, "max.js", source.replace("<", ">")), "--json"
    )
    assert (done.code, done.json["tasks"][0]["changed_files"]) == (0, ["max.js"])


@pytest.mark.slow
@pytest.mark.parametrize("command", [None, "python -m pytest --junitxml=reports/junit.xml"])
def test_unittest_and_a_command_from_test_gen_to_a_passing_execute(workspace, tmp_path, command):
    test = """
        import unittest, stats
        class Median(unittest.TestCase):
            def test_even(self):
                self.assertEqual(stats.median([1, 3]), 2)
    """
    commit(workspace, {"stats.py": MEAN})
    write_files(workspace, {"stats.py": MEAN + MEDIAN, "test_stats.py": test})
    flags = ["--json", *(["--framework", "junit", "--test-command", command] if command else [])]
    planned = cli("workflow", "test-gen", "--since", "HEAD", *flags).json
    assert (planned["test_framework"], planned["analysis"]["tally"]) == ("unittest", "1 failed")
    agent = copying(tmp_path, "stats.py", MEAN + MEDIAN.replace(BUG, FIX))
    done = cli("workflow", "execute", "--agent", agent, "--examples-only", *flags)
    assert (done.code, done.json["tasks"][0]["new_tests"][0]["suite"]) == (0, "test_median_requirements.py")


@pytest.mark.slow
def test_django_with_a_granted_variable_from_test_gen_to_a_passing_execute(workspace, tmp_path):
    pytest.importorskip("django")
    manage = """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """
    test = """
        from django.test import SimpleTestCase
        from shop import stats
        class Median(SimpleTestCase):
            def test_even(self):
                self.assertEqual(stats.median([1, 3]), 2)
    """
    settings = "import os\nSECRET_KEY = os.environ['SHOP_KEY']\n"
    commit(workspace, {"manage.py": manage, "settings.py": settings, "shop/__init__.py": ""})
    write_files(workspace, {"shop/stats.py": MEDIAN, "shop/tests.py": test})
    plan_it, grant = ("workflow", "test-gen", "--since", "HEAD"), ("--env", "SHOP_KEY=s3cret-value")
    assert "Grant it with --env SHOP_KEY" in cli(*plan_it).err
    planned = cli(*plan_it, *grant, "--json").json
    assert (planned["test_framework"], planned["analysis"]["tally"]) == ("django", "1 failed")
    assert planned["next_steps"][-1].endswith("--env SHOP_KEY=...")
    agent = copying(tmp_path, "shop/stats.py", MEDIAN.replace(BUG, FIX))
    [task] = cli("workflow", "execute", "--agent", agent, "--examples-only", *grant, "--json").json["tasks"]
    assert (task["status"], task["new_tests"][0]["suite"]) == (
        "completed",
        "shop/test_median_requirements.py",
    )
    assert not any(b"s3cret-value" in data for data in contents(workspace / ".workflow").values())


@pytest.mark.slow
def test_the_quixbugs_measurement_runs_the_workflow_and_resumes(tmp_path):
    right = "def double(n):\n    return n * 2"
    row = {
        "name": "double",
        "buggy_program": "def double(n):\n    return n * n",
        "docstring": '"""\nTwice n.\n\n>>> double(2)\n4\n"""',
        "solution": right,
        "tests": "assert double(713) == 1426",
    }
    (tmp_path / "data.jsonl").write_text(json.dumps(row))
    draft = code("from program import double\n\ndef test_double_three():\n    assert double(3) == 6")
    witnesses = [code(right), code("def double(n):\n    return n + n")]
    script = Script([plan("double", twice="correctness")], witnesses, {"correctness": [draft]}).replier()
    prompts = []

    def reply(received):
        prompts.append(prompt := received.body["messages"][-1]["content"])
        request = type("Request", (), {"prompt": prompt, "seed": len(prompts) % 2})
        return chat_response(code(right) if "You are the test-fix-agent" in prompt else script(request))

    with ModelServer(reply) as server:
        script_file = Path(__file__).parents[2] / "benchmarks/workflow_quixbugs.py"
        command = [
            sys.executable,
            script_file,
            "data.jsonl",
            "--out",
            "runs",
            "--model",
            "openai:x",
            "--base-url",
            server.url,
        ]
        first = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert re.findall(r"(\d) of 1 \|", first.stdout) == ["1", "1", "0", "0", "0"], first.stderr
    assert not any("713" in prompt for prompt in prompts)
    assert (
        subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        == first.stdout
    )
