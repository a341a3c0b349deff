"""Open the framework that a project uses."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from testgen.frameworks.protocol import Framework
from testgen.support.config import Settings
from testgen.support.events import Listener, ignore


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
    from testgen.frameworks.pytest.framework import Pytest
    from testgen.sandbox import open_sandbox
    from testgen.workspace.environment import find_project

    project = find_project(workspace, settings, commit)
    framework = Pytest(project, open_sandbox(settings.sandbox), settings.test_timeout, listener, leave_out)
    with closing(framework):
        yield framework
