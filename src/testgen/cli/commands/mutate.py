from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import count, emit_json, say, section, table, warn
from testgen.cli.progress import Display
from testgen.mutation.job import mutate_workspace
from testgen.mutation.report import MutationReport
from testgen.support.config import ProjectFlags, load_settings

_SURVIVORS_SHOWN = 40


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
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Try only this many mutants.")] = None,
    fail_under: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="Exit 1 if fewer are killed.")
    ] = 0,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Score a suite by the small bugs it catches in a solution, and show those it misses.

    Example: `testgen mutate --solution src/shop/prices.py --tests tests/test_prices.py`
    """
    settings = load_settings(Path.cwd(), solution=solution, **flags)
    with Display(log_stages=False) as display:
        report = mutate_workspace(Path.cwd(), tests or [], settings, limit=limit, listener=display)
    if as_json:
        emit_json(report.to_json())
    else:
        _print(report)
    raise typer.Exit(int(report.score is not None and 100 * report.score < fail_under))


def _print(report: MutationReport) -> None:
    survivors = [f"Line {r.mutant.line}, {r.status}:\n{r.mutant.diff.rstrip()}\n" for r in report.survivors]
    section("Survivors", survivors, _SURVIVORS_SHOWN)
    killers = Counter(test for result in report.results for test in result.killed_by)
    section(
        "Kills by test (--json says which)", table((number, test) for test, number in killers.most_common())
    )
    for test, why in report.failing.items():
        warn(f"{test} fails on the solution as it is, so it kills nothing: {why}")
    if report.collection_error:
        warn(f"Some tests took no part: {report.collection_error}")
    share = f" ({report.score:.0%})" if report.score is not None else ""
    say(f"\n{report.path}: {report.killed} of {count(report.mutants, 'mutant')} killed{share}.", "bold")
