from typing import Annotated

import typer

from testgen import api
from testgen.cli import options
from testgen.cli.commands.vet import finish
from testgen.cli.progress import Display
from testgen.cli.questions import terminal_asker
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.vetting.questions.answers import read_answers


@options.runs_tests
def command(
    question: Annotated[
        str | None, typer.Argument(metavar="ID", help="The question's id, call or test.")
    ] = None,
    value: Annotated[
        str | None,
        typer.Argument(
            help="A literal, `raises ValueError`, `yes`, `no`, `skip`, `withdraw`, or your own words."
        ),
    ] = None,
    answers: options.Answers = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="X", help="Answer as this solution behaves: a diff, a file, a branch or a worktree."
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="How many questions --like answers. Default: 3.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Answer open questions and write the suite again. With no arguments, ask or list them.

    Example: `testgen answer q4f2a "raises ValueError"`
    """
    given = read_answers(answers) if answers else {}
    if question is not None:
        if not (value or "").strip():
            raise InputError(f"{question} needs a value. For example: testgen answer {question} skip")
        given[question] = value or ""
    with Display(log_stages=False) as display:
        ask = None if given or like else terminal_asker(display, as_json=as_json)
        report = api.answer(given, like=like, limit=limit, force=force, ask=ask, listener=display, **flags)
    finish(report, as_json=as_json)


# An answer such as -1 is a value, not a flag.
CONTEXT = {"ignore_unknown_options": True}
