from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say, section, table, warn
from testgen.cli.progress import Display
from testgen.mutation.changes import ChangeScore
from testgen.mutation.job import mutate_workspace
from testgen.mutation.report import MutationReport
from testgen.support.config import ProjectFlags
from testgen.support.text import count
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import active_task

_SURVIVORS_SHOWN, _FAILURES_SHOWN = 40, 5


@options.runs_tests
def command(
    tests: Annotated[
        list[str] | None,
        typer.Option(
            "--tests",
            metavar="FILE",
            help="A test file or folder; may be repeated. Default: the suite, or all tests.",
        ),
    ] = None,
    solution: options.Solution = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Mutate only the lines changed since this commit or branch."),
    ] = None,
    time_budget: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="How long to spend on the mutants of a change.")
    ] = 300,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Try only this many mutants.")] = None,
    fail_under: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="Exit 1 if fewer are killed.")
    ] = 0,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Score tests by the small bugs that they catch in a change or a file, and show those they miss.

    Example: `testgen mutate --since main`
    """
    workspace = Path.cwd()
    state = active_task(workspace)
    settings = settings_for(workspace, state, solution=solution, **flags)
    with Display(log_stages=False) as display:
        report = mutate_workspace(
            workspace,
            state,
            tests or [],
            settings,
            since=since,
            seconds=time_budget,
            limit=limit,
            listener=display,
        )
    if state:
        remember(state, **flags)
    if as_json:
        emit_json(report.to_json())
    elif isinstance(report, ChangeScore):
        _print_change(report)
    else:
        _print_file(report)
    raise typer.Exit(int(report.score is not None and 100 * report.score < fail_under))


def _print_change(score: ChangeScore) -> None:
    lines = [f"{path}: line {', '.join(map(str, numbers))}" for path, numbers in score.unreached.items()]
    section("Changed lines that no test runs", lines, _SURVIVORS_SHOWN)
    survivors = [
        f"{result.file}:{result.line}\n- {result.before.strip()}\n+ {result.after.strip()}"
        for result in score.survivors
        if result.status == "survived"
    ]
    section("Mistakes that no test notices", survivors, _SURVIVORS_SHOWN)
    _warn_of_idle_tests(score)
    if score.test_files_left:
        warn(f"No time was left for {count(len(score.test_files_left), 'test file')}. Raise --time-budget.")
    say()
    for note in score.notes:
        say(note)
    if score.mutants or score.not_tried:
        left = f" {score.not_tried:,} more were not tried." if score.not_tried else ""
        say(f"{_tally(score)}, with {count(len(score.test_files), 'test file')}.{left}", "bold")


def _print_file(report: MutationReport) -> None:
    survivors = [f"Line {r.mutant.line}, {r.status}:\n{r.mutant.diff.rstrip()}\n" for r in report.survivors]
    section("Survivors", survivors, _SURVIVORS_SHOWN)
    killers = Counter(test for result in report.results for test in result.killed_by)
    section(
        "Kills by test (--json says which)", table((number, test) for test, number in killers.most_common())
    )
    _warn_of_idle_tests(report)
    say(f"\n{report.path}: {_tally(report)}.", "bold")


def _warn_of_idle_tests(report: MutationReport) -> None:
    for test, why in list(report.failing.items())[:_FAILURES_SHOWN]:
        warn(f"{test} fails on the solution as it is, so it kills nothing: {why}")
    if len(report.failing) > _FAILURES_SHOWN:
        warn(f"So do {len(report.failing) - _FAILURES_SHOWN:,} more tests (--json lists them all).")
    if report.collection_error:
        warn(f"Some tests took no part: {report.collection_error}")


def _tally(report: MutationReport) -> str:
    share = f" ({report.score:.0%})" if report.score is not None else ""
    return f"{report.killed} of {count(report.mutants, 'mutant')} killed{share}"
