"""Run the jobs of `evolve`, and print what they give."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from testgen.cli.output import emit_json, say, section, table
from testgen.cli.progress import Display
from testgen.experiments.evolution.contests import standing_of
from testgen.experiments.evolution.daemon import (
    daemon_log,
    daemon_status,
    latest_progress,
    start_daemon,
    stop_daemon,
)
from testgen.experiments.evolution.plan import EvolutionProgress, SearchPlan, is_control, title
from testgen.store import Store
from testgen.support.events import Event, Listener
from testgen.support.text import count


def run_search(plan: SearchPlan, as_json: bool) -> None:
    from testgen.experiments.evolution.search import evolve

    with _listening() as listener:
        outcome = evolve(plan, listener)
    if as_json:
        emit_json({"total_runs": len(outcome.runs), "dry_run": plan.dry_run} | asdict(outcome))
        return
    adopted = sum(contest.status == "adopted" and not is_control(contest) for contest in outcome.decided)
    spent = f"{count(len(outcome.runs), 'run')}, {outcome.spent_tokens:,} tokens spent"
    say(f"{spent}, {count(adopted, 'change')} adopted. {outcome.stopped_because}", "bold")
    section("Contests", [f"{title(c)}: {c.status}, {c.outcome}" for c in outcome.decided])
    section("Adoptions", [f"Contest {id}: {gain.sentence}." for id, gain in outcome.held_out.items()])
    if adopted and not (plan.recorded or plan.dry_run):
        say("To check it on held-out tasks, run the same command with --compare best,previous.")
    for line in filter(None, [outcome.unfinished, *outcome.warnings]):
        say(line)
    of_model = f" --model {shlex.quote(plan.model)}" if plan.settings.model else ""
    say(
        "Dry run: nothing was saved."
        if plan.dry_run
        else f"See `testgen stats` and `testgen config --history{of_model}`."
    )


def run_comparison(plan: SearchPlan, names: list[str], as_json: bool) -> None:
    from testgen.experiments.evolution.holdout import compare

    with _listening() as listener:
        found = compare(plan, names, listener)
    if as_json:
        emit_json(asdict(found))
        return
    say(f"On {found.tasks} of {count(found.held_out, 'held-out task')}, with 95% intervals:", "bold")
    rows = [("", "id", "fitness", "accepts the reference", "score", "tokens", f"{names[0]} is better by")]
    for each in found.entrants:
        gain = str(each.gain or "")
        figures = (
            f"{each.fitness:.3f}",
            str(each.accepts_reference),
            f"{each.score:.0f}",
            f"{each.tokens:,.0f}",
        )
        rows.append((each.name, str(each.config_id), *figures, gain))
    say("\n".join(table(rows)))
    if found.tasks < found.held_out:
        say("Run it again to go on with the remaining tasks.")


def start(plan: SearchPlan, as_json: bool) -> None:
    status = start_daemon(plan)
    if as_json:
        emit_json(asdict(status))
    else:
        say(
            f"Started the daemon (process {status.pid}). Follow it with `testgen evolve --status` or `--log`."
        )


def show_status(as_json: bool) -> None:
    status = daemon_status()
    with Store() as store:
        latest = latest_progress(store)
        contests = [(c, standing_of(store, c)) for c in store.contests.find(status="open")]
    if as_json:
        open_contests = [asdict(contest) | {"standing": asdict(standing)} for contest, standing in contests]
        emit_json(asdict(status) | {"progress": latest and latest.payload, "open_contests": open_contests})
        return
    running = f"The daemon is running (process {status.pid}, since {status.started_at})."
    say(
        running if status.running else "No daemon is running. Start one with `testgen evolve --daemon`.",
        "bold",
    )
    if status.trouble:
        say(
            f"{'It is waiting for the model' if status.running else 'The last one failed'}: {status.trouble}",
            "bad",
        )
    section("Open contests", [f"{title(contest)}: {standing}" for contest, standing in contests])
    section(f"The end of {status.log}", daemon_log(3))


def show_log(as_json: bool) -> None:
    lines = daemon_log()
    if as_json:
        emit_json({"log": daemon_status().log, "lines": lines})
    else:
        say("\n".join(lines) or "There is no log yet. Start the daemon with `testgen evolve --daemon`.")


def stop(as_json: bool) -> None:
    stopped = stop_daemon()
    if as_json:
        emit_json({"running": False, "stopped": stopped})
    else:
        say("Stopped the daemon." if stopped else "No daemon is running.")


@contextmanager
def _listening() -> Iterator[Listener]:
    with Display(log_stages=False) as display:

        def listen(event: Event) -> None:
            display(event)
            if isinstance(event, EvolutionProgress):
                with display.paused():
                    say(str(event), stream=sys.stderr)

        yield listen
