"""Settings come from a flag, then a `TESTGEN_*` variable, then `pyproject.toml`, then the default."""

import difflib
import math
import os
import tomllib
from collections.abc import Callable, Sequence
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


_NUMBERS: dict[str, Callable[[str], float]] = {
    "test_timeout": float,
    "token_budget": int,
    "time_budget": float,
}
# A cloned repository must not choose where a key is sent, which program runs, or how it is confined.
_USER_ONLY = ("base_url", "sandbox", "python", "env", "env_file", "service", "network")
_LISTS = ("exclude", "env", "env_file", "service")


def home() -> Path:
    """The folder of the database, the caches and each task's private files."""
    if chosen := os.environ.get("TESTGEN_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("testgen", appauthor=False)


def load_settings(workspace: Path, **flags: object) -> Settings:
    """The settings in force in a workspace. A flag that is None was not given."""
    project = _project_settings(workspace / "pyproject.toml")
    chosen: dict[str, Any] = {}
    for name in (field.name for field in fields(Settings)):
        variable = f"TESTGEN_{name.upper()}"
        sources = {
            f"--{name.replace('_', '-')}": flags.get(name),
            variable: os.environ.get(variable) or None,
            f"pyproject.toml: tool.testgen.{name}": project.get(name),
        }
        for origin, value in sources.items():
            if value is not None:
                chosen[name] = _convert(name, value, origin)
                break
    return Settings(**chosen)


def _convert(name: str, value: object, origin: str) -> object:
    if name in _LISTS:
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    if name == "network":
        return str(value).lower() in ("1", "true", "yes")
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


def _project_settings(path: Path) -> dict[str, object]:
    if not path.is_file():
        return {}
    try:
        tools = tomllib.loads(read_text(path)).get("tool", {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name}: not valid TOML ({error}). Correct it.") from None
    table = tools.get("testgen", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InputError(f"{path.name}: tool.testgen is not a table. Write it as [tool.testgen].")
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
            f"Remove it, and use --{name.replace('_', '-')} or TESTGEN_{name.upper()}."
        )
