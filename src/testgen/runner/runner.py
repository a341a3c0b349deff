"""Run tests and calls against many solutions, each in a fresh copy of the workspace in the sandbox."""

import hashlib
import os
import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Self, TypeVar

from testgen import __version__
from testgen.errors import InputError
from testgen.events import Listener, Progress, ignore
from testgen.runner import replies
from testgen.runner.imports import Imports, find_imports, site_folders
from testgen.runner.pool import Pool
from testgen.runner.records import Observation, Project, Run, Solution
from testgen.runner.settings import BLOCKED_PLUGINS, CONFIG_FILES, find_settings
from testgen.runner.stage import Stage, interpreter
from testgen.runner.worker import Message
from testgen.runner.workspace import Snapshot, take_snapshot
from testgen.sandbox import Sandbox

T = TypeVar("T")
NO_FILES: Mapping[str, bytes] = MappingProxyType({})
_MAX_WORKERS = 8
_SHORTEST_TEST, _SHORTEST_CALL = 0.2, 0.002
"""Processor seconds that a step still gets after its solution has timed out several times."""


class Runner:
    """A context manager. Nothing is copied or started until the first use; workers then stay warm."""

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        *,
        test_timeout: float = 5.0,
        workers: int | None = None,
        listener: Listener = ignore,
        leave_out: Iterable[str | Path] = (),
    ) -> None:
        self.project, self.test_timeout, self.listener = project, test_timeout, listener
        self.workers = workers or min(_cores(), _MAX_WORKERS)
        self._sandbox = sandbox
        self._root = project.root.resolve()
        self._leave_out = {
            os.path.relpath((self._root / path).parent.resolve() / Path(path).name, self._root)
            for path in leave_out
        }
        self._pools: dict[int, Pool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        if stage := vars(self).pop("_stage", None):
            stage.close()

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the workspace, the interpreter or its installed packages do."""
        python = interpreter(self.project)
        installed = [(str(path), path.stat().st_mtime_ns) for path in (python, *site_folders(python))]
        return hashlib.sha256(repr((__version__, self._snapshot.digest(), installed)).encode()).hexdigest()[
            :24
        ]

    def run_tests(
        self,
        paths: Sequence[str],
        solutions: Sequence[Solution],
        *,
        files: Mapping[str, bytes] = NO_FILES,
        select: Sequence[str] | None = None,
        hash_seed: int = 0,
        timeout: float | None = None,
        plain: bool = False,
    ) -> list[Run]:
        """One run per solution. No `paths` means whatever a bare `pytest` collects.

        `files` are laid over each solution. `select` gives node ids to run in exactly that order; a
        repeated one keeps its worst outcome. `plain` forces pytest's own protocol.
        """
        job = self.test_job(paths, files, timeout) | {"select": select and list(select), "plain": plain}
        return self.ask(
            "Running tests",
            job,
            len(solutions),
            lambda index: self.test_request(job, solutions[index]),
            lambda index, reply: replies.read_run(reply, own_settings=_has_settings(solutions[index])),
            hash_seed,
        )

    def observe(
        self, calls: Sequence[str], solutions: Sequence[Solution], *, preamble: str, timeout: float = 0.25
    ) -> list[list[Observation]]:
        """What each call gives, per solution, in the namespace that the trusted `preamble` sets up."""
        if not calls:
            return [[] for _ in solutions]
        job = {"kind": "observe", "calls": list(calls), "preamble": preamble, "timeout": timeout}
        job |= {"floor": _SHORTEST_CALL, "loading": max(timeout, self.test_timeout)}
        return self.ask(
            "Trying inputs",
            job,
            len(solutions),
            lambda index: self._request(solutions[index]),
            lambda _, reply: replies.read_observations(reply, len(calls)),
        )

    def build(self, scripts: Sequence[Solution], entry: str, outputs: Sequence[str]) -> list[Solution]:
        """Run each overlay's `entry` script, and add to the overlay those `outputs` that it wrote."""
        wanted = [_checked(output) for output in outputs]
        job: Message = {"kind": "build", "entry": _checked(entry), "outputs": wanted}
        job |= {"timeout": 4 * self.test_timeout, "loading": self.test_timeout, "floor": _SHORTEST_TEST}

        def built(index: int, reply: Message) -> Solution:
            return Solution(
                scripts[index].name, {**scripts[index].files, **replies.read_outputs(reply, wanted)}
            )

        return self.ask("Building", job, len(scripts), lambda index: self._request(scripts[index]), built)

    def ask(
        self,
        label: str,
        job: Message,
        count: int,
        request: Callable[[int], Message],
        read: Callable[[int, Message], T],
        hash_seed: int = 0,
    ) -> list[T]:
        """Spread a batch over the workers. For this package's own use."""
        if not count:
            return []

        def checked(index: int, reply: Message) -> T:
            replies.check(reply, self.project.python)
            return read(index, reply)

        results: dict[int, T] = {}
        with closing(self._pool(hash_seed).map(job, count, request, checked)) as finished:
            for index, result in finished:
                results[index] = result
                self.listener(Progress(label, len(results), count))
        return [results[index] for index in range(count)]

    def test_job(self, paths: Sequence[str], files: Mapping[str, bytes], timeout: float | None) -> Message:
        limit = timeout or self.test_timeout
        job: Message = {
            "kind": "test",
            "paths": list(dict.fromkeys(map(_checked, paths))),
            "files": _pack(files),
        }
        sources = (
            job["files"].get(path) or (self._read(path) or b"").decode("latin-1") for path in job["paths"]
        )
        job["hypothesis"] = any("hypothesis" in source for source in sources)
        job["loading"] = max(limit, self.test_timeout) * (
            1 if len(paths) == 1 and paths[0].endswith(".py") else 6
        )
        return job | {"timeout": limit, "floor": _SHORTEST_TEST, "blocked_plugins": BLOCKED_PLUGINS}

    def test_request(self, job: Message, solution: Solution) -> Message:
        request = self._request(solution)
        overlay = request["overlay"] | job["files"]

        def read(name: str) -> bytes | None:
            if name not in overlay:
                return self._read(name)
            return None if overlay[name] is None else overlay[name].encode("latin-1")

        return request | {"settings": asdict(find_settings(job["paths"], read))}

    def read(self, solution: Solution, path: str) -> bytes | None:
        """A file as tests see it under a solution, or None if there is none."""
        return solution.files[path] if path in solution.files else self._read(_checked(path))

    def _request(self, solution: Solution) -> Message:
        overlay = _pack(solution.files)
        sources = (name for name, content in overlay.items() if name.endswith(".py") and content is not None)
        names = {self._imports.module_name(self._root, name) for name in sources}
        return {"overlay": overlay, "modules": sorted(names - {"", "__main__"})}

    def _read(self, name: str) -> bytes | None:
        path = self._stage.pristine / name
        return path.read_bytes() if path.is_file() else None

    def _pool(self, hash_seed: int) -> Pool:
        # The usual seed stays warm; of the others, only the latest does.
        for seed in [seed for seed in self._pools if hash_seed and seed not in (0, hash_seed)]:
            self._pools.pop(seed).close()
        if hash_seed not in self._pools:
            self._pools[hash_seed] = Pool(self._sandbox, self._stage, self.workers, hash_seed)
        return self._pools[hash_seed]

    @cached_property
    def _snapshot(self) -> Snapshot:
        return take_snapshot(self._root, self._leave_out)

    @cached_property
    def _imports(self) -> Imports:
        return find_imports(Project(self._root, interpreter(self.project)))

    @cached_property
    def _stage(self) -> Stage:
        return Stage(self.project, self._snapshot, self._imports)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _has_settings(solution: Solution) -> bool:
    return any(posixpath.basename(name) in (*CONFIG_FILES, "conftest.py") for name in solution.files)


def _pack(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {_checked(name): None if data is None else data.decode("latin-1") for name, data in files.items()}


def _checked(name: str) -> str:
    path = posixpath.normpath(name)
    if posixpath.isabs(path) or path.split("/")[0] == ".." or "\0" in path:
        raise InputError(f"{name}: this is outside the workspace. Give a path inside it, relative to it.")
    return path
