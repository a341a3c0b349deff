"""Audit every trial of a job."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from testgen.experiments.audit.auditing import audit
from testgen.experiments.audit.folders import is_trial, trials_in
from testgen.experiments.audit.report import Audit
from testgen.support.errors import InputError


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
