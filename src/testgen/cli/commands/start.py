from pathlib import Path

from testgen.cli import options
from testgen.cli.commands.status import show
from testgen.support.config import ProjectFlags, load_settings
from testgen.tasks.settings import remember


@options.runs_tests
def command(
    task: options.TaskFile,
    solution: options.Solution = None,
    task_type: options.TaskType = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Begin a task. Hooks guard it from now until `testgen finish`.

    Example: `testgen start task.md --env-file .env --service 5432`
    """
    from testgen.guard.tasks.lifecycle import start_task
    from testgen.guard.tasks.status import task_status
    from testgen.tasks.description import read_description

    workspace = Path.cwd()
    settings = load_settings(workspace, solution=solution, **flags)
    remember(start_task(read_description(task), workspace, settings, task_type), **flags)
    show(task_status(workspace), as_json=as_json)
