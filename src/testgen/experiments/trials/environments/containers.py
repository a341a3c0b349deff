"""A task's machine as a Docker or Podman container, from the image that it names or from its Dockerfile."""

import hashlib
import json
import os
import posixpath
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from testgen.agent_cli import Finished, Program, run_process
from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.base import (
    KIT,
    MAX_OUTPUT_BYTES,
    Cancelled,
    EnvironmentSpec,
    Loan,
    Stopped,
    TaskEnvironment,
    build_context,
    loan_of,
)
from testgen.experiments.trials.environments.bubblewrap import HOST
from testgen.experiments.trials.environments.dockerfile import base_images, read_dockerfile
from testgen.sandbox import Command, Completed, Limits
from testgen.sandbox.container import IMAGE_VARIABLE
from testgen.sandbox.engine import Engine, Mount
from testgen.sandbox.entry import STARTED
from testgen.sandbox.running import RunningCommand
from testgen.sandbox.supervised import complaint
from testgen.support.errors import AgentError, InputError, SandboxError
from testgen.tasks.sets.harbor import HarborTask

# As the first process it collects orphans, and `kill -1` from inside spares it.
_IDLE = f"echo {STARTED.decode().strip()} >&2; while :; do sleep 86400 & wait; done"
_READY = "/tmp/.testgen-ready"
_NO_HAND_OVER = "its ENTRYPOINT does not go on to run its arguments"
_RUNNING = "cd /proc && echo [0-9]*"
_KILL_OTHERS = (
    'cd /proc; for id in [0-9]*; do case " $1 $$ " in *" $id "*) ;; *) kill -s KILL "$id";; esac; done'
)
_LIFETIME_SECONDS = 7 * 86400
_MAX_PROCESSES = 1024
_START_SECONDS = 120
DEFAULT_IMAGE = "docker.io/library/python:3.13-slim"
LABEL = "testgen.trial"
_WIND_DOWN_SECONDS = 15


@dataclass(frozen=True)
class Image:
    name: str
    workdir: str
    entrypoint: Sequence[str]


class ContainerEnvironment(TaskEnvironment):
    """One container for the whole trial, so a service that the agent starts is there for the verifier."""

    def __init__(self, spec: EnvironmentSpec, engine: Engine, image: Image, container: str) -> None:
        super().__init__(engine.name, image.workdir, spec.cancelled, offline=_network(spec) == "none")
        self.image = image.name
        self._engine, self._container = engine, container
        self._spared = self.run_script(_RUNNING, as_root=True).strip() if image.entrypoint else ""
        """The processes that the ENTRYPOINT started, which the verifier may need."""

    def run(self, call: ProgramCall) -> Finished:
        finished = super().run(call)
        if finished.stopped:  # only the engine's client has ended so far
            kill = _KILL_OTHERS if self._spared else "kill -s KILL -- -1"
            self.run_script(f"{kill} 2>/dev/null; :", self._spared, as_root=True)
        return finished

    def start(self, call: ProgramCall, cancelled: Cancelled, *, as_root: bool) -> Finished:
        options = ["--interactive", "--workdir=/", *(f"--env={name}" for name in call.secrets)]
        user = "0" if as_root else self.user
        return run_process(
            [
                self._engine.program,
                "exec",
                *options,
                *([f"--user={user}"] if user else []),
                self._container,
                *call.argv,
            ],
            stdin=call.stdin,
            cwd=Path("/"),
            env={**os.environ, **call.secrets},
            timeout=call.seconds,
            cancelled=cancelled,
            output_bytes=MAX_OUTPUT_BYTES,
        )


@contextmanager
def open_container(spec: EnvironmentSpec, engine: Engine) -> Iterator[ContainerEnvironment]:
    """The container is removed however the trial ends, and also if TestGen is killed."""
    setup = spec.task.setup
    if spec.network_of(setup.agent) != spec.network_of(setup.verifier):
        raise InputError(
            f"{spec.task.source}: `network_mode` differs for the agent and the verifier, who share one container "
            "here. Run it with `harbor run`, or give both one network with --network."
        )
    image, loan = _inspect(image_for(spec, engine), spec, engine), _loan(spec.program)
    limits = Limits(_LIFETIME_SECONDS, spec.task.memory_mb, _MAX_PROCESSES)
    # As under Harbor, the ENTRYPOINT is given the idle command in place of the image's CMD.
    argv = [*image.entrypoint, "sh", "-c", f"touch {_READY}; {_IDLE}" if image.entrypoint else _IDLE]
    plan = engine.plan(image.name, argv, _options(spec, loan), limits)
    container, over = plan.remove[-1], threading.Event()
    with ThreadPoolExecutor(1) as keeper:
        running = keeper.submit(
            RunningCommand(engine.name, Command([image.name], Path("/"), limits=limits), plan).wait,
            over.is_set,
        )
        try:
            _await_start(engine, image, container, running, spec.cancelled)
            environment = ContainerEnvironment(spec, engine, image, container)
            if spec.program:
                _provide(spec.program, loan, environment)
            yield environment
        finally:
            over.set()


def _network(spec: EnvironmentSpec) -> str | None:
    return spec.network_of(spec.task.setup.agent)


def _inspect(name: str, spec: EnvironmentSpec, engine: Engine) -> Image:
    """Only the built image knows what it inherits. A task of a set has no image of its own to honour."""
    answer = _ask(engine, ["image", "inspect", "--format={{json .Config}}", "--", name], spec)
    try:
        config = json.loads(answer.stdout) or {}
    except ValueError:
        raise SandboxError(
            f"{engine.name} cannot describe the image {name} ({_cause(answer)}). Build or pull it again."
        ) from None
    entrypoint = config.get("Entrypoint") if spec.task.folder else None
    return Image(name, posixpath.normpath(config.get("WorkingDir") or "/"), [*filter(None, entrypoint or ())])


def _options(spec: EnvironmentSpec, loan: Loan | None) -> list[str]:
    task, network = spec.task, _network(spec)
    cpus = task.folder and task.folder.cpus and min(task.folder.cpus, os.cpu_count() or 1)
    return [
        *([f"--network={network}"] if network else []),
        *([f"--cpus={cpus:g}"] if cpus else []),
        *(f"--env={name}={value}" for name, value in task.setup.variables.items()),
        *(Mount(path, Path(f"{HOST}{path}")).option() for path in (loan.paths if loan else ())),
    ]


def _loan(program: Program | None) -> Loan | None:
    """The image may have the program even if the host does not."""
    try:
        return loan_of(program) if program else None
    except AgentError:
        return None


def _await_start(
    engine: Engine, image: Image, container: str, running: Future[Completed | None], cancelled: Cancelled
) -> None:
    deadline = time.monotonic() + _START_SECONDS
    probe = f"[ -e {_READY} ] || {{ echo '{_NO_HAND_OVER}' >&2; exit 1; }}" if image.entrypoint else ":"
    while problem := complaint([engine.program, "exec", container, "sh", "-c", probe]):
        if cancelled():
            raise Stopped
        if (running.done() and running.result()) or time.monotonic() > deadline:
            raise SandboxError(f"The {engine.name} container did not start ({problem}). Check its image.")
        time.sleep(0.1)


def _provide(program: Program, loan: Loan | None, environment: TaskEnvironment) -> None:
    if environment.holds('command -v "$1"', program.name):
        return
    if loan:
        environment.put({f"bin/{program.name}": loan.launcher(HOST)}, KIT)
    if not loan or not environment.holds('"$1" --version', f"{KIT}/bin/{program.name}"):
        raise AgentError(
            f"The image has no {program.name}, and the host has none that runs in it. "
            f"Add `npm install -g {program.package}` to the Dockerfile, or use `harbor run`."
        )
    environment.note(f"The image has no {program.name}, so the host's is mounted read-only.")


class NoImageError(SandboxError):
    """The engine works, but an image is neither here nor to be had."""


def image_for(spec: EnvironmentSpec, engine: Engine) -> str:
    task = spec.task.folder
    if task and task.dockerfile:
        if task.docker_image and not _why_unavailable(task.docker_image, spec, engine):
            return task.docker_image
        for image in base_images(read_dockerfile(task.dockerfile)):
            _require(image, spec, engine)
        return _build(task, spec, engine)
    image = (task and task.docker_image) or os.environ.get(IMAGE_VARIABLE) or DEFAULT_IMAGE
    _require(image, spec, engine)
    return image


def _require(image: str, spec: EnvironmentSpec, engine: Engine) -> None:
    if reason := _why_unavailable(image, spec, engine):
        raise NoImageError(
            f"{engine.name} cannot get the image {image} ({reason}). Pull it, or use --sandbox bubblewrap."
        )


def _why_unavailable(image: str, spec: EnvironmentSpec, engine: Engine) -> str | None:
    if not _ask(engine, ["image", "inspect", "--", image], spec).exit_code:
        return None
    if spec.network == "none":
        return "nothing is pulled with --network none"
    pulled = _ask(engine, ["pull", "--", _qualified(image)], spec)
    return _cause(pulled) if pulled.exit_code else None


def _qualified(image: str) -> str:
    """Tasks are written for Docker, whose default registry Podman does not assume."""
    first, slash, _ = image.partition("/")
    names_a_registry = slash and ("." in first or ":" in first or first == "localhost")
    return image if names_a_registry else f"docker.io/{image}"


def _build(task: HarborTask, spec: EnvironmentSpec, engine: Engine) -> str:
    """The image stays, so that the engine's cache makes the task's next trial quick."""
    tag = f"localhost/testgen-task:{hashlib.sha256(os.fsencode(task.folder)).hexdigest()[:16]}"
    network = [f"--network={spec.network}"] if spec.network else []
    with build_context(task) as context:
        built = _ask(
            engine,
            ["build", "--force-rm", f"--label={LABEL}=1", f"--tag={tag}", *network, str(context)],
            spec,
        )
    if built.exit_code:
        raise SandboxError(
            f"{task.dockerfile}: {engine.name} could not build it ({_cause(built)}). Correct it."
        )
    return tag


def _ask(engine: Engine, args: Sequence[str], spec: EnvironmentSpec) -> Finished:
    finished = run_process(
        [engine.program, *args],
        stdin="",
        cwd=Path("/"),
        env=os.environ,
        timeout=spec.task.build_seconds,
        cancelled=spec.cancelled,
        wind_down=_fail_the_build if (engine.name, args[0]) == ("podman", "build") else None,
    )
    if finished.stopped == "was cancelled":
        raise Stopped
    return finished


def _fail_the_build(podman: subprocess.Popen[bytes]) -> None:
    """Killed, Podman leaves a RUN line running and its containers behind. If the line fails, it cleans up."""
    deadline = time.monotonic() + _WIND_DOWN_SECONDS
    while podman.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.Error):
            for child in psutil.Process(podman.pid).children():
                if "".join(child.cmdline()).startswith("buildah-oci-runtime"):
                    child.terminate()
        time.sleep(0.2)


def _cause(finished: Finished) -> str:
    return finished.stopped or " ".join((finished.stdout + finished.stderr)[-400:].split())
