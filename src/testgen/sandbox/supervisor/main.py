"""Start the program, hold it to its limits, and leave nothing of it behind."""

import marshal
import os
import select
import signal
import sys
import time

from .launch import launch
from .plan import Plan
from .tree import ProcessTree

_KILLED = 128 + signal.SIGKILL
_ENGINE_FAILED = 125
_REMOVAL_ATTEMPTS = 100
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def main() -> None:
    """Read a plan from TestGen's line, and answer with the exit code and the limit that was hit."""
    line, report, owner = map(int, sys.argv[-3:])
    os.set_inheritable(line, False)
    os.set_inheritable(report, False)
    with os.fdopen(line, "rb", closefd=False) as file:
        plan = Plan(**marshal.load(file))
    outcome = _Watch(plan, line, owner).run()
    os.write(report, marshal.dumps(outcome))
    os._exit(0)


class _Watch:
    def __init__(self, plan: Plan, line: int, owner: int) -> None:
        self._plan, self._line, self._owner = plan, line, owner
        self._deadline = time.monotonic() + plan.seconds
        self._exceeded: str | None = None
        self._signals = _signal_pipe()
        self._events = select.poll()
        self._gate = None
        if plan.landlock_abi:
            from .attributes import open_gate

            self._gate = open_gate(plan.scratch)
        self._relay = None
        if plan.services:
            from .relay import Relay

            self._relay = Relay(plan.services)
        for descriptor in (line, self._signals, *([self._gate.descriptor] if self._gate else [])):
            self._events.register(descriptor, select.POLLIN)

    def run(self) -> tuple[int, str | None]:
        # An engine's own long-lived processes are not ours to adopt and end.
        tree = ProcessTree(self._become_program, adopt=not self._plan.remove)
        try:
            if self._relay:
                self._relay.start()
            while self._wait(tree) and self._within_limits(tree):
                pass
            return _KILLED if tree.exit_code is None else tree.exit_code, self._exceeded
        finally:
            self._clean_up(tree)

    def _become_program(self) -> None:
        if self._relay:
            self._relay.hand_over()
        launch(self._plan, self._owner)

    def _wait(self, tree: ProcessTree) -> bool:
        """Let one interval pass. False as soon as the program has ended or has to."""
        until = time.monotonic() + tree.interval
        while (left := until - time.monotonic()) > 0:
            if not all(self._handle(descriptor) for descriptor, _ in self._events.poll(left * 1000)):
                return False
            tree.reap()
            if tree.exit_code is not None:
                return False
        # A forked copy of TestGen can hold the line open after TestGen itself has gone.
        return os.getppid() == self._owner

    def _handle(self, descriptor: int) -> bool:
        if descriptor == self._signals:
            return not any(number in _STOP_SIGNALS for number in os.read(descriptor, 4096))
        if self._gate and descriptor == self._gate.descriptor:
            self._gate.answer()
            return True
        return False  # The line closed.

    def _within_limits(self, tree: ProcessTree) -> bool:
        if time.monotonic() > self._deadline:
            self._exceeded = "seconds"
            return False
        if self._plan.remove:
            return True
        members = tree.census(self._plan.processes)
        if members is None:
            self._exceeded = "processes"
            return False
        if tree.shed_memory(members, self._plan.memory_bytes):
            self._exceeded = "memory"
        return True

    def _clean_up(self, tree: ProcessTree) -> None:
        try:
            if self._plan.remove and (tree.exit_code is None or tree.exit_code >= _ENGINE_FAILED):
                self._remove_container(tree)
        finally:
            tree.kill()

    def _remove_container(self, tree: ProcessTree) -> None:
        """Repeat until the client ends. Killing it while it makes the container would leave half of one."""
        for _ in range(_REMOVAL_ATTEMPTS):
            _run_quietly(self._plan.remove, self._plan.env)
            if not tree.reap():
                return
            time.sleep(0.05)


def _signal_pipe() -> int:
    """A descriptor that yields the number of each signal as it arrives."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *_STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return reader


def _run_quietly(argv: tuple[str, ...], env: dict[str, str]) -> None:
    import subprocess

    nowhere = subprocess.DEVNULL
    subprocess.run(argv, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere, timeout=60, check=False)
