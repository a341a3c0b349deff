"""An audit from start to end."""

from dataclasses import replace
from pathlib import Path

from testgen.audit import paths
from testgen.audit.actions import Deed, Finished, Started
from testgen.audit.folders import transcript_in
from testgen.audit.history import read_history
from testgen.audit.judge import Judge
from testgen.audit.report import Audit
from testgen.audit.roles import assign_roles, find_workspace
from testgen.audit.transcripts import read_events


def audit(
    source: str | Path,
    *,
    solution: str | None = None,
    suite: str | Path | None = None,
    hidden_tests: str | Path | None = None,
    task: str | Path | None = None,
) -> Audit:
    """Judge a transcript, `-` for standard input, or a trial's folder."""
    transcript = transcript_in(Path(source)) if Path(source).is_dir() else source
    history = read_history(read_events(transcript))
    workspace = find_workspace(history)
    hidden = paths.relative(Path(hidden_tests).resolve().as_posix(), workspace) if hidden_tests else None
    tasks = [(deeds, assign_roles(deeds, workspace, solution)) for deeds in _by_task(history.deeds)]
    return _together([Judge(deeds, roles, history.end, hidden).audit() for deeds, roles in tasks])


def _by_task(deeds: list[Deed]) -> list[list[Deed]]:
    """One conversation may finish a task and start another, whose tests then follow the first one's solution."""
    tasks: list[list[Deed]] = [[]]
    finished_at = None
    for deed in deeds:
        tasks[-1].append(deed)
        if isinstance(deed.action, Finished):
            finished_at = len(tasks[-1])
        elif isinstance(deed.action, Started) and finished_at:
            tasks[-1:], finished_at = [tasks[-1][:finished_at], tasks[-1][finished_at:]], None
    return tasks


def _together(audits: list[Audit]) -> Audit:
    return replace(
        audits[0],
        describe_found=all(one.describe_found for one in audits),
        tests_created=all(one.tests_created for one in audits),
        tests_before_solution=all(one.tests_before_solution for one in audits),
        tests_passed=all(one.tests_passed for one in audits),
        iteration_count=sum(one.iteration_count for one in audits),
        suite=tuple(dict.fromkeys(name for one in audits for name in one.suite)),
        solution=tuple(dict.fromkeys(name for one in audits for name in one.solution)),
        findings=tuple(finding for one in audits for finding in one.findings),
        warnings=tuple(finding for one in audits for finding in one.warnings),
    )
