"""A task's last run as JUnit XML and CTRF, for CI."""

import time

from testgen.guard import Finding, Verdict, ctrf_json, junit_xml
from testgen.guard.records import HeldBack, Result
from testgen.workflow.executing.records import Job, TaskOutcome


def write_test_reports(job: Job, outcome: TaskOutcome) -> None:
    tests = outcome.results.tests if outcome.results else {}
    verdict = Verdict(
        task=job.task.id,
        findings=(Finding("blocked", outcome.reason, tuple(tests)),) if outcome.reason else (),
        warnings=tuple(Finding("flaky", test) for test in outcome.flaky),
        results=tuple(
            Result(test, "project", result.status, result.message) for test, result in tests.items()
        ),
        questions=(),
        held_back=HeldBack(),
        review="missing",
        next="",
        waiting_for_user=False,
        started=job.started,
        ended=time.time(),
    )
    job.session.write(f".process/{job.task.id}-junit.xml", junit_xml(verdict))
    job.session.write(f".process/{job.task.id}-ctrf.json", ctrf_json(verdict))
