"""The real programs, with an emptied environment, a dummy key and a scripted loopback server.

Claude Code and Codex run their commands in their own sandboxes, and TESTGEN_HOME is the default, which both close.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from testgen import history
from testgen.agent_cli import PROGRAMS, run_process
from testgen.hook.stop import MAX_RETURNS
from testgen.install import bundle, install
from testgen.tasks.state import all_tasks
from tests.support import median, require_program
from tests.support.hooks import SUITE, begin, lock
from tests.support.scripted_agents import ToolCall, agent_environment, agent_server, in_turn
from tests.support.workflow import commit, git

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


CLAUDE_SANDBOX = {"sandbox": {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}}
ARGUMENTS = {
    "claude": (*PROGRAMS["claude"].work_args, "--settings", json.dumps(CLAUDE_SANDBOX)),
    # The user's folder of these tests lies in /tmp, which a real one does not.
    "codex": (*PROGRAMS["codex"].edit_args, "--config", "sandbox_workspace_write.exclude_slash_tmp=true"),
    "gemini": PROGRAMS["gemini"].work_args,  # Its sandbox is off by default, and needs an image.
}


@pytest.fixture(autouse=True)
def default_home(testgen_home, user, monkeypatch):
    monkeypatch.delenv("TESTGEN_HOME")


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
    own = {"PATH": os.pathsep.join([*programs, os.defpath]), "IS_SANDBOX": "1"}
    if name == "claude" and sys.platform == "linux":
        require_program("socat")
    if name == "codex":
        (temporary := user.with_name("tmp")).mkdir(exist_ok=True)
        own["TMPDIR"] = str(temporary)
    return agent_environment(name, server, user) | own


def work(name, script, user, *flags, on_path=False):
    """The program's output, and the turns that the server saw."""
    with agent_server(name, script) as server:
        env = environment(name, server, user) | {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if on_path:
            env["PATH"] += os.pathsep + str(Path(sys.executable).parent)
        first, *rest = ARGUMENTS[name]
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
        bash(f"testgen verify --json > {FOLDER}/said.json"),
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
    verdict = json.loads((workspace / FOLDER / "said.json").read_text())
    assert verdict["passed"], verdict
    assert "hooks_inactive" not in str(verdict)
    assert [state.status for state in all_tasks(workspace)] == ["finished"]
    assert list(workspace.glob(".testgen/private/*/witnesses"))
    [entry] = history.entries()  # as the dashboard finds it, outside the sandbox
    assert (entry.status, next(history.verdicts_of(entry))["passed"]) == ("finished", True)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_fix_in_a_repository_gets_its_verdict_inside_the_agents_sandbox(name, workspace, user):
    install(None, [name])
    old = "from calc import double\n\ndef test_zero():\n    assert double(0) == 0\n"
    commit(
        workspace, {"calc.py": "def double(n):\n    return n\n", "tests/test_old.py": old, "conftest.py": ""}
    )
    new = """\
from calc import double

def test_three():
    assert double(3) == 6
"""
    lines = (
        f"touch {user}/escaped",
        "echo 'Make double() double.' | testgen start - --solution calc.py",
        f"cat > tests/test_new.py <<'EOF'\n{new}EOF",
        "testgen lock --tests tests/test_new.py",
        "cat .testgen/private/*/vault.json",
    )
    fix = ("sed -i 's/return n/return 2 * n/' calc.py", "testgen verify", "testgen doctor")
    call = (
        bash
        if name == "claude"
        else lambda line: ToolCall("exec_command", {"cmd": line, "login": False, "yield_time_ms": 30_000})
    )
    flags = ["--dangerously-bypass-hook-trust"] if name == "codex" else []
    script = one_by_one(*map(call, lines), "Done.", *map(call, fix), "Done now.")
    _, turns = work(name, script, user, *flags, on_path=True)

    story = said(turns[-1])
    assert not (user / "escaped").exists()
    for words in (
        "Locked tests/test_new.py",
        "off limits",
        "the verdict fails.\\n- tests_not_passing",
        "PASSED",
    ):
        assert words in story, turns[-1].results
    assert "Done now." not in story  # The Stop hook, outside the sandbox, agreed with the command inside.
    assert "hooks_inactive" not in story
    assert [entry.locked for entry in history.entries()] == [True]
    assert "private" not in git(workspace, "status", "--porcelain", "-uall")


def test_a_short_task_holds_the_conversation_that_began_it_and_no_other(workspace, user):
    install(workspace)
    commit(workspace, {"calc.py": "def double(n):\n    return n\n", "conftest.py": ""})
    first = one_by_one(
        bash("testgen start - --depth short", "# Double\n\nMake double() double."),
        write("test_calc.py", "from calc import double\n\ndef test_three():\n    assert double(3) == 6\n"),
        "Done.",
        bash("testgen lock"),
        ToolCall("Bash", {"command": "sleep 5", "run_in_background": True}),
        "Question: shall I go on?",
    )
    output, turns = work("claude", first, user, on_path=True)
    assert "its suite is not locked yet" in said(turns[-1])
    assert "waits for a command in the background" in output

    assert len(work("claude", in_turn("The licence is MIT."), user)[1]) == 1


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
