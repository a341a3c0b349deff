"""What holds for all commands at once, so that a new one is held to it too."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from typer.core import TyperOption

from testgen import __version__
from testgen.cli import app
from tests.support import require_program
from tests.support.commands import commands, parse

LEAVES = {path: command for path, command in commands().items() if not hasattr(command, "commands")}
# What a flag's value is called, where that rightly differs between commands.
VALUES = {
    "--network": {"NAME", None},
    "--out": {"FILE", "DIR"},
    "--tests": {"FILE", "DRAFT"},
    "--since": {"WHEN", "REF"},
    "--task": {"ID", "NAME", "PATH"},
}
# Needs a task, a session or a file, and so fails in an empty folder.
NEEDY = ["answer", "mutate", "review", "witness", "lock", "verify", "finish", "appeal x", "bench x"]
NEEDY += [
    f"{name} missing.md" for name in ("generate", "parse", "expand", "start", "wrap", "audit", "curves")
]
NEEDY += ["vet x --tests y", "run x --agent nop", "evolve --suite x", "hook --restore", "config --use x"]
NEEDY += [
    f"workflow {name}" for name in ("test-gen", "execute", "context-gather", "analyze", "task-generate")
]


@pytest.fixture
def call(workspace, capsys):
    """Run a command in this process, and return its exit code, output and errors."""
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *words: (app.run(words), *capsys.readouterr())
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.parametrize("path", commands(), ids=" ".join)
def test_help_explains_each_flag_and_has_an_example_that_parses(path, call, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    code, out, _ = call(*path, "--help")
    assert code == 0
    assert call("help", *path)[1] == out
    (example,) = re.findall(r"^Example: testgen (.*)", out, re.M)
    assert parse(shlex.split(re.split(r" [<>|] ", example)[0]))[: len(path)] == path
    assert all(len(line) <= 80 for line in out.splitlines() if example not in line)
    for parameter in commands()[path].params:
        assert parameter.help.endswith("."), parameter.name
        assert not isinstance(parameter, TyperOption) or parameter.opts[0] in out


def test_a_group_alone_lists_its_commands_by_job(call):
    assert re.findall(r"^(\S.*):$", call()[1], re.M) == [*app.GROUPS, "Options"]
    assert "  test-gen  " in call("workflow")[1]


def test_a_flag_takes_the_same_kind_of_value_everywhere():
    values = defaultdict(set)
    for command in LEAVES.values():
        for flag in (each for each in command.params if isinstance(each, TyperOption)):
            assert flag.is_flag or flag.metavar, flag.opts
            values[flag.opts[0]].add(flag.metavar)
    assert {flag: names for flag, names in values.items() if len(names) > 1} == VALUES


@pytest.mark.parametrize("path", LEAVES, ids=" ".join)
def test_bad_usage_is_exit_2_with_one_json_document_and_the_way_to_help(path, call):
    assert any("--json" in parameter.opts for parameter in LEAVES[path].params)
    code, out, err = call(*path, "--json", "--nonsense", "a", "b")
    assert code == json.loads(out)["exit_code"] == 2
    assert f"`testgen {' '.join(path)} --help`" in err


@pytest.mark.parametrize("line", NEEDY)
def test_missing_input_is_exit_2_with_one_json_document_and_writes_nothing(line, call, workspace):
    code, out, err = call(*line.split(), "--json")
    assert code == 2
    assert json.loads(out)["error"] in err
    assert "--help" not in err
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("line", ["status", "stats", "export", "config", "uninstall", "workflow status"])
def test_a_new_user_gets_one_json_document_from_a_command_that_needs_nothing(line, call):
    code, out, _ = call("--json", *line.split())
    assert code == 0
    assert "error" not in json.loads(out)


def test_the_version_and_a_bad_number_are_said_plainly(call):
    assert json.loads(call("--version", "--json")[1]) == {"version": __version__}
    assert "'--seed': give a valid integer. See" in call("generate", "--seed", "x")[2]


def in_a_terminal(command, typed=b"", **env):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    folder = Path(sys.executable).parent
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | env
    env |= {"TERM": "xterm", "PATH": f"{folder}{os.pathsep}{env['PATH']}"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("words", [["status", "--help"], ["vet", "missing.md", "--tests", "x"]])
def test_no_color_takes_the_colour_out_of_help_progress_and_errors(words, workspace):
    command, colour = [sys.executable, "-m", "testgen", *words], r"\x1b\[[\d;]*[1-9]\d*m"
    assert re.search(colour, in_a_terminal(command))
    assert not re.search(colour, in_a_terminal(command, NO_COLOR="1"))


@pytest.mark.slow
def test_tab_completes_commands_flags_values_and_files_in_bash(workspace):
    (workspace / "description.md").touch()
    lines = [
        "testgen --install-completion; source ~/.bashrc",
        'testgen() { if [ "$COMP_CWORD" ]; then command testgen; else echo "GOT $*"; fi; }',
        "testgen gen\tdesc\t--sandb\tland\t--task-type deb\t",
        "testgen work\tsess\tst\t--n\t",
        "exit\n",
    ]
    shown = in_a_terminal([require_program("bash"), "--norc"], "\n".join(lines).encode(), HOME=str(workspace))
    assert "GOT generate description.md --sandbox landlock --task-type debugging" in shown
    assert "GOT workflow session start --new" in shown
