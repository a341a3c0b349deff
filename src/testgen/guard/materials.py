"""Find the files that a suite stands on: its helpers, and the input files that it reads."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner.settings import CONFIG_FILES
from testgen.guard.configuration import folders_above
from testgen.guard.seals import content
from testgen.tasks import Task
from testgen.tasks.markup import parse_python
from testgen.tasks.paths import mentions, relative_path

_TEST_CODE = re.compile(r"(?:^|/)(?:tests?/|testing/|test_[^/]*$)|_tests?\.py$")
_SUPPORT_NAME = re.compile(
    r"(?:^|_)(?:test\w*|helpers?|fixtures?|oracle|reference|support|checks?)(?:_|\.py$)"
)
_DATA = re.compile(
    r"\.(?:csv|tsv|jsonl?|ndjson|txt|log|xml|parquet|xlsx?|sqlite3?|db|dat|np[yz]|fasta)$", re.I
)
_MAX_PATH_CHARS = 255


def is_test_code(path: str) -> bool:
    return path.endswith(".py") and bool(_TEST_CODE.search(path))


def imported_names(workspace: Path, paths: Iterable[str]) -> set[str]:
    """The dotted names that these files import, relative imports aside."""
    return {name for path in paths for name in _imports(_tree(workspace, path)) if not name.startswith(".")}


def find_helpers(task: Task, sources: Collection[str], existing: Collection[str]) -> list[str]:
    """Test code that the sources import, directly or not. The project's own code stays free to change."""
    found, waiting = set(sources), list(sources)
    used_by_solution = {name.partition(".")[0] for name in imported_names(task.workspace, [task.solution])}
    while waiting:
        for path in _imported_files(task.workspace, waiting.pop(), existing):
            stem = PurePosixPath(path).stem
            is_support = "/" not in path and _SUPPORT_NAME.search(path) and stem not in task.description
            if path not in found and (is_test_code(path) or (is_support and stem not in used_by_solution)):
                found.add(path)
                waiting.append(path)
    return sorted(found - {*sources, task.solution})


def find_inputs(
    task: Task, sources: Collection[str], existing: Collection[str], read: Iterable[str]
) -> list[str]:
    """Files that the tests name or were seen to read, and data that the description says is read."""
    roles: dict[str | None, set[str | None]] = {}
    for mention in mentions(task.description):
        roles.setdefault(relative_path(mention.path, task.workspace), set()).add(mention.role)
    described = {path for path, said in roles.items() if path and "reads" in said and _DATA.search(path)}
    written = {path for path, said in roles.items() if said & {"makes", "edits"}}
    named = {path for source in sources for path in _named_files(task.workspace, source, existing)}
    return sorted(
        path
        for path in {*described, *named, *read} - written - {task.solution}
        if path in existing
        and not path.endswith((".py", ".pyc"))
        and posixpath.basename(path) not in CONFIG_FILES
    )


def _tree(workspace: Path, path: str) -> ast.Module:
    text = (content(workspace, path) or b"").decode("utf-8-sig", "replace")
    return parse_python(text) or ast.Module([], [])


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                base = "." * level + (module or "")
                yield from (base, *(f"{base}.{alias.name}" for alias in aliases))
            case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
                yield from _strings(value)


def _imported_files(workspace: Path, source: str, existing: Collection[str]) -> Iterator[str]:
    folders = folders_above([source])
    for name in _imports(_tree(workspace, source)):
        stems = (folder.joinpath(*name.split(".")) for folder in folders)
        paths = (f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
        yield from (path for path in paths if path in existing)


def _strings(tree: ast.AST) -> set[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str) and 0 < len(value) <= _MAX_PATH_CHARS}


def _named_files(workspace: Path, source: str, existing: Collection[str]) -> Iterator[str]:
    """A path may be spelled whole or in pieces, and a folder of fixtures stands for all that it holds."""
    words = {word.removeprefix("./").strip("/") for word in _strings(_tree(workspace, source))}
    words |= {part for word in words for part in word.split("/")}
    bases = [folder.parts for folder in folders_above([source])]
    for path in existing:
        parts = tuple(path.split("/"))
        for rest in (parts[len(base) :] for base in bases if parts[: len(base)] == base):
            in_named_folder = len(rest) > 1 and set(rest[:-1]) <= words
            if set(rest) <= words or (in_named_folder and (_TEST_CODE.search(path) or _DATA.search(path))):
                yield path
