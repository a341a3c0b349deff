"""Where a task stands, and the command that comes next. Nothing is run."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from testgen.guard.appeals.record import load_appeals
from testgen.guard.lock.lockfile import Lock, load_lock
from testgen.guard.lock.vault import load_vault
from testgen.guard.records import brief
from testgen.guard.reports.junit_ctrf import last_findings
from testgen.guard.tasks.adopted import load_adopted
from testgen.guard.tasks.endings import ended_tasks
from testgen.support.files import read_text
from testgen.support.text import count
from testgen.tasks.kinds import REFACTORING, task_type
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.state import TaskState, active_task
from testgen.vetting.review.rounds import load_rounds
from testgen.vetting.saved import load_report

Step = tuple[str, str, str]
"""The stage's name, where the task stands, and what to do."""


@dataclass(frozen=True)
class Status:
    task: str | None
    stage: str
    summary: str
    next: str
    paths: dict[str, str] = field(default_factory=dict)
    """Relative to the workspace. Witnesses go in through `testgen witness`, since they give the solution away."""
    depth: str | None = None


def task_status(workspace: Path) -> Status:
    state = active_task(workspace)
    if state is None:
        return Status(
            None, "none", _idle(workspace), "`testgen start TASK`, or `testgen lock` for a suite of your own."
        )
    folder = state.folder.relative_to(workspace).as_posix()
    paths = {
        "description": f"{folder}/task.md",
        "assumptions": f"{folder}/assumptions.md",
        "draft": f"{folder}/{state.draft_name}",
        "suite": state.suite,
        "solution": state.task.solution,
    }
    step = _after_lock(state) if state.lock_file.exists() else _before_lock(state, paths)
    return Status(state.folder.name, *step, paths, state.depth or None)


def _idle(workspace: Path) -> str:
    for state, ending in ended_tasks(workspace)[-1:]:
        reason = f": {brief(ending.reason)}" if ending.reason else "."
        return f"No task is in progress. The last one, {state.folder.name}, was {ending.status}{reason}"
    return "No task is in progress."


def _before_lock(state: TaskState, paths: dict[str, str]) -> Step:
    description, assumptions, draft = (
        shlex.quote(paths[name]) for name in ("description", "assumptions", "draft")
    )
    vet = f"`testgen vet {description} --tests {draft}`"
    if state.is_refactor:
        if report := load_report(state):
            return "vetted", f"A refactor. Blocking tests: {report['blocking']}.", "`testgen lock`."
        optional = f" For code that no test calls, you may first write {draft} and run {vet}."
        step = "`testgen lock`." + optional * (not state.is_short)
        return "started", "A refactor. Change no source before the lock.", step
    if state.is_short and not load_report(state):
        step = "write tests that fail now, where the project keeps its own, then `testgen lock`."
        return "started", "Change no source before the lock.", step
    if report := load_report(state):
        if not report["ok"]:
            return "vetted", "No blocking test fails without the solution.", f"improve the draft, then {vet}."
        summary = f"Blocking tests: {report['blocking']}. Open questions: {len(report['questions'])}."
        return "vetted", summary, _review_step(state, vet, asks=bool(report["questions"]))
    if (state.folder / state.draft_name).exists():
        if any((state.private / "witnesses").glob("*")):
            return "drafted", "There is a draft, and there are witnesses.", f"{vet}."
        unfilled = "unfilled: " in read_text(state.folder / state.draft_name)
        step = (
            "fill in the draft, " * unfilled
            + f"have fresh subagents write witnesses (`testgen witness`), then {vet}."
        )
        return "drafted", "There is a draft, and no witness yet.", step
    expand = f"`testgen expand {assumptions} > {draft}`"
    if (state.folder / "assumptions.md").exists():
        return "described", "The assumptions are written.", f"{expand}, and fill in the tests."
    step = f"write {assumptions}, then {expand}."
    if task_type(state.task.description) == REFACTORING and not state.task_type:
        step += f" But if behaviour must stay as it is: `testgen lock --task-type {REFACTORING}`."
    return "started", "Write no solution before the lock.", step


def _review_step(state: TaskState, vet: str, *, asks: bool) -> str:
    rounds = load_rounds(state)
    if rounds and rounds[-1].ends_the_loop:
        return "`testgen lock`."
    if rounds:
        return f"close the reviewer's gaps in the draft, {vet}, then `testgen review`."
    return f"{'put the questions to the user (`testgen answer`), then ' * asks}`testgen review`, then `testgen lock`."


def _after_lock(state: TaskState) -> Step:
    (lock, _), findings = load_lock(state), last_findings(state)
    if findings is None:
        return "locked", f"Locked: {count(len(lock.blocking), 'blocking test')}.", first_step(state, lock)
    if not findings:
        return "passed", "The last verdict passed.", "`testgen finish`."
    appeals = load_appeals(state, lock)
    summary = f"The last verdict failed: {', '.join(dict.fromkeys(finding.kind for finding in findings))}."
    for subject in (subject for finding in findings for subject in finding.subjects):
        if appeals.outcome(subject) == "question":
            return "appealed", summary, f"ask the user to run {decide_command(subject)}."
    return "failing", summary, f"fix the code, then {state.judge}."


def first_step(state: TaskState, lock: Lock) -> str:
    """What to do once the suite is locked."""
    if adopted := load_adopted(state):
        return f"read and improve what {adopted.witness} wrote, then {state.judge}."
    is_named = lock.solution != DEFAULT_SOLUTION or "'solution'" in lock.import_error
    step = f"{'refactor' if lock.is_refactor else 'write'} {lock.solution if is_named else 'the code'}"
    vault = load_vault(state)
    start = ", or start from the best witness with `testgen witness --best`" * bool(vault and vault.witnesses)
    return f"{step}{start}, then {state.judge}."


def decide_command(subject: str) -> str:
    return f"`testgen appeal {shlex.quote(subject)} --decide test-wrong` (or `code-wrong`)"
