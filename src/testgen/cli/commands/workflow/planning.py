from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.workflow import shared
from testgen.cli.commands.workflow.shared import finish, next_command, open_sessions
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags, load_settings
from testgen.support.errors import InputError
from testgen.support.files import STDIN, read_text
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.workflow.planning.records import Context, Findings

Analysts = Annotated[
    list[str] | None,
    typer.Option(
        "--analyst", metavar="MODEL", help="A model whose view is added, such as cli:gemini; may be repeated."
    ),
]
Again = Annotated[bool, typer.Option("--force", help="Do again what is already done, replacing its files.")]


@options.runs_tests
def plan_tests(
    source: Annotated[str | None, typer.Argument(metavar="[SESSION]", help="The finished session.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REF", help="In place of SESSION: test what changed since this git ref."),
    ] = None,
    analysts: Analysts = None,
    force: Again = False,
    run_timeout: shared.RunTimeout = None,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Plan the testing of finished work, in a session of its own. Nothing is changed or fixed yet.

    Example: `testgen workflow test-gen WFS-user-auth`
    """
    from testgen.workflow.planning import phases
    from testgen.workflow.sessions.session import PLAN

    if bool(source) == bool(since):
        raise InputError("Give either a session, as in `test-gen WFS-user-auth`, or a git ref with --since.")
    sessions = open_sessions()
    settings = load_settings(sessions.root, base_url=base_url, **flags)
    tester = shared.make_tester(sessions.root, settings, run_timeout)
    with Display() as display:
        made = phases.test_gen(sessions, source, since, tester, analysts or [], force=force, listener=display)
    session, findings = made.session, made.findings
    document = {
        "test_session_id": session.id,
        "source_session_id": session.source_id,
        "folder": session.shown(),
        "resumed": made.resumed,
        **_context_json(made.context),
        "analysis": findings and findings.model_dump(),
    }
    lines = [f"Test session {session.id}, for {made.context.work_name}.", _context_line(made.context)]
    lines += _findings_lines(findings) if findings else []
    lines += (
        [f"Kept from before: {', '.join(made.resumed)} (--force does them again)."] if made.resumed else []
    )
    steps = [
        f"read {session.shown(PLAN)}",
        next_command("execute", session, "--agent", "claude", *shared.repeated(flags)),
    ]
    finish(document, lines, steps, made.warnings, as_json)


def session_start(
    new: Annotated[
        str,
        typer.Option("--new", metavar="TEXT", help="What the session is for. It may name a session to test."),
    ],
    as_json: options.Json = False,
) -> None:
    """Phase 1: make a session, linked to the source that the text names.

    Example: `testgen workflow session start --new "Test validation for WFS-user-auth"`
    """
    from testgen.workflow.planning.start import start_from_text

    session = start_from_text(open_sessions(), new)
    document: dict[str, object] = {
        "session_id": session.id,
        "test_session_id": session.id if session.source_id else None,
        "source_session_id": session.source_id,
        "folder": session.shown(),
    }
    step = (
        next_command("context-gather", session)
        if session.source_id
        else f"add tasks to {session.shown('.task')}"
    )
    finish(document, [f"Session {session.id} is active, in {session.shown()}."], [step], [], as_json)


def context_gather(session_id: shared.SessionId = None, as_json: options.Json = False) -> None:
    """Phase 2: gather the source's summaries and tasks, the changed files and the tests.

    Example: `testgen workflow context-gather --session WFS-test-user-auth`
    """
    from testgen.workflow.planning import phases
    from testgen.workflow.sessions.session import CONTEXT

    sessions = open_sessions()
    session = sessions.choose(session_id)
    with Display() as display:
        project = shared.make_tester(session.root, load_settings(session.root)).project
        context = phases.gather(sessions, session, project, display)
    document = {"session_id": session.id, "context_package": session.shown(CONTEXT), **_context_json(context)}
    lines = [f"Wrote {session.shown(CONTEXT)}.", _context_line(context)]
    finish(document, lines, [next_command("analyze", session)], context.warnings, as_json)


@options.runs_tests
def analyze(
    session_id: shared.SessionId = None,
    context: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A context package. Default: the session's.")
    ] = None,
    analysts: Analysts = None,
    run_timeout: shared.RunTimeout = None,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Phase 3: run the tests, and find the changed code and the criteria that they miss.

    Example: `testgen workflow analyze --analyst cli:gemini --analyst cli:codex`
    """
    from testgen.workflow.planning import phases
    from testgen.workflow.planning.analysis import warnings_of
    from testgen.workflow.sessions.session import ANALYSIS

    session = open_sessions().choose(session_id)
    settings = load_settings(session.root, base_url=base_url, **flags)
    tester = shared.make_tester(session.root, settings, run_timeout)
    with Display() as display:
        findings = phases.analyze(session, tester, analysts or [], display, context_file=context)
    document = {"session_id": session.id, "file": session.shown(ANALYSIS), "analysis": findings.model_dump()}
    lines = [f"Wrote {session.shown(ANALYSIS)}.", *_findings_lines(findings)]
    finish({**document}, lines, [next_command("task-generate", session)], warnings_of(findings), as_json)


def task_generate(
    session_id: shared.SessionId = None, force: Again = False, as_json: options.Json = False
) -> None:
    """Phase 4: write the test-fix task, IMPL_PLAN.md and TODO_LIST.md.

    Example: `testgen workflow task-generate --session WFS-test-user-auth`
    """
    from testgen.workflow.planning import phases
    from testgen.workflow.planning.task_files import TASK_FILE

    session = open_sessions().choose(session_id)
    with Display() as display:
        warnings = phases.generate(session, display, force=force)
    document: dict[str, object] = {"session_id": session.id, "task_file": session.shown(TASK_FILE)}
    steps = [next_command("execute", session, "--agent", "claude")]
    finish(document, [f"The task is in {session.shown(TASK_FILE)}."], steps, warnings, as_json)


def plan(
    description: Annotated[str, typer.Argument(help="The work to do. `-` reads standard input.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A model to divide the work. Without one, it is one task."),
    ] = None,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
) -> None:
    """Make an implementation session from a description.

    Example: `testgen workflow plan "Add median(values) to stats.py. It raises ValueError for an empty list."`
    """
    from testgen.workflow.planning.plan import plan as make_plan
    from testgen.workflow.sessions.tasks import read_tasks

    sessions = open_sessions()
    text = read_text(STDIN) if description == STDIN else description
    with Display() as display:
        session = make_plan(
            sessions, text, load_settings(sessions.root, model=model, base_url=base_url), display
        )
    tasks = read_tasks(session).tasks
    document = {"session_id": session.id, "folder": session.shown(), "tasks": [task.id for task in tasks]}
    lines = [
        f"Session {session.id} is active, in {session.shown()}.",
        *(f"  {t.id}  {t.title}" for t in tasks),
    ]
    steps = [next_command("execute", session, "--agent", "claude"), f"testgen workflow test-gen {session.id}"]
    finish({**document}, lines, steps, [], as_json)


def _context_json(context: "Context") -> dict[str, object]:
    return {
        "changed_files": [file.path for file in context.changed_files],
        "test_framework": context.test_framework,
    }


def _context_line(context: "Context") -> str:
    files = (
        f"{count(len(context.changed_files), 'changed file')}, {count(len(context.test_files), 'test file')}"
    )
    return f"{files}, {_criteria(len(context.criteria))}."


def _criteria(number: int) -> str:
    return f"{number:,} acceptance {'criterion' if number == 1 else 'criteria'}"


def _findings_lines(findings: "Findings") -> list[str]:
    kinds = Counter(gap.kind for gap in findings.gaps)
    criteria = len({gap.detail for gap in findings.gaps if gap.kind == "criterion"})
    gaps = (
        f"{count(kinds['uncovered'], 'target')} with changed lines that no test runs",
        f"{kinds['mutant']} of {count(findings.mutants, 'mutant')} surviving",
        f"{_criteria(criteria)} with no test",
        *([f"{count(kinds['unmeasured'], 'target')} not measured"] if kinds["unmeasured"] else []),
    )
    languages = " and ".join(findings.other_languages)
    handed = (
        [f"TestGen cannot vet this project's tests of {languages}, so those gaps go to the agent."]
        if languages
        else []
    )
    return [f"Tests ({findings.framework}): {findings.tally}.", f"Gaps: {'; '.join(gaps)}.", *handed]
