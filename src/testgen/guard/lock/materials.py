"""Find what a suite stands on outside the test folders. Whatever lies inside them is test side anyway."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from testgen import roles
from testgen.frameworks.languages import language_of
from testgen.tasks.paths import mentions, relative_path
from testgen.tasks.records import Task

_HELPER_NAME = re.compile(
    r"(?:^|_)(?:test\w*|helpers?|fixtures?|oracle|reference|support|checks?)(?:_|\.\w+$)"
)
_DATA = re.compile(
    r"\.(?:csv|tsv|jsonl?|ndjson|txt|log|xml|parquet|xlsx?|sqlite3?|db|dat|np[yz]|fasta)$", re.I
)


def find_helpers(task: Task, sources: Collection[str]) -> list[str]:
    """Helpers at the top of the workspace that these files import, directly or not, and the solution does not."""
    root = task.workspace
    found, waiting = set(sources), list(sources)
    used = {task.solution, *language_of(task.solution).imported_files(root, task.solution)}
    while waiting:
        source = waiting.pop()
        for path in set(language_of(source).imported_files(root, source)) - found - used:
            is_named = "/" not in path and _HELPER_NAME.search(path)
            if roles.is_test_side(root, path) or (
                is_named and PurePosixPath(path).stem not in task.description
            ):
                found.add(path)
                waiting.append(path)
    return sorted(path for path in found - set(sources) if not roles.is_test_side(root, path))


def described_files(task: Task) -> tuple[set[str], set[str]]:
    """The data that the description says is read, and the files that it says are written."""
    said = [(relative_path(each.path, task.workspace), each.role) for each in mentions(task.description)]
    written = {path for path, role in said if path and role in ("makes", "edits")}
    read = {path for path, role in said if path and role == "reads" and _DATA.search(path)} - written
    return {path for path in read if (task.workspace / path).is_file()}, written
