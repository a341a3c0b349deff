"""Run a draft on the witnesses and the untouched workspace, and find the tests that cannot be used."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.suites.assembly import with_path_setup
from testgen.frameworks.python.suites.checks import checks_file, checks_path
from testgen.frameworks.records import Outcome, Run
from testgen.support.errors import InputError
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.executions import Executions
from testgen.workspace import Change

MAX_TESTS = 5000
_REPEAT_SECONDS = 4.0
_MOST_REPEATS, _FEWEST_REPEATS = 4, 1
_HASH_SEEDS = (1, 2, 3)


def runnable_source(draft: Draft, target: Target) -> str:
    """What is run, at the suite's own path so that the same `conftest.py` and relative paths apply."""
    return with_path_setup(draft.with_optional_imports(), target)


def run_draft(
    draft: Draft, target: Target, executions: Executions, baseline: Change, witnesses: Sequence[Change]
) -> list[Case]:
    """One case for each test that pytest collects."""
    if not draft.tree.body:
        return []
    sources = {target.suite: runnable_source(draft, target)}
    runs = executions.run([target.suite], [*witnesses, baseline], sources=sources)
    names = _collected(draft, runs)
    counts, seen = Counter(map(_function_name, names)), Counter[str]()
    spellings, cases = target.spellings(draft), []
    for name in names:
        function = draft.functions.get(_function_name(name))
        case = Case(f"{draft.name}::{name}", "draft", function=function)
        if function:
            one_per_row = function.table and len(function.table.rows) == counts[function.name]
            row = seen[function.name] if one_per_row else None
            seen[function.name] += 1
            claims = draft.claims(function, row, spellings)
            case = replace(case, claims=claims.found, only_claims=claims.complete, row=row)
            case = replace(case, requirement=function.requirement, quote=function.quote)
        case = with_outcomes(case, f"{target.suite}::{name}", runs)
        cases.append(replace(case, defect=_defect(case, draft, target, baseline, runs)))
    return cases


def find_unsteady(
    cases: Sequence[Case],
    draft: Draft,
    target: Target,
    executions: Executions,
    witnesses: Sequence[Change],
) -> list[Case]:
    """Run the cases again, several times and backwards, and mark those whose outcome changes."""
    steady = [case for case in reversed(cases) if not case.defect and not case.timed_out]
    if not steady or not witnesses:
        return list(cases)
    sources = {target.suite: runnable_source(draft, target)}
    nodes = [f"{target.suite}::{case.name}" for case in steady]
    seconds = sum(case.outcomes[witnesses[0].name].seconds for case in steady)
    repeats = _MOST_REPEATS if seconds * _MOST_REPEATS < _REPEAT_SECONDS else _FEWEST_REPEATS
    copies = [Change(f"{w.name}\0{number}", w.files) for w in witnesses for number in range(repeats)]
    runs = executions.run([target.suite], copies, sources=sources, select=nodes, repeats=True)
    # The order of a set of strings changes from one Python process to the next.
    for seed in (
        _HASH_SEEDS
        if re.search(r"\b(?:list|tuple|join|iter|str)\((?:set\(|\{)|\bhash\(", draft.source)
        else ()
    ):
        again = executions.run([target.suite], witnesses, sources=sources, select=nodes, hash_seed=seed)
        runs |= {f"{name}\0seed {seed}": run for name, run in again.items()}
    defects = {case: _unsteadiness(case, node, runs) for case, node in zip(steady, nodes, strict=True)}
    return [replace(case, defect=defects[case]) if defects.get(case) else case for case in cases]


def _unsteadiness(case: Case, node: str, runs: Mapping[str, Run]) -> str:
    later: dict[str, set[bool]] = {}
    for copy, run in runs.items():
        name = copy.partition("\0")[0]
        if node in run.outcomes and name in case.ballots:
            later.setdefault(name, set()).add(run.outcomes[node].status == "passed")
    if any(len(results) > 1 for results in later.values()):
        return "it is flaky: the same witness both passes and fails it"
    if later and all(results != {case.ballots[name]} for name, results in later.items()):
        return "it is flaky or order-dependent: its outcome changes when the tests run backwards"
    return ""


def _collected(draft: Draft, runs: Mapping[str, Run]) -> list[str]:
    """The draft's node ids, without the file."""
    listings = Counter(tuple(run.outcomes) for run in runs.values() if not run.collection_error)
    if listings:
        names = [
            node.partition("::")[2] for node in max(listings, key=lambda nodes: (listings[nodes], len(nodes)))
        ]
    elif len(runs) > 1:
        cause = next(iter(runs.values())).collection_error.strip().splitlines()[-1]
        raise InputError(f"{draft.name}: pytest cannot collect it with any witness ({cause}). Correct it.")
    else:
        names = list(draft.functions)  # it needs a solution even to be collected, and there is none
    if len(names) > MAX_TESTS:
        raise InputError(f"{draft.name}: more than {MAX_TESTS:,} tests. Split the task.")
    return names


def _function_name(name: str) -> str:
    return name.partition("[")[0]


def _defect(case: Case, draft: Draft, target: Target, baseline: Change, runs: Mapping[str, Run]) -> str:
    if case.function and case.function.vacuous:
        return case.function.vacuous
    before = runs[UNTOUCHED].outcomes.get(f"{target.suite}::{case.name}")
    never_judged = (
        not case.ballots if case.outcomes else before and before.status in ("skipped", "xfailed", "xpassed")
    )
    if never_judged:
        return "it cannot fail: it is skipped or marked xfail"
    if case.regression and case.function and not baseline.files.get(target.task.solution):
        failed_somewhere = not all(case.ballots.values())
        if not failed_somewhere and not draft.reaches_beyond(case.function, target.module):
            return "it cannot fail: it passes with no solution at all"
    return ""


def run_checks(
    cases: Sequence[Case], target: Target, executions: Executions, solutions: Sequence[Change]
) -> list[Case]:
    """The cases with their outcomes. `solutions` may include the untouched workspace."""
    if not cases:
        return []
    path = checks_path(target)
    runs = executions.run([path], solutions, sources={path: checks_file(cases, target)})
    return [with_outcomes(case, f"{path}::test_{number}", runs) for number, case in enumerate(cases)]


def with_outcomes(case: Case, node: str, runs: Mapping[str, Run]) -> Case:
    outcomes = {
        name: run.outcomes.get(node) or Outcome("error", "ImportError", run.collection_error)
        for name, run in runs.items()
    }
    before = outcomes.pop(UNTOUCHED, None)
    return replace(case, outcomes=outcomes, regression=bool(before and before.status == "passed"))
