"""The first steps inside any sandbox: set the environment, report the start, and run the program."""

import os
import shlex
import site
import sys
from contextlib import suppress
from pathlib import Path

from testgen.sandbox.base import Command
from testgen.support.errors import SandboxError

STARTED = b"testgen-sandbox-started\n"
"""Written to standard error just before the program runs. Without it, an exit code is the sandbox's own."""

_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_BLOCKS_PER_MB = 2048
_OWN_FOLDERS = {"HOME": ".home", "TMPDIR": ".tmp"}
_VARIABLES_FILE = ".variables"
_SCRIPT = f"""\
cd -- "$1" || exit
[ -z "$2" ] || . "$2" || exit
shift 2; unset OLDPWD
case $1 in */*) [ -f "$1" ] && [ -x "$1" ];; *) command -v -- "$1" >/dev/null;; esac ||
  {{ printf '%s: no such program in the sandbox' "$1" >&2; exit 127; }}
echo {STARTED.decode().strip()} >&2
"""


def prepare(command: Command) -> None:
    """Check that the command can be run, and make its home and temporary folders."""
    if not command.argv:
        raise SandboxError("The command is empty. Name a program to run.")
    if any(
        "\0" in text
        for text in (*command.argv, *command.env, *command.env.values(), *command.variables.values())
    ):
        raise SandboxError(f"{command.argv[0]}: an argument or variable holds a null character. Remove it.")
    try:
        for folder in _OWN_FOLDERS.values():
            with suppress(FileExistsError):
                (command.scratch / folder).mkdir()
        if command.variables:
            _write_variables(command)
    except OSError as error:
        raise SandboxError(
            f"{command.scratch}: cannot be used as scratch ({error.strerror}). "
            "Check the path, permissions and free space."
        ) from None


def _write_variables(command: Command) -> None:
    """Anyone on the machine can read a command line. An earlier command may have left a link under this name."""
    path = command.scratch / _VARIABLES_FILE
    path.unlink(missing_ok=True)
    lines = (f"export {shlex.quote(f'{name}={value}')}\n" for name, value in command.variables.items())
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(os.fsencode("".join(lines)))


def entry_argv(command: Command, *, in_container: bool = False) -> list[str]:
    """What a back end runs once it has closed the doors.

    A container inherits no limits, so there the shell sets them. It also stays on as the first process,
    to collect orphans and so that the program does not get that process's immunity to signals.
    """
    variables = [f"{name}={value}" for name, value in _environment(command).items()]
    script = _SCRIPT + 'exec "$@"'
    if in_container:
        blocks = command.limits.file_mb * _BLOCKS_PER_MB
        script = f'ulimit -c 0 && ulimit -f {blocks} || exit\n{_SCRIPT}"$@"; exit'
    cwd = (command.cwd or command.scratch).absolute()
    granted = str(command.scratch.absolute() / _VARIABLES_FILE) if command.variables else ""
    return [
        "/usr/bin/env",
        "-i",
        *variables,
        "/bin/sh",
        "-c",
        script,
        "sandbox",
        str(cwd),
        granted,
        *command.argv,
    ]


def _environment(command: Command) -> dict[str, str]:
    mac = sys.platform == "darwin"
    return {
        "PATH": f"/opt/homebrew/bin:{_PATH}" if mac else _PATH,
        "LANG": "en_US.UTF-8" if mac else "C.UTF-8",
        **{name: str(command.scratch.absolute() / folder) for name, folder in _OWN_FOLDERS.items()},
        # git stops at a settings file that it can see but not read.
        "GIT_CONFIG_NOSYSTEM": "1",
        # Numerical libraries otherwise reserve memory for a thread on every core.
        "OMP_NUM_THREADS": "1",
        **_user_packages(command),
        **command.env,
    }


def _user_packages(command: Command) -> dict[str, str]:
    """Python looks for the user's packages under HOME, which has moved."""
    base = site.getuserbase()
    shared = any(
        path.name == "site-packages" and path.parent.parent == Path(base, "lib") for path in command.readable
    )
    return {"PYTHONUSERBASE": base} if shared else {}
