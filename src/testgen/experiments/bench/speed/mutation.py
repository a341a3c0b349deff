"""`mutate` beside mutmut, each on a fresh copy of one project."""

import json
import shutil
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen.experiments.bench.speed.timing import run_timed
from testgen.experiments.bench.speed.vetting import TESTGEN
from testgen.support.errors import BackendError
from testgen.support.files import read_json, read_text, write_atomic
from testgen.support.scratch import Scratch
from testgen.workspace.listing import SKIPPED_NAMES

_NOT_COPIED = (*SKIPPED_NAMES, ".venv", "venv", "mutants")
_MUTMUT_FATES = ("killed", "survived", "no_tests", "suspicious", "timeout", "segfault")


@dataclass(frozen=True)
class MutatedFile:
    """One file of a project, and the interpreter for the project's tests."""

    name: str
    folder: Path
    solution: str
    python: Path


@dataclass(frozen=True)
class MutationTiming:
    mutants: int
    killed: int
    seconds: float
    per_second: float


def time_mutate(mutated: MutatedFile, sandbox: str, repeats: int) -> MutationTiming:
    argv = [*TESTGEN, "mutate", "--solution", mutated.solution, "--tests", ".", "--json"]
    argv += ["--python", str(mutated.python), "--sandbox", sandbox]
    seconds = []
    for _ in range(repeats):
        with _copy(mutated) as folder:
            finished = run_timed(argv, folder, {"TESTGEN_HOME": str(folder.with_name("home"))})
        seconds.append(finished.seconds)
    report = json.loads(finished.output)
    return _timing(report["mutants"], report["killed"], seconds)


def time_mutmut(mutated: MutatedFile, mutmut: str, repeats: int) -> MutationTiming:
    seconds = []
    for _ in range(repeats):
        with _copy(mutated) as folder:
            _configure_mutmut(folder, mutated.solution)
            seconds.append(run_timed([mutmut, "run"], folder, {}).seconds)
            run_timed([mutmut, "export-cicd-stats"], folder, {})
            counts = folder / "mutants" / "mutmut-cicd-stats.json"
            fates = read_json(counts) if counts.exists() else {}
    if not (tried := sum(fates.get(fate, 0) for fate in _MUTMUT_FATES)):
        raise BackendError(f"{mutmut} tried no mutant of {mutated.solution}. Use mutmut 3.10 or later.")
    return _timing(tried, fates["killed"] + fates["timeout"], seconds)


def _timing(mutants: int, killed: int, seconds: Sequence[float]) -> MutationTiming:
    return MutationTiming(mutants, killed, statistics.median(seconds), mutants / statistics.median(seconds))


@contextmanager
def _copy(mutated: MutatedFile) -> Iterator[Path]:
    with Scratch() as scratch:
        ignored = shutil.ignore_patterns(*_NOT_COPIED)
        yield shutil.copytree(
            mutated.folder, Path(scratch, "project"), ignore=ignored, ignore_dangling_symlinks=True
        )


def _configure_mutmut(folder: Path, solution: str) -> None:
    """The same file and the same tests as `mutate` gets, whatever the project's own mutmut settings say."""
    source = PurePosixPath(solution).parts[0]
    others = "".join(f"\n    {entry.name}" for entry in sorted(folder.iterdir()) if entry.name != source)
    ours = f"\n[mutmut]\nsource_paths = {source}\nonly_mutate = {solution}\nalso_copy ={others}\n"
    pyproject, setup = folder / "pyproject.toml", folder / "setup.cfg"
    if pyproject.exists():
        write_atomic(pyproject, read_text(pyproject).replace("[tool.mutmut", "[tool.unused"))
    existing = read_text(setup).replace("[mutmut]", "[unused]") if setup.exists() else ""
    write_atomic(setup, existing + ours.replace("%", "%%"))
