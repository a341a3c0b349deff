"""What the workflow commands have in common."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from testgen.cli.output import emit_json, say, warn
from testgen.support.config import Settings

if TYPE_CHECKING:
    from testgen.workflow.sessions import Session, Sessions
    from testgen.workflow.testing import Tester

SessionId = Annotated[str | None, Option("--session", metavar="ID", help="Default: the active session.")]
TestCommand = Annotated[
    str | None,
    Option(
        "--test-command",
        envvar="TESTGEN_TEST_COMMAND",
        metavar="COMMAND",
        help="Run the tests with this shell command, which must write JUnit XML or CTRF.",
    ),
]
RunTimeout = Annotated[
    float | None,
    Option(
        "--run-timeout", min=1, metavar="SECONDS", help="For one run of anything but pytest. Default: 600."
    ),
]


def open_sessions() -> "Sessions":
    from testgen.workflow.sessions import Sessions

    return Sessions.around(Path.cwd())


def make_tester(root: Path, settings: Settings, command: str | None, seconds: float | None) -> "Tester":
    """The interpreter and the sandbox's name are checked now: a typo is not a project whose tests cannot run."""
    from contextlib import suppress

    from testgen.sandbox import open_sandbox
    from testgen.support.errors import SandboxError
    from testgen.workflow.testing.tester import RUN_SECONDS, Tester
    from testgen.workspace.interpreter import find_python

    find_python(root, settings.python)
    if settings.sandbox != "auto":
        with suppress(SandboxError):
            open_sandbox(settings.sandbox)
    return Tester(root, settings, command=(command or "").strip() or None, seconds=seconds or RUN_SECONDS)


def next_command(name: str, session: "Session", *more: str) -> str:
    return shlex.join(["testgen", "workflow", name, "--session", session.id, *more])


def finish(
    document: dict[str, object],
    lines: Sequence[str],
    steps: Sequence[str],
    warnings: Sequence[str],
    as_json: bool,
) -> None:
    for warning in warnings:
        warn(warning)
    if as_json:
        emit_json(document | {"warnings": list(warnings), "next_steps": list(steps)})
        return
    for number, line in enumerate(lines):
        say(line, None if number else "bold")
    for number, step in enumerate(steps):
        say(f"{'Then' if number else 'Next'}: {step}")
