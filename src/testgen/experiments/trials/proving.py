"""Where the host runs an agent's own tests: as near to the task's environment as it can."""

import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from testgen.experiments.trials.environments import Environment
from testgen.experiments.trials.environments.containers import ContainerEnvironment
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import SandboxError
from testgen.support.files import write_atomic

# TestGen lends its own pytest to an image that has none, and that needs TestGen's oldest Python.
_FIND_PYTHON = "python3 -c 'import sys; sys.version_info < (3, 11) or print(sys.executable)' 2>/dev/null; :"


def proving_ground(environment: Environment, settings: Settings, scratch: Path) -> Settings:
    """Settings under which tests find the workspace at its own path and, if possible, the image's packages."""
    alias = f"workspace={environment.workdir}"
    image = environment.image if isinstance(environment, ContainerEnvironment) else None
    if image and not settings.python and (python := environment.errand(_FIND_PYTHON).strip()):
        sandbox = f"{environment.name},image={image},{alias}"
        return replace(settings, sandbox=sandbox, python=str(_launcher(python, scratch)))
    settings = replace(settings, python=settings.python or sys.executable)
    if environment.name != "bubblewrap":
        environment.note(
            f"The agent's own tests are judged with the host's {settings.python} and its packages."
        )
    with suppress(SandboxError):
        open_sandbox(sandbox := f"bubblewrap,{alias}")
        return replace(settings, sandbox=sandbox)
    environment.note(f"Without bubblewrap, the agent's own tests cannot name {environment.workdir} outright.")
    return replace(settings, sandbox="auto")


def _launcher(python: str, scratch: Path) -> Path:
    """A file on the host that stands for the image's interpreter. It is only ever run in that image."""
    path = scratch / "image" / "bin" / "python"
    write_atomic(path, f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
    path.chmod(0o755)
    return path
