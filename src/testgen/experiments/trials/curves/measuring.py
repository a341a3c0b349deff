"""Give each trial its overlap: from the trial's folder if it was measured before, and otherwise by running it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from testgen.agent_cli.transcripts.events import mapping, text_of
from testgen.experiments.audit.folders import suite_in
from testgen.experiments.trials.curves.overlap import Suite, Unmeasurable, measure_overlap
from testgen.experiments.trials.curves.records import Overlap
from testgen.experiments.trials.curves.sources import own_result, task_source
from testgen.store import Trial
from testgen.support.config import Settings
from testgen.support.errors import InputError, RunnerError
from testgen.support.events import Listener, Progress, Stage, ignore
from testgen.support.files import read_json, read_text, write_json
from testgen.tasks import TaskEntry, pick_task, read_task_set
from testgen.tasks.layout import DEFAULT_SUITE, inside

_FILE, _FORMAT = "overlap.json", 1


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


def _suite(folder: Path) -> Suite:
    if not (file := suite_in(folder)):
        raise Unmeasurable("the trial kept no suite")
    result, workspace = own_result(folder), folder / "app"
    path, solution = (inside(workspace, text_of(result.get(name))) for name in ("suite", "solution"))
    return Suite(read_text(file), path or DEFAULT_SUITE, solution, workspace if workspace.is_dir() else None)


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
