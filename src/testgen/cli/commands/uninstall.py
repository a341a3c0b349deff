from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.install import Agents, User, report


def command(
    agent: Agents = None,
    user: User = False,
    force: Annotated[bool, typer.Option("--force", help="Remove TestGen's files even if edited.")] = False,
    as_json: options.Json = False,
) -> None:
    """Undo `testgen install`, for every agent unless you name one. Tasks and suites stay.

    Example: `testgen uninstall --user`
    """
    from testgen.install import AGENTS, uninstall

    changes = uninstall(None if user else Path.cwd(), agent or AGENTS, force=force)
    edited = any(change.action == "kept" for change in changes)
    report(changes, ["Files that were edited are kept. --force removes them."] * edited, as_json=as_json)
