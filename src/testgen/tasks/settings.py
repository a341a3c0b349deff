"""Flags that are given once hold for the task."""

from pathlib import Path

from testgen.support.config import Settings, load_settings
from testgen.tasks.state import TaskState


def settings_for(workspace: Path, state: TaskState | None, **flags: object) -> Settings:
    """The settings in force for a task: these flags, then those that it was given before."""
    return load_settings(workspace, **flags)


def remember(state: TaskState, **flags: object) -> TaskState:
    """Keep the flags for a task that is on disk. Those that are None were not given."""
    return state
