"""A framework with a memory, so that vetting again runs only what is new."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from testgen import __version__
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.framework import PythonFramework
from testgen.frameworks.python.runner import Observation, Runner
from testgen.frameworks.records import Outcome, Run, Selection, file_of
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.tasks.stored import read_record, version_of
from testgen.workspace import Change

_observation = lru_cache(maxsize=4096)(Observation)
"""Most witnesses give the same result for a call, so they share its record."""


def python_runner(framework: Framework) -> Runner:
    """What only Python offers: trying calls, and building a solution with a script."""
    assert isinstance(framework, PythonFramework)
    return framework.runner


class Executions:
    """Results by solution name. Identical solutions run once."""

    def __init__(self, framework: Framework, cache: Path | None = None) -> None:
        self.framework = framework
        self.fresh = 0
        """How many executions the memory could not supply."""
        self._cache = cache
        self._world = _key(__version__, framework.name, framework.fingerprint, framework.test_timeout)
        self._known: dict[str, Any] = self._load()
        self._used: set[str] = set()

    @property
    def runner(self) -> Runner:
        return python_runner(self.framework)

    def run(
        self,
        paths: Sequence[str],
        solutions: Sequence[Change],
        *,
        sources: Mapping[str, str | bytes | None] | None = None,
        select: Sequence[str] | None = None,
        hash_seed: int = 0,
        moment: int = 0,
        repeats: bool = False,
        exact: bool = False,
    ) -> dict[str, Run]:
        """Run test files, some given as `sources`. With `repeats`, identical solutions each get a run."""
        files = {path: s.encode() if isinstance(s, str) else s for path, s in (sources or {}).items()}
        job = _key(paths, files, select, (hash_seed, moment) if moment else hash_seed, exact)
        keys = {s.name: _key(job, s.digest, s.name if repeats else "") for s in solutions}
        missing = {keys[s.name]: s for s in solutions if keys[s.name] not in self._known}
        if missing:
            runs = self.framework.run(
                [s.with_files(files) for s in missing.values()],
                Selection(paths, select, exact=exact, seed=hash_seed, moment=moment),
            )
            self.fresh += len(runs)
            self._known.update(zip(missing, map(_stored, runs), strict=True))
        self._used.update(keys.values())
        return {name: _run(*self._known[key]) for name, key in keys.items()}

    def run_ahead(self, first: tuple[str, str], last: tuple[str, str], solutions: Sequence[Change]) -> None:
        """Run two files, each a path and its source, in one process, so that `run` then knows each of them.

        The first cannot feel the last. The last may feel the first, so a run counts only if all of the last passes.
        """
        files = {path: source.encode() for path, source in (first, last)}
        jobs = {path: _key([path], {path: data}, None, 0, False) for path, data in files.items()}
        new = {s.digest: s for s in solutions if _key(jobs[last[0]], s.digest, "") not in self._known}
        runs = self.framework.run([s.with_files(files) for s in new.values()], Selection(list(files)))
        self.fresh += len(runs)
        for digest, run in zip(new, runs, strict=True):
            parts = {
                path: Run({t: o for t, o in run.outcomes.items() if file_of(t) == path}) for path in files
            }
            if not run.collection_error and 0 < len(parts[last[0]].passed) == len(parts[last[0]].outcomes):
                self._known |= {_key(jobs[path], digest, ""): _stored(part) for path, part in parts.items()}

    def observe(
        self,
        calls: Sequence[str],
        solutions: Sequence[Change],
        *,
        preamble: str,
        timeout: float,
        moment: int = 0,
        hash_seed: int = 0,
        lines: int = 0,
    ) -> dict[str, dict[str, Observation]]:
        """What each call gives on each solution, by call."""
        elsewhere = (moment, hash_seed) if moment or hash_seed else ()
        keys = {s.name: _key(preamble, s.digest, *elsewhere) for s in solutions}
        self._used.update(keys.values())
        groups: dict[tuple[str, ...], list[Change]] = {}
        for key, solution in {keys[s.name]: s for s in solutions}.items():
            known = self._known.setdefault(key, {})
            if missing := tuple(call for call in dict.fromkeys(calls) if call not in known):
                groups.setdefault(missing, []).append(solution)
        for missing, group in groups.items():
            self.fresh += len(group)
            observed = self.runner.observe(
                missing,
                group,
                preamble=preamble,
                timeout=timeout,
                moment=moment,
                hash_seed=hash_seed,
                lines=lines,
            )
            for solution, row in zip(group, observed, strict=True):
                self._known[keys[solution.name]].update(
                    zip(missing, ((o.kind, o.text) for o in row), strict=True)
                )
        return {
            call: {name: _observation(*self._known[key][call]) for name, key in keys.items()}
            for call in calls
        }

    def recall(self, work: Callable[[], Any], *inputs: object) -> Any:
        """The result of other work with the runner, which must be JSON and depend on `inputs` alone."""
        key = _key(*inputs)
        if key not in self._known:
            self._known[key] = work()
            self.fresh += 1
        self._used.add(key)
        return self._known[key]

    def save(self) -> None:
        """Keep what was used this time, so that the file does not grow with every edit of a draft."""
        if self._cache and self.fresh:
            known = {key: self._known[key] for key in self._used}
            write_atomic(
                self._cache,
                json.dumps({"format": version_of(self._cache), "world": self._world, "known": known}),
            )

    def _load(self) -> dict[str, Any]:
        try:
            record = read_record(self._cache) if self._cache else {}
        except InputError:
            return {}  # missing or damaged, and only a cache
        return dict(record["known"]) if record.get("world") == self._world else {}


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def _stored(run: Run) -> tuple[dict[str, Any], str]:
    outcomes = {test: (o.status, o.exception, o.message[:300], o.seconds) for test, o in run.outcomes.items()}
    return outcomes, run.collection_error


def _run(outcomes: Mapping[str, Any], collection_error: str) -> Run:
    return Run({test: Outcome(*fields) for test, fields in outcomes.items()}, collection_error)
