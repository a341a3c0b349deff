"""Run the generator over a task set, and sum the tasks up as a table."""

import statistics
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path

from testgen.experiments.bench.intervals import Share, pooled, wilson
from testgen.experiments.bench.live.task import LiveJob, LiveSuiteResult, LiveTaskResult, bench_task
from testgen.experiments.bench.memory import digest
from testgen.experiments.bench.resuming import Workers, run_resumably
from testgen.experiments.bench.slices import Slice
from testgen.models import open_model
from testgen.models.recording import MAX_RECORDING_BYTES
from testgen.store import default_config
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Notice, Stage
from testgen.support.files import read_bytes
from testgen.tasks.sets.reader import read_task_set
from testgen.tasks.sets.records import TaskEntry
from testgen.workspace.listing import list_files

ROWS = {
    "raw_draft": "Raw draft",
    "examples_only": "Examples only",
    "witnesses_only": "Examples and witnesses, no draft",
    "generated": "Generated suite",
    "quotes_blocking": "The same, quoted tests blocking",
    "answered": "Generated suite, after 3 questions",
}
SEVERAL = 3


@dataclass(frozen=True)
class LiveRow:
    name: str
    title: str
    accepts_reference: Share
    rejects_stub: Share
    three_blocking: Share
    wrong_caught: Share
    mutants_caught: Share
    subtle_caught: Share


@dataclass(frozen=True)
class LiveTable:
    model: str
    rows: list[LiveRow]
    total_tokens: int
    spent_tokens: int
    """Without replies that came from the cache, and so took no time either."""
    median_seconds: float
    tasks: list[LiveTaskResult]


def bench_model(
    task_set: Path,
    chosen: Slice,
    settings: Settings,
    workers: Workers,
    *,
    seed: int = 0,
    record: Path | None = None,
) -> LiveTable:
    """`settings.model` writes every suite, with its default configuration and a budget for each task."""
    entries, model = chosen.of(_with_references(task_set, workers)), str(settings.model)
    if workers.scheduler:
        _refuse_local_files(entries, model, record)
    identity = (model if workers.scheduler else _identity(settings, workers), settings, seed)
    jobs = [
        LiveJob(entry, default_config(model), settings, seed, not workers.fresh, record) for entry in entries
    ]
    keys = [(identity, astuple(entry), _folder_digest(entry.workspace)) for entry in entries]
    workers.listener(Stage(f"Generating suites with {model}"))
    # A kept result would leave its calls out of the recording. The reply cache makes a rerun cheap.
    tasks = run_resumably(bench_task, jobs, keys, LiveTaskResult, workers, resume=record is None)
    return LiveTable(
        ", ".join(dict.fromkeys(task.model for task in tasks)),
        [_row(name, tasks) for name in ROWS],
        sum(task.total_tokens for task in tasks),
        sum(task.spent_tokens for task in tasks),
        statistics.median([task.seconds for task in tasks if not task.error] or [0.0]),
        tasks,
    )


def _with_references(task_set: Path, workers: Workers) -> list[TaskEntry]:
    entries = read_task_set(task_set)
    usable = [entry for entry in entries if entry.key]
    if not usable:
        raise InputError(f"{task_set}: no task has a reference solution to score against. Use another set.")
    if len(usable) < len(entries):
        workers.listener(
            Notice(
                f"{len(entries) - len(usable)} of {len(entries)} tasks have no reference, and are left out."
            )
        )
    return usable


def _refuse_local_files(entries: Sequence[TaskEntry], model: str, record: Path | None) -> None:
    if record or _replayed(model) or any(entry.workspace for entry in entries):
        raise InputError(
            "--scheduler: workers share no folder with this machine, so they cannot use --record, a replay "
            "or a task's source_path. Run without --scheduler."
        )


def _identity(settings: Settings, workers: Workers) -> tuple[str, str]:
    """Who really answers: `local` may stand for one of several models, and a recording may be replaced."""
    name = str(settings.model)
    with closing(open_model(name, base_url=settings.base_url, listener=workers.listener)) as model:
        path = _replayed(name)
        return model.profile.name, digest(path and read_bytes(path, MAX_RECORDING_BYTES))


def _replayed(model: str) -> Path | None:
    provider, _, target = model.partition(":")
    return Path(target.strip()).expanduser() if provider.strip().lower() == "replay" else None


def _folder_digest(folder: Path | None) -> str:
    files = (folder / name for name in list_files(folder)) if folder else ()
    return digest([(str(path), path.lstat().st_mtime_ns) for path in files])


def _row(name: str, tasks: Sequence[LiveTaskResult]) -> LiveRow:
    pairs = [(task, task.suites.get(name, LiveSuiteResult())) for task in tasks]
    return LiveRow(
        name,
        ROWS[name],
        accepts_reference=wilson(suite.accepts_reference for _, suite in pairs),
        rejects_stub=wilson(suite.rejects_stub for _, suite in pairs),
        three_blocking=wilson(suite.blocking >= SEVERAL for _, suite in pairs),
        wrong_caught=pooled((suite.wrong_caught, task.wrong) for task, suite in pairs),
        mutants_caught=pooled((suite.mutants_caught, task.mutants) for task, suite in pairs),
        subtle_caught=pooled((suite.subtle_caught, task.subtle) for task, suite in pairs),
    )
