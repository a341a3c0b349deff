"""The bubblewrap back end: private namespaces that hold only what the command may see."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from testgen.sandbox.base import Command
from testgen.sandbox.entry import entry_argv
from testgen.sandbox.interpreter import interpreter_paths
from testgen.sandbox.paths import overlaps, system_paths, view_of
from testgen.sandbox.supervised import MEGABYTE, Supervised, complaint, plan_for
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

# As root, bubblewrap keeps its capabilities unless it is told otherwise.
ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_KERNEL_FOLDERS = ("--proc", "/proc", "--dev", "/dev")
_SEAL = ("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/")
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_OWN_PROCESSES = 2
_FIRST_FREE_PORT = 1024


class Bubblewrap(Supervised):
    """Opening it proves that it works: being installed does not mean being allowed to make namespaces."""

    name = "bubblewrap"

    def __init__(self, alias: str = "") -> None:
        self._alias = alias
        program = shutil.which("bwrap")
        if not program:
            raise SandboxError("bubblewrap is not installed. Install your system's `bubblewrap` package.")
        self.program = str(Path(program).absolute())
        self._can_size = True
        if (problem := self._try()) and "--size" in problem:  # Older versions lack the option.
            self._can_size = False
            problem = self._try()
        if problem:
            raise SandboxError(f"bubblewrap does not work here ({problem}). {_remedy()}")

    def plan(self, command: Command) -> Plan:
        ports = () if command.network else tuple(command.services)
        python = Path(os.path.realpath(sys.executable))
        view = view_of(command, (*system_paths(), *(interpreter_paths(python) if ports else ())))
        argv = [self.program, *ISOLATION, *self.kernel_folders(command.limits.file_mb)]
        argv += ["--share-net"] if command.network else []
        argv += (
            ["--cap-add", "CAP_NET_BIND_SERVICE"] if any(port < _FIRST_FREE_PORT for port in ports) else []
        )
        for path in view.readable:
            argv += ["--ro-bind", str(path), str(path)]
        argv += ["--bind", str(view.scratch), str(view.scratch)]
        for link in view.links:
            argv += ["--symlink", str(link.readlink()), str(link)]
        taken = (view.scratch, *view.readable, *view.links)
        alias = {Path(self._alias): command.workspace} if self._alias and command.workspace else {}
        for path, target in {**alias, **command.redirects}.items():
            if not overlaps(path, taken):
                argv += ["--symlink", str(target), str(path)]
                taken = (*taken, path)
        plan = plan_for([*argv, *_SEAL, "--", *_listen(python, ports), *entry_argv(command)], command.limits)
        plan.services = ports
        plan.processes += _OWN_PROCESSES
        return plan

    def kernel_folders(self, shared_mb: int) -> list[str]:
        size = ["--size", str(max(shared_mb, 1) * MEGABYTE)] if self._can_size else []
        return [*_KERNEL_FOLDERS, *size, "--tmpfs", "/dev/shm"]

    def _try(self) -> str | None:
        mounts = ["--ro-bind", "/", "/", *self.kernel_folders(1), *_SEAL]
        return complaint([self.program, *ISOLATION, *mounts, "--", "/bin/sh", "-c", ":"])


def bubblewrap_works() -> bool:
    try:
        Bubblewrap()
    except SandboxError:
        return False
    return True


def _remedy() -> str:
    with suppress(OSError):
        if APPARMOR_SWITCH.read_text().strip() == "1":
            return (
                "AppArmor keeps it from making user namespaces, as on Ubuntu 24.04. Give bwrap an AppArmor profile "
                "that allows `userns`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
            )
    return "Allow it to make user namespaces."


def _listen(python: Path, ports: tuple[int, ...]) -> list[str]:
    if not ports:
        return []
    from testgen.sandbox.supervisor.relay import LISTEN

    return [str(python), "-I", "-S", "-X", "utf8", "-c", LISTEN, ",".join(map(str, ports))]
