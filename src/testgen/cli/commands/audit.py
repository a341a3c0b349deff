from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say, section, table
from testgen.support.errors import InputError
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.experiments.audit.auditing import JobAudit
    from testgen.experiments.audit.findings import Audit, AuditFinding

_LEAKS = "Looking for a leak"


def command(
    transcript: Annotated[
        str,
        typer.Argument(
            metavar="TRANSCRIPT",
            help="A transcript, a trial's folder or a folder of trials. `-` reads standard input.",
        ),
    ],
    solution: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The solution, as the agent named it. Default: inferred from its writes."
        ),
    ] = None,
    hidden_tests: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The hidden tests: a file or a folder.", rich_help_panel=_LEAKS),
    ] = None,
    tests: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The suite. Default: as the transcript shows it.", rich_help_panel=_LEAKS
        ),
    ] = None,
    task: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The description, or a folder with it and its input files.",
            rich_help_panel=_LEAKS,
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say whether an agent followed the protocol, by what it did. Exits 1 if not.

    Example: `testgen audit claude-code.txt --hidden-tests task/tests`
    """
    from testgen.experiments.audit.auditing import audit, audit_job, is_job

    if (tests or task) and not hidden_tests:
        raise InputError(
            "--tests and --task serve the search for a leak. Add --hidden-tests, or leave them out."
        )
    if is_job(Path(transcript)):
        if tests:
            raise InputError(f"{transcript}: each trial here has a suite of its own. Leave out --tests.")
        job = audit_job(Path(transcript), solution=solution, hidden_tests=hidden_tests, task=task)
        emit_json(job.to_json()) if as_json else _print_job(job)
        raise typer.Exit(0 if job.followed else 1)
    result = audit(transcript, solution=solution, suite=tests, hidden_tests=hidden_tests, task=task)
    emit_json(result.to_json()) if as_json else _print(result)
    raise typer.Exit(0 if result.followed else 1)


def _print(result: "Audit") -> None:
    if result.followed:
        say("The protocol was followed.", "good")
    else:
        say(f"The protocol was not followed: {count(len(result.findings), 'finding')}.", "bad")
    facts = [
        ("Depth", result.depth),
        ("Described", "yes" if result.describe_found else "no"),
        ("Suite", ", ".join(result.suite[:5]) or "none"),
        ("Solution", ", ".join(result.solution[:5]) or "none"),
        (
            "Own tests",
            f"{'passed' if result.tests_passed else 'not passed'}, {count(result.iteration_count, 'run')}",
        ),
    ]
    say("\n".join(f"  {line}" for line in table(facts)))
    for title, notes in (("Findings", result.findings), ("Warnings", result.warnings)):
        section(title, table((_where(note, result), note.kind, note.detail) for note in notes), limit=30)


def _where(note: "AuditFinding", result: "Audit") -> str:
    file = "" if note.file == result.transcript else f"{Path(note.file).name}, "
    return f"{file}line {note.line}" + (f", step {note.step}" if note.step is not None else "")


def _print_job(job: "JobAudit") -> None:
    followed = sum(result.followed for result in job.trials.values())
    say(
        f"The protocol was followed in {followed} of {count(len(job.trials), 'trial')}.",
        "good" if job.followed else "bad",
    )
    rows = [
        (name, result.iteration_count, ", ".join(dict.fromkeys(f.kind for f in result.findings)) or "-")
        for name, result in job.trials.items()
    ]
    say("\n".join(f"  {line}" for line in table([("Trial", "Runs", "Findings"), *rows])))
    section("Not audited", list(job.unread.values()))
