import shlex
from typing import Annotated

import typer

from testgen import api
from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.cli.questions import terminal_asker
from testgen.cli.summary import print_summary, remedy
from testgen.support.config import ProjectFlags
from testgen.vetting.report import VetReport


@options.runs_tests
def command(
    task: options.TaskFile,
    tests: Annotated[list[str], options.DRAFTS],
    witnesses: options.Witnesses = None,
    witness: options.Witness = None,
    answers: options.Answers = None,
    out: options.SuiteOut = None,
    solution: options.Solution = None,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Drop tests that add neither a requirement nor a kill.")
    ] = False,
    task_type: options.TaskType = None,
    force: options.Force = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Turn a draft into a suite, keeping only tests with evidence. Calls no model.

    Example: `testgen vet task.md --tests draft.py --witnesses witnesses/`
    """
    with Display(log_stages=False) as display:
        report = api.vet(
            task,
            tests,
            witnesses=witnesses,
            witness=witness or (),
            answers=answers,
            out=out,
            solution=solution,
            minimize=minimize,
            task_type=task_type,
            force=force,
            ask=terminal_asker(display, as_json=as_json),
            listener=display,
            **flags,
        )
    finish(report, as_json=as_json)


def finish(report: VetReport, *, as_json: bool) -> None:
    if as_json:
        emit_json(report.to_json())
    else:
        print_summary(report)
        say(f"\nNext: {_next_step(report)}")
    raise typer.Exit(0 if report.ok else 1)


def _next_step(report: VetReport) -> str:
    if not report.ok:
        return remedy(report)
    if report.is_refactor:
        return "`testgen lock`."
    if report.ranking:
        return f"`testgen compare --adopt {shlex.quote(report.ranking[0].witness)}`."
    first = "put the questions to the user; " * bool(report.questions)
    return f"{first}have a fresh reviewer run `testgen review`; then `testgen lock`."
