import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from testgen import guard
from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags, load_settings
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, require_task


class Decision(StrEnum):
    TEST_WRONG = "test-wrong"
    CODE_WRONG = "code-wrong"


@options.runs_tests
def command(
    test: Annotated[str, typer.Argument(help="A test, file or question, as `testgen verify` names it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the test is wrong.")] = "",
    decide: Annotated[
        Decision | None,
        typer.Option(
            metavar="DECISION", help="The user's decision: code-wrong or, in a terminal, test-wrong."
        ),
    ] = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Contest a locked test. It ends as test wrong, code wrong, or a question for the user.

    Example: `testgen appeal test_median_of_empty_list --reason "the task says that it raises"`
    """
    workspace = Path.cwd()
    state = require_task(workspace)
    if decide:
        appeals = _decide(state, test, decide, reason)
    else:
        with Display(log_stages=False) as display:
            settings = load_settings(workspace, **flags)
            appeals = guard.appeal(state, test, reason, settings, display)
    _show(appeals, as_json=as_json)


def _decide(state: TaskState, test: str, decision: Decision, reason: str) -> "list[guard.Appeal]":
    by_user = sys.stdin.isatty() and sys.stderr.isatty()
    if decision == Decision.CODE_WRONG:
        return guard.decide(state, test, "code_wrong", reason, by_user=by_user)
    # Some agents run their commands in a terminal, but do not type into it.
    if by_user and not typer.confirm(f"Set {test!r} aside for this task?", err=True):
        raise InputError("Nothing was decided.")
    return guard.decide(state, test, "test_wrong", reason, by_user=by_user)


def _show(appeals: "list[guard.Appeal]", *, as_json: bool) -> None:
    from testgen.guard.history import describe
    from testgen.guard.status import decide_command

    steps = {
        "question": "ask the user, who decides with {}.",
        "code_wrong": "fix the code, then `testgen verify`. Only the user can overrule this, with {}.",
        "test_wrong": "leave the test as it is, and run `testgen verify`.",
    }
    first = next(appeal for outcome in steps for appeal in appeals if appeal.outcome == outcome)
    step = steps[first.outcome].format(decide_command(first.subject))
    if as_json:
        return emit_json({"outcome": first.outcome, "appeals": [asdict(a) for a in appeals], "next": step})
    for appeal in appeals:
        say(describe(appeal))
    return say(f"Next: {step}")
