"""The table of frameworks, and the choice among them."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import cast

from testgen.frameworks.parts import Part, find_parts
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
_FOUND_IN_PARTS = PROGRAMS.keys() - {"junit"}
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
    if project.test_command or project.framework not in (None, *_FOUND_IN_PARTS):
        return [(choose_framework(project), project)]
    outside = (
        [] if project.framework else [Part(kind.name, ".", kind.suffixes) for kind in _outsiders(project)]
    )
    is_python = bool(concerning) and all(path.endswith(".py") for path in concerning)
    if is_python and not (project.framework or outside):
        return [(choose_framework(project), project)]
    every, touched = find_parts(project.root, concerning, outside)
    if project.framework:
        kind = _load(project.framework)
        touched = [part for part in touched if part.suffixes == kind.suffixes]
        if not touched:
            return [(kind, project)]
    chosen = []
    for part in touched:
        apart = tuple(other.folder for other in every if other.is_inside(part))
        seen = replace(project, folder=part.folder, apart=apart)
        name = project.framework or part.framework
        chosen.append((_load(name) if name else choose_framework(seen), seen))
    return chosen


def choose_framework(project: Project) -> FrameworkClass:
    """The one that is named or that the test command starts, or else Python's."""
    if project.framework:
        return _load(project.framework)
    if project.test_command:
        from testgen.frameworks.python.signs import named_by_command

        if kind := next((kind for kind in map(_load, PROGRAMS) if kind.detect(project)), None):
            return kind
        if (outsiders := _outsiders(project)) and not named_by_command(project):
            return outsiders[0]
    return next(kind for kind in map(_load, PYTHONS) if kind.detect(project))


def _outsiders(project: Project) -> list[FrameworkClass]:
    """Those from other packages that take the project for theirs."""
    found = []
    for kind in map(_load, sorted(_from_outside())):
        try:
            found += [kind] * bool(kind.detect(project))
        except Exception as error:
            raise InputError(
                f"The framework {kind.name} fails in `detect` ({error!r}). Mend it, or name one with --framework."
            ) from None
    return found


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
    if name in FRAMEWORKS:
        kind: FrameworkClass = getattr(import_module(module), attribute)
        return kind
    from testgen.frameworks.junit.framework import JUnit

    try:
        outsider = getattr(import_module(module), attribute)
    except Exception as error:
        raise InputError(
            f"The framework {name} ({place}) does not load ({error!r}). Reinstall it, or remove it."
        ) from None
    is_sound = isinstance(outsider, type) and issubclass(outsider, JUnit) and outsider.name == name
    if not (is_sound and isinstance(outsider.suffixes, tuple) and all(outsider.suffixes or [""])):
        raise InputError(
            f"The framework {name} ({place}) must be a subclass of testgen.JUnit, with `name = {name!r}` "
            "and a tuple of `suffixes`. Mend it, or remove it."
        )
    return cast(FrameworkClass, outsider)
