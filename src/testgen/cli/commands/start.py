from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.status import show
from testgen.cli.output import warn
from testgen.support.config import ProjectFlags, load_settings
from testgen.support.config.settings import flag_value
from testgen.tasks.settings import remember

Depth = Annotated[
    str | None,
    typer.Option(
        "--depth",
        metavar="DEPTH",
        help="short: failing tests, a lock and a verdict. full: witnesses, questions and a review too. "
        "Default: the project's setting, or full.",
        autocompletion=lambda: ["short", "full"],
    ),
]


@options.runs_tests
def command(
    task: Annotated[str | None, options.TASK] = None,
    depth: Depth = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="Which task this is. With no TASK, take up the open one of this name.",
        ),
    ] = None,
    solution: options.Solution = None,
    task_type: options.TaskType = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Begin a task. Hooks guard it from now until `testgen finish`.

    Example: `testgen start task.md --depth short`
    """
    from testgen.guard.tasks.lifecycle import described, start_task
    from testgen.guard.tasks.status import task_status

    workspace, depth = Path.cwd(), flag_value("depth", depth)
    settings = load_settings(workspace, solution=solution, **flags)
    description = described(workspace, task, name)
    remember(start_task(description, workspace, settings, task_type, depth, warn), **flags)
    show(task_status(workspace), as_json=as_json)
