"""The untouched workspace, on which a test for new work has to fail."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from testgen.tasks import task_type
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.markup import parse_python
from testgen.vetting.subject import Subject
from testgen.workspace import Change

UNTOUCHED = "(untouched)"
_MAX_RELATED_FILES = 20
_NOT_SEARCHED = {"node_modules", "site-packages", "venv", "env", "build", "dist", "__pycache__"}


def untouched(subject: Subject, original: bytes | None) -> Change:
    """The workspace as the task found it, with the task's outputs removed."""
    files: dict[str, bytes | None] = dict.fromkeys(subject.outputs)
    files[subject.task.solution] = None if _is_an_output(subject, original) else original
    return Change(UNTOUCHED, files)


def related_tests(subject: Subject, baseline: Change) -> list[str]:
    """The project's own test files that mention the solution's module or something that it defines."""
    original = baseline.files.get(subject.task.solution)
    if not original or not subject.module:
        return []
    names = {PurePosixPath(subject.task.solution).stem, *_defined(original)}
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b".encode())
    root = subject.task.workspace
    counts = {
        path.relative_to(root).as_posix(): len(mention.findall(path.read_bytes()))
        for path in _test_files(root)
    }
    found = [path for path, count in counts.items() if count and path != subject.suite]
    return sorted(sorted(found, key=lambda path: -counts[path])[:_MAX_RELATED_FILES])


def _is_an_output(subject: Subject, original: bytes | None) -> bool:
    """Code that is already there is the task's starting point, unless it is plainly an earlier attempt."""
    if original is None or task_type(subject.task.description) == "debugging":
        return False
    if not subject.module:
        return True
    return subject.task.solution == DEFAULT_SOLUTION and set(subject.functions) <= _defined(original)


def _defined(source: bytes) -> set[str]:
    tree = parse_python(source.decode(errors="replace").lstrip("\ufeff"))
    definitions = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return {node.name for node in tree.body if isinstance(node, definitions)} if tree else set()


def _test_files(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _NOT_SEARCHED
        )
        paths = (
            Path(parent, name) for name in sorted(names) if re.fullmatch(r"test_.*\.py|.*_test\.py", name)
        )
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
