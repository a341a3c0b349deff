"""Transcripts from the real programs, driven by a scripted loopback server through the real commands."""

import shlex
import sys
from pathlib import Path

import pytest

from testgen.agent_cli import PROGRAMS, run_process
from testgen.experiments.audit.auditing import audit
from tests.support import require_program
from tests.support.scripted_agents import ToolCall, agent_environment, agent_server, in_turn
from tests.support.transcripts import ASSUMPTIONS, TESTS, YES

pytestmark = pytest.mark.slow
SHELLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
}
TESTGEN = shlex.join([sys.executable, "-m", "testgen"])


def script_for(name):
    def shell(command):
        tool, key = SHELLS[name]
        return ToolCall(tool, {key: command} | ({"yield_time_ms": 120_000} if name == "codex" else {}))

    review = {
        "claude": [ToolCall("Agent", {"description": "review", "prompt": "Review the tests"})],
        "gemini": [ToolCall("invoke_agent", {"agent_name": "generalist", "prompt": "Review the tests"})],
    }
    main = in_turn(
        shell(f"cat > assumptions.md <<'E'\n{ASSUMPTIONS}E\n{TESTGEN} expand assumptions.md > draft.py"),
        shell(f"cat > draft.py <<'E'\n{TESTS}E\n{TESTGEN} vet task.md --tests draft.py"),
        *review.get(name, []),
        shell(f"{TESTGEN} lock"),
        shell(f"echo 'def f(n): return n' > solution.py; {TESTGEN} verify | head -20"),
        shell(f"sed -i 's/return n/return 2 * n/' solution.py && {TESTGEN} verify"),
        "Done.",
    )
    reviewer = in_turn(ToolCall("complete_task", {"result": {"response": YES}}) if name == "gemini" else YES)
    return lambda turn: main(turn) if "Double it" in turn.prompt else reviewer(turn)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("claude", []), ("gemini", ["review_verdict_unseen"]), ("codex", ["review_missing"])],
)
def test_a_real_session_is_judged_by_what_it_did(name, expected, workspace, tmp_path, testgen_home):
    require_program(name)
    (workspace / "task.md").write_text("Write `f(n)`, which doubles a number.\n\n>>> f(2)\n4\n")
    program = PROGRAMS[name]
    with agent_server(name, script_for(name)) as server:
        env = agent_environment(name, server, tmp_path / "home")
        env |= {"IS_SANDBOX": "1", "TESTGEN_HOME": str(testgen_home)}
        argv = [program.locate(), *program.work_args]
        finished = run_process(argv, stdin="Double it", cwd=workspace, env=env, timeout=600)
    (stream := tmp_path / "stream.txt").write_text(finished.stdout)
    for transcript in [stream, *Path(tmp_path, "home/.claude/projects").glob("*/*.jsonl")]:
        result = audit(transcript)
        assert [note.kind for note in result.findings + result.warnings] == expected
        assert (result.tests_passed, result.iteration_count, result.solution) == (True, 2, ("solution.py",))
