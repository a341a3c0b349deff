"""Tell which test frameworks a project uses, without running anything."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from testgen.guard.configuration import read_settings
from testgen.support.errors import InputError
from testgen.support.files import read_json, read_text
from testgen.tasks.layout import inside
from testgen.workflow.paths import is_named_as_test, is_test, is_test_setup, language_of

Name = Literal["pytest", "unittest", "jest", "vitest", "node:test", "command"]
_SCRIPTS = ("JavaScript", "TypeScript")
_SAMPLED = 40
_MAX_PACKAGES = 20
_SIGNS: dict[Name, re.Pattern[str]] = {
    "vitest": re.compile(r"\bvitest\b"),
    "jest": re.compile(r"\bjest\b"),
    "node:test": re.compile(r"node:test|\bnode\b[^\n\"]{0,200} --test\b"),
}


@dataclass(frozen=True)
class Framework:
    name: Name
    folder: str = "."
    """Where it runs, relative to the project."""


def is_test_file(path: str) -> bool:
    """Code that holds tests, as opposed to their helpers and data."""
    language = language_of(path)
    if language == "Python":
        return is_named_as_test(path) or (is_test(path) and posixpath.basename(path).startswith("test"))
    return bool(language) and is_test(path) and not is_test_setup(path)


def find_frameworks(root: Path, files: Sequence[str], concerned: Collection[str]) -> list[Framework]:
    """Those that test the concerned files or, if none does, all that the project has."""
    tests = [path for path in files if is_test_file(path)]
    return list(_frameworks(root, files, tests, concerned)) or list(_frameworks(root, files, tests, tests))


def _frameworks(
    root: Path, files: Sequence[str], tests: Sequence[str], concerned: Collection[str]
) -> Iterator[Framework]:
    if any(language_of(path) == "Python" for path in concerned):
        yield Framework(_for_python(root, files, [path for path in tests if path.endswith(".py")]))
    folders = {posixpath.dirname(path) for path in concerned if language_of(path) in _SCRIPTS}
    packages = {
        posixpath.dirname(path) or "." for path in files if posixpath.basename(path) == "package.json"
    }
    owners = {_nearest(folder, packages) for folder in folders}
    named = {folder: _for_node(root, folder, files, tests) for folder in sorted(owners)[:_MAX_PACKAGES]}
    if None in named.values():  # a workspace's packages are often tested from its root
        named["."] = _for_node(root, ".", files, tests)
    yield from (Framework(name, folder) for folder, name in named.items() if name)


def _for_python(root: Path, files: Sequence[str], tests: Sequence[str]) -> Name:
    if read_settings(root, ["_"]) or any(posixpath.basename(path) == "conftest.py" for path in files):
        return "pytest"
    # Suites that TestGen writes for a unittest project end in _test.py, which unittest does not look for.
    texts = [_text(root, path) for path in tests if not path.endswith("_test.py")][:_SAMPLED]
    needs_pytest = any(
        re.search(r"(?m)^(?:import pytest|from pytest|(?:async )?def test|class Test\w*:)", t) for t in texts
    )
    return "unittest" if any("unittest" in text for text in texts) and not needs_pytest else "pytest"


def _for_node(root: Path, folder: str, files: Sequence[str], tests: Sequence[str]) -> Name | None:
    """By the test script, else by what the tests import, else by settings and dependencies."""
    package = _package(root, posixpath.join(folder, "package.json"))
    scripts = package.get("scripts")
    own = [p for p in tests if language_of(p) in _SCRIPTS and (folder == "." or p.startswith(f"{folder}/"))]
    sources = "\n".join(_text(root, path) for path in own[:_SAMPLED])
    setups = [p for p in files if is_test_setup(p) and (posixpath.dirname(p) or ".") == folder]
    clues = (
        str(scripts.get("test", "")) if isinstance(scripts, dict) else "",
        " ".join(re.findall(r"""(?:from |require\()['"]([\w:@/]+)['"]""", sources)),
        " ".join([*setups, *package, str(package.get("devDependencies")), str(package.get("dependencies"))]),
    )
    return next((name for clue in clues for name, sign in _SIGNS.items() if sign.search(clue)), None)


def _nearest(folder: str, packages: Collection[str]) -> str:
    return next((str(above) for above in PurePosixPath(folder, "_").parents if str(above) in packages), ".")


def _package(root: Path, path: str) -> dict[str, object]:
    try:
        package = read_json(root / path) if inside(root, path) else {}
    except InputError:
        return {}
    return package if isinstance(package, dict) else {}


def _text(root: Path, path: str) -> str:
    try:
        return read_text(root / path) if inside(root, path) else ""
    except InputError:
        return ""
