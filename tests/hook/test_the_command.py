import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from testgen.hook import answer, task, wire
from testgen.hook.presence import HEARTBEAT, hooks_installed
from testgen.hook.shell import split
from testgen.install import install
from testgen.support import config
from tests.support import write_files
from tests.support.cli import cli
from tests.support.hooks import SUITE, before, refusal

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["command", "path", "type"]), inner)
    ),
    max_leaves=5,
)
SHELL = st.lists(
    st.sampled_from([*"'\"`()<>|&;\\\n #-", "$(", "<<", "cat", "sh", "cd", "cp", "python", "-c", "-m"])
)
SHARING_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("data", [b"", b"{bad", b"[]", b"\xff\x00", b"[" * 100_000], ids=range(5))
def test_malformed_input_is_passed_over_in_silence(locked, data):
    result = cli("hook", stdin=data)
    assert (result.code, result.out, result.err) == (0, "", "")


@SHARING_FIXTURES
@given(st.sampled_from(["Bash", "Write", "Glob", "Read", "apply_patch"]), VALUES, VALUES)
def test_fields_of_any_type_are_no_fault(locked, tool, given, other):
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": given,
        "background_tasks": other,
    }
    assert not refusal(answer(json.dumps(event).encode()))


@SHARING_FIXTURES
@given(SHELL, st.sampled_from(["", " "]))
def test_any_shell_line_is_read_to_its_end(locked, pieces, gap):
    assert not refusal(before("Bash", command=gap.join(pieces)))


def test_deep_nesting_is_no_fault():
    assert split("$(" * 50_000 + "(" * 50_000) is not None


@given(st.dictionaries(st.text(), st.text() | st.dictionaries(st.text(), st.text())))
def test_its_json_agrees_with_the_standard_librarys(value):
    assert wire.loads(json.dumps(value).encode()) == json.loads(wire.dumps(value)) == value


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse"])
def test_a_tool_call_loads_nothing_slow(locked, workspace, name):
    (workspace / SUITE).write_text("changed")
    event = {"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": f"echo > {SUITE}"}}
    code = "import sys; old = {*sys.modules}; sys.argv[1:] = ['hook']; import testgen.__main__ as m\n"
    code += "try: m.main()\nfinally: print(*{*sys.modules} - old, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", code], input=json.dumps(event), capture_output=True, text=True
    )
    assert refusal(json.loads(done.stdout))
    assert not {"re", "json", "typing", "pathlib", "enum", "testgen.cli"} & set(done.stderr.split())


@pytest.mark.parametrize("record", ["active.json", "tasks/double/task.json", "tasks/double/lock.json"])
def test_a_newer_or_unreadable_record_does_not_silence_the_hooks(locked, workspace, record):
    path = workspace / ".testgen" / record
    for content in (
        json.dumps(json.loads(path.read_text()) | {"format": 99}),
        '{"format": 99}',
        "<<<<<<< HEAD",
    ):
        path.write_text(content)
        assert refusal(before("Write", file_path=SUITE))


def test_a_pointer_left_by_another_branch_is_no_task(locked, workspace):
    (workspace / ".testgen/active.json").write_text('{"format": 1, "task": "elsewhere"}')
    assert before("Write", file_path=SUITE) == {}


@pytest.mark.parametrize("variables", [{}, {"XDG_DATA_HOME": "/data"}, {"TESTGEN_HOME": "~/own"}])
def test_it_finds_the_same_home_as_the_commands(monkeypatch, tmp_path, variables):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("TESTGEN_HOME")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert task.home() == str(config.home())


def test_the_verdict_can_tell_that_hooks_are_installed_and_have_fired(
    started, workspace, tmp_path, monkeypatch
):
    for name in ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    write_files(tmp_path, {"plugged/.claude/settings.json": '{"enabledPlugins": {"testgen@testgen": true}}'})
    assert hooks_installed(tmp_path / "plugged")
    assert not hooks_installed(workspace)
    install(workspace, ["gemini"])
    assert hooks_installed(workspace)
    assert not (started.private / HEARTBEAT).exists()
    before("Read", file_path="README.md")
    assert (started.private / HEARTBEAT).exists()
