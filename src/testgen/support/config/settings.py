"""Settings come from a flag, then a `TESTGEN_*` variable, then `pyproject.toml`, then the default."""

import difflib
import math
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypedDict

from testgen.support.errors import InputError
from testgen.support.files import read_text


@dataclass(frozen=True)
class Settings:
    """Each field is a flag (`--base-url`), a variable (`TESTGEN_BASE_URL`) and a project key."""

    model: str | None = None
    """None leaves the choice to the generator's configuration, which starts as `local`."""
    base_url: str | None = None
    sandbox: str = "auto"
    python: str | None = None
    solution: str | None = None
    """None means that of the task in progress, or else `solution.py`."""
    test_timeout: float = 5.0
    token_budget: int | None = None
    time_budget: float | None = None
    framework: str | None = None
    """None leaves it to be detected."""
    test_command: str | None = None
    exclude: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    """Each is `NAME` or `NAME=VALUE`."""
    env_file: tuple[str, ...] = ()
    service: tuple[str, ...] = ()
    network: bool = False
    probe_services: bool = False
    depth: str | None = None
    """Of a task that begins. None means that nobody has asked for one."""


class ProjectFlags(TypedDict, total=False):
    """The settings that every command and function which runs tests takes."""

    python: str | Path | None
    sandbox: str | None
    framework: str | None
    test_command: str | None
    exclude: Sequence[str] | None
    env: Sequence[str] | None
    env_file: Sequence[str | Path] | None
    service: Sequence[str | int] | None
    network: bool | None
    probe_services: bool | None


_NUMBERS: dict[str, Callable[[str], float]] = {
    "test_timeout": float,
    "token_budget": int,
    "time_budget": float,
}
SHORT, FULL = DEPTHS = ("short", "full")
PROJECT_FILE = "pyproject.toml"
GRANTS = ("env", "env_file", "service", "network", "probe_services")
LISTS = ("exclude", "env", "env_file", "service")
# A cloned repository must not choose where a key is sent, which program runs, or how it is confined.
_USER_ONLY = ("base_url", "sandbox", "python", *GRANTS)
_SECRET_IN_COMMAND = re.compile(
    r"://[^\s/:@]*:[^\s/@$][^\s/@]*@"
    r"|(?:(?:SECRET|PASSWORD|PASSWD|TOKEN|APIKEY|_PWD|(?<![A-Z])(?:PASS|KEY))=|-(?:password|token|secret|api-key) )"
    r"[\"']?[^\s\"'$-][^\s\"']{3}",
    re.IGNORECASE,
)


def load_settings(workspace: Path, **flags: object) -> Settings:
    """The settings in force in a workspace. A flag that is None was not given."""
    path = workspace / PROJECT_FILE
    return settings_from(read_text(path).encode() if path.is_file() else None, flags)


def settings_from(project_file: bytes | None, flags: Mapping[str, object]) -> Settings:
    """The settings in force with this content of `pyproject.toml`. An empty flag stands for the default."""
    project = _project_settings(project_file or b"")
    chosen: dict[str, Any] = {}
    for name in (field.name for field in fields(Settings)):
        variable = f"TESTGEN_{name.upper()}"
        sources = {
            _flag(name): None if flags.get(name) == "" else flags.get(name),
            variable: _variable(name, variable),
            f"pyproject.toml: tool.testgen.{name}": project.get(name),
        }
        for origin, value in sources.items():
            if value is not None:
                converted = _convert(name, value, origin)
                chosen[name] = tuple(filter(None, converted)) if name in LISTS else converted
                break
    # A task's records name its command, and are committed. What the project file holds is there already.
    command = chosen.get("test_command", "")
    if command != project.get("test_command") and _SECRET_IN_COMMAND.search(command):
        raise InputError(
            "--test-command seems to hold a password or a key, and it would be stored in the project. "
            "Take that out, and give it with --env NAME=VALUE or --env-file FILE."
        )
    return Settings(**chosen)


def flag_value(name: str, value: object) -> Any:
    """A flag's value as `Settings` holds it. None stays None."""
    return None if value is None else _convert(name, value, _flag(name))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _variable(name: str, variable: str) -> str | list[str] | None:
    """A list is split at commas and spaces, outside quotes."""
    text = os.environ.get(variable)
    if not text or name not in LISTS:
        return text or None
    words = shlex.shlex(text, posix=True)
    words.whitespace, words.whitespace_split, words.commenters = ", \t\n", True, ""
    try:
        return list(words)
    except ValueError:
        raise InputError(f"{variable}: a quote is not closed. Close it.") from None


def _convert(name: str, value: object, origin: str) -> Any:
    if name in LISTS:
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    if name in ("network", "probe_services"):
        return str(value).lower() in ("1", "true", "yes")
    if name == "depth" and value not in DEPTHS:
        raise InputError(f"{origin}: {value!r} is no depth. Give {SHORT} or {FULL}.")
    if name not in _NUMBERS:
        if not isinstance(value, str | Path):
            raise InputError(f"{origin}: {value!r} is not text. Put it in quotes.")
        return str(value)
    try:
        number = _NUMBERS[name](str(value))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        kind = "whole number" if _NUMBERS[name] is int else "number"
        raise InputError(f"{origin}: {value!r} cannot be used. Give a {kind} above zero.")
    return number


def _project_settings(content: bytes) -> dict[str, object]:
    try:
        tools = tomllib.loads(content.decode("utf-8-sig", "replace")).get("tool", {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{PROJECT_FILE}: not valid TOML ({error}). Correct it.") from None
    table = tools.get("testgen", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InputError(f"{PROJECT_FILE}: tool.testgen is not a table. Write it as [tool.testgen].")
    settings = {key.lower().replace("-", "_"): value for key, value in table.items()}
    for name, value in settings.items():
        _check_project_key(name, value)
    return settings


def _check_project_key(name: str, value: object) -> None:
    known = [field.name for field in fields(Settings)]
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "Remove it."
        raise InputError(f"pyproject.toml: tool.testgen has no setting {name}. {remedy}")
    # Naming a provider is what unlocks its key or starts its program, so only the user may do it.
    if name in _USER_ONLY or (name == "model" and value != "local"):
        what = "a model other than local" if name == "model" else name
        raise InputError(
            f"pyproject.toml: a project file cannot set {what}. "
            f"Remove it, and use {_flag(name)} or TESTGEN_{name.upper()}."
        )
