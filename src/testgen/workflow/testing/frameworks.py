"""Tell which of the seam's frameworks the workflow runs, without running anything."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from testgen import roles
from testgen.frameworks.choose import PROGRAMS, PYTHONS, choose_framework, choose_frameworks
from testgen.frameworks.languages import SCRIPTS
from testgen.frameworks.node.scripts import read_package, read_script
from testgen.frameworks.python.runner.launch import parse_command
from testgen.frameworks.python.signs import named_by_command
from testgen.support.errors import InputError
from testgen.workflow.paths import holding_tests, language_name
from testgen.workspace import Project
from testgen.workspace.listing import list_files

REPORTING = "junit"
_SHOWN_AS = {"node": "node:test"}
_ASKS_FOR_A_REPORT = re.compile(r"[jx]unit|ctrf|\.xml\b|--json\b", re.I)


@dataclass(frozen=True)
class FoundFramework:
    name: str
    folder: str = "."
    """Where it runs, relative to the project."""


def settled(project: Project) -> Project:
    """A test command that TestGen cannot listen to, or only in part, counts by the report that it writes."""
    if not project.test_command or project.framework not in (None, *PROGRAMS):
        return project
    return project if _is_heard(project, project.test_command) else replace(project, framework=REPORTING)


def for_language(project: Project, path: str) -> Project:
    """Without a framework or a command that is another language's, or that only writes a report."""
    if not (project.framework or project.test_command):
        return project
    kind = choose_framework(project)
    is_its_own = path.endswith(kind.suffixes) and "listing" not in kind.lacks
    return project if is_its_own else replace(project, framework=None, test_command=None)


def concerning(project: Project, files: Sequence[str], sources: Collection[str]) -> list[str]:
    """What the seam is to choose by: the sources or, with none, the tests."""
    packages = tuple(p.removesuffix("package.json") for p in files if posixpath.basename(p) == "package.json")
    # A package that has no test yet is known for a part only by one that is to be written.
    scripts = (posixpath.splitext(p) for p in sources if p.endswith(SCRIPTS) and p.startswith(packages))
    unwritten = [f"{stem}.test{suffix}" for stem, suffix in scripts]
    return [*sources, *unwritten] or holding_tests(project.root, files)


def find_frameworks(project: Project, files: Sequence[str], sources: Collection[str]) -> list[FoundFramework]:
    """Those that test the sources or, if none does, all that the project has."""
    chosen = choose_frameworks(project, concerning(project, files, sources))
    tests = (path for path in files if path.endswith(".py") and roles.is_test_side(project.root, path))
    # The seam gives pytest any project for which it finds nothing else.
    has_python = (
        project.framework or project.test_command or any(p.endswith(".py") for p in (*sources, *tests))
    )
    return [
        FoundFramework(_SHOWN_AS.get(kind.name, kind.name), part.folder)
        for kind, part in chosen
        if has_python or kind.name not in PYTHONS
    ]


def _is_heard(project: Project, command: str) -> bool:
    try:
        kind = choose_framework(project)
        if project.framework:
            return kind.detect(project)
        if kind.name in PROGRAMS:
            script = read_script(read_package(project.root), command)
            return not (script.may_run_other_tests or _ASKS_FOR_A_REPORT.search(command))
        if kind.name not in PYTHONS or not named_by_command(project):
            return kind.name not in PYTHONS
    except InputError:  # such as tox, which may still write a report
        return False
    if parse_command(command).argv[:1] in ((), ("python",)):
        return True
    # A script or a Makefile may run the tests of other languages too.
    tests = holding_tests(project.root, list_files(project.root))
    return all(language_name(path) in ("Python", "Shell") for path in tests)
