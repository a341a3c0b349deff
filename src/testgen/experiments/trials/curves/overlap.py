"""Run a trial's suite and the hidden tests on the same mutants and wrong solutions, and keep the result."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.agent_cli.transcripts.events import mapping, text_of
from testgen.experiments.audit.folders import suite_in
from testgen.experiments.audit.leaks import read_texts
from testgen.experiments.audit.paths import is_test_file, relative
from testgen.experiments.bench.lab import open_lab
from testgen.experiments.bench.scoring import Score, Scorer
from testgen.experiments.trials.curves.records import Overlap
from testgen.experiments.trials.curves.sources import own_result, task_source
from testgen.hook.shell import split
from testgen.store import Trial
from testgen.support.config import Settings
from testgen.support.errors import InputError, RunnerError
from testgen.support.events import Listener, Progress, Stage, ignore
from testgen.support.files import read_json, read_text, write_json
from testgen.tasks.layout import DEFAULT_SUITE, inside
from testgen.tasks.sets.harbor import HarborTask, read_harbor_task
from testgen.tasks.sets.reader import pick_task, read_task_set
from testgen.tasks.sets.records import AnswerKey, TaskEntry

_HIDDEN_FOLDER = "hidden_tests"
_FILE, _FORMAT = "overlap.json", 1


class Unmeasurable(Exception):
    """Its message says why, in words that many trials can share."""


@dataclass(frozen=True)
class TrialSuite:
    text: str
    path: str
    """Relative to the workspace."""
    solution: str | None = None
    workspace: Path | None = None
    """The trial's own, which has the suite's helpers and has the inputs where the task put them."""


def measure_overlap(suite: TrialSuite, entry: TaskEntry, settings: Settings) -> Overlap:
    hidden_paths: list[str] = []
    if entry.folder:
        task = read_harbor_task(entry.folder)
        entry, hidden_paths = _as_scorable(entry, task, suite)
        suite = replace(suite, text=_relocated(suite.text, task))
    elif entry.key is None:
        raise Unmeasurable("the task has no reference solution")
    with open_lab(entry, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
        scorer = Scorer(lab, entry)
        scores = [scorer.score(entry.files[path], path) for path in hidden_paths]
        hidden = _rejected_by_any(scores or ([scorer.hidden] if scorer.hidden else []))
        own = scorer.score(suite.text, suite.path)
    ours = _rejected(own)
    return Overlap(
        len(hidden), len(ours), len(hidden & ours), len(own.wrong + own.mutants), own.accepts_reference
    )


def _rejected(score: Score) -> set[int]:
    return {index for index, rejected in enumerate(score.wrong + score.mutants) if rejected}


def _rejected_by_any(scores: list[Score]) -> set[int]:
    if not scores:
        raise Unmeasurable("the task has no hidden tests that pytest can run")
    if not all(score.accepts_reference for score in scores):
        raise Unmeasurable("the hidden tests do not pass on the reference outside the task's container")
    if not (rejected := set[int]().union(*map(_rejected, scores))):
        raise Unmeasurable("the hidden tests reject no mutant or wrong solution")
    return rejected


def _as_scorable(entry: TaskEntry, task: HarborTask, suite: TrialSuite) -> tuple[TaskEntry, list[str]]:
    """A Harbor task as one with an answer key, and the paths of its hidden tests in that workspace."""
    solution, reference = _reference(task, suite.solution)
    hidden = {
        f"{_HIDDEN_FOLDER}/{name}": text
        for name, text in read_texts(task.tests, task.tests.rglob("*")).items()
    }
    files = {name: _relocated(text, task) if name.endswith(".py") else text for name, text in hidden.items()}
    nested = task.environment / posixpath.basename(task.workdir)
    workspace = suite.workspace or (nested if nested.is_dir() else entry.workspace)
    key = AnswerKey(_relocated(reference, task))
    return replace(entry, files=files, workspace=workspace, solution=solution, key=key), [
        *filter(is_test_file, files)
    ]


def _reference(task: HarborTask, solution: str | None) -> tuple[str, str]:
    """The one Python file that the task's solution copies into place, or writes with a here-document."""
    found: dict[str, str] = {}
    if script := task.solution_script:
        for command in split(read_text(script)):
            if command.document and command.words == ["cat"]:
                found |= {relative(name, task.workdir): command.document for name in command.outputs}
        if task.format == "harbor":
            found |= read_texts(script.parent, script.parent.rglob("*.py"))
    found = {
        name: text for name, text in found.items() if name.endswith(".py") and not name.startswith(("/", "$"))
    }
    if solution and (text := found.get(solution) or found.get(posixpath.basename(solution))):
        return solution, text
    if len(found) != 1 or (solution and not solution.endswith(".py")):
        raise Unmeasurable("the reference is not one Python file, so it has no mutants")
    return next(iter(found.items()))


def _relocated(source: str, task: HarborTask) -> str:
    """The sandbox starts tests in a copy of the workspace, so the container's paths become relative."""
    for folder, place in ((task.workdir, "."), ("/tests", _HIDDEN_FOLDER)):
        source = (
            re.sub(rf"""(?<=["' ]){re.escape(folder)}(?=["'/ ])""", place, source)
            if folder != "/"
            else source
        )
    return source


def with_overlap(
    trials: Sequence[Trial],
    settings: Settings,
    *,
    tasks: Path | None = None,
    measure: bool = True,
    listener: Listener = ignore,
) -> list[Trial]:
    """The same trials. `tasks` is where their tasks are, if no longer where they ran.

    Without `measure`, only earlier results are read.
    """
    finder, done = _TaskFinder(tasks), list(trials)
    wanted = [at for at, trial in enumerate(trials) if trial.protocol and not trial.error]
    if wanted and measure:
        listener(Stage("Measuring overlap with the hidden tests"))
    for count, at in enumerate(wanted):
        listener(Progress("trials", count, len(wanted)))
        try:
            overlap = _overlap(trials[at], finder if measure else None, settings)
        except (Unmeasurable, InputError, RunnerError) as reason:
            known = Overlap.from_json(trials[at].overlap)  # a row of the store outlives its folder
            overlap = Overlap(unmeasured=str(reason)) if known.unmeasured else known
        done[at] = replace(trials[at], overlap=overlap.to_json())
    return done


def _overlap(trial: Trial, finder: "_TaskFinder | None", settings: Settings) -> Overlap:
    suite, path = _suite(Path(trial.folder)), Path(trial.folder) / _FILE
    digest = hashlib.sha256(suite.text.encode(errors="replace")).hexdigest()
    saved = _saved(path)
    if saved.get("format", _FORMAT) != _FORMAT:
        raise Unmeasurable(f"its {_FILE} was written by a newer TestGen")
    if saved.get("suite") == digest and not (overlap := Overlap.from_json(saved)).unmeasured:
        return overlap
    if finder is None:
        return Overlap.from_json(trial.overlap)
    overlap = measure_overlap(suite, finder.task_of(trial), settings)
    with suppress(InputError):  # someone else's job may be read-only
        write_json(path, {"format": _FORMAT, "suite": digest} | overlap.to_json())
    return overlap


def _saved(path: Path) -> dict[str, object]:
    try:
        return mapping(read_json(path))
    except InputError:
        return {}


def _suite(folder: Path) -> TrialSuite:
    if not (file := suite_in(folder)):
        raise Unmeasurable("the trial kept no suite")
    result, workspace = own_result(folder), folder / "app"
    path, solution = (inside(workspace, text_of(result.get(name))) for name in ("suite", "solution"))
    return TrialSuite(
        read_text(file), path or DEFAULT_SUITE, solution, workspace if workspace.is_dir() else None
    )


class _TaskFinder:
    def __init__(self, tasks: Path | None) -> None:
        self._given = read_task_set(tasks) if tasks else None
        self._sets: dict[str, list[TaskEntry]] = {}

    def task_of(self, trial: Trial) -> TaskEntry:
        path, name = task_source(Path(trial.folder))
        entries = self._given or self._read(path)
        if len(entries) == 1 and entries[0].folder and not self._given:
            return entries[0]
        for wanted in (name, trial.task_id, trial.task_id.rpartition("/")[2]):
            with suppress(InputError):
                return pick_task(entries, wanted)
        raise Unmeasurable("its task was not found; say where it is with --tasks")

    def _read(self, path: str) -> list[TaskEntry]:
        if path not in self._sets:
            self._sets[path] = read_task_set(path) if path and Path(path).exists() else []
        return self._sets[path]
