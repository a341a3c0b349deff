"""The table of frameworks, and the choice among them."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from testgen.frameworks.protocol import Framework, FrameworkClass
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.workspace import Project

FRAMEWORKS = {
    "django": "testgen.frameworks.django.framework:Django",
    "unittest": "testgen.frameworks.unittest.framework:Unittest",
    "pytest": "testgen.frameworks.pytest.framework:Pytest",
}
"""The first to detect a project gets it. pytest takes any, so it comes last."""


@contextmanager
def open_framework(
    workspace: Path,
    settings: Settings,
    *,
    listener: Listener = ignore,
    leave_out: Collection[str] = (),
    commit: str = "",
) -> Iterator[Framework]:
    """`leave_out` are paths that the copy lacks, and `commit` is the base's. Nothing starts until the first run."""
    from testgen.sandbox import open_sandbox
    from testgen.workspace.environment import find_project

    project = find_project(workspace, settings, commit)
    kind = choose_framework(project)
    framework = kind(project, open_sandbox(settings.sandbox), settings.test_timeout, listener, leave_out)
    with closing(framework):
        yield framework


def choose_framework(project: Project) -> FrameworkClass:
    if project.framework is None:
        return next(kind for kind in map(_load, FRAMEWORKS) if kind.detect(project))
    if project.framework not in FRAMEWORKS:
        raise InputError(f"--framework {project.framework}: choose one of {', '.join(sorted(FRAMEWORKS))}.")
    return _load(project.framework)


def _load(name: str) -> FrameworkClass:
    module, _, attribute = FRAMEWORKS[name].partition(":")
    kind: FrameworkClass = getattr(import_module(module), attribute)
    return kind
