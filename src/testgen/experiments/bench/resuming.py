"""Run one job for each task, keeping each result as it comes, so that an interruption loses little."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from testgen.experiments.bench.memory import Memory, cache_file, code_digest
from testgen.experiments.bench.spreading import spread
from testgen.support.events import Listener, Notice, Progress, ignore

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Who does the work, and whether anything kept from earlier runs may be used."""

    jobs: int = 1
    scheduler: str | None = None
    fresh: bool = False
    listener: Listener = ignore


def run_resumably(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    keys: Sequence[object],
    kind: type[Result],
    workers: Workers,
    *,
    resume: bool = True,
) -> list[Result]:
    """A result is reused only by the same code for the same key, which must spell all of a job's input."""
    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(kind)
    files = [cache_file("results", code_digest(), key) for key in keys]
    results: dict[int, Result] = {}
    for index, file in enumerate(files if resume and not workers.fresh else ()):
        try:
            results[index] = adapter.validate_python(Memory(file).get("result"))
        except ValidationError:
            continue
    if results:
        workers.listener(
            Notice(f"{len(results)} of {len(jobs)} tasks are kept from a run of the same code and settings.")
        )
    left = [index for index in range(len(jobs)) if index not in results]
    workers.listener(Progress("tasks", len(results), len(jobs)))
    with closing(
        spread(work, [jobs[i] for i in left], jobs=workers.jobs, scheduler=workers.scheduler)
    ) as finished:
        for position, result in finished:
            results[left[position]] = result
            with Memory(files[left[position]]) as memory:
                memory.put("result", adapter.dump_python(result))
            workers.listener(Progress("tasks", len(results), len(jobs)))
    return [results[index] for index in range(len(jobs))]
