import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from testgen import api
from testgen.cli import options
from testgen.cli.output import clip, emit_json, say, table, warn
from testgen.cli.progress import Display
from testgen.cli.questions import terminal_asker
from testgen.cli.summary import print_questions, print_ranking
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.support.text import count
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import require_task
from testgen.vetting.attempts.adopting import adopt as adopt_attempt
from testgen.vetting.report import VetReport


@options.runs_tests
def command(
    task: Annotated[str | None, options.TASK] = None,
    tests: Annotated[list[str] | None, options.DRAFTS] = None,
    witnesses: options.Witnesses = None,
    witness: options.Witness = None,
    answers: options.Answers = None,
    out: options.SuiteOut = None,
    solution: options.Solution = None,
    adopt: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Lock the suite, and put this attempt's source into the workspace."
        ),
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Rank several attempts at one task by running them, and write the suite that they back. Calls no model.

    Example: `testgen compare task.md --witness ../claude --witness ../codex --witness ../gemini`
    """
    if adopt and not any((task, tests, witnesses, witness)):
        _adopt(adopt, flags, force=force, as_json=as_json)
        return
    if adopt or not task:
        raise InputError(
            "Give the task and its attempts first. Then `testgen compare --adopt NAME` takes one."
        )
    with Display(log_stages=False) as display:
        report = api.compare(
            task,
            tests or (),
            witnesses=witnesses,
            witness=witness or (),
            answers=answers,
            out=out,
            solution=solution,
            force=force,
            ask=terminal_asker(display, as_json=as_json),
            listener=display,
            **flags,
        )
    if as_json:
        emit_json(report.to_json())
    else:
        _print(report)
    raise typer.Exit(0 if report.ranking[0].passed else 1)


def _print(report: VetReport) -> None:
    print_ranking(report)
    say(f"\nWrote {', '.join(report.suite_files)}: {count(report.blocking, 'blocking test')}.")
    if not report.reproduces:
        say(
            "No test with evidence fails on the base, so nothing shows that any attempt does the task.", "bad"
        )
    print_questions(report.questions[:1])
    for warning in report.warnings:
        warn(warning)
    first = "answer the question, which may change the order; then " * bool(report.questions)
    say(f"\nNext: {first}`testgen compare --adopt {shlex.quote(report.ranking[0].witness)}`.")


def _adopt(name: str, flags: ProjectFlags, *, force: bool, as_json: bool) -> None:
    from testgen.guard.lock.locking import lock_task
    from testgen.guard.tasks.adopted import record_adopted

    state = require_task(Path.cwd())
    settings = settings_for(Path.cwd(), state, **flags)
    with Display(log_stages=False) as display:
        adoption = adopt_attempt(
            state, name, lambda: lock_task(state, settings, listener=display), force=force
        )
    record_adopted(state, adoption.witness)
    remember(state, **flags)
    if as_json:
        emit_json(asdict(adoption))
        return
    say(f"Adopted {clip(adoption.witness)}{', and locked the suite' * adoption.locked}.", "good")
    for line in table([("source", ", ".join(adoption.files)), ("suite", ", ".join(adoption.suite_files))]):
        say(f"  {line}")
    if not adoption.passed:
        warn(f"It does not pass yet: {adoption.why}.")
    judge = (
        "`testgen verify`"
        if adoption.locked
        else "no test shows the change, so add one; then `testgen check`"
    )
    say(f"\nNext: {judge}.")
