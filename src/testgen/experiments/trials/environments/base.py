"""What every environment is built from and promises. Each only has to say how a command is started in it."""

import base64
import posixpath
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.agent_cli import Finished, Program
from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.archives import LEFT_BEHIND, Files, pack, unpack
from testgen.experiments.trials.setup import NO_NETWORK, Phase
from testgen.experiments.trials.tasks import TrialTask
from testgen.support.errors import AgentError, SandboxError
from testgen.support.files import read_text
from testgen.support.scratch import Scratch
from testgen.tasks.sets.harbor import HarborTask

_ANSWERS = {"solution.sh", "solution.yaml", "run-tests.sh"}
Cancelled = Callable[[], bool]

KIT = "/tmp/.testgen"
"""TestGen's own files in an environment. `bin` there comes first on the PATH."""
MAX_OUTPUT_BYTES = 400_000_000
_SCRIPT_SECONDS = 300
_ENTER = f'cd -- "$1" || exit 126; shift; export PATH="{KIT}/bin:$PATH"; exec "$@"'
_UNPACK = 'mkdir -p -- "$1" && base64 -d | tar -xzof - -C "$1"'
_EXCLUDED = " ".join(f"--exclude={name}" for name in LEFT_BEHIND)
_PACK = f'{{ if cd -- "$1"; then tar -czf - {_EXCLUDED} .; fi; }} | base64'


@dataclass(frozen=True)
class EnvironmentSpec:
    task: TrialTask
    sandbox: str
    python: Path
    """Under bubblewrap, this is the environment's Python."""
    network: str | None
    """`none`, or one of a container engine's networks. None leaves it to the task."""
    program: Program | None
    agent_is_online: bool
    out_of_sight: tuple[Path, ...]
    """Paths of the host that hold answers, in case they lie among its programs."""
    cancelled: Cancelled

    def network_of(self, phase: Phase) -> str | None:
        """`none`, one of an engine's networks, or None for the usual one. The user's choice comes first."""
        return self.network or ("none" if phase.network == NO_NETWORK else None)


@contextmanager
def build_context(task: HarborTask) -> Iterator[Path]:
    """What COPY copies from. In Terminal-Bench 1 that folder has the answers, which `COPY .` must not take."""
    if task.format == "harbor":
        yield task.environment
        return
    names_tests = task.dockerfile and "tests" in read_text(task.dockerfile)
    hidden = _ANSWERS if names_tests else {*_ANSWERS, "tests"}
    with Scratch() as scratch:
        context = scratch / "context"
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


class Stopped(BaseException):
    """Unwinds a trial's thread when the run is interrupted, as KeyboardInterrupt does the main one."""


class TaskEnvironment(ABC):
    """A task's machine, and an agent's `Site`. Nothing that comes out of it is trusted."""

    confined = True

    def __init__(self, name: str, workdir: str, cancelled: Cancelled, *, offline: bool) -> None:
        self.name, self.workdir, self.cancelled = name, workdir, cancelled
        self.offline = offline
        """Whether the task's own scripts run without a network."""
        self.user: str | None = None
        """Who runs commands from now on, if not the image's own user."""
        self.notes: list[str] = []
        """Each way in which it differs from what the task asks for."""
        self.missing_packages: set[str] = set()
        """Python packages that the task installs and that are not there."""

    @abstractmethod
    def start(self, call: ProgramCall, cancelled: Cancelled, *, as_root: bool) -> Finished:
        """Run a command to its end, in any folder. Several may run at once."""

    def run(self, call: ProgramCall) -> Finished:
        """Run the agent's or the task's command in the working folder."""
        variables = [f"{name}={value}" for name, value in call.env.items()]
        argv = ["sh", "-c", _ENTER, "sh", self.workdir, "env", *variables, *call.argv]
        return self._finished(replace(call, argv=argv), self.cancelled, as_root=False)

    def run_script(
        self, script: str, *args: str, stdin: str = "", as_root: bool = False, until: Cancelled | None = None
    ) -> str:
        """The output of a shell script of TestGen's own. It is stopped, raising `Stopped`, once `until` holds."""
        call = ProgramCall(["sh", "-c", script, "sh", *args], _SCRIPT_SECONDS, stdin)
        done = self._finished(call, lambda: self.cancelled() or bool(until and until()), as_root=as_root)
        if done.exit_code or done.stopped:
            cause = done.stopped or " ".join(done.stderr[-300:].split()) or f"exit code {done.exit_code}"
            raise SandboxError(
                f"A step failed in the {self.name} environment ({cause}). "
                "It needs sh, tar, gzip and base64, and room for its files."
            )
        return done.stdout

    def holds(self, test: str, *args: str) -> bool:
        """Whether a shell command succeeds there."""
        return self.run_script(f"if {test} >/dev/null 2>&1; then echo yes; fi", *args).strip() == "yes"

    def put(self, files: Files, folder: str, *, as_root: bool = False) -> None:
        self.run_script(_UNPACK, folder, stdin=pack(files), as_root=as_root)

    def fetch(self, folder: str, target: Path) -> None:
        """Copy a folder out into a new one, which is empty if there is no such folder."""
        unpack(self.run_script(_PACK, folder, as_root=True).strip() or pack({}), target, folder)

    def read(self, path: str) -> str | None:
        text = self.run_script(
            'if [ -f "$1" ]; then echo =; base64 <"$1"; fi', posixpath.join(self.workdir, path)
        )
        return base64.b64decode(text[1:]).decode(errors="replace") if text else None

    def write(self, path: str, text: str) -> None:
        self.run_script('mkdir -p -- "${1%/*}" && cat >"$1"', posixpath.join(self.workdir, path), stdin=text)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _finished(self, call: ProgramCall, cancelled: Cancelled, *, as_root: bool) -> Finished:
        if cancelled():
            raise Stopped
        finished = self.start(call, cancelled, as_root=as_root)
        if finished.stopped == "was cancelled":
            raise Stopped
        return finished
