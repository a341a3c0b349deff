"""Work out the environment that a project's tests get from the settings in force."""

import io
import os
import re
from pathlib import Path

from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.workspace.interpreter import find_python
from testgen.workspace.project import Project

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RESERVED = ("HOME", "TMPDIR")
_LAST_PORT = 65535


def find_project(workspace: Path, settings: Settings, commit: str = "") -> Project:
    """Errors name a variable or a line and never show a value, which may be a secret."""
    env_files = tuple(workspace / os.path.expanduser(name) for name in settings.env_file)  # noqa: PTH111
    given = dict(map(_variable, settings.env))
    variables: dict[str, str] = {}
    for path in env_files:
        variables |= _read_env_file(path, variables, given)
    return Project(
        workspace,
        find_python(workspace, settings.python),
        settings.framework,
        settings.test_command,
        settings.exclude,
        variables | given,
        tuple(sorted(set(map(_port, settings.service)))),
        settings.network,
        commit,
        env_files,
        settings.probe_services,
    )


def can_be_granted(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _RESERVED


def _variable(flag: str) -> tuple[str, str]:
    name, has_value, value = flag.partition("=")
    if not _NAME.fullmatch(name):
        raise InputError("--env: a name has only letters, digits and underscores. Write NAME or NAME=VALUE.")
    if name in _RESERVED:
        raise InputError(
            f"--env {name}: tests get a {name} of their own, which is emptied for each run. Drop it."
        )
    if not has_value and name not in os.environ:
        raise InputError(
            f"--env {name}: this variable is not set here. Export it, or write --env {name}=VALUE."
        )
    return name, value if has_value else os.environ[name]


def _read_env_file(path: Path, earlier: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """`${NAME}` sees only what was granted. `dotenv_values` would let the file draw on all of the user's variables."""
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    if not path.is_file():
        raise InputError(f"--env-file {path}: no such file. Create it, or take it back with --env-file ''.")
    found: dict[str, str] = {}
    for name, value, original, is_broken in parse_stream(io.StringIO(read_text(path))):
        if is_broken or (name and not _NAME.fullmatch(name)) or "\0" in (value or ""):
            blank = original.string[: -len(original.string.lstrip())]
            line = original.line + blank.count("\n")
            raise InputError(f"--env-file {path}: line {line} is not NAME=VALUE. Correct it.")
        if name and value is not None and can_be_granted(name):
            found[name] = "".join(part.resolve(earlier | found | given) for part in parse_variables(value))
    return found


def _port(flag: str) -> int:
    digits = flag.removeprefix("localhost:").removeprefix("127.0.0.1:")
    if not re.fullmatch(r"[0-9]{1,5}", digits) or not 0 < int(digits) <= _LAST_PORT:
        raise InputError(
            "--service takes a TCP port of this machine, such as 5432. For another machine, use --network."
        )
    return int(digits)
