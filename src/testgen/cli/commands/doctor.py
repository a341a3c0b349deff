from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import Style, emit_json, say
from testgen.support.config import load_settings

_STYLES: dict[str, Style] = {"ok": "good", "warning": "note", "failed": "bad"}
_INDENT = " " * 22


def command(
    try_model: Annotated[
        bool, typer.Option("--try-model", help="Make one short call, downloading the model if need be.")
    ] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    python: options.Python = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Check the sandbox, the interpreter, the model and that the hooks fire. Exits 1 if one fails.

    Example: `testgen doctor`
    """
    from testgen.install.doctor import diagnose

    settings = load_settings(Path.cwd(), model=model, base_url=base_url, python=python, sandbox=sandbox)
    checks = diagnose(Path.cwd(), settings, try_model=try_model)
    ok = all(check.status != "failed" for check in checks)
    if as_json:
        emit_json({"ok": ok, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            text = f"{check.detail}\n{check.remedy}".strip().replace("\n", f"\n{_INDENT}")
            say(f"{check.status:<9}{check.name:<13}{text}", _STYLES[check.status])
    raise typer.Exit(0 if ok else 1)
