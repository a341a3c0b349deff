"""The Landlock back end, which needs nothing installed and no privilege."""

import os
import sys

from testgen.sandbox.base import Command
from testgen.sandbox.entry import entry_argv
from testgen.sandbox.paths import system_paths, view_of
from testgen.sandbox.services import cannot_limit
from testgen.sandbox.supervised import Supervised, plan_for
from testgen.sandbox.supervisor.plan import Plan
from testgen.sandbox.supervisor.syscalls import ARCHITECTURES
from testgen.support.errors import SandboxError


class Landlock(Supervised):
    """Uses the features of Landlock up to version `abi`. `supervisor.landlock` holds the rules."""

    name = "landlock"

    def __init__(self, abi: int) -> None:
        self._abi = abi

    def plan(self, command: Command) -> Plan:
        if (
            command.services and not command.network
        ):  # Its rules name a port, and would open it on every host.
            raise cannot_limit(self.name)
        view = view_of(command, system_paths())
        plan = plan_for(entry_argv(command), command.limits)
        plan.landlock_abi = self._abi
        plan.readable = tuple(map(str, view.readable))
        plan.scratch = str(view.scratch)
        plan.network = command.network
        return plan


def kernel_abi() -> int:
    """The version of Landlock that this machine offers."""
    if sys.platform != "linux" or os.uname().machine not in ARCHITECTURES or sys.maxsize < 1 << 32:
        raise SandboxError("Landlock needs 64-bit Linux on x86_64 or aarch64. Choose another sandbox.")
    from testgen.sandbox.supervisor.landlock import abi_version

    try:
        return abi_version()
    except OSError as error:
        raise SandboxError(
            f"Landlock is not available ({os.strerror(error.errno or 0)}). "
            "Use Linux 5.13 or later, with `landlock` in the `lsm=` boot option."
        ) from None
