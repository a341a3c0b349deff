"""Read tasks: descriptions, their examples, workspaces and task sets. Nothing here runs a task's code."""

from testgen.tasks.description import read_description
from testgen.tasks.examples import find_examples
from testgen.tasks.functions import find_functions
from testgen.tasks.interpreter import find_python
from testgen.tasks.paths import find_outputs, guess_solution
from testgen.tasks.records import (
    CallExample,
    CodeExample,
    CommandExample,
    Comparison,
    Description,
    Example,
    FileExample,
    Function,
    Task,
)
from testgen.tasks.sets.harbor import HarborTask, is_harbor_task, read_harbor_task
from testgen.tasks.sets.reader import pick_task, read_task_set
from testgen.tasks.sets.records import AnswerKey, TaskEntry

__all__ = [
    "AnswerKey",
    "CallExample",
    "CodeExample",
    "CommandExample",
    "Comparison",
    "Description",
    "Example",
    "FileExample",
    "Function",
    "HarborTask",
    "Task",
    "TaskEntry",
    "find_examples",
    "find_functions",
    "find_outputs",
    "find_python",
    "guess_solution",
    "is_harbor_task",
    "pick_task",
    "read_description",
    "read_harbor_task",
    "read_task_set",
]
