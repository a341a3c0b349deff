from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options, verdicts
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, require_task

_MUTATION_SECONDS = 15.0
"""An agent waits for `finish`, and the few lines of a short task seldom need as long."""


@options.runs_tests
def command(
    abandon: Annotated[bool, typer.Option("--abandon", help="Give up the task. This is recorded.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the task is abandoned.")] = "",
    all_tests: verdicts.AllTests = False,
    time_budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="At short depth, time for mutants. 0 makes none.")
    ] = _MUTATION_SECONDS,
    markdown: verdicts.Markdown = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Give the verdict and, if it passes, end the task. Or abandon it with a reason.

    The summary suits a pull request. At short depth it shows the mutants of the changed lines that no test notices.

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
            verdict = finish_task(state, settings, display, all_tests=all_tests, mutation_seconds=time_budget)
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
