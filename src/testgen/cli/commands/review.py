from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import clip, emit_json, say, section
from testgen.support.config import ProjectFlags
from testgen.support.text import count
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import require_task
from testgen.vetting.review.job import build_packet, record_verdict
from testgen.vetting.review.rounds import MAX_ROUNDS, Round, load_rounds


@options.runs_tests
def command(
    verdict: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The reviewer's reply, to record. `-` reads standard input."),
    ] = None,
    assumptions: Annotated[
        str | None, typer.Option(metavar="FILE", help="The assumptions. Default: the task's assumptions.md.")
    ] = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Print the packet for a fresh reviewer or, with --verdict, record its reply. Calls no model.

    Example: `testgen review --verdict reply.json`
    """
    state = require_task(Path.cwd())
    settings = settings_for(Path.cwd(), state, **flags)
    state = remember(state, **flags)
    rounds = load_rounds(state)
    if verdict is None and len(rounds) < MAX_ROUNDS:
        packet = build_packet(state, settings, assumptions)
        if as_json:
            emit_json({"round": len(rounds) + 1, "thorough_enough": None, "packet": packet})
        else:
            say(packet)
            say("Next: record the reply with `testgen review --verdict FILE` (or `-` for standard input).")
        return
    latest = record_verdict(state, settings, verdict, assumptions) if verdict else rounds[-1]
    if as_json:
        emit_json(latest.to_json() | {"max_rounds": MAX_ROUNDS})
    else:
        _print(latest)
    raise typer.Exit(0 if latest.thorough_enough else 1)


def _print(latest: Round) -> None:
    outcome = "thorough enough" if latest.thorough_enough else count(len(latest.gaps), "gap")
    say(
        f"Review round {latest.number} of {MAX_ROUNDS}: {outcome}.",
        "good" if latest.thorough_enough else "bad",
    )
    quoted = [f'\n  Quote: "{gap.quote}"' if gap.quote else "" for gap in latest.gaps]
    gaps = [
        f"{gap.description} ({gap.grounds}){quote}" for gap, quote in zip(latest.gaps, quoted, strict=True)
    ]
    section("Gaps", gaps, limit=len(gaps))
    section("Dismissed", [f"{clip(gap.description)} ({gap.grounds})" for gap in latest.dismissed], limit=5)
    section("Suggestions, which are optional", [clip(text, 240) for text in latest.suggestions], limit=3)
    if latest.thorough_enough:
        say("\nNext: `testgen lock`.")
    elif latest.ends_the_loop:
        say("\nNext: that was the last round. Tell the user which gaps stay open, then `testgen lock`.")
    else:
        say("\nNext: add a test for each gap to the draft, vet it again, and start a fresh reviewer.")
