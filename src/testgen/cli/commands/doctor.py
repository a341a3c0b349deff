from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from testgen.cli import options
from testgen.cli.output import Style, emit_json, say
from testgen.support.errors import InputError

_STYLES: dict[str, Style] = {"ok": "good", "warning": "note", "failed": "bad"}
_INDENT = " " * 22


@options.runs_tests
def command(
    outside: Annotated[
        bool,
        typer.Option(
            "--outside", help="Run the sample of the project's tests with no sandbox too, and compare."
        ),
    ] = False,
    try_model: Annotated[
        bool, typer.Option("--try-model", help="Make one short call, downloading the model if need be.")
    ] = False,
    rely_on_agent: Annotated[
        bool | None,
        typer.Option(
            "--rely-on-agent/--no-rely-on-agent",
            help="From now on, let the agent's own sandbox do where TestGen's cannot start inside it, as on macOS.",
        ),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Check the sandbox, the toolchain, the project's tests, the model and the hooks. Exits 1 if one fails.

    Example: `testgen doctor --env-file .env --service 5432`
    """
    from testgen.install.doctor import diagnose
    from testgen.sandbox import agents_own
    from testgen.tasks.settings import settings_for
    from testgen.tasks.state import active_task

    if rely_on_agent is not None:
        agents_own.rely_on(rely_on_agent)
    workspace, state = Path.cwd(), None
    with suppress(InputError):  # A damaged task is one of the things that the checks report.
        state = active_task(workspace)
    settings = settings_for(workspace, state, model=model, base_url=base_url, **flags)
    suite: dict[str, bytes | None] = {}
    with suppress(InputError):
        suite = {path: state.base.read(path) for path in state.suite_files} if state else {}
    checks = diagnose(workspace, settings, try_model=try_model, outside=outside, suite=suite)
    ok = all(check.status != "failed" for check in checks)
    if as_json:
        emit_json({"ok": ok, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            text = f"{check.detail}\n{check.remedy}".strip().replace("\n", f"\n{_INDENT}")
            say(f"{check.status:<9}{check.name:<13}{text}", _STYLES[check.status])
    raise typer.Exit(0 if ok else 1)
