"""What an environment is built from."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from testgen.agent_cli import Program
from testgen.experiments.trials.environments.base import Cancelled
from testgen.experiments.trials.tasks import TrialTask
from testgen.support.files import read_text
from testgen.tasks import HarborTask

_ANSWERS = {"solution.sh", "solution.yaml", "run-tests.sh"}


@dataclass(frozen=True)
class Order:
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
