"""The files that decide how tests are run, and the part of each that does."""

import configparser
import json
import posixpath
import tomllib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from testgen.workspace.base import content, digest

_START_UP = ("conftest.py", "sitecustomize.py", "usercustomize.py", "sitecustomize/__init__.py")
_TEST_PACKAGES = ("test/__init__.py", "tests/__init__.py")
CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
"""In the order in which pytest looks."""


def is_start_up(path: str) -> bool:
    """Whether the file runs before tests without being imported by them."""
    return f"/{path}".endswith(tuple(f"/{name}" for name in (*_START_UP, *_TEST_PACKAGES)))


def holds_settings(path: str) -> bool:
    return posixpath.basename(path) in CONFIG_FILES


def folders_above(tests: Iterable[str]) -> list[PurePosixPath]:
    return sorted({folder for path in tests for folder in PurePosixPath(path).parents})


def start_up_files(root: Path, tests: Iterable[str]) -> list[str]:
    """Those that run before these test files. An empty one does nothing."""
    folders = (*folders_above(tests), PurePosixPath("src"))
    paths = dict.fromkeys(str(folder / name) for folder in folders for name in (*_START_UP, "__init__.py"))
    return [path for path in paths if is_start_up(path) and (content(root, path) or b"").strip()]


def read_settings(root: Path, tests: Iterable[str]) -> dict[str, dict[str, str]]:
    """The settings that these test files may run under, by the file that holds them."""
    paths = (str(folder / name) for folder in folders_above(tests) for name in CONFIG_FILES)
    found = {path: settings_in(path, content(root, path)) for path in paths}
    return {path: section for path, section in found.items() if section is not None}


def settings_in(path: str, data: bytes | None) -> dict[str, str] | None:
    """The test runner's part of a file, whatever its layout. None if it has none."""
    if data is None:
        return None
    try:
        section = read_section(posixpath.basename(path), data.decode("utf-8-sig").replace("\r\n", "\n"))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"(unreadable)": digest(data)}
    return None if section is None else {key: _spelled(value) for key, value in sorted(section.items())}


def _spelled(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, default=str)


def read_section(name: str, text: str) -> dict[str, Any] | None:
    """pytest's part of a settings file with this name, or None if it has none."""
    if name == "pyproject.toml":
        table = tomllib.loads(text).get("tool", {}).get("pytest")
        return dict(table.get("ini_options", table)) if table else None
    if name.endswith(".toml"):
        return dict(tomllib.loads(text).get("pytest", {}))
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    if parser.has_section(section):
        return dict(parser[section])
    return {} if name.endswith("pytest.ini") else None
