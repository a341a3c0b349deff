"""The tasks that `evolve` uses when it is given no others."""

import tomllib
from pathlib import Path
from typing import Any

from testgen.tasks import TaskEntry
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.suite_file import suite_entry

__all__ = ["builtin_tasks"]


def builtin_tasks() -> list[TaskEntry]:
    return [
        _entry(task, file)
        for file in sorted(Path(__file__).parent.glob("*.toml"))
        for task in tomllib.loads(file.read_text("utf-8"))["tasks"]
    ]


def _entry(task: dict[str, Any], file: Path) -> TaskEntry:
    wrong = [task["reference"].replace(old, new) for old, new in task["bugs"]]
    files = {"solution.py": wrong[0]} if file.stem == "debugging" else {}
    entry_point = task["reference"].removeprefix("def ").partition("(")[0]
    derived = {"category": file.stem, "entry_point": entry_point, "wrong_solutions": wrong, "files": files}
    return suite_entry(Fields(task | derived, file.name), file.parent)
