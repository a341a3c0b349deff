from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options, verdicts
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, require_task


@options.runs_tests
def command(
    abandon: Annotated[bool, typer.Option("--abandon", help="Give up the task. This is recorded.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the task is abandoned.")] = "",
    all_tests: verdicts.AllTests = False,
    markdown: verdicts.Markdown = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """End the task on a passing verdict and print the summary for a pull request, or abandon it with a reason.

    Example: `testgen finish --abandon --reason "the API that it needs is gone"`
    """
    from testgen.guard.reports.summary import markdown as as_markdown
    from testgen.guard.tasks.lifecycle import finish_task
    from testgen.guard.verdict.verify import settings_at_the_lock

    workspace = Path.cwd()
    state = require_task(workspace)
    if abandon:
        _abandon(state, reason, as_json=as_json)
    elif reason:
        raise InputError("--reason goes with --abandon. Add that, or leave the reason out.")
    else:
        settings = settings_at_the_lock(state, **flags)
        with Display(log_stages=False) as display:
            verdict = finish_task(state, settings, display, all_tests=all_tests)
        verdicts.write_report(markdown, as_markdown, verdict)
        verdicts.conclude(verdict, as_json=as_json)


def _abandon(state: TaskState, reason: str, *, as_json: bool) -> None:
    from testgen.guard.tasks.lifecycle import abandon_task

    ending = abandon_task(state, reason)
    if as_json:
        emit_json({"task": state.folder.name, "status": ending.status, "reason": ending.reason})
    else:
        say(f"Abandoned {state.folder.name}: {ending.reason}")
        say("Next: tell the user that the task is not done, and why.")
