from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.workflow.shared import open_sessions
from testgen.cli.output import clip, emit_json, say, section, table

if TYPE_CHECKING:
    from testgen.workflow.sessions.overview import SessionOverview


def status(
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Only this session.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if files contradict each other.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show sessions, tasks and progress, and flag files that contradict each other.

    Example: `testgen workflow status`
    """
    from testgen.workflow.sessions.overview import overview

    found = overview(open_sessions(), session_id)
    if as_json:
        emit_json(asdict(found))
    elif not found.sessions:
        say(
            "No sessions here. Begin with `testgen workflow test-gen --since REF` or `testgen workflow plan`."
        )
    else:
        for session in sorted(found.sessions, key=lambda s: (not s.archived, s.active)):
            _print(session, with_tasks=session_id is not None or not session.archived)
    if not as_json:
        section("Contradictions", found.contradictions, limit=30)
    raise typer.Exit(int(check and bool(found.contradictions)))


def _print(session: "SessionOverview", *, with_tasks: bool) -> None:
    is_open = session.active and session.status != "completed"
    notes = [
        "archived" if session.archived else "active" if is_open else session.status,
        f"{session.done}/{session.total} done",
        *([f"tests {session.source_session_id}"] if session.source_session_id else []),
    ]
    say(f"{session.session_id}  ({', '.join(notes)})", "dim" if session.archived else "bold")
    rows = [("[x]" if t.done else "[ ]", t.id, t.status, clip(t.title, 70)) for t in session.tasks]
    for line in table(rows) if with_tasks else ():
        say(f"  {line}")
