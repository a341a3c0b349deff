"""A task's machine: a container, or its Dockerfile replayed under bubblewrap."""

from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import (
    KIT,
    Cancelled,
    EnvironmentSpec,
    Stopped,
    TaskEnvironment,
)
from testgen.experiments.trials.environments.choose import check_sandbox, open_environment

__all__ = [
    "KIT",
    "Cancelled",
    "EnvironmentSpec",
    "Stopped",
    "TaskEnvironment",
    "check_sandbox",
    "open_environment",
    "tree",
]
