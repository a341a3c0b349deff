"""Put a job and its solutions into the messages that workers read."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.listing import pytest_style
from testgen.frameworks.python.runner.imports import Imports
from testgen.frameworks.python.runner.launch import Launch
from testgen.frameworks.python.runner.pristine import Pristine
from testgen.frameworks.python.runner.settings import BLOCKED_PLUGINS, find_settings
from testgen.frameworks.python.runner.worker import Message
from testgen.support.errors import InputError
from testgen.workspace import Change
from testgen.workspace.set_up import CONFIG_FILES

_SHORTEST_TEST, _SHORTEST_CALL = 0.2, 0.002
"""Processor seconds that a step still gets after its solution has timed out several times."""
_SHORTEST_COUNTED_CALL = 0.08
"""Where lines are counted, they are to run out well before the time does."""
_SCRIPT_FACTOR, _SUITE_FACTOR = 4, 6
"""How many test timeouts a build script gets, and the importing of more than one test file."""
_COMMAND_FACTOR = 24
"""The same for a project's command to reach its first test. It may have to migrate a database."""


class Requests:
    def __init__(self, pristine: Pristine, imports: Imports, launch: Launch, test_timeout: float) -> None:
        self._launch = launch
        self._pristine, self._imports, self._test_timeout = pristine, imports, test_timeout

    def test_job(
        self, paths: Sequence[str], files: Mapping[str, bytes], timeout: float | None, *, exact: bool = False
    ) -> Message:
        limit = timeout or self._test_timeout
        paths = list(dict.fromkeys(map(inside_workspace, paths)))
        one_file = len(paths) == 1 and paths[0].endswith(".py")
        factor = _COMMAND_FACTOR if self._launch.argv else 1 if one_file and not exact else _SUITE_FACTOR
        return {
            "kind": "test",
            "launch": vars(self._launch),
            "paths": paths,
            "files": _pack(files),
            "plain": exact,
            "hypothesis": any(b"hypothesis" in source for source in self._test_sources(paths, files)),
            "blocked_plugins": BLOCKED_PLUGINS,
            "timeout": limit,
            "floor": _SHORTEST_TEST,
            "loading": max(limit, self._test_timeout) * factor,
        }

    def observe_job(self, calls: Sequence[str], preamble: str, timeout: float, lines: int) -> Message:
        floor = _SHORTEST_COUNTED_CALL if lines else _SHORTEST_CALL
        clock = {"timeout": timeout, "floor": floor, "loading": max(timeout, self._test_timeout)}
        return {"kind": "observe", "calls": list(calls), "preamble": preamble, "lines": lines, **clock}

    def build_job(self, entry: str, outputs: Sequence[str]) -> Message:
        clock = dict.fromkeys(("timeout", "floor", "loading"), _SCRIPT_FACTOR * self._test_timeout)
        wanted = list(map(inside_workspace, outputs))
        return {"kind": "build", "entry": inside_workspace(entry), "outputs": wanted, **clock}

    def solution(self, solution: Change) -> Message:
        return {"overlay": _pack(solution.files), "modules": self.modules_in(solution.files)}

    def modules_in(self, files: Mapping[str, bytes | None]) -> list[str]:
        """The names under which tests import these files."""
        sources = (name for name, content in files.items() if name.endswith(".py") and content is not None)
        names = {self._imports.module_name(inside_workspace(name)) for name in sources}
        return sorted(names - {"", "__main__"})

    def solution_under_test(self, job: Message, solution: Change) -> Message:
        request = self.solution(solution)
        overlay = request["overlay"] | job["files"]

        def read(name: str) -> bytes | None:
            if name not in overlay:
                return self.read(name)
            return None if overlay[name] is None else overlay[name].encode("latin-1")

        if self._launch.argv:
            sources = {path: read(path) or b"" for path in job["paths"] if path.endswith(".py")}
            return request | {"pytest_style": {path: pytest_style(text) for path, text in sources.items()}}
        folders = {
            folder for path in job["paths"] or ["tests"] for folder in PurePosixPath(path, "_").parents
        }
        configured = has_settings(solution) or any(read(str(f / "conftest.py")) for f in folders)
        settings = find_settings(job["paths"], read, self._launch.pytest_options, exact=job["plain"])
        return request | {
            "settings": asdict(settings),
            "share_start": not configured and not job["plain"],
        }

    def exists(self, name: str, laid: Mapping[str, bytes | None]) -> bool:
        """Whether there is such a file or folder, once these files are laid over the workspace."""
        name = inside_workspace(name)
        if name in laid:
            return laid[name] is not None
        return self._pristine.exists(name) or any(path.startswith(f"{name}/") for path in laid)

    def read(self, name: str) -> bytes | None:
        return self._pristine.read(name)

    def _test_sources(self, paths: Sequence[str], files: Mapping[str, bytes]) -> Iterator[bytes]:
        yield from (content for name, content in files.items() if name.endswith(".py"))
        for path in paths or ["."]:
            tests = (
                name
                for name in self._pristine.files_in(path)
                if fnmatch(posixpath.basename(name), "*test*.py")
            )
            yield from filter(None, map(self.read, [path] if path.endswith(".py") else tests))


def read_file(root: Path, name: str) -> bytes | None:
    try:
        return (root / name).read_bytes() if (root / name).is_file() else None
    except OSError:
        return None


def has_settings(solution: Change) -> bool:
    """Whether the solution has a say in how pytest starts."""
    return any(posixpath.basename(name) in (*CONFIG_FILES, "conftest.py") for name in solution.files)


def inside_workspace(name: str) -> str:
    path = posixpath.normpath(name)
    if posixpath.isabs(path) or path.split("/")[0] == ".." or "\0" in path:
        raise InputError(f"{name}: this is outside the workspace. Give a path inside it, relative to it.")
    return path


def _pack(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {
        inside_workspace(name): None if data is None else data.decode("latin-1")
        for name, data in files.items()
    }
