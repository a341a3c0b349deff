"""A task's machine made of namespaces, a private root folder and the host's programs.

The host's paths are mounted read-only under HOST, which bubblewrap makes anew for each command. So
no mount lands on a path that an earlier command could have turned into a link.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from testgen.agent_cli import Finished
from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.base import (
    KIT,
    MAX_OUTPUT_BYTES,
    Cancelled,
    EnvironmentSpec,
    TaskEnvironment,
    loan_of,
)
from testgen.sandbox import Command, Limits, interpreter_paths
from testgen.sandbox.bubblewrap import ISOLATION, Bubblewrap
from testgen.sandbox.entry import STARTED
from testgen.sandbox.paths import is_within, link_chain, outermost, system_paths
from testgen.sandbox.running import RunningCommand
from testgen.sandbox.supervised import plan_for
from testgen.support.files import write_atomic
from testgen.support.scratch import Scratch
from testgen.tasks.sets.harbor import DEFAULT_WORKDIR

SYSTEM_PATH = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"
_AS_ROOT = ("--unshare-user", "--uid", "0", "--gid", "0")
_BEGIN = f'echo {STARTED.decode().strip()} >&2; exec "$@"'
_MAX_PROCESSES = 512
_MAX_FILE_MB = 4096
HOST = "/.host"
STAND_INS = f"{KIT}/stand-ins"
INSTALL_LOG = f"{KIT}/installs"
_OWN_FOLDERS = ("tmp", "root", "home", "opt", "var/tmp", "run", "etc", "usr/src", "usr/local/bin")
_NAME_SERVICE = ("/etc/resolv.conf", "/etc/host.conf", "/etc/gai.conf")
_INSTALLERS = ("apt", "apt-get", "apk", "dnf", "yum", "microdnf", "conda", "mamba", "pip", "pip3", "uv")
_STAND_IN = f"""\
#!/bin/sh
echo "${{0##*/}} $*" >>{INSTALL_LOG}
case " $* " in *" install "*|*" add "*|*" update "*|*" upgrade "*|*" clean "*|*" autoremove "*) exit 0;; esac
echo "${{0##*/}}: command not found: the host's programs stand in for packages here" >&2
exit 127
"""


class BubblewrapEnvironment(TaskEnvironment):
    """Files last from one command to the next, and processes do not. Only an agent gets the network."""

    def __init__(self, spec: EnvironmentSpec, root: Path, lent: Sequence[Path]) -> None:
        super().__init__("bubblewrap", DEFAULT_WORKDIR, spec.cancelled, offline=True)
        self.variables = {"PATH": SYSTEM_PATH, "HOME": "/root", "LANG": "C.UTF-8"}
        self._spec, self._root = spec, root
        sandbox, visible = Bubblewrap(), visible_paths(lent)
        self._start = [sandbox.program, *ISOLATION, *_AS_ROOT, "--chdir", "/", "--bind", str(root), "/"]
        self._start += [
            *sandbox.kernel_folders(spec.task.memory_mb),
            "--remount-ro",
            "/proc",
            "--tmpfs",
            HOST,
        ]
        for path in visible:
            self._start += ["--ro-bind", str(path), f"{HOST}{path}"]
        for secret in spec.out_of_sight:
            if is_within(secret, visible) and secret.exists():
                cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", "/dev/null"]
                self._start += [*cover, f"{HOST}{secret}"]
        self._start += ["--remount-ro", HOST]

    def start(self, call: ProgramCall, cancelled: Cancelled, *, as_root: bool) -> Finished:
        limits = Limits(
            call.seconds, self._spec.task.memory_mb, _MAX_PROCESSES, MAX_OUTPUT_BYTES, _MAX_FILE_MB
        )
        plan = plan_for(self._argv(call), limits)
        plan.env = dict(call.secrets)  # The task's variables must not reach bubblewrap itself.
        command = Command(call.argv, self._root, stdin=call.stdin.encode(errors="replace"), limits=limits)
        if (done := RunningCommand(self.name, command, plan).wait(cancelled)) is None:
            return Finished(-1, "", "", "was cancelled")
        if done.timed_out or done.truncated:
            return Finished(
                -1, done.stdout, done.stderr, "timed out" if done.timed_out else "flooded its output"
            )
        return Finished(done.exit_code, done.stdout, done.stderr)

    def _argv(self, call: ProgramCall) -> list[str]:
        path = self.variables["PATH"] if call.online else f"{STAND_INS}:{self.variables['PATH']}"
        variables = [f"{name}={value}" for name, value in {**self.variables, "PATH": path}.items()]
        allowed = self._spec.network_of(self._spec.task.setup.agent) != "none"
        network = ["--share-net"] if call.online and allowed else []
        inside = ["/bin/sh", "-c", _BEGIN, "sh", "/usr/bin/env", "--", *variables, *call.argv]
        return [*self._start, *network, "--", *inside]


@contextmanager
def open_bubblewrap(spec: EnvironmentSpec) -> Iterator[BubblewrapEnvironment]:
    """An environment with nothing of the task in it yet."""
    loan = loan_of(spec.program) if spec.program else None
    lent = [*interpreter_paths(spec.python), *(loan.paths if loan else ())]
    with Scratch() as scratch:
        (root := scratch / "root").mkdir(0o700)
        make_root(root, spec.python, lent)
        environment = BubblewrapEnvironment(spec, root, lent)
        if loan and spec.program:
            environment.put({f"bin/{spec.program.name}": loan.launcher(HOST)}, KIT)
        yield environment


def visible_paths(lent: Iterable[Path]) -> tuple[Path, ...]:
    """The real files and folders to mount."""
    return outermost(path.resolve() for path in _wanted(lent))


def make_root(root: Path, python: Path, lent: Iterable[Path]) -> None:
    """Lay the root out. This is the only time that the host writes in it."""
    for name in _OWN_FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("python", "python3"):
        _script(root, f"/usr/local/bin/{name}", f'exec {_quoted(python)} "$@"')
        pip = f'if [ "$1 $2" = "-m pip" ]; then shift 2; exec {STAND_INS}/pip "$@"; fi'
        _script(root, f"{STAND_INS}/{name}", f'{pip}\nPATH=${{PATH#*{STAND_INS}:}} exec {name} "$@"')
    _script(root, "/usr/local/bin/pytest", f'exec {_quoted(python)} -c {shlex.quote(_PYTEST)} "$@"')
    for name in _INSTALLERS:
        _script(root, f"{STAND_INS}/{name}", _STAND_IN.removeprefix("#!/bin/sh\n"))
    wanted = _wanted(lent)
    visible = visible_paths(wanted)
    for path in visible:
        _show(root, path)
    for link in sorted({link for path in wanted for link in link_chain(path)}):
        if not is_within(link, visible):
            _link(root, link, str(link.readlink()))


# As the console script does it: `python -m pytest` would put the working folder on the import path.
_PYTEST = "import sys; sys.path[:] = filter(None, sys.path); import pytest; sys.exit(pytest.main())"


def _wanted(lent: Iterable[Path]) -> list[Path]:
    return list(filter(os.path.exists, (*system_paths(), *map(Path, _NAME_SERVICE), *lent)))


def _quoted(python: Path) -> str:
    """An interpreter in a folder that the trial has its own version of is reached under HOST."""
    return shlex.quote(f"{HOST}{python}" if python.parent == Path("/usr/local/bin") else str(python))


def _show(root: Path, path: Path) -> None:
    """Link to the host's path or, where the trial has a folder of its own, to each thing in it."""
    if _in(root, path).is_dir() and not _in(root, path).is_symlink():
        for child in path.iterdir():
            _show(root, child)
    else:
        _link(root, path, str(path.readlink()) if path.is_symlink() else f"{HOST}{path}")


def _link(root: Path, path: Path, destination: str) -> None:
    place = _in(root, path)
    if not os.path.lexists(place) and not any(_in(root, parent).is_symlink() for parent in path.parents):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(destination)


def _script(root: Path, path: str, body: str) -> None:
    write_atomic(_in(root, Path(path)), f"#!/bin/sh\n{body}\n")
    _in(root, Path(path)).chmod(0o755)


def _in(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")
