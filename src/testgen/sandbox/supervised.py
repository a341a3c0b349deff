"""What all back ends share. Each only has to say how a command is started."""

import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext

from testgen.sandbox.base import Command, Completed, Limits
from testgen.sandbox.entry import entry_argv, prepare
from testgen.sandbox.running import RunningCommand
from testgen.sandbox.services import require_up, take_turn
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

MEGABYTE = 1 << 20
_START_SECONDS = 30


class Supervised(ABC):
    """Runs each command under a supervisor process of its own."""

    name: str

    @abstractmethod
    def plan(self, command: Command) -> Plan:
        """How the supervisor is to start this command."""

    def run(self, command: Command) -> Completed:
        require_up(command.services)
        with nullcontext() if command.takes_requests else take_turn(command):
            prepare(command)
            try:
                running = RunningCommand(self.name, command, self.plan(command))
            except OSError as error:
                raise SandboxError(
                    f"The {self.name} sandbox could not start ({error}). Correct that and try again."
                ) from None
            done = running.wait(command.is_stuck)
        return done or Completed(-signal.SIGKILL, "", "", command.limits.seconds, timed_out=True)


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


def complaint(argv: Sequence[str]) -> str | None:
    """Try a trusted program. Returns what it had to say if it failed."""
    try:
        done = subprocess.run(argv, input=b"", capture_output=True, timeout=_START_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip()[-300:] or f"exit code {done.returncode}"
