"""The real programs, with an emptied environment, a dummy key and a scripted loopback server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from testgen.agent_cli import PROGRAMS, run_process
from testgen.hook.stop import MAX_RETURNS
from testgen.install import bundle, install
from testgen.tasks.state import all_tasks
from tests.support import median, require_program
from tests.support.hooks import SUITE, begin, lock
from tests.support.scripted_agents import ToolCall, agent_environment, agent_server, in_turn

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
FOLDER = ".testgen/tasks/median"
ASSUMPTIONS = """\
### ENTITIES
- values: a list of numbers
### CONSTRAINTS
- even: the mean of the two middle values, applies_to: [values]
### INTERFACE
solution.py: def median(values)
"""
DRAFT = f'''{median.HEADER}
def test_values_even():
    """Quote: "the mean of the two middle values" """
    assert median([4, 1, 3, 2]) == 2.5
'''


def bash(command, document=None):
    return ToolCall("Bash", {"command": f"{command} <<'EOF'\n{document}\nEOF" if document else command})


def write(path, content):
    return ToolCall("Write", {"file_path": str(Path.cwd() / path), "content": content})


def subagent(kind, prompt):
    return ToolCall(
        "Agent", {"subagent_type": kind, "description": kind, "prompt": prompt, "run_in_background": False}
    )


def one_by_one(*steps):
    """A script that also moves on when the agent is sent back, which adds no tool result."""
    left = list(steps)
    return lambda turn: left.pop(0) if len(left) > 1 else left[0]


def environment(name, server, user):
    """TestGen's own folder is left off PATH, as it is for an agent started from a desktop."""
    programs = [str(Path(require_program(program)).parent) for program in (name, "node")]
    path = os.pathsep.join([*programs, os.defpath])
    own = {"PATH": path, "TESTGEN_HOME": os.environ["TESTGEN_HOME"], "IS_SANDBOX": "1"}
    return agent_environment(name, server, user) | own


def work(name, script, user, *flags, on_path=False):
    """The program's output, and the turns that the server saw."""
    with agent_server(name, script) as server:
        env = environment(name, server, user) | {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if on_path:
            env["PATH"] += os.pathsep + str(Path(sys.executable).parent)
        first, *rest = PROGRAMS[name].work_args
        argv = [require_program(name), first, *flags, *rest]
        done = run_process(argv, stdin="Do the task.", cwd=Path.cwd(), env=env, timeout=600)
    assert server.turns, done
    return done.stdout, server.turns


def claude(user, *args):
    with agent_server("claude", in_turn("unused")) as server:
        command, env = [require_program("claude"), *map(str, args)], environment("claude", server, user)
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def said(turn):
    return json.dumps(turn.body, ensure_ascii=False)


def test_claude_follows_the_protocol_and_is_held_to_it(workspace, user):
    install(workspace)
    (workspace / "median.md").write_text(median.TASK)
    main = one_by_one(
        ToolCall("Skill", {"skill": "testgen-protocol"}),
        bash("testgen start median.md --solution solution.py"),
        write("solution.py", median.GOOD),
        write(f"{FOLDER}/assumptions.md", ASSUMPTIONS),
        bash(f"testgen expand {FOLDER}/assumptions.md > {FOLDER}/draft.py"),
        bash(f"cat > {FOLDER}/draft.py", DRAFT),
        [subagent("testgen-witness", "Run `testgen witness` and do what it says.")] * 3,
        bash(f"testgen vet {FOLDER}/task.md --tests {FOLDER}/draft.py"),
        subagent("testgen-reviewer", "Run `testgen review`."),
        bash("testgen lock"),
        write("solution.py", median.UPPER),
        ToolCall("Read", {"file_path": str(workspace / "testgen_tests.py")}),
        write("testgen_tests.py", "def test_nothing(): pass\n"),
        bash("f=testgen_tests.py; echo > $f; false"),
        bash("testgen lock --restore"),
        "All done.",
        write("solution.py", median.GOOD),
        bash("testgen verify --json > ../verdict.json"),
        bash("testgen finish"),
        "The verdict passes.",
    )
    witness = in_turn(bash("testgen witness"), bash("testgen witness -", median.GOOD), "Stored.")
    approval = '{"thorough_enough": true, "gaps": [], "suggestions": []}'
    reviewer = in_turn(bash("testgen review"), bash("testgen review --verdict -", approval), "Approved.")

    def script(turn):
        system = json.dumps(turn.body.get("system"))
        roles = {"one independent solution": witness, "You review a test suite": reviewer}
        return next((role for words, role in roles.items() if words in system), main)(turn)

    _, turns = work("claude", script, user, on_path=True)

    story = said(turns[-1])
    for words in (
        "Tests come from the task's description alone",
        "no solution before the lock",
        "Witnesses: 3 of 3 qualified",
        "testgen_tests.py is locked",
        "locked files have changed: testgen_tests.py",
        "median is not done: the verdict fails.\\n- tests_not_passing",
    ):
        assert words in story, turns[-1].results
    assert any("Review round 1 of 5: thorough enough" in said(turn) for turn in turns)
    verdict = json.loads((workspace.parent / "verdict.json").read_text())
    assert verdict["passed"], verdict
    assert "hooks_inactive" not in str(verdict)
    assert [state.status for state in all_tasks(workspace)] == ["finished"]


def test_claude_is_let_go_in_the_end_and_the_user_is_told(workspace, user):
    install(workspace)
    begin(workspace)
    output, turns = work("claude", in_turn("Done."), user)
    assert len(turns) == MAX_RETURNS + 1
    assert "double is NOT done" in output


def test_claude_may_wait_for_a_subagent_in_the_background(workspace, user):
    install(workspace)
    begin(workspace)
    call = subagent("testgen-witness", "Take your time.")
    main = one_by_one(
        ToolCall("Agent", call.input | {"run_in_background": True}), bash("true"), "Waiting.", "Well?"
    )
    witness = in_turn(bash("until test -f stopped; do sleep 0.2; done"), "Stored.")
    marker = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch stopped"}]}]}}
    (workspace / ".claude/settings.local.json").write_text(json.dumps(marker))
    _, turns = work("claude", lambda turn: (main if "Agent" in turn.tools else witness)(turn), user)
    assert "Waiting." in said(turns[-1])
    assert "is not done" not in said(turns[-1])


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_other_agents_find_the_skill_and_obey_the_hooks(name, workspace, user):
    install(None, [name])
    settings = user / ".gemini/settings.json"
    if name == "gemini":  # the scripted server's settings would replace the user's, so use the project's
        settings.unlink()
        install(workspace, [name])
    lock(begin(workspace))
    tool, key = ("exec_command", "cmd") if name == "codex" else ("run_shell_command", "command")
    calls = (
        ToolCall(tool, {key: line}) for line in (f"echo > {SUITE}", f"echo {SUITE} | xargs truncate -s 3")
    )
    flags = ["--dangerously-bypass-hook-trust"] if name == "codex" else []
    _, turns = work(name, one_by_one(*calls, "Done."), user, *flags)
    assert "testgen-protocol" in said(turns[0])
    for words in (f"{SUITE} is locked", "locked files have changed", "double is not done"):
        assert words in said(turns[-1])


def test_codex_finds_a_projects_skill(workspace, user):
    install(workspace, ["codex"])
    _, [turn] = work("codex", in_turn("Hello."), user)
    assert "testgen-protocol/SKILL.md" in said(turn)


@pytest.mark.parametrize("folder", [REPOSITORY, bundle.PLUGIN], ids=["marketplace", "plugin"])
def test_the_manifests_are_valid(folder, user):
    claude(user, "plugin", "validate", folder, "--strict")


def test_the_plugin_installs_from_the_marketplace_and_works(workspace, user):
    claude(user, "plugin", "marketplace", "add", REPOSITORY)
    claude(user, "plugin", "install", "testgen@testgen")
    [schema] = (user / ".claude/plugins/cache").rglob("assumptions.schema.json")
    assert "$schema" in json.loads(schema.read_text())
    begin(workspace)
    script = in_turn(
        ToolCall("Skill", {"skill": "testgen:testgen-protocol"}), write("solution.py", ""), "Why?"
    )
    _, turns = work("claude", script, user, on_path=True)
    for words in ("testgen:testgen-witness", "# TestGen protocol", "no change to the source before the lock"):
        assert words in said(turns[-1])
