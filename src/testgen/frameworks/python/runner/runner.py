"""Run tests and calls against many solutions, each in a fresh copy of the workspace in the sandbox."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Self, TypeVar

from testgen import __version__
from testgen.frameworks.python.runner import replies
from testgen.frameworks.python.runner.imports import Imports, find_imports, site_folders
from testgen.frameworks.python.runner.launch import Launch
from testgen.frameworks.python.runner.pool import Pool
from testgen.frameworks.python.runner.replies import Observation
from testgen.frameworks.python.runner.requests import Requests, has_settings, inside_workspace, read_file
from testgen.frameworks.python.runner.stage import StagingArea, interpreter
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Run, joined
from testgen.sandbox import Sandbox
from testgen.support.events import Listener, Progress, ignore
from testgen.support.processes import usable_cores
from testgen.workspace import Change, Project
from testgen.workspace.copying import Snapshot, snapshot_of

T = TypeVar("T")
NO_FILES: Mapping[str, bytes] = MappingProxyType({})
_MAX_WORKERS = 8


class Runner:
    """A context manager. Nothing is copied or started until the first use; workers then stay warm."""

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        *,
        launch: Launch | None = None,
        test_timeout: float = 5.0,
        workers: int | None = None,
        listener: Listener = ignore,
        leave_out: Iterable[str | Path] = (),
    ) -> None:
        self.project, self.test_timeout, self.listener = project, test_timeout, listener
        self.launch = launch or Launch()
        self.workers = workers or min(usable_cores(), _MAX_WORKERS)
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
        vars(self).pop("requests", None)
        if stage := vars(self).pop("_stage", None):
            stage.close()

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the workspace, the interpreter or its installed packages do."""
        python = interpreter(self.project)
        installed = [(str(path), path.stat().st_mtime_ns) for path in (python, *site_folders(python))]
        parts = (__version__, self._snapshot.digest(), installed, vars(self.launch))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

    def run_tests(
        self,
        paths: Sequence[str],
        solutions: Sequence[Change],
        *,
        files: Mapping[str, bytes] = NO_FILES,
        select: Sequence[str] | None = None,
        hash_seed: int = 0,
        moment: int = 0,
        timeout: float | None = None,
        plain: bool = False,
        unfiltered: bool = False,
        outputs: Sequence[str] = (),
        optional: Sequence[str] = (),
        budget: float = 0.0,
    ) -> list[Run]:
        """One run per solution. No `paths` means whatever a bare `pytest` collects.

        `files` are laid over each solution. `select` gives node ids to run in exactly that order; a
        repeated one keeps its worst outcome. `plain` forces pytest's own protocol.
        """
        options = {
            "select": None if select is None else list(select),
            "outputs": list(map(inside_workspace, outputs)),
            "unfiltered": unfiltered,
            "optional": list(optional),
            "budget": budget,
            "moment": moment,
        }

        def run(paths: Sequence[str], solutions: Sequence[Change]) -> list[Run]:
            job = self.requests.test_job(paths, files, timeout, exact=plain) | options
            return self.ask(
                "Running tests",
                job,
                len(solutions),
                lambda index: self.requests.solution_under_test(job, solutions[index]),
                lambda index, reply: replies.read_run(reply, own_settings=has_settings(solutions[index])),
                hash_seed,
            )

        def present(solution: Change) -> tuple[str, ...]:
            laid = solution.with_files(files).files
            return tuple(path for path in paths if self.requests.exists(path, laid))

        runs: dict[int, Run] = {}
        groups: dict[tuple[str, ...], list[int]] = {}
        for index, solution in enumerate(solutions):
            groups.setdefault(present(solution), []).append(index)
        for found, indexes in groups.items():
            group = [solutions[index] for index in indexes]
            batch = run(found, group) if found or not paths else [Run({})] * len(group)
            missing = Run(
                {}, "\n".join(f"{path}: there is no such file" for path in paths if path not in found)
            )
            for index, first in zip(indexes, batch, strict=True):
                runs[index] = joined(*[_isolated(first, found, run, solutions[index]), missing])
        return [replies.without_places(runs[index], self.project) for index in range(len(solutions))]

    def observe(
        self,
        calls: Sequence[str],
        solutions: Sequence[Change],
        *,
        preamble: str,
        timeout: float = 0.25,
        hash_seed: int = 0,
        moment: int = 0,
        lines: int = 0,
    ) -> list[list[Observation]]:
        """What each call gives, per solution, in the namespace that the trusted `preamble` sets up.

        Once a solution has timed out, its later calls get so many `lines` of the workspace's code, if given.
        """
        if not calls:
            return [[] for _ in solutions]
        job = self.requests.observe_job(calls, preamble, timeout, lines) | {"moment": moment}
        return self.ask(
            "Trying inputs",
            job,
            len(solutions),
            lambda index: self.requests.solution(solutions[index]),
            lambda _, reply: replies.read_observations(reply, len(calls)),
            hash_seed,
        )

    def build(self, scripts: Sequence[Change], entry: str, outputs: Sequence[str]) -> list[Change]:
        """Run each overlay's `entry` script, and add to the overlay those `outputs` that it wrote."""
        job = self.requests.build_job(entry, outputs)

        def built(index: int, reply: Message) -> Change:
            return Change(
                scripts[index].name, {**scripts[index].files, **replies.read_outputs(reply, job["outputs"])}
            )

        return self.ask(
            "Building", job, len(scripts), lambda index: self.requests.solution(scripts[index]), built
        )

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
            replies.check(reply, self.project)
            return read(index, reply)

        results: dict[int, T] = {}
        with closing(self._pool(hash_seed).map(job, count, request, checked)) as finished:
            for index, result in finished:
                results[index] = result
                self.listener(Progress(label, len(results), count))
        return [results[index] for index in range(count)]

    def read(self, solution: Change, path: str) -> bytes | None:
        """A file as tests see it under a solution, or None if there is none."""
        if path in solution.files:
            return solution.files[path]
        if "requests" in vars(self):  # the copy exists, and the workspace may have moved on since
            return self.requests.read(inside_workspace(path))
        return read_file(self._root, path) if inside_workspace(path) in self._copied else None

    @cached_property
    def _copied(self) -> frozenset[str]:
        return frozenset(entry.name for entry in self._snapshot.entries)

    def _pool(self, hash_seed: int) -> Pool:
        # The usual seed stays warm; of the others, only the latest does.
        for seed in [seed for seed in self._pools if hash_seed and seed not in (0, hash_seed)]:
            self._pools.pop(seed).close()
        if hash_seed not in self._pools:
            self._pools[hash_seed] = Pool(self._sandbox, self._stage, self.workers, hash_seed)
        return self._pools[hash_seed]

    @cached_property
    def requests(self) -> Requests:
        return Requests(self._stage.pristine, self._imports, self.launch, self.test_timeout)

    @cached_property
    def _snapshot(self) -> Snapshot:
        return snapshot_of(self.project, self._leave_out)

    @cached_property
    def _imports(self) -> Imports:
        return find_imports(Project(self._root, interpreter(self.project)))

    @cached_property
    def _stage(self) -> StagingArea:
        return StagingArea(self.project, self._snapshot, self._imports)


def _isolated(
    first: Run,
    paths: Sequence[str],
    run: Callable[[Sequence[str], Sequence[Change]], list[Run]],
    solution: Change,
) -> Run:
    """Where loading ended the whole run, halve the files until it costs only those that are to blame."""
    cause = first.collection_error.removeprefix(replies.NOTHING_RAN)
    if cause == first.collection_error:
        return first
    if len(paths) > 1:
        halves = (paths[: len(paths) // 2], paths[len(paths) // 2 :])
        runs = [run(half, [solution])[0] for half in halves]
        if runs != [first, first]:
            return joined(
                *[_isolated(each, half, run, solution) for each, half in zip(runs, halves, strict=True)]
            )
    return Run({}, "\n".join(f"{path}: {cause}" for path in paths) or cause)
