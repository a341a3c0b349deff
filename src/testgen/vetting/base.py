"""The untouched workspace, on which a test for new work has to fail."""

from testgen.frameworks.python.drafts.draft import defined_names
from testgen.frameworks.python.drafts.target import Target
from testgen.tasks.kinds import task_type
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.workspace import UNCHANGED, Change

UNTOUCHED = "(untouched)"


def untouched(target: Target, original: bytes | None, base: Change = UNCHANGED) -> Change:
    """The base, with the task's outputs removed. `original` is the solution file in it."""
    files = {path: data for path, data in base.files.items() if path not in target.inputs}
    files |= dict.fromkeys(target.outputs)
    files[target.task.solution] = None if _is_an_output(target, original) else original
    return Change(UNTOUCHED, files)


def _is_an_output(target: Target, original: bytes | None) -> bool:
    """Code that is already there is the task's starting point, unless it is plainly an earlier attempt."""
    if original is None or task_type(target.task.description) == "debugging":
        return False
    if not target.module:
        return True
    return target.task.solution == DEFAULT_SOLUTION and set(target.functions) <= defined_names(original)
