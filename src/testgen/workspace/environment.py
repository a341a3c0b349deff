"""Work out the environment that a project's tests get from the settings in force."""

from pathlib import Path

from testgen.support.config import Settings
from testgen.workspace.interpreter import find_python
from testgen.workspace.project import Project


def find_project(workspace: Path, settings: Settings, commit: str = "") -> Project:
    python = find_python(workspace, settings.python)
    return Project(
        workspace, python, settings.framework, settings.test_command, settings.exclude, commit=commit
    )
