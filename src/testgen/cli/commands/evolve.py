from pathlib import Path
from typing import Annotated

from typer import Option

from testgen.cli import options
from testgen.support.config import load_settings
from testgen.support.errors import InputError

_DAEMON = "Daemon"
_DAY_MS = 86_400_000


def command(
    max_runs: Annotated[
        int, Option(min=1, metavar="N", help="Stop after this many generations, a challenger's included.")
    ] = 100,
    max_contests: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after this many contests have ended.")
    ] = None,
    sleep: Annotated[int, Option(min=0, max=_DAY_MS, metavar="MS", help="Pause between runs.")] = 10_000,
    suite: Annotated[
        str | None, Option(metavar="FILE", help="A task set. Default: the built-in tasks.")
    ] = None,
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
    dry_run: Annotated[bool, Option("--dry-run", help="Run as usual, and write nothing.")] = False,
    daemon: Annotated[
        bool, Option("--daemon", help="Run in the background.", rich_help_panel=_DAEMON)
    ] = False,
    status: Annotated[bool, Option("--status", help="Say how it is doing.", rich_help_panel=_DAEMON)] = False,
    log: Annotated[bool, Option("--log", help="Print the end of its log.", rich_help_panel=_DAEMON)] = False,
    stop: Annotated[bool, Option("--stop", help="Stop it.", rich_help_panel=_DAEMON)] = False,
    as_json: options.Json = False,
) -> None:
    """Improve the generator's configuration, adopting a change only when it wins on unseen tasks.

    Example: `testgen evolve --max-runs 10`
    """
    from testgen.cli import evolving
    from testgen.experiments.evolution.plan import SearchPlan

    if status + log + stop + (compare is not None) > 1 or (daemon and compare is not None):
        raise InputError("--status, --log, --stop and --compare each do a job of their own. Give one.")
    if status or log or stop:
        (evolving.show_status if status else evolving.show_log if log else evolving.stop)(as_json)
        return
    plan = SearchPlan(
        settings=load_settings(
            Path.cwd(),
            model=model,
            base_url=base_url,
            sandbox=sandbox,
            token_budget=token_budget,
            time_budget=time_budget,
        ),
        meta_model=meta_model,
        suite=suite,
        task=task,
        task_type=task_type,
        tune=tuple(tune or ()),
        max_runs=max_runs,
        max_contests=max_contests,
        sleep_ms=sleep,
        scheduler=scheduler,
        dry_run=dry_run,
    )
    if daemon:
        evolving.start(plan, as_json)
    elif compare is not None:
        evolving.run_comparison(plan, compare.replace(",", " ").split(), as_json)
    else:
        evolving.run_search(plan, as_json)
