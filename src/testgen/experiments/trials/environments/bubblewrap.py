"""A task's machine made of namespaces, a private root folder and the host's programs."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from testgen.agent_cli import Finished
from testgen.agents import Call
from testgen.experiments.trials.environments.base import KIT, MAX_OUTPUT_BYTES, Cancelled, Environment
from testgen.experiments.trials.environments.lending import loan_of
from testgen.experiments.trials.environments.order import Order
from testgen.experiments.trials.environments.rootfs import HOST, STAND_INS, make_root, visible_paths
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.sandbox import Command, Limits, interpreter_paths
from testgen.sandbox.bubblewrap import Bubblewrap
from testgen.sandbox.entry import STARTED
from testgen.sandbox.paths import is_within
from testgen.sandbox.supervised import plan_for, run_plan

SYSTEM_PATH = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"
_ISOLATION = ("--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-drop", "ALL")
_LIFETIME = ("--die-with-parent", "--new-session")
_KERNEL_FOLDERS = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm")
_BEGIN = f'echo {STARTED.decode().strip()} >&2; exec "$@"'
_MAX_PROCESSES = 512
_MAX_FILE_MB = 4096


class BubblewrapEnvironment(Environment):
    """Files last from one command to the next, and processes do not. Only an agent gets the network."""

    def __init__(self, order: Order, root: Path, lent: Sequence[Path]) -> None:
        super().__init__("bubblewrap", order.task.workdir, order.cancelled, offline=True)
        self.variables = {"PATH": SYSTEM_PATH, "HOME": "/root", "LANG": "C.UTF-8"}
        self._order, self._root = order, root
        self._program = Bubblewrap().program
        visible = visible_paths(lent)
        self._mounts = ["--bind", str(root), "/", *_KERNEL_FOLDERS, "--tmpfs", HOST]
        for path in visible:
            self._mounts += ["--ro-bind", str(path), f"{HOST}{path}"]
        for secret in order.out_of_sight:
            if is_within(secret, visible) and secret.exists():
                cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", "/dev/null"]
                self._mounts += [*cover, f"{HOST}{secret}"]
        self._mounts += ["--remount-ro", HOST]

    def start(self, call: Call, cancelled: Cancelled, *, as_root: bool) -> Finished:
        limits = Limits(
            call.seconds, self._order.task.memory_mb, _MAX_PROCESSES, MAX_OUTPUT_BYTES, _MAX_FILE_MB
        )
        plan = plan_for(self._argv(call), limits)
        plan.env = dict(
            call.secrets
        )  # The task's variables must not reach bubblewrap, which runs on the host.
        command = Command(call.argv, self._root, stdin=call.stdin.encode(errors="replace"), limits=limits)
        if (done := run_plan(self.name, plan, command, cancelled)) is None:
            return Finished(-1, "", "", "was cancelled")
        if done.timed_out or done.truncated:
            return Finished(
                -1, done.stdout, done.stderr, "timed out" if done.timed_out else "flooded its output"
            )
        return Finished(done.exit_code, done.stdout, done.stderr)

    def _argv(self, call: Call) -> list[str]:
        path = self.variables["PATH"] if call.online else f"{STAND_INS}:{self.variables['PATH']}"
        variables = [f"{name}={value}" for name, value in {**self.variables, "PATH": path}.items()]
        network = ["--share-net"] if call.online and self._order.network != "none" else []
        inside = ["/bin/sh", "-c", _BEGIN, "sh", "/usr/bin/env", "--", *variables, *call.argv]
        return [
            self._program,
            *_ISOLATION,
            *_LIFETIME,
            *network,
            *self._mounts,
            "--chdir",
            "/",
            "--",
            *inside,
        ]


@contextmanager
def open_bubblewrap(order: Order) -> Iterator[BubblewrapEnvironment]:
    """An environment with nothing of the task in it yet."""
    loan = loan_of(order.program) if order.program else None
    lent = [*interpreter_paths(order.python), *(loan.paths if loan else ())]
    root = Path(tempfile.mkdtemp(prefix="testgen-root-")).resolve()
    try:
        make_root(root, order.python, lent)
        environment = BubblewrapEnvironment(order, root, lent)
        if loan and order.program:
            environment.put({f"bin/{order.program.name}": loan.launcher(HOST)}, KIT)
        yield environment
    finally:
        remove(str(root))
