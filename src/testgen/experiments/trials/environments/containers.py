"""A task's machine as a Docker or Podman container."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from testgen.agent_cli import Finished, Program, run_process
from testgen.agents import Call
from testgen.experiments.trials.environments.base import (
    KIT,
    MAX_OUTPUT_BYTES,
    Cancelled,
    Environment,
    Stopped,
)
from testgen.experiments.trials.environments.images import image_for
from testgen.experiments.trials.environments.lending import Loan, loan_of
from testgen.experiments.trials.environments.order import Order
from testgen.experiments.trials.environments.rootfs import HOST
from testgen.sandbox import Command, Completed, Limits
from testgen.sandbox.engine import Engine, Mount
from testgen.sandbox.entry import STARTED
from testgen.sandbox.supervised import complaint, run_plan
from testgen.support.errors import AgentError, SandboxError

# As the first process it collects orphans, and `kill -1` from inside spares it.
_IDLE = f"echo {STARTED.decode().strip()} >&2; while :; do sleep 86400 & wait; done"
_LIFETIME_SECONDS = 7 * 86400
_MAX_PROCESSES = 1024
_START_SECONDS = 120


class ContainerEnvironment(Environment):
    """One container for the whole trial, so a service that the agent starts is there for the verifier."""

    def __init__(self, order: Order, engine: Engine, image: str, container: str) -> None:
        super().__init__(engine.name, order.task.workdir, order.cancelled, offline=_network(order) == "none")
        self.image = image
        self._engine, self._container = engine, container

    def run(self, call: Call) -> Finished:
        finished = super().run(call)
        if finished.stopped:  # only the engine's client has ended so far
            self.errand("kill -s KILL -- -1 2>/dev/null; :", as_root=True)
        return finished

    def start(self, call: Call, cancelled: Cancelled, *, as_root: bool) -> Finished:
        options = ["--interactive", "--workdir=/", *(f"--env={name}" for name in call.secrets)]
        return run_process(
            [
                self._engine.program,
                "exec",
                *options,
                *(["--user=0"] if as_root else []),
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
def open_container(order: Order, engine: Engine) -> Iterator[ContainerEnvironment]:
    """The container is removed however the trial ends, and also if TestGen is killed."""
    image, loan = image_for(order, engine), _loan(order.program)
    limits = Limits(_LIFETIME_SECONDS, order.task.memory_mb, _MAX_PROCESSES)
    plan = engine.plan(image, ["sh", "-c", _IDLE], _options(order, loan), limits)
    container, over = plan.remove[-1], threading.Event()
    with ThreadPoolExecutor(1) as keeper:
        life = keeper.submit(
            run_plan, engine.name, plan, Command([image], Path("/"), limits=limits), over.is_set
        )
        try:
            _await_start(engine, container, life, order.cancelled)
            environment = ContainerEnvironment(order, engine, image, container)
            if order.program:
                _provide(order.program, loan, environment)
            yield environment
        finally:
            over.set()


def _network(order: Order) -> str | None:
    return order.network or ("none" if order.task.offline and not order.agent_is_online else None)


def _options(order: Order, loan: Loan | None) -> list[str]:
    task, network = order.task, _network(order)
    cpus = task.folder and task.folder.cpus and min(task.folder.cpus, os.cpu_count() or 1)
    return [
        *([f"--network={network}"] if network else []),
        *([f"--cpus={cpus:g}"] if cpus else []),
        *(f"--env={name}={value}" for name, value in task.variables.items()),
        *(Mount(path, Path(f"{HOST}{path}")).option() for path in (loan.paths if loan else ())),
    ]


def _loan(program: Program | None) -> Loan | None:
    """The image may have the program even if the host does not."""
    try:
        return loan_of(program) if program else None
    except AgentError:
        return None


def _await_start(
    engine: Engine, container: str, life: Future[Completed | None], cancelled: Cancelled
) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while problem := complaint([engine.program, "exec", container, "sh", "-c", ":"]):
        if cancelled():
            raise Stopped
        if (life.done() and life.result()) or time.monotonic() > deadline:
            raise SandboxError(f"The {engine.name} container did not start ({problem}). Check its image.")
        time.sleep(0.1)


def _provide(program: Program, loan: Loan | None, environment: Environment) -> None:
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
