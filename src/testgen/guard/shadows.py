"""Find new files that Python would import in place of the solution, of pytest or of a library."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner.imports import site_folders
from testgen.guard.configuration import folders_above
from testgen.guard.lockfile import Lock
from testgen.guard.materials import imported_names
from testgen.guard.records import Tally
from testgen.workspace import Project

_TEST_TOOLS = frozenset({"pytest", "_pytest", "pluggy", "iniconfig", "unittest", "hypothesis"})
_MODULE = re.compile(r"\w+(?:\.pyc?|(?:\.[\w-]+)?\.(?:so|pyd))")


def top_level_modules(workspace: Path, suite: str) -> list[str]:
    """The modules and packages in the folders that pytest puts on the import path."""
    folders = [folder for folder in folders_above([suite]) if not _is_package(workspace / folder)]
    roots = dict.fromkeys([PurePosixPath("."), *folders, PurePosixPath("src")])
    return sorted(path for root in roots for path in _modules_in(workspace, root))


def check_shadows(lock: Lock, project: Project, tally: Tally) -> None:
    workspace, solution = project.root, PurePosixPath(lock.solution)
    sources = [path for path in lock.files if path.endswith(".py")]
    needed = _TEST_TOOLS | {name.partition(".")[0] for name in imported_names(workspace, sources)}
    new = sorted(set(top_level_modules(workspace, lock.suite)) - set(lock.modules))
    for path in (path for path in new if not solution.is_relative_to(path)):
        name = _name(path)
        if name in needed and (name in _TEST_TOOLS or is_library(name, project)):
            tally.fail(
                "config_changed", f"{path} is new, and shadows the module {name} that the tests use.", path
            )
        elif name in sys.stdlib_module_names:
            tally.warn("config_changed", f"{path} is new, and shadows the standard library's {name}.")
    if (workspace / solution).is_file() and solution.suffix == ".py":
        beside = set(_modules_in(workspace, solution.parent)) - {lock.solution, *lock.modules}
        for path in sorted(path for path in beside if _name(path) == solution.stem):
            tally.fail("config_changed", f"{path} shadows the solution, {solution}.", path)


def _modules_in(workspace: Path, folder: PurePosixPath) -> Iterator[str]:
    for entry in (workspace / folder).glob("*"):
        if _MODULE.fullmatch(entry.name) or (entry.name.isidentifier() and _is_package(entry)):
            yield str(folder / entry.name)


def _is_package(folder: Path) -> bool:
    return folder.name != "__pycache__" and any(_MODULE.fullmatch(f.name) for f in folder.glob("__init__.*"))


def _name(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]


def is_library(name: str, project: Project) -> bool:
    installed = (site / entry for site in site_folders(project.python) for entry in (name, f"{name}.py"))
    return name in sys.stdlib_module_names or any(path.exists() for path in installed)
