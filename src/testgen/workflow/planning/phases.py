"""The four phases, each by itself, and `test_gen`, which runs those that are still to do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import InputError, TestGenError
from testgen.support.events import Listener, Stage
from testgen.support.files import read_json, write_json
from testgen.tasks.stored import NewerFormatError
from testgen.workflow.paths import is_source
from testgen.workflow.planning import analysis, start, task_files
from testgen.workflow.planning.context import REMEDY, gather_context, load_context
from testgen.workflow.planning.records import Context, Findings, validated
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import ANALYSIS, CONTEXT, Session
from testgen.workflow.sessions.statuses import sync_todo
from testgen.workflow.sessions.tasks import read_tasks
from testgen.workflow.testing import Tester
from testgen.workspace import Project

PHASES = ("session", "context", "analysis", "task")


@dataclass(frozen=True)
class Planned:
    session: Session
    context: Context
    findings: Findings | None
    """None if someone else wrote the analysis."""
    resumed: tuple[str, ...]
    """The phases whose results were already there."""
    warnings: tuple[str, ...]


def test_gen(
    sessions: Sessions,
    source: str | None,
    since: str | None,
    tester: Tester,
    analysts: Sequence[str],
    *,
    force: bool,
    listener: Listener,
) -> Planned:
    """`force` does phases 2 to 4 again."""
    with _phase("session", listener):
        session = (
            start.start_since(sessions, since) if since else start.start_for_source(sessions, source or "")
        )

    kept_context = None if force else _usable_context(session)
    context = kept_context or gather(sessions, session, tester.project, listener)

    findings = analysis.saved_findings(session, context) if kept_context else None
    kept_analysis = bool(kept_context) and _is_analysed(session, findings, analysts)
    if not kept_analysis:
        known = findings if findings and not findings.cannot_run else None
        findings = analyze(session, tester, analysts, listener, known=known)

    kept_task = not force and task_files.has_task_files(session)
    if not kept_task:
        generate(session, listener, force=force)

    resumed = [
        name for name, kept in zip(PHASES[1:], (kept_context, kept_analysis, kept_task), strict=True) if kept
    ]
    warnings = (*context.warnings, *(analysis.warnings_of(findings) if findings else ()))
    return Planned(session, context, findings, tuple(resumed), warnings)


def gather(sessions: Sessions, session: Session, project: Project, listener: Listener) -> Context:
    with _phase("context", listener):
        _usable_context(session)  # a newer format is refused before it is overwritten
        context, others = gather_context(sessions, session, project), {}
        with suppress(InputError):
            others = next(map(session.load, session.copies(CONTEXT)), {})
        write_json(session.path(CONTEXT), others | context.model_dump(mode="json"))
        return context


def analyze(
    session: Session,
    tester: Tester,
    analysts: Sequence[str],
    listener: Listener,
    *,
    context_file: Path | None = None,
    known: Findings | None = None,
) -> Findings:
    with _phase("analysis", listener):
        context = _given_context(session, context_file) if context_file else load_context(session)
        analysis.saved_findings(session, context)  # a newer format is refused before it is overwritten
        tester = tester.for_files([f.path for f in context.changed_files if is_source(tester.root, f.path)])
        return analysis.analyze(session, context, tester, analysts, listener, known)


def generate(session: Session, listener: Listener, *, force: bool) -> list[str]:
    """Gives any warnings. A task that is already there is kept, unless `force` is set."""
    with _phase("task", listener):
        tasks = read_tasks(session)
        task = tasks.get(task_files.TASK_ID)
        if task and task.done:
            raise InputError(
                f"{session.id}: {task.id} is done. `test-gen` makes a new session for another round."
            )
        if task and not force:
            sync_todo(session, tasks)
            return [f"{session.shown(task.file)} is already there, and was kept. --force writes it again."]
        made = task_files.generate_task(session, load_context(session), listener)
        return [] if made.flow_control.target_files else [analysis.NO_TARGETS]


def _is_analysed(session: Session, findings: Findings | None, analysts: Sequence[str]) -> bool:
    """Tests that could not run are tried again, since the user may have seen to it."""
    lacking = findings.cannot_run or analysis.missing_views(findings, analysts) if findings else analysts
    return bool(session.copies(ANALYSIS)) and not lacking


def _given_context(session: Session, file: Path) -> Context:
    """It becomes the session's own if that has none, since the next phase needs one."""
    context = validated(Context, read_json(file, 50_000_000), file, REMEDY)
    if not session.copies(CONTEXT):
        write_json(session.path(CONTEXT), context.model_dump(mode="json"))
    return context


def _usable_context(session: Session) -> Context | None:
    try:
        return load_context(session)
    except NewerFormatError:
        raise
    except InputError:
        return None


@contextmanager
def _phase(name: str, listener: Listener) -> Iterator[None]:
    number = PHASES.index(name) + 1
    listener(Stage(f"Phase {number}/{len(PHASES)}: {name}"))
    try:
        yield
    except TestGenError as error:
        raise type(error)(f"Phase {number} ({name}): {error}") from None
