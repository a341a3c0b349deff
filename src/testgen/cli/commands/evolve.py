from pathlib import Path
from typing import Annotated

from typer import Option

from testgen.cli import options
from testgen.support.config import load_settings
from testgen.support.errors import InputError

_DAEMON = "Daemon"
_DAY_MS = 86_400_000
_RECORDED_RUNS = 1000
"""More than trying every value takes, on the longest contests."""


def command(
    max_runs: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Stop after this many runs. Default: 100; 1,000 with --recorded."),
    ] = None,
    max_contests: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after this many contests have ended.")
    ] = None,
    sleep: Annotated[
        int | None,
        Option(
            min=0,
            max=_DAY_MS,
            metavar="MS",
            help="Pause between runs. Default: 10,000; none with --recorded.",
        ),
    ] = None,
    suite: Annotated[
        str | None, Option(metavar="FILE", help="A task set. Default: the built-in tasks.")
    ] = None,
    recorded: Annotated[
        str | None,
        Option(
            metavar="DIR", help="Tune `vet` on CodeT's or the bug reports' recorded drafts. Calls no model."
        ),
    ] = None,
    control: Annotated[
        bool,
        Option("--control", help="Only play the configuration in force against itself, to see it not win."),
    ] = False,
    task: Annotated[str | None, Option(metavar="ID", help="Run this task alone. Nothing is adopted.")] = None,
    task_type: Annotated[
        str | None, Option(metavar="TYPE", help="Use tasks of this type, and adopt an override for it.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        Option(metavar="SETTING", help="Change only these: names, or vetting, prompts or numbers."),
    ] = None,
    compare: Annotated[
        str | None,
        Option(
            metavar="CONFIGS",
            help="Only score configurations, such as best,start,default, on held-out tasks.",
        ),
    ] = None,
    model: options.Model = None,
    meta_model: Annotated[
        str | None, Option(metavar="NAME", help="The model that proposes changes. Default: --model.")
    ] = None,
    base_url: options.BaseUrl = None,
    token_budget: options.TokenBudget = None,
    time_budget: options.TimeBudget = None,
    scheduler: options.Scheduler = None,
    sandbox: options.Sandbox = None,
    python: Annotated[
        str | None, Option(metavar="PATH", help="For recorded bug reports: a Python 3.9, if none is found.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Run as usual, and write nothing.")] = False,
    daemon: Annotated[
        bool, Option("--daemon", help="Run in the background.", rich_help_panel=_DAEMON)
    ] = False,
    status: Annotated[bool, Option("--status", help="Say how it is doing.", rich_help_panel=_DAEMON)] = False,
    log: Annotated[bool, Option("--log", help="Print the end of its log.", rich_help_panel=_DAEMON)] = False,
    stop: Annotated[bool, Option("--stop", help="Stop it.", rich_help_panel=_DAEMON)] = False,
    as_json: options.Json = False,
) -> None:
    """Tune `generate` or `vet`, adopting a change only when it wins on unseen tasks.

    Example: `testgen evolve --max-runs 10`
    """
    from testgen.cli import evolving
    from testgen.experiments.evolution.plan import SearchPlan
    from testgen.store import VETTING

    if status + log + stop + control + (compare is not None) > 1 or (daemon and compare is not None):
        raise InputError(
            "--status, --log, --stop, --control and --compare each do a job of their own. Give one."
        )
    if recorded is not None and (not recorded or suite or meta_model or model not in (None, VETTING)):
        raise InputError(
            "--recorded takes a folder, which brings its own tasks and needs no model. "
            "Give it without --suite, --model and --meta-model."
        )
    if status or log or stop:
        (evolving.show_status if status else evolving.show_log if log else evolving.stop)(as_json)
        return
    plan = SearchPlan(
        settings=load_settings(
            Path.cwd(),
            model=VETTING if recorded else model,
            python=python,
            base_url=base_url,
            sandbox=sandbox,
            token_budget=token_budget,
            time_budget=time_budget,
        ),
        meta_model=meta_model,
        suite=suite,
        recorded=recorded,
        control=control,
        task=task,
        task_type=task_type,
        tune=tuple(tune or ()),
        max_runs=max_runs or (_RECORDED_RUNS if recorded else SearchPlan.max_runs),
        max_contests=max_contests,
        sleep_ms=sleep if sleep is not None else 0 if recorded else SearchPlan.sleep_ms,
        scheduler=scheduler,
        dry_run=dry_run,
    )
    if daemon:
        evolving.start(plan, as_json)
    elif compare is not None:
        evolving.run_comparison(plan, compare.replace(",", " ").split(), as_json)
    else:
        evolving.run_search(plan, as_json)
