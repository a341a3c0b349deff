"""Run a sample of the project's own tests in the sandbox and, if the user asks, outside it too."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from testgen.frameworks.causes import cause_of_skip, likely_cause
from testgen.frameworks.choose import open_framework
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, Outcome, Run, Selection, file_of, function_of
from testgen.install.doctor.check import Check
from testgen.support.config import Settings
from testgen.support.errors import TestGenError
from testgen.workspace import UNCHANGED, Change
from testgen.workspace.base import content
from testgen.workspace.copying import snapshot_of
from testgen.workspace.environment import can_be_granted

_FILES, _LARGE_FILE_BYTES = 8, 30_000
"""Enough files to meet a missing variable or service in several parts of a project, in well under a minute."""
_SHOWN = 5
_COMPARE = "`testgen doctor --outside` also runs them with no sandbox, and compares."


def check_project(
    workspace: Path, settings: Settings, *, outside: bool, suite: Mapping[str, bytes | None]
) -> list[Check]:
    """Nothing, for a project that has no tests. `suite` has the task's test files as they were on the base."""
    old_tests = Change("base", suite)  # The task's own tests need not pass yet.
    try:
        with open_framework(workspace, settings) as framework:
            known = [path for path in framework.test_files() if suite.get(path, b"") is not None]
            if not (files := _sample(workspace, known)):
                return []
            selection = Selection(files, seconds=PATIENCE * settings.test_timeout, exact=True)
            [run] = framework.run([old_tests], selection)
            problems = dict(_problems(framework, run, files))
            checks = [
                _in_sandbox(framework.name, run, f"{len(files)} of {len(known)} files", problems, outside)
            ]
            if outside:
                unconfined = _run_outside(framework, settings, old_tests, selection)
                checks.append(_compared(framework, run, unconfined, problems))
            return checks
    except TestGenError as error:
        return [Check("tests", "failed", str(error))]


def _sample(root: Path, files: list[str]) -> list[str]:
    """Evenly spread, and the same each time."""
    if len(files) <= _FILES:
        return files
    files = [path for path in files if len(content(root, path) or b"") <= _LARGE_FILE_BYTES] or files
    return list(dict.fromkeys(files[index * len(files) // _FILES] for index in range(_FILES)))


def _problems(framework: Framework, run: Run, files: list[str]) -> Iterator[tuple[str, str]]:
    """Each test or file that does not run well, with the likely cause."""
    project = framework.project

    def source(path: str) -> bytes:
        set_up = posixpath.join(posixpath.dirname(path), "conftest.py")
        return b"\n".join(framework.read(UNCHANGED, name) or b"" for name in (path, set_up))

    for path in files:
        if why := run.unloaded.get(path) or ("" if run.outcomes else run.collection_error):
            yield path, likely_cause(project, why, source(path))
    for test, outcome in run.outcomes.items():
        if outcome.status in FAILURES:
            yield test, likely_cause(project, outcome, source(file_of(test)))
        elif outcome.status == "skipped" and (
            why := cause_of_skip(project, outcome.message, source(file_of(test)))
        ):
            yield test, why


def _in_sandbox(
    framework: str, run: Run, sample: str, problems: Mapping[str, str], is_compared: bool
) -> Check:
    count = f"{len(run.passed)} of {len(run.outcomes)} pass in the sandbox ({framework}, {sample})."
    count += " The rest are skipped or expected to fail." * (
        not problems and len(run.passed) < len(run.outcomes)
    )
    if not problems and run.outcomes:
        return Check("tests", "ok", count)
    if is_compared:
        return Check("tests", "warning", count)
    unfound = [] if problems else ["No test was found. Give the project's own command with --test-command."]
    return Check("tests", "warning", count, "\n".join([*_by_cause(problems), *unfound, _COMPARE]))


def _run_outside(confined: Framework, settings: Settings, change: Change, selection: Selection) -> Run:
    """Still in a copy, but with the network, this machine's files, all variables and the project's secret files."""
    root = confined.project.root
    variables = [name for name in os.environ if can_be_granted(name) and not name.startswith("TESTGEN_")]
    secrets = {path: content(root, path) for path in snapshot_of(confined.project).withheld}
    with open_framework(
        root, replace(settings, sandbox="none", env=(*variables, *settings.env))
    ) as framework:
        return framework.run([change.with_files(secrets)], selection)[0]


def _compared(framework: Framework, inside: Run, outside: Run, problems: Mapping[str, str]) -> Check:
    """Nothing that the outside run said is shown, as it had secrets that nobody granted."""
    passing = _passing(inside)
    lost = [test for test in _passing(outside) if test not in passing]
    if not lost:
        detail = f"{len(outside.passed)} of {len(outside.outcomes)} pass with no sandbox, and the sandbox loses none."
        return Check("outside", "ok", detail, "\n".join(_by_cause(problems)))
    causes = {function_of(test): why for test, why in problems.items()}
    outcomes = {function_of(test): outcome for test, outcome in inside.outcomes.items()}
    explained = {
        test: causes.get(test)
        or causes.get(file_of(test))
        or likely_cause(framework.project, outcomes.get(test, Outcome("skipped")))
        for test in lost
    }
    detail = f"Passing only outside the sandbox, and so not guarded by a verdict: {len(lost)}."
    return Check("outside", "failed", detail, "\n".join(_by_cause(explained)))


def _passing(run: Run) -> list[str]:
    """Functions and not cases, whose ids may differ from run to run."""
    others = {function_of(test) for test, outcome in run.outcomes.items() if outcome.status != "passed"}
    return [test for test in dict.fromkeys(map(function_of, run.passed)) if test not in others]


def _by_cause(problems: Mapping[str, str]) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for test, why in problems.items():
        grouped.setdefault(why, []).append(test)
    lines = [
        f"{first}{f' and {len(more)} more' if more else ''}: {why}" for why, (first, *more) in grouped.items()
    ]
    return lines[:_SHOWN] + [f"... and {len(lines) - _SHOWN} more causes."] * (len(lines) > _SHOWN)
