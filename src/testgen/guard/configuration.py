"""What decides how pytest runs some test files: settings, conftest.py files and start-up modules."""

import configparser
import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner.settings import CONFIG_FILES, read_section
from testgen.guard.lock.seals import digest
from testgen.workspace.base import content

_START_UP = ("sitecustomize.py", "usercustomize.py", "sitecustomize/__init__.py")
_TEST_FOLDERS = ("test", "tests")


def folders_above(tests: Iterable[str]) -> list[PurePosixPath]:
    """pytest reads nothing from any other folder when it runs these files."""
    return sorted({folder for path in tests for folder in PurePosixPath(path).parents})


def hook_files(workspace: Path, tests: Iterable[str]) -> list[str]:
    """The Python files that run before these test files without being imported by them."""
    folders = folders_above(tests)
    paths = [folder / "conftest.py" for folder in folders]
    paths += [folder / name for folder in (*folders, PurePosixPath("src")) for name in _START_UP]
    # An empty one changes only how the tests are named, and a package's own may be the solution.
    packages = (folder / "__init__.py" for folder in folders if folder.name in _TEST_FOLDERS)
    paths += [path for path in packages if (content(workspace, str(path)) or b"").strip()]
    return [str(path) for path in paths if (workspace / path).is_file()]


def is_hook_file(path: str) -> bool:
    names = ("conftest.py", *_START_UP, *(f"{folder}/__init__.py" for folder in _TEST_FOLDERS))
    return f"/{path}".endswith(tuple(f"/{name}" for name in names))


def read_settings(workspace: Path, tests: Iterable[str]) -> dict[str, dict[str, str]]:
    paths = (str(folder / name) for folder in folders_above(tests) for name in CONFIG_FILES)
    found = {path: settings_in(path, content(workspace, path)) for path in paths}
    return {path: section for path, section in found.items() if section is not None}


def settings_in(path: str, data: bytes | None) -> dict[str, str] | None:
    """pytest's part of a file, whatever its layout. None if it has none."""
    if data is None:
        return None
    try:
        section = read_section(PurePosixPath(path).name, data.decode("utf-8-sig").replace("\r\n", "\n"))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"(unreadable)": digest(data)}
    return None if section is None else {key: _spelled(value) for key, value in sorted(section.items())}


def _spelled(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, default=str)
