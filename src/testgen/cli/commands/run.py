import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testgen.cli import options
from testgen.cli.options import grouped
from testgen.cli.output import clip, emit_json, say, section, table, warn
from testgen.cli.progress import Display
from testgen.support.config import load_settings
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.experiments.trials.batch import FinishedTrial

_TASKS, _PLACE = "Which tasks", "Environment"


def command(
    tasks: Annotated[
        Path,
        typer.Argument(
            metavar="TASK_DIR",
            help="A Harbor or Terminal-Bench task, a folder of them, or a benchmark's JSONL such as MBPP+.",
        ),
    ],
    agent: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="claude, codex, gemini, builtin, command:SHELL_COMMAND, oracle or nop."
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For builtin, as for `generate`. For an agent program, its own name."
        ),
    ] = None,
    base_url: options.BaseUrl = None,
    no_protocol: Annotated[
        bool, typer.Option("--no-protocol", help="Give the bare task, and always run the verifier.")
    ] = False,
    always_verify: Annotated[
        bool, typer.Option("--always-verify", help="Run the verifier even if the agent's own tests fail.")
    ] = False,
    time_budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The agent's time in each trial. Default: the task's."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each trial gets a folder here.")] = Path("trials"),
    force: Annotated[bool, typer.Option("--force", help="Run finished trials again.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, metavar="N", help="Trials at a time. Default: up to 4; 1 on a local model."
        ),
    ] = None,
    task: Annotated[list[str] | None, grouped(_TASKS, "ID", "Only this task. May be repeated.")] = None,
    limit: Annotated[int | None, grouped(_TASKS, "N", "At most this many tasks.", 1)] = None,
    offset: Annotated[int, grouped(_TASKS, "N", "Skip this many tasks first.", 0)] = 0,
    shuffle: Annotated[int | None, grouped(_TASKS, "SEED", "Shuffle the tasks first.")] = None,
    sandbox: Annotated[
        str | None, grouped(_PLACE, "NAME", "auto (default), docker, podman or bubblewrap.")
    ] = None,
    network: Annotated[
        str | None, grouped(_PLACE, "NAME", "`none`, or a container network such as `host`.")
    ] = None,
    env: Annotated[
        list[str] | None,
        grouped(_PLACE, "NAME[=VALUE]", "Give the agent this variable too. May be repeated."),
    ] = None,
    python: Annotated[
        str | None, grouped(_PLACE, "PATH", "The Python under bubblewrap, and for the agent's own tests.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run an agent on benchmark tasks under the protocol, and then each task's hidden verifier.

    Run the same command again to resume.

    Example: `testgen run examples/harbor --agent claude`
    """
    from testgen.experiments.bench.slices import Slice
    from testgen.experiments.trials.batch import Batch, summarise
    from testgen.experiments.trials.tasks import load_tasks
    from testgen.experiments.trials.trial import open_plan, usual_jobs
    from testgen.store import Store

    settings = load_settings(
        Path.cwd(), model=model, base_url=base_url, time_budget=time_budget, sandbox=sandbox, python=python
    )
    chosen = load_tasks(tasks, Slice(tuple(task or ()), shuffle, offset, limit))
    with Store("write") as store, Display() as display:
        plan = open_plan(
            agent,
            settings,
            program_model=model,
            program_url=base_url,
            variables=env or (),
            protocol=not no_protocol,
            always_verify=always_verify,
            network=network,
            listener=display,
        )
        with closing(plan.agent):
            outcomes = Batch(plan, out.resolve(), store, display, jobs or usual_jobs(plan), force).run(chosen)
    summary = summarise(outcomes)
    if as_json:
        emit_json(summary)
    elif len(outcomes) == 1:
        _print_one(outcomes[0])
    else:
        _print_many(outcomes, summary, out)
    for outcome in outcomes:
        if outcome.result.error:
            warn(f"{outcome.result.task_id}: {outcome.result.error}", "Error")
    raise typer.Exit(summary["exit_code"])


def _print_one(outcome: "FinishedTrial") -> None:
    result, checks = outcome.result, outcome.result.validation
    say(f"{result.task_id}, {result.agent}: {result.headline}", "good" if result.reward else "bad")
    if result.timed_out:
        say("The agent ran out of time.")
    rows = [
        ("Description found", _yes(checks.describe_found)),
        ("Tests created before the solution", _yes(checks.tests_before_solution)),
        ("Tests passed in TestGen's run", _yes(checks.tests_passed)),
        ("Iterations", checks.iteration_count),
    ]
    section("Validation", table(rows) if result.protocol and not result.error else [])
    section("Findings", [clip(f"{finding['kind']}: {finding['detail']}", 200) for finding in result.findings])
    section("Notes", result.notes, limit=50)
    again = " It was finished already; --force runs it again." if outcome.resumed else ""
    say(f"\nThe trial is in {os.path.relpath(outcome.folder)}.{again}")


def _print_many(outcomes: list["FinishedTrial"], summary: dict[str, Any], out: Path) -> None:
    results = [outcome.result for outcome in outcomes]
    rows = [
        (r.task_id, r.headline, _yes(r.tests_passed), r.validation.iteration_count, f"{r.seconds:.0f}")
        for r in results
    ]
    say("\n".join(table([("Task", "Result", "Own tests pass", "Iterations", "Seconds"), *rows])))
    notes = [note for result in results for note in result.notes]
    section(
        "Notes", [f"{note} ({count(notes.count(note), 'trial')})" for note in dict.fromkeys(notes)], limit=20
    )
    mean = "" if summary["reward"] is None else f", mean reward {summary['reward']:.3g}"
    say(
        f"\n{count(len(results), 'trial')} in {out}: {summary['verified']} verified{mean}, "
        f"{count(summary['errors'], 'error')}, {summary['resumed']} finished earlier."
    )


def _yes(answer: bool | None) -> str:
    return "-" if answer is None else "yes" if answer else "no"
