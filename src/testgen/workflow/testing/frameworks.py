"""Tell which test frameworks a project uses, without running anything."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.choose import PYTHONS, choose_framework
from testgen.frameworks.python.runner.launch import parse_command
from testgen.frameworks.python.signs import named_by_command
from testgen.support.errors import InputError
from testgen.support.files import read_json
from testgen.tasks.layout import inside
from testgen.workflow.paths import holding_tests, language_name, project_text
from testgen.workspace import Project
from testgen.workspace.listing import list_files

NODE_FRAMEWORKS = {"jest": "jest", "vitest": "vitest", "node": "node:test"}
"""By the name that --framework takes."""
_SCRIPTS = ("JavaScript", "TypeScript")
_SAMPLED = 40
_MAX_PACKAGES = 20
_SIGNS: dict[str, re.Pattern[str]] = {
    "vitest": re.compile(r"\bvitest\b"),
    "jest": re.compile(r"\bjest\b"),
    "node:test": re.compile(r"node:test|\bnode\b[^\n\"]{0,200} --test\b"),
}


@dataclass(frozen=True)
class FoundFramework:
    name: str
    folder: str = "."
    """Where it runs, relative to the project."""


def reporting_command(project: Project) -> str | None:
    """The test command, unless all that it starts is a Python framework, which TestGen can listen to."""
    command = project.test_command
    if not command or project.framework in PYTHONS:
        return None
    try:
        if project.framework or not named_by_command(project):
            return command
    except InputError:  # such as tox, which may still write a report
        return command
    if parse_command(command).argv[:1] in ((), ("python",)):
        return None
    # A script or a Makefile may run the tests of other languages too.
    tests = holding_tests(project.root, list_files(project.root))
    return command if any(language_name(path) not in ("Python", "Shell") for path in tests) else None


def for_python(project: Project) -> Project:
    """Without a framework or a command that is not Python's."""
    framework = project.framework if project.framework in PYTHONS else None
    command = None if reporting_command(project) else project.test_command
    return replace(project, framework=framework, test_command=command)


def find_frameworks(
    project: Project, files: Sequence[str], concerned: Collection[str]
) -> list[FoundFramework]:
    """Those that test the concerned files or, if none does, all that the project has."""
    tests = [path for path in files if language_name(path) and roles.is_test_side(project.root, path)]
    return list(_frameworks(project, files, tests, concerned)) or list(
        _frameworks(project, files, tests, tests)
    )


def _frameworks(
    project: Project, files: Sequence[str], tests: Sequence[str], concerned: Collection[str]
) -> Iterator[FoundFramework]:
    root, python, node = project.root, for_python(project), NODE_FRAMEWORKS.get(project.framework or "")
    is_named = python.framework or python.test_command
    if is_named or (not node and any(language_name(path) == "Python" for path in concerned)):
        yield FoundFramework(choose_framework(python).name)
    if is_named:
        return
    folders = {posixpath.dirname(path) for path in concerned if language_name(path) in _SCRIPTS}
    packages = {
        posixpath.dirname(path) or "." for path in files if posixpath.basename(path) == "package.json"
    }
    owners = {_nearest(folder, packages) for folder in folders}
    named = {
        folder: node or _for_node(root, folder, files, tests) for folder in sorted(owners)[:_MAX_PACKAGES]
    }
    if None in named.values():  # a workspace's packages are often tested from its root
        named["."] = _for_node(root, ".", files, tests)
    yield from (FoundFramework(name, folder) for folder, name in named.items() if name)


def _for_node(root: Path, folder: str, files: Sequence[str], tests: Sequence[str]) -> str | None:
    """By the test script, else by what the tests import, else by settings and dependencies."""
    package = _package(root, posixpath.join(folder, "package.json"))
    scripts = package.get("scripts")
    own = [p for p in tests if language_name(p) in _SCRIPTS and (folder == "." or p.startswith(f"{folder}/"))]
    sources = "\n".join(project_text(root, path) for path in own[:_SAMPLED])
    setups = [p for p in files if roles.is_set_up(p) and (posixpath.dirname(p) or ".") == folder]
    clues = (
        str(scripts.get("test", "")) if isinstance(scripts, dict) else "",
        " ".join(re.findall(r"""(?:from |require\()['"]([\w:@/]+)['"]""", sources)),
        " ".join([*setups, *package, str(package.get("devDependencies")), str(package.get("dependencies"))]),
    )
    return next((name for clue in clues for name, sign in _SIGNS.items() if sign.search(clue)), None)


def _nearest(folder: str, packages: Collection[str]) -> str:
    return next((str(above) for above in PurePosixPath(folder, "_").parents if str(above) in packages), ".")


def _package(root: Path, path: str) -> dict[str, object]:
    try:
        package = read_json(root / path) if inside(root, path) else {}
    except InputError:
        return {}
    return package if isinstance(package, dict) else {}
