import sys
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options, verdicts
from testgen.cli.output import emit_json, say
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.tasks.kinds import REFACTORING, known_type
from testgen.workspace.git import Git


@options.runs_tests
def command(
    since: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The base. Default: where the branch leaves the default branch."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on every warning about the branch.")] = False,
    fail_on: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Fail on this kind of warning. May be repeated.")
    ] = None,
    task_type: options.TaskType = None,
    all_tests: verdicts.AllTests = False,
    time_budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Time for mutants. 0 makes none.")
    ] = 25.0,
    probe_budget: verdicts.ProbeBudget = None,
    markdown: verdicts.Markdown = None,
    sarif: Annotated[str | None, typer.Option(metavar="FILE", help="Write SARIF here.")] = None,
    github: Annotated[
        bool, typer.Option("--github", help="Print annotations for GitHub Actions too.")
    ] = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Give the verdict on a branch: do its tests mean anything? It needs no task and no model.

    Example: `testgen check --fail-on old_test_changed --markdown summary.md`
    """
    from testgen.guard.check.branch import CheckPolicy, check_branch
    from testgen.guard.reports.annotations import github_commands, sarif_json
    from testgen.guard.reports.summary import markdown as as_markdown
    from testgen.history import record_check

    workspace = Path.cwd()
    with Display(log_stages=False) as display:
        policy = CheckPolicy(
            strict, fail_on or (), all_tests, time_budget, known_type(task_type) == REFACTORING, probe_budget
        )
        checked = check_branch(workspace, since, policy, display, **flags)
    verdict, folder = checked.verdict, Git(workspace).folder
    record_check(workspace, verdict, checked.to_json())
    verdicts.write_report(markdown, as_markdown, verdict)
    verdicts.write_report(sarif, lambda found: sarif_json(found, folder), verdict)
    if as_json:
        emit_json(checked.to_json())
    else:
        verdicts.show(verdict)
    for line in github_commands(verdict, folder) if github else ():
        say(line, stream=sys.stderr if as_json else None)
    raise typer.Exit(0 if verdict.passed else 1)
