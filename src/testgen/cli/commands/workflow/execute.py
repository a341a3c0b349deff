from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.workflow import shared
from testgen.cli.output import clip, emit_json, say, section
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags, load_settings

if TYPE_CHECKING:
    from testgen.workflow.executing.execute import Execution, TaskRun


@options.runs_tests
def execute(
    session_id: shared.SessionId = None,
    agent: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Who edits the code: claude, codex, gemini, builtin or command:COMMAND."
        ),
    ] = "builtin",
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Writes the tests, and drives builtin. Default: the agent's program, or local.",
        ),
    ] = None,
    examples_only: Annotated[
        bool, typer.Option("--examples-only", help="Ask no model for tests: use the documented examples.")
    ] = False,
    max_iterations: Annotated[int, typer.Option(min=1, metavar="N", help="The most fixes to try.")] = 5,
    agent_timeout: Annotated[
        float, typer.Option(min=1, max=1e6, metavar="SECONDS", help="For one fix.")
    ] = 1800,
    relock: Annotated[
        bool, typer.Option("--relock", help="Accept your own edits to the locked tests.")
    ] = False,
    run_timeout: shared.RunTimeout = None,
    base_url: options.BaseUrl = None,
    token_budget: options.TokenBudget = None,
    time_budget: options.TimeBudget = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Run a session's pending tasks: write the missing tests, and fix the code until they pass.

    Example: `testgen workflow execute --agent claude`
    """
    from testgen.workflow.executing.execute import execute as run_tasks
    from testgen.workflow.executing.job import ExecuteOptions, open_fixer, open_test_writers

    root = shared.open_sessions().root
    budgets = {"token_budget": token_budget, "time_budget": time_budget}
    settings = load_settings(root, model=model, base_url=base_url, **budgets, **flags)
    tester = shared.make_tester(root, settings, run_timeout)
    with Display() as display:

        def open_options() -> ExecuteOptions:
            fixer = open_fixer(agent, settings, display)
            models = None if examples_only else partial(open_test_writers, fixer, settings, display)
            return ExecuteOptions(fixer, models, max_iterations, agent_timeout, relock)

        execution = run_tasks(session_id, tester, open_options, display)
    if as_json:
        emit_json(_to_json(execution))
    else:
        _print(execution)
    raise typer.Exit(0 if execution.finished else 1)


def _to_json(execution: "Execution") -> dict[str, object]:
    return {
        "session_id": execution.session.id,
        "status": "completed" if execution.finished else "blocked",
        "tasks": [_task_json(run) for run in execution.runs],
        "problems": execution.problems,
    }


def _task_json(run: "TaskRun") -> dict[str, object]:
    outcome, results = run.outcome, run.outcome.results
    return {
        "id": run.task.id,
        "status": outcome.status,
        "reason": outcome.reason,
        "tests": results and {s: len(results.having(s)) for s in ("passed", "failed", "skipped")},
        "new_tests": [written.model_dump() for written in outcome.written],
        "bugs_found": outcome.bugs_found,
        "failed_at_first": outcome.failed_at_first,
        "flaky": outcome.flaky,
        "iterations": [asdict(iteration) for iteration in outcome.iterations],
        "changed_files": outcome.changed,
        "notes": run.notes,
        "account": run.account,
    }


def _print(execution: "Execution") -> None:
    for run in execution.runs:
        outcome = run.outcome
        tally = f" ({outcome.results.tally})" if outcome.results else ""
        say(
            f"{run.task.id} {outcome.status}{tally}. {outcome.reason}".strip(),
            "bad" if outcome.reason else "good",
        )
        made = [
            f"{w.subject}: {w.suite or ', '.join(w.unvetted) or 'none'}. {w.note}" for w in outcome.written
        ]
        section("New tests", made)
        section("Bugs found", [clip(f"{test}: {why}", 200) for test, why in outcome.bugs_found.items()])
        section("Changed", outcome.changed)
        section("Flaky", outcome.flaky)
        section("Notes", run.notes)
        say(f"\nSee {run.account}\n")
    section("Not run", execution.problems)
    if execution.finished:
        done = "Every task is done" if execution.runs else "Nothing is left to do"
        say(f"{done} in {execution.session.id}.", "bold")
