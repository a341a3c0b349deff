"""What all back ends share. Each only has to say how a command is started."""

import selectors
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from testgen.sandbox.base import Command, Completed, Limits
from testgen.sandbox.entry import entry_argv, prepare
from testgen.sandbox.running import RunningCommand
from testgen.sandbox.services import require_up, take_turn
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

MEGABYTE = 1 << 20
_START_SECONDS = 30
_LONGEST_WAIT = 60
_POLL_SECONDS = 0.1


class Supervised(ABC):
    """Runs each command under a supervisor process of its own."""

    name: str

    @abstractmethod
    def plan(self, command: Command) -> Plan:
        """How the supervisor is to start this command."""

    def run(self, command: Command) -> Completed:
        return self.run_all([command])[0]

    def run_all(self, commands: Sequence[Command]) -> list[Completed]:
        """Run the commands side by side, unless they could meet at a service. An interrupt stops them all."""
        if len(commands) > 1 and any(command.services or command.network for command in commands):
            return list(map(self.run, commands))
        jobs: list[RunningCommand] = []
        with selectors.DefaultSelector() as selector, ExitStack() as cleanup:
            for command in commands:
                require_up(command.services)
                if not command.takes_requests:
                    cleanup.enter_context(take_turn(command))
            try:
                for command in commands:
                    jobs.append(self._start(command, selector))
                    cleanup.callback(jobs[-1].close)
                _serve(jobs, selector)
            finally:
                for job in jobs:
                    job.stop()
        return [job.result for job in jobs if job.result]

    def _start(self, command: Command, selector: selectors.BaseSelector) -> RunningCommand:
        prepare(command)
        try:
            return RunningCommand(self.name, command, self.plan(command), selector)
        except OSError as error:
            raise SandboxError(
                f"The {self.name} sandbox could not start ({error}). Correct that and try again."
            ) from None


class Unconfined(Supervised):
    """Limits and a clean environment, for a machine that is itself disposable."""

    name = "none"

    def plan(self, command: Command) -> Plan:
        return plan_for(entry_argv(command), command.limits)


def plan_for(argv: list[str], limits: Limits) -> Plan:
    """A plan with these limits and no confinement of its own."""
    return Plan(
        argv=argv,
        # TestGen keeps the exact time. This one holds while TestGen is suspended, or if the start hangs.
        seconds=limits.seconds + _START_SECONDS,
        processes=limits.processes,
        memory_bytes=limits.memory_mb * MEGABYTE,
        file_bytes=limits.file_mb * MEGABYTE,
    )


def run_plan(sandbox: str, plan: Plan, command: Command, cancelled: Callable[[], bool]) -> Completed | None:
    """Follow a plan of the caller's own, with the command's input and limits. None if it was cancelled."""
    with (
        selectors.DefaultSelector() as selector,
        closing(RunningCommand(sandbox, command, plan, selector)) as job,
    ):
        while job.result is None and not cancelled():
            for key, _ in selector.select(min(_POLL_SECONDS, job.check_clock())):
                key.data()
        return job.result


def complaint(argv: Sequence[str]) -> str | None:
    """Try a trusted program. Returns what it had to say if it failed."""
    try:
        done = subprocess.run(argv, input=b"", capture_output=True, timeout=_START_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip()[-300:] or f"exit code {done.returncode}"


def _serve(jobs: list[RunningCommand], selector: selectors.BaseSelector) -> None:
    while running := [job for job in jobs if job.result is None]:
        for key, _ in selector.select(min(_LONGEST_WAIT, *(job.check_clock() for job in running))):
            key.data()
