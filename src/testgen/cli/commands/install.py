import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say, table, warn

if TYPE_CHECKING:
    from testgen.install import FileUpdate

Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", metavar="NAME", help="claude, codex, gemini or all. May be repeated."),
]
User = Annotated[bool, typer.Option("--user", help="For all your projects, not just this one.")]
_TRUST = {
    "codex": "Codex runs hooks only once you trust them: start it here and enter /hooks.",
    "gemini": "Gemini CLI loads a project's skills and hooks only in a folder that you trust.",
}


def command(
    agent: Agents = None,
    user: User = False,
    workflow: Annotated[
        bool | None,
        typer.Option(
            "--workflow/--no-workflow",
            help="Claude Code's /workflow commands and their subagent. Default: as last time, and at first yes.",
        ),
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Give your agent the skill, the subagents and the hooks. Claude Code, unless you name another.

    Example: `testgen install --agent claude --agent codex`
    """
    from testgen.install import install

    changes = install(None if user else Path.cwd(), agent or ["claude"], force=force, workflow=workflow)
    warnings = _warnings(changes, ",".join(agent or ()).lower())
    report(changes, warnings, as_json=as_json)
    if not as_json:
        say("\nNext: restart your agent and give it a task as usual. `testgen doctor` checks the set-up.")


def report(changes: Sequence["FileUpdate"], warnings: Sequence[str], *, as_json: bool) -> None:
    if as_json:
        files = [{"path": _shown(change.path), "action": change.action} for change in changes]
        emit_json({"files": files, "warnings": warnings})
        return
    done = [(change.action, _shown(change.path)) for change in changes if change.action != "unchanged"]
    for line in table(done) or ["Already up to date." if changes else "TestGen is not installed here."]:
        say(line)
    for warning in warnings:
        warn(warning)


def _warnings(changes: Sequence["FileUpdate"], agents: str) -> list[str]:
    warnings = [
        f"{_shown(change.path)} is yours, or was edited, so it was left alone."
        + (
            " Delete it if you do not need it."
            if change.is_unwanted
            else " --force replaces it and keeps a backup."
        )
        for change in changes
        if change.action == "kept"
    ]
    if not shutil.which("testgen"):
        warnings.append(
            "`testgen` is not on PATH. The hooks and the skill will reach it through a launcher in TestGen's "
            "data folder; if you set TESTGEN_HOME, start the agent with it too."
        )
    return warnings + [note for name, note in _TRUST.items() if name in agents or "all" in agents]


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
