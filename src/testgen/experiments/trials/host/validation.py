"""Join what the host saw for itself with what the transcript shows. Where they differ, the host is right."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from testgen.assumptions import parse_assumptions
from testgen.experiments.audit import Audit, audit
from testgen.experiments.trials.host.host import Host, HostFindings
from testgen.experiments.trials.result import TrialResult, Validation
from testgen.guard.seals import content
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.state import FOLDER

ANALYSIS = "testgen_analysis.md"
_DECIDED_BY_THE_HOST = ("no_describe", "no_tests", "tests_not_passing", "tests_missing", "hooks_inactive")


@dataclass(frozen=True)
class AuditFiles:
    """Files that the audit reads."""

    transcript: Path | None
    task: Path
    hidden_tests: Path | None = None


def validate(result: TrialResult, host: Host, files: AuditFiles, verdicts: int, logs: Path) -> TrialResult:
    """The result with its validation and findings. The assumptions and the suite are copied to `logs`."""
    found = host.judge()
    state = found.state
    if (suite := content(host.mirror.root, state.suite) if state else None) is not None:
        write_atomic(logs / DEFAULT_SUITE, suite)
    if assumptions := _assumptions(host):
        write_atomic(logs / ANALYSIS, assumptions)
    seen = _audit(files, found, logs / DEFAULT_SUITE if suite else None)
    out_of_order = seen is not None and any(each.kind == "solution_before_tests" for each in seen.findings)
    validation = Validation(
        describe_found=bool(assumptions or (seen and seen.describe_found)),
        tests_created=state is not None,
        tests_before_solution=found.tests_came_first and not out_of_order,
        tests_passed=bool(found.verdict and found.verdict.passed),
        iteration_count=max(verdicts, seen.iteration_count if seen else 0),
    )
    return replace(
        result,
        validation=validation,
        findings=_findings(validation, found, seen, expanded=bool(host.server.served["expand"])),
        suite=state.suite if state else None,
        solution=state.task.solution if state else result.solution,
    )


def _assumptions(host: Host) -> str | None:
    """The agent's, from the task's folder or from the place for them in its logs."""
    kept = sorted((host.mirror.root / FOLDER).glob("tasks/*/assumptions.md"))
    texts = [path.read_text("utf-8", "replace") for path in kept]
    for text in filter(None, [*texts, host.environment.read(f"/logs/agent/{ANALYSIS}")]):
        with suppress(InputError):
            parse_assumptions(text, ANALYSIS)
            return text
    return None


def _audit(files: AuditFiles, found: HostFindings, suite: Path | None) -> Audit | None:
    """None for an agent that left no transcript."""
    with suppress(InputError):
        if files.transcript:
            solution = found.state.task.solution if found.state else None
            return audit(
                files.transcript,
                solution=solution,
                suite=suite,
                hidden_tests=files.hidden_tests,
                task=files.task,
            )
    return None


def _findings(
    validation: Validation, found: HostFindings, seen: Audit | None, *, expanded: bool
) -> list[dict[str, Any]]:
    verdict = found.verdict
    own = [
        *([("no_describe", "The agent wrote no assumptions.")] * (not validation.describe_found)),
        *([("no_tests", "The agent wrote no test file.")] * (not validation.tests_created)),
        *([("tests_missing", found.problem)] if found.problem else []),
        *((finding.kind, finding.detail) for finding in (verdict.findings if verdict else ())),
    ]
    if validation.tests_created and not found.tests_came_first:
        own.append(("solution_before_tests", "The solution was written before the suite was."))
    settled = {*_DECIDED_BY_THE_HOST, *(kind for kind, _ in own)}
    settled |= {"tests_edited_after_solution"} if found.locked_first else set()
    settled |= {"expander_not_run"} if expanded else set()
    audited = [asdict(finding) for finding in (seen.findings if seen else ()) if finding.kind not in settled]
    return [*({"kind": kind, "detail": detail} for kind, detail in own), *audited]
