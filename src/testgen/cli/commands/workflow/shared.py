"""What the workflow commands have in common."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from testgen.cli.output import emit_json, say, warn
from testgen.support.config import ProjectFlags, Settings
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.workflow.sessions.folders import Sessions
    from testgen.workflow.sessions.session import Session
    from testgen.workflow.testing import Tester

SessionId = Annotated[str | None, Option("--session", metavar="ID", help="Default: the active session.")]
RunTimeout = Annotated[
    float | None,
    Option(
        "--run-timeout",
        min=1,
        metavar="SECONDS",
        help="For one run of tests that are not Python's. Default: 600.",
    ),
]


def open_sessions() -> "Sessions":
    from testgen.workflow.sessions.folders import Sessions

    return Sessions.around(Path.cwd())


def make_tester(root: Path, settings: Settings, seconds: float | None = None) -> "Tester":
    """The flags are checked now: a typo is not a project whose tests cannot run."""
    from contextlib import suppress

    from testgen.frameworks.choose import choose_framework
    from testgen.sandbox import open_sandbox
    from testgen.support.errors import SandboxError
    from testgen.workflow.testing.tester import Tester

    tester = Tester(root, settings, seconds=seconds)
    if tester.project.framework:
        choose_framework(tester.project)
    if tester.only_reports and not settings.test_command:
        raise InputError("--framework junit: give the command that writes the report with --test-command.")
    if settings.sandbox != "auto":
        with suppress(SandboxError):
            open_sandbox(settings.sandbox)
    return tester


def repeated(flags: ProjectFlags) -> list[str]:
    """The flags as words for the next command, since a session keeps none. A variable's value may be a secret."""
    words = []
    for name, given in flags.items():
        for value in filter(None, given if isinstance(given, list) else [given]):
            shown = re.sub(r"(?s)=.*", "=...", str(value)) if name == "env" else str(value)
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [shown])]
    return words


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
