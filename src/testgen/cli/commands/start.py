from pathlib import Path

from testgen import guard, tasks
from testgen.cli import options
from testgen.cli.commands.status import show
from testgen.support.config import load_settings


def command(task: options.TaskFile, solution: options.Solution = None, as_json: options.Json = False) -> None:
    """Begin a task. Hooks guard it from now until `testgen finish`.

    Example: `testgen start task.md --solution src/stats/median.py`
    """
    workspace = Path.cwd()
    guard.start_task(tasks.read_description(task), workspace, load_settings(workspace, solution=solution))
    show(guard.task_status(workspace), as_json=as_json)
