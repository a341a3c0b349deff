import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState

if TYPE_CHECKING:
    from testgen.guard.appeals.record import Appeal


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
            metavar="DECISION", help="The user's decision: code-wrong or, once they confirm it, test-wrong."
        ),
    ] = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Contest a locked test, or propose a change to an old one. The evidence decides, or the user.

    Example: `testgen appeal test_median_of_empty_list --reason "the task says that it raises"`
    """
    from testgen.guard.appeals.appealing import appeal as make_appeal
    from testgen.guard.appeals.appealing import task_to_appeal
    from testgen.guard.verdict.verify import settings_at_the_lock

    workspace = Path.cwd()
    state = task_to_appeal(workspace)
    if decide:
        appeals = _decide(state, test, decide, reason)
    else:
        with Display(log_stages=False) as display:
            settings = settings_at_the_lock(state, **flags)
            appeals = make_appeal(state, test, reason, settings, display)
    _show(state, appeals, as_json=as_json)


def _decide(state: TaskState, test: str, decision: Decision, reason: str) -> "list[Appeal]":
    from testgen.guard.appeals.appealing import decide
    from testgen.hook import confirmed

    outcome: Literal["test_wrong", "code_wrong"] = (
        "test_wrong" if decision == Decision.TEST_WRONG else "code_wrong"
    )
    if confirmed(state.task.workspace, sys.argv[1:]):
        return decide(state, test, outcome, reason, by_user=True, place="at the hook's prompt")
    by_user = sys.stdin.isatty() and sys.stderr.isatty()
    # Some agents run their commands in a terminal, but do not type into it.
    if (
        by_user
        and outcome == "test_wrong"
        and not typer.confirm(f"Set {test!r} aside for this task?", err=True)
    ):
        raise InputError("Nothing was decided.")
    return decide(state, test, outcome, reason, by_user=by_user)


def _show(state: TaskState, appeals: "list[Appeal]", *, as_json: bool) -> None:
    from testgen.guard.appeals.appealing import is_old_test
    from testgen.guard.tasks.status import decide_command
    from testgen.guard.verdict.history import describe

    steps = {
        "question": "ask the user, who decides with {}.",
        "code_wrong": "fix the code, then `testgen verify`. Only the user can overrule this, with {}.",
        "test_wrong": "leave the test as it is, and run `testgen verify`.",
    }
    first = next(appeal for outcome in steps for appeal in appeals if appeal.outcome == outcome)
    if first.outcome != "code_wrong" and is_old_test(state, first.subject):
        change = "change it, then `testgen verify`. The summary will show the change"
        steps = {
            "question": f"{change} as unconfirmed, until the user decides with {{}}.",
            "test_wrong": f"{change}.",
        }
    step = steps[first.outcome].format(decide_command(first.subject))
    if as_json:
        return emit_json({"outcome": first.outcome, "appeals": [asdict(a) for a in appeals], "next": step})
    for appeal in appeals:
        say(describe(appeal))
    return say(f"Next: {step}")
