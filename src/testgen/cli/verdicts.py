"""Show a verdict, and the flags that `verify`, `finish` and `check` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from testgen.cli.output import emit_json, say
from testgen.support.files import write_atomic

if TYPE_CHECKING:
    from testgen.guard.records import Verdict

AllTests = Annotated[
    bool, typer.Option("--all-tests", help="Run every project test, not only those that bear on the change.")
]
ProbeBudget = Annotated[
    float | None,
    typer.Option(
        "--probe-budget",
        metavar="SECONDS",
        min=0,
        help="Time for comparing the new code with the old. 0 skips that. Default: 30 in a refactor, else 10.",
    ),
]
Markdown = Annotated[
    str | None, typer.Option("--markdown", metavar="FILE", help="Write the summary here, as Markdown.")
]


def write_report(path: str | None, render: Callable[["Verdict"], str], verdict: "Verdict") -> None:
    if path:
        write_atomic(Path(path), render(verdict))


def conclude(verdict: "Verdict", *, as_json: bool) -> NoReturn:
    from testgen.history import record_verdict

    record_verdict(Path.cwd(), verdict)
    if as_json:
        emit_json(verdict.to_json())
    else:
        show(verdict)
    raise typer.Exit(0 if verdict.passed else 1)


def show(verdict: "Verdict") -> None:
    from testgen.guard.reports.summary import headline, sections
    from testgen.guard.tasks.status import decide_command

    say(headline(verdict), "good" if verdict.passed else "bad")
    for title, entries in sections(verdict):
        say(f"\n{title}", "bold")
        for entry in entries:
            say(_inert(f"  {entry.kind}: {entry.text}" if entry.kind else f"  - {entry.text}"))
            for line in entry.diff:
                say(_inert(f"      {line}"), "bad" if line.startswith("-") else "good")
    if verdict.questions:
        say(f"\nThe user decides with {decide_command(verdict.questions[0].subject)}.")
    if verdict.next:
        say(f"\nNext: {verdict.next}")


def _inert(text: str) -> str:
    """One line, which the runner of a CI job cannot take for a command of its own."""
    return text.replace("\n", "\\n").replace("##[", "## [")
