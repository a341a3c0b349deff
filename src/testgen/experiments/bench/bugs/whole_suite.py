"""Django's whole suite: how long it takes, and how much of what it finds a selection of its files finds too."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.experiments.bench.bugs.checkout import Setup, is_django, open_checkout
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.frameworks.project_tests import PATIENCE, run_project_tests
from testgen.frameworks.records import Selection, file_of, function_of
from testgen.support.errors import BackendError
from testgen.workspace import Change

_CHANGED_FILE = re.compile(r"^diff --git \S+ (\S+)", re.M)
_MAX_TRACED = 300
"""An attempt that breaks everything would otherwise cost a whole run for each of the others."""

Attempts = list[tuple[str, str]]
"""Each with its name and its diff."""


@dataclass(frozen=True)
class SuiteTime:
    release: str
    tests: int
    seconds: float


@dataclass(frozen=True)
class Regressions:
    """The old tests that one attempt breaks in a whole run, and how many of those lie in the files chosen for it."""

    attempt: str
    broken: int
    selected: int
    files: int
    files_in_all: int


def commonest_django(reports: Sequence[BugReport]) -> list[str]:
    releases = Counter(report.release for report in reports if is_django(report.release))
    return [release for release, _ in releases.most_common(1)]


def time_suite(job: tuple[str, Setup]) -> SuiteTime:
    """With the project's own command, on one core."""
    with open_checkout(*job) as checkout:
        started = time.monotonic()
        done = checkout.own_command()
        seconds = time.monotonic() - started
    if not (ran := re.search(r"^Ran (\d+) tests? in", done.stderr, re.M)):
        said = done.stopped or done.stderr.strip().rpartition("\n")[2]
        raise BackendError(f"{job[0]}: its own suite did not finish ({said}). Check --python.")
    return SuiteTime(job[0], int(ran[1]), seconds)


def group_attempts(reports: Sequence[BugReport]) -> list[tuple[str, Attempts]]:
    """Wrong attempts on one release of Django that share no file, and so can share a whole run. Largest first."""
    groups: list[tuple[str, Attempts, set[str]]] = []
    for report in filter(lambda report: is_django(report.release), reports):
        wrong = {
            attempt.diff: number for number, attempt in enumerate(report.attempts) if not attempt.correct
        }
        for diff, number in wrong.items():
            touched = {report.id, *_CHANGED_FILE.findall(diff)}
            group = next((g for g in groups if g[0] == report.release and g[2].isdisjoint(touched)), None)
            if group is None:
                groups.append(group := (report.release, [], set()))
            group[1].append((f"{report.id}/{number}", diff))
            group[2].update(touched)
    return sorted(((release, attempts) for release, attempts, _ in groups), key=lambda group: -len(group[1]))


def find_regressions(job: tuple[str, Attempts, Setup]) -> list[Regressions]:
    """Run everything on the attempts together, then what broke on each alone."""
    release, attempts, setup = job
    base = Change("base")
    with open_checkout(release, setup) as checkout, checkout.framework() as framework:
        changes = [checkout.change(diff) for _, diff in attempts]
        together = Change(
            "together", {path: data for change in changes for path, data in change.files.items()}
        )
        [whole] = run_project_tests(framework, base, [together], everything=True)
        broken = sorted({function_of(test) for test in whole.broken})
        traced = broken[:: len(broken) // _MAX_TRACED + 1]
        selection = Selection(
            sorted({*map(file_of, traced)}), traced, PATIENCE * framework.test_timeout, True
        )
        before, *runs = framework.run([base, *changes], selection) if traced else [None] * (len(changes) + 1)
        found = []
        for (name, _), change, run in zip(attempts, changes, runs, strict=True):
            lost = set(before.passed) - set(run.passed) if before and run else set()
            chosen = framework.bearing_on(base, change)
            selected = sum(file_of(test) in chosen for test in lost)
            found.append(Regressions(name, len(lost), selected, len(chosen), whole.files_in_all))
    return found
