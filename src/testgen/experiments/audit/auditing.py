"""An audit from start to end, of one transcript or of every trial of a job."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from testgen.agent_cli.transcripts.reader import read_events
from testgen.experiments.audit import paths
from testgen.experiments.audit.findings import Audit, ProtocolCheck, assign_roles, find_workspace
from testgen.experiments.audit.folders import instruction_in, is_trial, suite_in, transcript_in, trials_in
from testgen.experiments.audit.leaks import LIMITED, leak_findings, read_hidden, read_supplied
from testgen.experiments.audit.reading.actions import Deed, TaskEnded, TaskStarted
from testgen.experiments.audit.reading.history import read_history
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task


def audit(
    source: str | Path,
    *,
    solution: str | None = None,
    suite: str | Path | None = None,
    hidden_tests: str | Path | None = None,
    task: str | Path | None = None,
) -> Audit:
    """Judge a transcript, `-` for standard input, or a trial's folder.

    `solution` is a path as the agent saw it. The others are on this machine, and serve the search for a leak:
    the suite's file, the hidden tests, and the description or a folder of it and its input files.
    """
    if (trial := Path(source)).is_dir():
        source, suite, task = transcript_in(trial), suite or suite_in(trial), task or instruction_in(trial)
    hidden = read_hidden(Path(hidden_tests)) if hidden_tests else {}
    supplied = read_supplied(Path(task) if task else None, Path(hidden_tests)) if hidden_tests else []
    suite_text = read_text(suite) if suite and hidden else None

    history = read_history(read_events(source))
    workspace = find_workspace(history)
    secret = _as_the_agent_saw(Path(hidden_tests), workspace) if hidden_tests else None
    tasks = [(deeds, assign_roles(deeds, workspace, solution)) for deeds in _by_task(history.deeds)]
    result = _together([ProtocolCheck(deeds, roles, history.end, secret).audit() for deeds, roles in tasks])
    if not hidden:
        return result
    noted = list(leak_findings(history, [roles for _, roles in tasks], suite_text, hidden, supplied))
    return replace(
        result,
        findings=(*result.findings, *(note for note in noted if note.kind != LIMITED)),
        warnings=(*result.warnings, *(note for note in noted if note.kind == LIMITED)),
    )


def _as_the_agent_saw(hidden: Path, workspace: str) -> str:
    """An agent that worked on this machine could reach the hidden tests where they are now."""
    return paths.relative(
        (read_harbor_task(hidden).tests if is_harbor_task(hidden) else hidden).resolve().as_posix(), workspace
    )


def _by_task(deeds: list[Deed]) -> list[list[Deed]]:
    """One conversation may finish a task and start another, whose tests then follow the first one's solution."""
    tasks: list[list[Deed]] = [[]]
    finished_at = None
    for deed in deeds:
        tasks[-1].append(deed)
        if isinstance(deed.action, TaskEnded):
            finished_at = len(tasks[-1])
        elif isinstance(deed.action, TaskStarted) and finished_at:
            tasks[-1:], finished_at = [tasks[-1][:finished_at], tasks[-1][finished_at:]], None
    return tasks


def _together(audits: list[Audit]) -> Audit:
    return replace(
        audits[0],
        depth=audits[0].depth if len({one.depth for one in audits}) == 1 else "mixed",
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


@dataclass(frozen=True)
class JobAudit:
    trials: dict[str, Audit]
    unread: dict[str, str]
    """Why a trial could not be audited."""

    @property
    def followed(self) -> bool:
        return not self.unread and all(result.followed for result in self.trials.values())

    def to_json(self) -> dict[str, Any]:
        """The keys of one audit, taken over all trials, and then each trial's own."""
        audits = self.trials.values()
        return {
            "followed": self.followed,
            "describe_found": all(result.describe_found for result in audits),
            "tests_created": all(result.tests_created for result in audits),
            "tests_passed": all(result.tests_passed for result in audits),
            "iteration_count": sum(result.iteration_count for result in audits),
            "findings": [
                asdict(f) | {"trial": name} for name, result in self.trials.items() for f in result.findings
            ],
            "trials": [{"trial": name} | result.to_json() for name, result in self.trials.items()],
            "unread": [{"trial": name, "error": error} for name, error in self.unread.items()],
        }


def is_job(path: Path) -> bool:
    return path.is_dir() and not is_trial(path) and bool(trials_in(path))


def audit_job(
    folder: Path, *, solution: str | None = None, hidden_tests: Path | None = None, task: Path | None = None
) -> JobAudit:
    trials, unread = {}, {}
    for trial in trials_in(folder):
        name = trial.relative_to(folder).as_posix()
        try:
            trials[name] = audit(trial, solution=solution, hidden_tests=hidden_tests, task=task)
        except InputError as error:
            unread[name] = str(error)
    if not trials:
        raise InputError(next(iter(unread.values()), f"{folder}: holds no trials. Name a job's folder."))
    return JobAudit(trials, unread)
