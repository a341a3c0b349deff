"""The bubblewrap back end: private namespaces that hold only what the command may see."""

import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from testgen.sandbox.base import Command, Completed


class Bubblewrap:
    name = "bubblewrap"

    def run(self, command: Command) -> Completed:
        start = time.monotonic()
        try:
            done = subprocess.run(
                _argv(command), input=command.stdin, capture_output=True, timeout=command.limits.seconds
            )
        except subprocess.TimeoutExpired as late:
            out, err = _text(late.stdout), _text(late.stderr)
            return Completed(137, out, err, time.monotonic() - start, timed_out=True)
        return Completed(done.returncode, _text(done.stdout), _text(done.stderr), time.monotonic() - start)

    def run_all(self, commands: Sequence[Command]) -> list[Completed]:
        with ThreadPoolExecutor(len(commands) or 1) as pool:
            return list(pool.map(self.run, commands))


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def _argv(command: Command) -> list[str]:
    scratch = str(command.scratch)
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    for name, folder in (("HOME", ".home"), ("TMPDIR", ".tmp")):
        (command.scratch / folder).mkdir(exist_ok=True)
        env[name] = str(command.scratch / folder)
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    argv += ["--proc", "/proc", "--dev", "/dev"]
    for path in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", *command.readable):
        if not Path(path).is_symlink() or Path(path).is_dir():
            argv += ["--ro-bind-try", str(path), str(path)]
    for name, value in {**env, **command.env}.items():
        argv += ["--setenv", name, value]
    cwd = str(command.cwd or scratch)
    return [*argv, "--bind", scratch, scratch, "--remount-ro", "/", "--chdir", cwd, "--", *command.argv]
