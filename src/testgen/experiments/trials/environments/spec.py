"""What an environment is built from, and the agent program that the host lends to it."""

import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from testgen.agent_cli import Program
from testgen.experiments.trials.environments.base import Cancelled
from testgen.experiments.trials.tasks import TrialTask
from testgen.support.errors import AgentError
from testgen.support.files import read_text
from testgen.tasks import HarborTask

_ANSWERS = {"solution.sh", "solution.yaml", "run-tests.sh"}


@dataclass(frozen=True)
class EnvironmentSpec:
    task: TrialTask
    sandbox: str
    python: Path
    """Under bubblewrap, this is the environment's Python."""
    network: str | None
    """`none`, or one of a container engine's networks. None leaves it to the task and the agent."""
    program: Program | None
    agent_is_online: bool
    out_of_sight: tuple[Path, ...]
    """Paths of the host that hold answers, in case they lie among its programs."""
    cancelled: Cancelled


@contextmanager
def build_context(task: HarborTask) -> Iterator[Path]:
    """What COPY copies from. In Terminal-Bench 1 that folder has the answers, which `COPY .` must not take."""
    if task.format == "harbor":
        yield task.environment
        return
    names_tests = task.dockerfile and "tests" in read_text(task.dockerfile)
    hidden = _ANSWERS if names_tests else {*_ANSWERS, "tests"}
    with tempfile.TemporaryDirectory(prefix="testgen-context-") as scratch:
        context = Path(scratch).resolve() / "context"
        shutil.copytree(
            task.folder,
            context,
            symlinks=True,
            ignore=lambda at, _: hidden if Path(at) == task.folder else (),
        )
        yield context


@dataclass(frozen=True)
class Loan:
    paths: tuple[Path, ...]
    """What must be readable: the program and its libraries, and nothing of its settings or logins."""
    argv: tuple[Path, ...]

    def launcher(self, root: str) -> bytes:
        """A script that starts it where the host's paths appear under `root`."""
        return f'#!/bin/sh\nexec {shlex.join(f"{root}{path}" for path in self.argv)} "$@"\n'.encode()


def loan_of(program: Program) -> Loan:
    real = Path(program.locate()).resolve()
    packages = next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), real)
    with real.open("rb") as file:
        first_line = file.readline(200)
    if not (first_line.startswith(b"#!") and b"node" in first_line):
        return Loan((packages,), (real,))
    if not (node := shutil.which("node")):
        raise AgentError(f"{program.name} needs node, which is not on PATH. Install Node.js.")
    return Loan((packages, Path(node).resolve()), (Path(node).resolve(), real))
