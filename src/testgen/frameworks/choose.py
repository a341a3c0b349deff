"""The table of frameworks, and the choice among them."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from testgen.frameworks.parts import find_parts
from testgen.frameworks.protocol import Framework, FrameworkClass
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.workspace import Project

PYTHONS = {
    "django": "testgen.frameworks.django.framework:Django",
    "unittest": "testgen.frameworks.unittest.framework:Unittest",
    "pytest": "testgen.frameworks.pytest.framework:Pytest",
}
"""The first to detect a project gets it. pytest takes any, so it comes last."""
PROGRAMS = {
    "vitest": "testgen.frameworks.node.framework:Vitest",
    "jest": "testgen.frameworks.node.framework:Jest",
    "node": "testgen.frameworks.node.framework:NodeTest",
    "go": "testgen.frameworks.go.framework:GoTest",
    "cargo": "testgen.frameworks.cargo.framework:Cargo",
    "junit": "testgen.frameworks.junit.framework:JUnit",
}
FRAMEWORKS = PYTHONS | PROGRAMS
ENTRY_POINTS = "testgen.frameworks"


@contextmanager
def open_framework(
    workspace: Path,
    settings: Settings,
    *,
    listener: Listener = ignore,
    leave_out: Collection[str] = (),
    commit: str = "",
    concerning: Collection[str] = (),
) -> Iterator[Framework]:
    """`leave_out` are paths that the copy lacks, and `commit` is the base's. Nothing starts until the first run.

    In a repository with several parts, it runs the tests of those that the `concerning` files bear on, or of all.
    """
    from testgen.sandbox import open_sandbox
    from testgen.workspace.environment import find_project

    project = find_project(workspace, settings, commit)
    chosen, sandbox = choose_frameworks(project, concerning), open_sandbox(settings.sandbox)
    with ExitStack() as opened:
        members = [
            opened.enter_context(closing(kind(part, sandbox, settings.test_timeout, listener, leave_out)))
            for kind, part in chosen
        ]
        if members[1:]:
            from testgen.frameworks.several import Several

            yield Several(members)
        else:
            yield members[0]


def choose_frameworks(
    project: Project, concerning: Collection[str] = ()
) -> list[tuple[FrameworkClass, Project]]:
    """Each with the project as it is to see it. A named framework or command stands alone."""
    is_python = bool(concerning) and all(path.endswith(".py") for path in concerning)
    if project.framework in PYTHONS or (is_python and not (project.framework or project.test_command)):
        return [(choose_framework(project), project)]
    if project.test_command:
        return [(choose_framework(project), project)]
    every, touched = find_parts(project.root, concerning)
    if project.framework:
        kind = _load(project.framework)
        suffixes = getattr(kind, "suffixes", ()) if project.framework != "junit" else ()
        touched = [part for part in touched if part.suffixes == suffixes]
        if not touched:
            return [(kind, project)]
    chosen = []
    for part in touched:
        apart = tuple(other.folder for other in every if other.is_inside(part))
        seen = replace(project, folder=part.folder, apart=apart)
        name = project.framework or part.framework
        chosen.append((_load(name) if name else choose_framework(seen, others=len(every) == 1), seen))
    return chosen


def choose_framework(project: Project, *, others: bool = False) -> FrameworkClass:
    """The one that is named or that the test command starts, or else an outsider among `others`, or Python's."""
    if project.framework:
        return _load(project.framework)
    names = [*(PROGRAMS if project.test_command else ()), *(_from_outside() if others else ()), *PYTHONS]
    return next(kind for kind in map(_load, names) if kind.detect(project))


@cache
def _from_outside() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {each.name: each.value for each in entry_points(group=ENTRY_POINTS) if each.name not in FRAMEWORKS}


def _load(name: str) -> FrameworkClass:
    if not (place := FRAMEWORKS.get(name) or _from_outside().get(name)):
        raise InputError(
            f"--framework {name}: choose one of {', '.join(sorted(FRAMEWORKS | _from_outside()))}."
        )
    module, _, attribute = place.partition(":")
    try:
        kind: FrameworkClass = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"The framework {name} does not load ({error}). Reinstall it, or remove it."
        ) from None
    return kind
