"""The untouched workspace, on which a test for new work has to fail."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.drafts.target import Target
from testgen.tasks import task_type
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.markup import parse_python
from testgen.workspace import Change

UNTOUCHED = "(untouched)"
_MAX_RELATED_FILES = 20
_NOT_SEARCHED = {"node_modules", "site-packages", "venv", "env", "build", "dist", "__pycache__"}


def untouched(target: Target, original: bytes | None) -> Change:
    """The workspace as the task found it, with the task's outputs removed."""
    files: dict[str, bytes | None] = dict.fromkeys(target.outputs)
    files[target.task.solution] = None if _is_an_output(target, original) else original
    return Change(UNTOUCHED, files)


def related_tests(target: Target, baseline: Change) -> list[str]:
    """The project's own test files that mention the solution's module or something that it defines."""
    original = baseline.files.get(target.task.solution)
    if not original or not target.module:
        return []
    names = {PurePosixPath(target.task.solution).stem, *_defined(original)}
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b".encode())
    root = target.task.workspace
    counts = {
        path.relative_to(root).as_posix(): len(mention.findall(path.read_bytes()))
        for path in _test_files(root)
    }
    found = [path for path, count in counts.items() if count and path != target.suite]
    return sorted(sorted(found, key=lambda path: -counts[path])[:_MAX_RELATED_FILES])


def _is_an_output(target: Target, original: bytes | None) -> bool:
    """Code that is already there is the task's starting point, unless it is plainly an earlier attempt."""
    if original is None or task_type(target.task.description) == "debugging":
        return False
    if not target.module:
        return True
    return target.task.solution == DEFAULT_SOLUTION and set(target.functions) <= _defined(original)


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
