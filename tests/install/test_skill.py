import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
import yaml

from testgen import __version__
from testgen.assumptions import expand, json_schema, parse_assumptions
from testgen.experiments.trials.wrap import wrap
from testgen.install import bundle, install
from tests.support.hooks import begin, refusal

SKILL = (bundle.PLUGIN / "skills/testgen-protocol/SKILL.md").read_text("utf-8")
EXAMPLE = re.sub("(?m)^   ", "", SKILL.split("```")[1])


@pytest.fixture
def skill(workspace):
    install(workspace)
    return workspace / ".claude/skills/testgen-protocol"


def off_path(command, stdin, **variables):
    """Run with only the system's programs on PATH."""
    env = {"PATH": os.defpath, "TESTGEN_HOME": os.environ["TESTGEN_HOME"]} | variables
    return subprocess.run(command, input=stdin, env=env, capture_output=True, encoding="utf-8")


def test_the_skill_is_short_and_portable():
    front = yaml.safe_load(SKILL.split("---")[1])
    assert (sorted(front), front["name"]) == (["description", "name"], "testgen-protocol")
    assert len(SKILL.splitlines()) < 60
    assert ".claude" not in SKILL


def test_neither_the_skill_nor_its_subagents_speak_of_one_language():
    agents = [path.read_text() for path in (bundle.PLUGIN / "agents").iterdir()]
    text = "".join([SKILL.partition("Beside this file")[0], *agents])
    assert re.findall(r"(?i)python|pytest|\.py\b|docstring|ValueError", text) == []


@pytest.mark.parametrize(("depth", "other"), [("short", "full"), ("full", "short")])
def test_a_wrapped_task_has_the_steps_of_one_depth(depth, other):
    text = wrap("Double it.", depth=depth)
    assert (f"--depth {depth}" in text, f"--depth {other}" in text, "--abandon" in text) == (
        True,
        False,
        True,
    )


def test_the_skill_names_only_real_commands_and_its_example_parses():
    named = set(re.findall(r"`testgen (\w+)", SKILL))
    assert [name for name in named if not find_spec(f"testgen.cli.commands.{name}")] == []
    assumptions = parse_assumptions(EXAMPLE, "example")
    assert (len(assumptions.cells), assumptions.warnings) == (1, ())
    assert "total(quantity)" in assumptions.interface


def test_the_plugin_has_the_packages_version_and_schema(skill):
    assert json.loads((bundle.PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == __version__
    assert json.loads((skill / "schemas/assumptions.schema.json").read_text()) == json_schema()


@pytest.mark.parametrize("flags", [[], ["-S"]], ids=["importable", "not importable"])
def test_the_scripts_work_under_any_python(skill, flags):
    parsed = off_path([sys.executable, *flags, skill / "parse_to_json.py"], EXAMPLE).stdout
    scaffold = off_path([sys.executable, *flags, skill / "expand_tests.py"], parsed).stdout
    assert scaffold == expand(parse_assumptions(EXAMPLE, "example"))


def test_with_no_testgen_at_all_a_script_says_so(skill, tmp_path):
    done = off_path([sys.executable, "-S", skill / "expand_tests.py"], EXAMPLE, TESTGEN_HOME=str(tmp_path))
    assert (done.returncode, "TestGen is not on PATH. Install it" in done.stderr) == (3, True)


def test_the_hook_works_off_path_and_without_testgen_complains_only_in_a_task(skill, workspace, tmp_path):
    command = ["sh", "-c", bundle.shipped_hooks("claude")["Stop"][0]["hooks"][0]["command"]]
    event = '{"hook_event_name": "Stop"}'
    assert off_path(command, event, TESTGEN_HOME=str(tmp_path)).returncode == 0
    begin(workspace)
    assert off_path(command, event, TESTGEN_HOME=str(tmp_path)).returncode == 1
    assert refusal(json.loads(off_path(command, event).stdout))
