"""Which language and framework a task's new tests are in, and where they go. For Python, each gives None."""

import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from testgen import roles
from testgen.frameworks.languages import SCRIPTS, TREE_SUFFIXES, language_of
from testgen.frameworks.parts import PYTHON, find_parts
from testgen.workspace.listing import list_files

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

SUFFIXES = {"vitest": ".ts", "jest": ".js", "node": ".js", "go": ".go", "cargo": ".rs"}
"""Of each framework's files, where the project has none to go by."""


def typical_source(root: Path, framework: str | None = None) -> str | None:
    """A file that stands for the project's code where no task names one. It need not exist."""
    if framework not in (None, *SUFFIXES):
        return None
    parts = find_parts(root)[0]
    if framework is None and PYTHON in parts:
        return None
    part = next((part for part in parts if framework in (None, part.framework)), None)
    suffix, folder = SUFFIXES[framework or parts[0].framework], part.folder if part else "."
    suffixes = SCRIPTS if suffix in SCRIPTS else (suffix,)
    own = [path for path in list_files(root) if path.endswith(suffixes) and (not part or part.holds(path))]
    sources = (path for path in own if roles.role(root, path) == roles.SOURCE and ".config." not in path)
    usual = posixpath.normpath(f"{folder}/{'src/lib' if suffix == '.rs' else 'solution'}{suffix}")
    return min(sources, key=lambda path: (path != usual, "src/" not in path, path.count("/")), default=usual)


def writer_for(root: Path, path: str, framework: str | None = None) -> "Writer | None":
    """For tests at this path, or of this file."""
    if not path.endswith(TREE_SUFFIXES):
        return None
    from testgen.frameworks.trees.language import TreeLanguage

    language = language_of(path)
    assert isinstance(language, TreeLanguage)
    test = f"{posixpath.splitext(path)[0]}.test{posixpath.splitext(path)[1]}"
    parts = () if framework else find_parts(root, [test])[1]
    return language.writer(
        framework or next((p.framework for p in parts if path.endswith(p.suffixes)), "node")
    )


def suite_near(root: Path, name: str, near: Sequence[str]) -> str | None:
    """Where a task's tests of the first of these files belong."""
    path = next((path for path in near if roles.is_code(path)), "")
    if not (writer := writer_for(root, path, framework="any")):
        return None
    return writer.place(root, name, path, list_files(root))
