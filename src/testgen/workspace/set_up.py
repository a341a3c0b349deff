"""The files that decide how tests are run, and the part of each that does."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from testgen.support.files import text_or_empty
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
_OTHER_SETTINGS = re.compile(
    r"(?:^|/)(?:package\.json|Cargo\.toml|\.cargo/config(?:\.toml)?|vite\.config\.\w+)$"
)
_OTHER_START_UP = re.compile(r"(?:^|/)(?:(?:jest|vitest)\.(?:config|setup|workspace)|setupTests)\.[\w.]+$")
_NAME_SET_UP = ("package.json", "jest.config.*", "vitest.config.*", "vite.config.*")
_SWITCHES = ("test", "doctest", "harness", "required-features")
"""The keys of a Cargo target that decide whether its tests run."""


def is_start_up(path: str) -> bool:
    """Whether the file runs before tests without being imported by them."""
    names = tuple(f"/{name}" for name in (*_START_UP, *_TEST_PACKAGES))
    return f"/{path}".endswith(names) or bool(_OTHER_START_UP.search(path))


def holds_settings(path: str) -> bool:
    return posixpath.basename(path) in CONFIG_FILES or bool(_OTHER_SETTINGS.search(path))


def is_named_as_set_up(root: Path, path: str) -> bool:
    """Whether a JavaScript runner's settings, or a test script, have this file loaded before the tests."""
    stem = re.escape(PurePosixPath(path).stem)
    loads = re.compile(
        rf"(?:(?:setupFiles\w*|globalSetup)\W*:\s*(?:\[[^\]]*?|.*?)|--(?:import|require)[ =]\S*?)\b{stem}\b"
    )
    files = (
        file
        for folder in PurePosixPath(path).parents
        for name in _NAME_SET_UP
        for file in (root / folder).glob(name)
    )
    return any(loads.search(text_or_empty(file)) for file in files)


def folders_above(tests: Iterable[str]) -> list[PurePosixPath]:
    return sorted({folder for path in tests for folder in PurePosixPath(path).parents})


def start_up_files(root: Path, tests: Iterable[str]) -> list[str]:
    """Those that run before these test files. An empty one does nothing."""
    folders = (*folders_above(tests), PurePosixPath("src"))
    paths = dict.fromkeys(str(folder / name) for folder in folders for name in (*_START_UP, "__init__.py"))
    return [path for path in paths if is_start_up(path) and (content(root, path) or b"").strip()]


def read_settings(root: Path, tests: Iterable[str]) -> dict[str, dict[str, str]]:
    """The settings that these test files may run under, by the file that holds them."""
    tests = list(tests)
    names = CONFIG_FILES if any(path.endswith(".py") for path in tests) else ("package.json", "Cargo.toml")
    paths = (str(folder / name) for folder in folders_above(tests) for name in names)
    found = {path: settings_in(path, content(root, path)) for path in paths}
    return {path: section for path, section in found.items() if section is not None}


def settings_in(path: str, data: bytes | None) -> dict[str, str] | None:
    """The test runner's part of a file, whatever its layout. None if it has none."""
    if data is None:
        return None
    try:
        read = _other_section if _OTHER_SETTINGS.search(path) else read_section
        section = read(posixpath.basename(path), data.decode("utf-8-sig").replace("\r\n", "\n"))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"(unreadable)": digest(data)}
    return None if section is None else {key: _spelled(value) for key, value in sorted(section.items())}


def _spelled(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, default=str)


def _other_section(name: str, text: str) -> dict[str, Any] | None:
    """Dependencies and features are the source's, so a task may change them."""
    if name == "package.json":
        package = json.loads(text)
        scripts = package.get("scripts", {})
        tests = f"test pretest {scripts.get('test', '')}"
        found = {f"scripts.{key}": line for key, line in scripts.items() if key in tests.split()}
        return found | {key: package[key] for key in ("jest", "mocha", "ava") if key in package} or None
    if name.startswith("vite."):
        block = re.search(r"\btest\s*:.*", text, re.S)
        return {"test": re.sub(r"[\s,;]", "", block[0]).replace("'", '"')} if block else None
    table = tomllib.loads(text)
    if name != "Cargo.toml":  # where a `runner` would take the place of every test program
        return {key: table[key] for key in ("target", "env", "alias") if key in table} or None
    targets = [table.get("lib", {}), *table.get("bin", ()), *table.get("test", ())]
    found = {f"{t.get('name', 'lib')}.{key}": t[key] for t in targets for key in _SWITCHES if key in t}
    found |= {"autotests": False} if table.get("package", {}).get("autotests") is False else {}
    return (
        found | ({"profile.test": profile} if (profile := table.get("profile", {}).get("test")) else {})
        or None
    )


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
