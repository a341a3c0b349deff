from typing import TYPE_CHECKING, Annotated

import typer

from testgen import api
from testgen.cli import options
from testgen.cli.output import clip, emit_json, say, section
from testgen.cli.progress import Display
from testgen.cli.questions import terminal_asker
from testgen.cli.summary import print_summary, remedy
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.generation.result import GenerateReport


@options.runs_tests
def command(
    task: Annotated[str | None, options.TASK] = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A task set, in place of TASK. Needs --task or --random."),
    ] = None,
    task_id: Annotated[
        str | None, typer.Option("--task", metavar="ID", help="Which task of the set.")
    ] = None,
    random: Annotated[bool, typer.Option("--random", help="Pick any task of the set.")] = False,
    task_type: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE",
            help="Use the configuration for this type, such as debugging. Default: read from the task.",
            autocompletion=options.task_types,
        ),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    answers: options.Answers = None,
    out: options.SuiteOut = None,
    solution: options.Solution = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another seed gives other replies.")] = 0,
    record: Annotated[
        str | None, typer.Option(metavar="FILE", help="Record the model's replies, for --model replay:FILE.")
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither use nor keep cached replies.")
    ] = False,
    token_budget: options.TokenBudget = None,
    time_budget: options.TimeBudget = None,
    force: options.Force = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Turn a description or a bug report into a vetted suite. Needs no key: the default model runs on this machine.

    Example: `testgen generate task.md`
    """
    if (task_id is not None) + random != (suite is not None):
        raise InputError("Give either a task file, or --suite with one of --task ID and --random.")
    with Display() as display:
        report = api.generate(
            task,
            suite=suite,
            task_id=task_id,
            task_type=task_type,
            model=model,
            base_url=base_url,
            answers=answers,
            out=out,
            solution=solution,
            seed=seed,
            record=record,
            cache=not no_cache,
            token_budget=token_budget,
            time_budget=time_budget,
            force=force,
            ask=terminal_asker(display, as_json=as_json),
            listener=display,
            **flags,
        )
    if as_json:
        emit_json(report.to_json())
    else:
        _print(report)
    raise typer.Exit(0 if report.ok else 1)


def _print(report: "GenerateReport") -> None:
    print_summary(report)
    section(
        "Cells of the matrix with no blocking test", [clip(cell) for cell in report.uncovered_cells], limit=5
    )
    section("Gaps that the review left open", [clip(gap, 140) for gap in report.open_gaps], limit=5)
    cached = report.total_tokens - report.spent_tokens
    tokens = count(report.total_tokens, "token") + (f" ({cached:,} from the cache)" if cached else "")
    say(
        f"\n{report.model}, {tokens}, {count(report.review_rounds, 'review round')}, {report.seconds:.0f} s.",
        "dim",
    )
    say(f"Next: {_next_step(report)}")


def _next_step(report: "GenerateReport") -> str:
    if report.in_repository:
        return "`testgen lock`, make the change, then `testgen verify`." if report.ok else remedy(report)
    if report.ok:
        return f"write {report.solution}, then run `pytest {report.suite}`."
    first = "answer a question, " if report.questions else ""
    return f"{first}add an example to the description, or choose a stronger --model."
