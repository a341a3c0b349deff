from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options, verdicts
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.tasks.settings import remember
from testgen.tasks.state import active_task


@options.runs_tests
def command(
    task: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Default: the task in progress, or else the branch's tasks."),
    ] = None,
    all_tests: verdicts.AllTests = False,
    probe_budget: verdicts.ProbeBudget = None,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Write JUnit XML here too.")] = None,
    ctrf: Annotated[str | None, typer.Option(metavar="FILE", help="Write a CTRF report here too.")] = None,
    markdown: verdicts.Markdown = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Run the locked suite and the project's tests as they were at the lock, and give the verdict.

    Example: `testgen verify --junit reports/testgen.xml`
    """
    from testgen.guard.reports.junit_ctrf import ctrf_json, junit_xml
    from testgen.guard.reports.summary import markdown as as_markdown
    from testgen.guard.tasks.on_branch import tasks_to_verify
    from testgen.guard.verdict.verify import verify_tasks

    workspace = Path.cwd()
    tasks = tasks_to_verify(workspace, task)
    with Display(log_stages=False) as display:
        verdict = verify_tasks(tasks, display, all_tests=all_tests, probe_seconds=probe_budget, **flags)
    if task is None and (active := active_task(workspace)):
        remember(active, **flags)
    for path, render in ((junit, junit_xml), (ctrf, ctrf_json), (markdown, as_markdown)):
        verdicts.write_report(path, render, verdict)
    verdicts.conclude(verdict, as_json=as_json)
