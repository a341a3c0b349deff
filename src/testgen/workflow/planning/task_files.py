"""Phase 4: the test-fix task, its plan and its checkbox."""

from pathlib import Path

from pydantic import ValidationError

from testgen.support.errors import InputError
from testgen.support.events import Listener, Notice
from testgen.workflow.paths import parse_target
from testgen.workflow.planning.analysis import WrittenAnalysis, read_analysis, saved_findings
from testgen.workflow.planning.records import Context, Findings, details
from testgen.workflow.planning.schema import TaskFile
from testgen.workflow.sessions.session import ANALYSIS, CONTEXT, PLAN, TODO, Document, Session
from testgen.workflow.sessions.statuses import sync_todo
from testgen.workflow.sessions.tasks import read_tasks
from testgen.workflow.text import render

TASK_ID = "IMPL-001"
TASK_FILE = f".task/{TASK_ID}.json"
ALL_PASS = "All tests pass in TestGen's own run"
AS_DOCUMENTED = "The changed code does what its documentation says"
_LIST_TESTS = (
    "bash(find . -name node_modules -prune -o -name '.?*' -prune -o -type f "
    "\\( -ipath '*test*' -o -ipath '*spec*' \\) -print | sort | head -100)"
)


def has_task_files(session: Session) -> bool:
    return bool(read_tasks(session).tasks and session.copies(TODO))


def generate_task(session: Session, context: Context, listener: Listener) -> TaskFile:
    """The retry does without what the analysis says of targets, as that is what people edit."""
    analysis, findings = read_analysis(session), saved_findings(session, context)
    try:
        return _write(session, context, analysis, findings)
    except (ValidationError, InputError) as error:
        listener(
            Notice(f"The task could not be made ({_why(error)}). Trying once more, with sound targets only.")
        )
    sound = [target for target in analysis.targets if parse_target(target, session.root)]
    try:
        return _write(session, context, WrittenAnalysis(analysis.strategy, sound), findings)
    except (ValidationError, InputError) as error:
        raise InputError(
            f"{session.shown(TASK_FILE)}: no valid task after one retry ({_why(error)})."
        ) from None


def save_tasks(session: Session, tasks: list[TaskFile], plan: str) -> None:
    """Keys that others added to a task file stay, at every level. TODO_LIST.md comes last."""
    session.write(PLAN, plan)
    for task in tasks:
        name = f".task/{task.id}.json"
        known = next(map(session.load, session.copies(name)), {})
        session.update(name, _laid_over(known, task.model_dump(exclude_none=True)))
    sync_todo(session, read_tasks(session))


def _write(
    session: Session, context: Context, analysis: WrittenAnalysis, findings: Findings | None
) -> TaskFile:
    task = TaskFile.model_validate(_document(session, context, analysis, findings))
    save_tasks(session, [task], render("test_plan", context=context, findings=findings, task=task))
    return task


def _document(
    session: Session, context: Context, analysis: WrittenAnalysis, findings: Findings | None
) -> Document:
    targets = [_normal(target, session.root) for target in analysis.targets]
    summaries = [*(summary.path for summary in context.summaries), session.shown(ANALYSIS)]
    return {
        "id": TASK_ID,
        "title": f"Test and fix {context.work_name}",
        "meta": {"type": "test-fix", "agent": "@test-fix-agent"},
        "context": {
            "requirements": context.requirements or [AS_DOCUMENTED],
            "focus_paths": list(dict.fromkeys(target.partition(":")[0] for target in targets)),
            "acceptance": list(dict.fromkeys([*context.criteria, ALL_PASS])),
            "artifacts": [
                {"type": "context_package", "path": session.shown(CONTEXT)},
                {"type": "analysis", "path": session.shown(ANALYSIS)},
            ],
            "gaps": _gaps(findings, targets) if findings else None,
        },
        "flow_control": {
            "pre_analysis": [
                {
                    "step": "load_source_session_summaries",
                    "action": "Read what the finished work says that it did, and its analysis",
                    "commands": [f"Read({path})" for path in summaries],
                    "output_to": "implementation_context",
                    "on_error": "skip_optional",
                },
                {
                    "step": "analyze_test_files",
                    "action": "List the project's tests",
                    "commands": [_LIST_TESTS],
                    "output_to": "test_files",
                    "on_error": "fail",
                },
            ],
            "implementation_approach": {
                "task_description": "Write the missing tests, lock all tests, and fix the source until they pass",
                "modification_points": targets,
                "logic_flow": analysis.strategy,
            },
            "target_files": targets,
        },
    }


def _gaps(findings: Findings, targets: list[str]) -> list[Document]:
    """A criterion that names no function may concern any, and a target that a person added is wanted."""
    found = {t: [gap.detail for gap in findings.gaps if gap.target in (t, "")] for t in targets}
    added = {target: ["Named in the analysis."] for target in targets if target not in findings.targets}
    return [{"target": target, "details": said} for target, said in (found | added).items() if said]


def _normal(target: str, root: Path) -> str:
    if (parsed := parse_target(target, root)) is None:
        raise InputError(f"the target {target} leads out of the project")
    return str(parsed)


def _laid_over(known: Document, fields: Document) -> Document:
    return known | {
        key: _laid_over(known[key], value)
        if isinstance(known.get(key), dict) and isinstance(value, dict)
        else value
        for key, value in fields.items()
    }


def _why(error: ValidationError | InputError) -> str:
    return details(error) if isinstance(error, ValidationError) else str(error).rstrip(".")
