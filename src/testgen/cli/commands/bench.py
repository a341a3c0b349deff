import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.options import grouped
from testgen.cli.output import emit_json, say, section, table
from testgen.cli.progress import Display
from testgen.support.config import Settings, load_settings
from testgen.support.errors import InputError
from testgen.support.text import count
from testgen.workspace.interpreter import find_python

if TYPE_CHECKING:
    from testgen.experiments.bench.bugs.attempts import AttemptTable
    from testgen.experiments.bench.bugs.branches import BranchTable
    from testgen.experiments.bench.bugs.table import BugTable
    from testgen.experiments.bench.live.table import LiveTable
    from testgen.experiments.bench.recorded.table import RecordedTable
    from testgen.experiments.bench.speed.mutation import MutationTiming
    from testgen.experiments.bench.speed.table import SpeedTable

_TASKS, _MODEL, _SPEED = "Which tasks", "With a model", "Speed"
_CATCHES = "In brackets: 95% confidence intervals. A suite that rejects the reference catches nothing."


def command(
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]",
            help="A folder with HumanEvalPack's and CodeT's files; with --model, a task set with references; "
            "or the word bugs, branches or attempts.",
        ),
    ] = None,
    reports: Annotated[
        Path | None,
        typer.Argument(metavar="[REPORTS]", help="After that word: the folder of the bug reports."),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="standard (default), five-witnesses, no-examples, minimized, gpt4, gpt4-tests, quoted, "
            "quoted-gpt4 or all. May be repeated.",
        ),
    ] = None,
    task: Annotated[list[str] | None, grouped(_TASKS, "ID", "Only this task. May be repeated.")] = None,
    shuffle: Annotated[int | None, grouped(_TASKS, "SEED", "Shuffle the tasks first.")] = None,
    offset: Annotated[int | None, grouped(_TASKS, "N", "Skip this many tasks.", 0)] = None,
    limit: Annotated[int | None, grouped(_TASKS, "N", "Run at most this many tasks.", 1)] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    token_budget: Annotated[int | None, grouped(_MODEL, "N", "Tokens for each task.")] = None,
    time_budget: Annotated[float | None, grouped(_MODEL, "SECONDS", "Time for each task.")] = None,
    seed: Annotated[int | None, grouped(_MODEL, "N", "Another seed gives other replies.", 0)] = None,
    record: Annotated[
        Path | None, grouped(_MODEL, "FILE", "Keep the calls, for --model replay:FILE.")
    ] = None,
    speed: Annotated[
        bool, typer.Option("--speed", help="Time vet and mutate instead.", rich_help_panel=_SPEED)
    ] = False,
    project: Annotated[Path | None, grouped(_SPEED, "DIR", "Also mutate in this project.")] = None,
    solution: Annotated[str | None, grouped(_SPEED, "FILE", "The project's file to mutate.")] = None,
    mutmut: Annotated[str | None, grouped(_SPEED, "PATH", "Default: the one on PATH.")] = None,
    repeats: Annotated[
        int | None, grouped(_SPEED, "N", "Take the median of this many. Default: 3.", 1)
    ] = None,
    whole_runs: Annotated[
        int | None,
        grouped(
            "Bug reports",
            "N",
            "Runs of Django's whole suite: one to time it, the rest to measure the selection. Default: 3.",
            0,
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Tasks at a time. Default: the cores for recordings, else 1."),
    ] = None,
    scheduler: options.Scheduler = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse nothing from earlier runs.")] = False,
    python: options.Python = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Measure suites and verdicts beside their baselines, or the speed of vet and mutate.

    Example: `testgen bench MbppPlus.jsonl.gz --model local --limit 30`
    """
    from testgen.experiments.bench.resuming import Workers
    from testgen.experiments.bench.slices import Slice

    of_model: dict[str, object] = {
        "model": model,
        "base_url": base_url,
        "token_budget": token_budget,
        "time_budget": time_budget,
    }
    settings = load_settings(Path.cwd(), solution=solution, python=python, sandbox=sandbox, **of_model)
    of_model |= {"seed": seed, "record": record}
    of_speed = {"project": project, "solution": solution, "mutmut": mutmut, "repeats": repeats}
    of_tasks = {"task": task, "shuffle": shuffle, "offset": offset, "limit": limit, "jobs": jobs}
    chosen, display = Slice(tuple(task or ()), shuffle, offset or 0, limit), Display()
    workers = Workers(jobs or 1, scheduler, fresh, display)
    if str(data) in ("bugs", "branches", "attempts"):
        from testgen.experiments.bench.bugs.attempts import bench_attempts
        from testgen.experiments.bench.bugs.branches import bench_branches
        from testgen.experiments.bench.bugs.checkout import Setup
        from testgen.experiments.bench.bugs.reports import read_reports
        from testgen.experiments.bench.bugs.table import bench_bugs

        _refuse({**of_model, **of_speed, "variant": variant, "speed": speed or None}, "bug reports")
        if reports is None:
            raise InputError(f"Name the folder of the bug reports: testgen bench {data} FOLDER.")
        plan = read_reports(reports, chosen), Setup(settings.python, settings.sandbox, fresh), workers
        if str(data) == "attempts":
            _refuse({"whole_runs": whole_runs}, "attempts")
            with display:
                compared = bench_attempts(*plan)
            emit_json(asdict(compared)) if as_json else _print_attempts(compared)
            return
        with display:
            runs = 3 if whole_runs is None else whole_runs
            found = bench_bugs(*plan, runs) if str(data) == "bugs" else bench_branches(*plan, runs)
        emit_json(asdict(found)) if as_json else _print_reports(found)
    elif reports is not None or whole_runs is not None:
        raise InputError("A second path and --whole-runs go only with `bench bugs` and `bench branches`.")
    elif speed and data is None:
        from testgen.experiments.bench.speed.table import bench_speed, plan_speed

        _refuse({**of_model, **of_tasks, "variant": variant, "scheduler": scheduler}, "--speed")
        with display:
            timings = bench_speed(
                plan_speed(project, mutmut, repeats or 3, settings), settings.sandbox, display
            )
        emit_json(asdict(timings)) if as_json else _print_speed(timings)
    elif speed or data is None:
        raise InputError(
            "Give one of: a folder of recordings, a task set with --model, `bugs FOLDER`, or --speed."
        )
    elif model or not data.is_dir():
        from testgen.experiments.bench.live.table import bench_model

        _refuse({**of_speed, "variant": variant}, "a task set")
        with display:
            result = bench_model(
                data, chosen, _for_model(data, settings), workers, seed=seed or 0, record=record
            )
        emit_json(asdict(result)) if as_json else _print_live(result)
    else:
        from testgen.experiments.bench.recorded.table import bench_recordings
        from testgen.experiments.bench.recorded.variants import pick_variants

        _refuse({**of_model, **of_speed, "python": python}, "recordings")
        workers = replace(workers, jobs=jobs or os.cpu_count() or 1)
        with display:
            tables = bench_recordings(data, pick_variants(variant or []), chosen, settings.sandbox, workers)
        emit_json({"tables": [*map(asdict, tables)]}) if as_json else _print_recorded(tables)


def _refuse(flags: Mapping[str, object], mode: str) -> None:
    for name, value in flags.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} has no meaning with {mode}. Leave it out.")


def _for_model(data: Path, settings: Settings) -> Settings:
    if not data.exists():
        raise InputError(f"{data}: no such file or folder. Check the path.")
    if not settings.model:
        raise InputError(
            f"{data}: a task set needs a model to write its suites. Add one, such as --model local."
        )
    # Each task gets a workspace of its own, so a relative path has to be settled here.
    return replace(settings, python=settings.python and str(find_python(Path.cwd(), settings.python)))


def _print_reports(result: "BugTable | BranchTable") -> None:
    from testgen.experiments.bench.bugs.table import BugTable

    if isinstance(result, BugTable):
        _print_bugs(result)
        seconds, errors = result.median_seconds, [f"{r.id}: {r.error}" for r in result.reports if r.error]
    else:
        rows = [(title, share, f"{share.hits:g} of {share.total}") for title, share in result.rows.items()]
        say("\n".join(table([("Branch", "Share", ""), *rows])))
        seconds = {"check": result.median_seconds}
        errors = [f"{r.id}, {r.kind}: {r.error}" for r in result.branches if r.error]
    times = [(command, f"{time:.1f} s", "") for command, time in seconds.items()]
    if whole := result.whole_suite:
        times = [(name, f"{time:.1f} s", f"1/{whole.seconds / time:.0f}") for name, time in seconds.items()]
        times.append((f"{whole.release}, {count(whole.tests, 'test')}", f"{whole.seconds:.1f} s", ""))
    section("Median times", table(times))
    section("No verdict", errors)
    say(f"\nPeak memory: {result.peak_mb:.0f} MB. In brackets: 95% confidence intervals.", "dim")


def _print_attempts(result: "AttemptTable") -> None:
    rows = [(title, row.right, row.lift if row.lift.hits else "") for title, row in result.rows.items()]
    say("\n".join(table([("Choosing", "Picks a right attempt", "Lift over chance"), *rows])))
    section("No ranking, so all tie", [f"{each.id}: {each.error}" for each in result.reports if each.error])
    say(
        f"\n{count(len(result.reports), 'report')}. Median time: {result.median_seconds:.1f} s. "
        f"Peak memory: {result.peak_mb:.0f} MB. In brackets: 95% confidence intervals.",
        "dim",
    )


def _print_bugs(result: "BugTable") -> None:
    first = result.rows[0]
    say(f"{result.verdicts.hits:g} of {count(result.verdicts.total, 'report')} ran to a verdict", "bold")
    head = ("The project's tests and", "Rejects real fix", "Reproduces", "Wrong caught", "Right rejected")
    rows = [(r.title, r.rejects_fix, r.reproduces, r.wrong_caught, r.right_rejected) for r in result.rows]
    say("\n".join(table([head, *rows])))
    say(
        f"Pooled over {first.wrong_caught.total} wrong and {first.right_rejected.total} right attempts. Old tests "
        f"that the real fix breaks are left out, in {sum(bool(r.broken_by_fix) for r in result.reports)} reports.",
        "dim",
    )
    if found := result.selection:
        shares = {"attempts that break a test": found.attempts_caught, "broken tests": found.tests_caught}
        section(
            f"Of what whole runs find in {count(len(found.attempts), 'wrong attempt')}, the selection finds",
            table((what, share, f"{share.hits:g} of {share.total}") for what, share in shares.items()),
        )


def _print_recorded(tables: "list[RecordedTable]") -> None:
    head = ("Suite", "Rejects reference", "Planted caught", "Subtle caught", "Correct rejected", "Tests")
    for result in tables:
        first = result.rows[0]
        say(f"{result.title}: {count(len(result.tasks), 'task')}", "bold")
        rows = [
            (
                r.title,
                r.rejects_reference,
                r.planted_caught,
                r.subtle_caught,
                r.correct_rejected,
                f"{r.median_blocking:g}",
            )
            for r in result.rows
        ]
        say("\n".join(table([head, *rows])))
        subtle, correct = (
            count(first.subtle_caught.total, "subtle bug"),
            count(first.correct_rejected.total, "correct solution"),
        )
        say(f"Pooled over {subtle} and {correct}. Tests: the median number that block.\n", "dim")
    say(_CATCHES, "dim")


def _print_live(result: "LiveTable") -> None:
    say(f"{result.model}: {count(len(result.tasks), 'task')}", "bold")
    caught = ("Wrong caught", "Mutants caught", "Subtle caught")
    head = ("Suite", "Accepts reference", "Rejects stub", "3+ blocking", *caught)
    rows = [
        (
            r.title,
            r.accepts_reference,
            r.rejects_stub,
            r.three_blocking,
            r.wrong_caught,
            r.mutants_caught,
            r.subtle_caught,
        )
        for r in result.rows
    ]
    say("\n".join(table([head, *rows])))
    section("Calls that failed", [f"{t.task}: {t.failed_calls}" for t in result.tasks if t.failed_calls])
    section("No suite was written", [f"{task.task}: {task.error}" for task in result.tasks if task.error])
    say(
        f"\n{count(result.total_tokens, 'token')}, {result.spent_tokens:,} of them not from the cache. "
        f"The median task took {result.median_seconds:.1f} s."
    )
    say(_CATCHES, "dim")


def _print_speed(result: "SpeedTable") -> None:
    cores, runs, base = count(result.cores, "core"), count(result.repeats, "run"), result.vet[0]
    say(f"{result.machine}, {cores}, load {result.load:.1f} at the start. Medians of {runs}.", "bold")
    baselines = {
        "one after another": result.pytest_in_turn,
        f"{result.cores} at a time": result.pytest_on_all_cores,
    }
    races = [
        (f"one pytest per witness, {how}", f"{s:.2f} s", f"vet is {s / base.seconds:.1f}x as fast")
        for how, s in baselines.items()
    ]
    section(
        f"vet on {base.witnesses} witnesses and {base.tests} tests",
        table([("testgen vet", f"{base.seconds:.2f} s", ""), *races]),
    )
    sizes = [
        (
            v.witnesses,
            v.tests,
            f"{v.seconds:.2f} s",
            f"{v.seconds / base.seconds:.1f}x",
            f"{v.peak_mb:.0f} MB" if v.peak_mb else "-",
        )
        for v in result.vet
    ]
    section(
        "vet at ten times the size", table([("Witnesses", "Tests", "Time", "Growth", "Peak memory"), *sizes])
    )
    for race in result.mutation:
        rows = [
            ("", "Mutants", "Killed", "Time", "Per second"),
            _mutation_row("testgen mutate", race.testgen),
        ]
        verdict = "mutmut is skipped: it is not on PATH. Install it, or name it with --mutmut."
        if race.mutmut:
            rows.append(_mutation_row("mutmut run", race.mutmut))
            verdict = (
                f"mutate tries {race.testgen.per_second / race.mutmut.per_second:.1f}x as many a second."
            )
        section(f"mutate on {race.subject}", [*table(rows), verdict])


def _mutation_row(name: str, timing: "MutationTiming") -> tuple[str, str, str, str, str]:
    return (
        name,
        str(timing.mutants),
        str(timing.killed),
        f"{timing.seconds:.2f} s",
        f"{timing.per_second:.1f}",
    )
