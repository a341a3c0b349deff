"""Run candidate tests on the witnesses and the untouched workspace, and find those that cannot be used."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.causes import asks_for_grant, likely_cause
from testgen.frameworks.python.drafts.cases import Case, got_to_run
from testgen.frameworks.python.drafts.citing import cites
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.drafts.vacuity import UNFILLED
from testgen.frameworks.python.suites.assembly import with_path_setup
from testgen.frameworks.python.suites.checks import check_id, checks_file, checks_path
from testgen.frameworks.records import Outcome, Run, function_of
from testgen.support.errors import InputError
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.executions import Executions
from testgen.workspace import Change, Project

MAX_TESTS = 5000
CANNOT_RUN = "it cannot run under TestGen: "
_SAMPLE = 4


class UnloadableDraftError(InputError):
    """Among several drafts, or in a repository, it costs only that draft's tests."""


def run_checks(
    cases: Sequence[Case],
    target: Target,
    executions: Executions,
    solutions: Sequence[Change],
    moment: int = 0,
) -> list[Case]:
    """Examples and other cases of TestGen's own, with their outcomes. `solutions` may include the base."""
    if not cases:
        return []
    path = checks_path(target)
    runs = executions.run([path], solutions, sources={path: checks_file(cases, target)}, moment=moment)
    return [_with_outcomes(case, check_id(target, number), runs) for number, case in enumerate(cases)]


def run_ahead(
    examples: Sequence[Case],
    draft: Draft,
    target: Target,
    executions: Executions,
    witnesses: Sequence[Change],
) -> None:
    """Starting a process costs more than most tests. Where witnesses are many and good, one serves both files."""
    if not examples or not draft.tree.body or len(witnesses) < 2 * _SAMPLE:
        return
    sample = run_checks(examples, target, executions, witnesses[:_SAMPLE])
    if all(all(case.ballots.values()) for case in sample):
        checks = checks_path(target), checks_file(examples, target)
        executions.run_ahead((target.suite, runnable_source(draft, target)), checks, witnesses[_SAMPLE:])


def runnable_source(draft: Draft, target: Target) -> str:
    """What is run, at the suite's own path so that the same `conftest.py` and relative paths apply."""
    source = draft.with_optional_imports()
    return (
        source
        if draft.original
        else with_path_setup(source, replace(target, suite=draft_path(draft, target)))
    )


def run_draft(
    draft: Draft, target: Target, executions: Executions, baseline: Change, witnesses: Sequence[Change]
) -> list[Case]:
    """One case for each of the draft's tests that the framework finds."""
    if not draft.tree.body:
        return []
    path = draft_path(draft, target)
    select = [f"{path}::{name}" for name in draft.functions] if draft.original else None
    runs = executions.run([path], [*witnesses, baseline], sources=draft_files(draft, target), select=select)
    names = _collected(draft, runs, executions)
    counts, seen = Counter(map(function_of, names)), Counter[str]()
    spellings, cases = target.spellings(draft), []
    for name in names:
        function = draft.functions.get(function_of(name))
        case = Case(f"{draft.name}::{name}", "draft", draft=draft, function=function)
        if function:
            one_per_row = function.table and len(function.table.rows) == counts[function.name]
            row = seen[function.name] if one_per_row else None
            seen[function.name] += 1
            claims = draft.claims(function, row, spellings)
            case = replace(case, claims=claims.found, only_claims=claims.complete, row=row)
            cited = claims.complete and cites(function.quote, claims.found, target.task.description)
            case = replace(case, requirement=function.requirement, quote=function.quote, cites_example=cited)
        case = _with_outcomes(case, f"{path}::{name}", runs)
        defect = _cannot_run(case, executions.framework.project) or _cannot_fail(case, target, baseline)
        cases.append(replace(case, defect=defect))
    return cases


def draft_path(draft: Draft, target: Target) -> str:
    return draft.path or target.suite


def draft_files(draft: Draft, target: Target) -> dict[str, str | bytes]:
    return {**draft.support, draft_path(draft, target): runnable_source(draft, target)}


def _with_outcomes(case: Case, node: str, runs: Mapping[str, Run]) -> Case:
    outcomes = {
        name: run.outcomes.get(node) or Outcome("error", "ImportError", run.collection_error)
        for name, run in runs.items()
    }
    before = outcomes.pop(UNTOUCHED, None)
    return replace(
        case, outcomes=outcomes, before=before, regression=bool(before and before.status == "passed")
    )


def _collected(draft: Draft, runs: Mapping[str, Run], executions: Executions) -> list[str]:
    """The draft's test ids, without the file."""
    framework = executions.framework
    listings = Counter(tuple(run.outcomes) for run in runs.values() if not run.collection_error)
    if listings:
        longest = max(listings, key=lambda nodes: (listings[nodes], len(nodes)))
        names = [node.partition("::")[2] for node in longest if "::" in node]
    else:
        said = next(iter(runs.values())).collection_error.strip().removeprefix(f"{draft.path}: ")
        cause = _not_granted(framework.project, said)
        if cause or len(runs) > 1 or draft.path:
            remedy = cause or f"{said.splitlines()[-1]}. Correct it."
            raise UnloadableDraftError(
                f"{draft.name}: {framework.name} cannot collect it with any witness: {remedy}"
            )
        names = list(draft.functions)  # it needs a solution even to be collected, and there is none
    if not names and draft.functions and framework.name != "pytest":
        raise UnloadableDraftError(
            f"{draft.name}: this project's runner ({framework.name}) finds no test in it. "
            "Write its tests in a TestCase class, or give --framework pytest."
        )
    if len(names) > MAX_TESTS:
        raise InputError(f"{draft.name}: more than {MAX_TESTS:,} tests. Split the task.")
    return names


def _cannot_run(case: Case, project: Project) -> str:
    """A test that stops at the same error whatever the code is may only lack a variable or a service."""
    errors = {(o.exception, o.message) for o in (*case.outcomes.values(), case.before) if o}
    if case.before and len(errors) == 1 and case.before.exception not in ("", "AssertionError", "Failed"):
        cause = _not_granted(project, case.before)
        return cause and CANNOT_RUN + cause
    return ""


def _not_granted(project: Project, failure: Outcome | str) -> str:
    cause = likely_cause(project, failure)
    return cause if asks_for_grant(cause) else ""


def _cannot_fail(case: Case, target: Target, baseline: Change) -> str:
    function, solution = case.function, target.task.solution
    # A test of a crash needs no assertion: that the code as it stands fails it shows that it can fail.
    is_new_work = baseline.files.get(solution, b"") is None
    if (
        function
        and function.vacuous
        and (function.vacuous == UNFILLED or is_new_work or not got_to_run(case.before))
    ):
        return function.vacuous
    skipped = case.before and case.before.status in ("skipped", "xfailed", "xpassed")
    if not case.ballots if case.outcomes else skipped:
        return "it cannot fail: it is skipped or marked xfail"
    if case.regression and function and case.draft and solution and not baseline.files.get(solution):
        failed_somewhere = not all(case.ballots.values())
        if not failed_somewhere and not case.draft.reaches_beyond(function, target.module):
            return "it cannot fail: it passes with no solution at all"
    return ""
