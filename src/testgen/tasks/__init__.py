"""Read tasks: descriptions, their examples, workspaces and task sets. Nothing here runs a task's code.

Names load on first use, because most commands need only the records and start-up time counts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from testgen.tasks.description import read_description
    from testgen.tasks.examples import find_examples
    from testgen.tasks.functions import find_functions
    from testgen.tasks.kinds import TASK_TYPES, task_type
    from testgen.tasks.paths import find_outputs, guess_solution
    from testgen.tasks.prohibitions import Prohibition, find_prohibitions
    from testgen.tasks.sets.harbor import HarborTask, is_harbor_task, read_harbor_task
    from testgen.tasks.sets.reader import pick_task, read_task_set
    from testgen.tasks.sets.records import AnswerKey, TaskEntry
    from testgen.tasks.survey import InputFile, Survey, survey_workspace

__all__ = [
    "TASK_TYPES",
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
    "InputFile",
    "Prohibition",
    "Survey",
    "Task",
    "TaskEntry",
    "find_examples",
    "find_functions",
    "find_outputs",
    "find_prohibitions",
    "guess_solution",
    "is_harbor_task",
    "pick_task",
    "read_description",
    "read_harbor_task",
    "read_task_set",
    "survey_workspace",
    "task_type",
]

_MODULES = {
    "description": ("read_description",),
    "examples": ("find_examples",),
    "functions": ("find_functions",),
    "kinds": ("TASK_TYPES", "task_type"),
    "paths": ("find_outputs", "guess_solution"),
    "prohibitions": ("Prohibition", "find_prohibitions"),
    "sets.harbor": ("HarborTask", "is_harbor_task", "read_harbor_task"),
    "sets.reader": ("pick_task", "read_task_set"),
    "sets.records": ("AnswerKey", "TaskEntry"),
    "survey": ("InputFile", "Survey", "survey_workspace"),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
