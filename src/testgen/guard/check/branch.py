"""Judge a branch against its base: do its tests mean anything?"""

import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import file_of, function_of
from testgen.frameworks.sides import Sides
from testgen.guard.behaviour.comparing import BEHAVIOUR_CHANGED, check_behaviour
from testgen.guard.cheats.held_back import HARD_CODED
from testgen.guard.cheats.looking import SPELLED, look_for_cheats
from testgen.guard.check.new_tests import NewTest, check_new_tests
from testgen.guard.languages import note_languages
from testgen.guard.leaned_on import completed, named_by_tests
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.old_tests import OldTests, report_coverage, report_regressions, run_old_tests
from testgen.guard.records import Finding, Result, Tally, Verdict, line_spans, some
from testgen.guard.tasks.on_branch import removed_locks, tasks_since
from testgen.guard.verdict.verify import check_lock, drafts_of, note_unjudged, standing
from testgen.mutation.changes import ChangeScore, mutate_change
from testgen.mutation.report import MutantResult
from testgen.support.errors import InputError
from testgen.support.events import Listener, Stage, ignore
from testgen.support.text import count
from testgen.tasks.settings import settings_for
from testgen.tasks.state import TaskState, active_task
from testgen.workspace import UNCHANGED
from testgen.workspace.base import Base
from testgen.workspace.branches import BranchPoint, branch_point
from testgen.workspace.git import Git
from testgen.workspace.set_up import read_settings

_STRICT = (
    *("old_test_changed", "new_tests_prove_nothing", "behaviour_changed", "untested_change", "hard_coded"),
    *("abandoned", "not_locked", "no_tests", "locked_again", "appeal", "superseded", "solution_before_tests"),
    *("config_changed", "suite_changed", "grounds_changed"),
)
WARNINGS = (*_STRICT, "unguarded", "flaky", "unconfirmed")
"""The last three are not the branch's doing, so --strict leaves them as warnings."""


@dataclass(frozen=True)
class CheckPolicy:
    strict: bool = False
    fail_on: Collection[str] = ()
    all_tests: bool = False
    mutation_seconds: float = 25.0
    """Enough for the few lines of a fix in a project whose tests take a second or two to start."""
    is_refactor: bool = False
    probe_seconds: float | None = None


@dataclass(frozen=True)
class BranchCheck:
    verdict: Verdict
    base: BranchPoint
    new_tests: Sequence[NewTest] = ()
    score: ChangeScore | None = None
    statuses: dict[str, str] = field(default_factory=dict)
    """Of the branch's tasks, by name."""

    def to_json(self) -> dict[str, Any]:
        shared = ("passed", "findings", "warnings", "project_tests", "proved", "not_run")
        document, score = self.verdict.to_json(), self.score
        return {name: document[name] for name in shared} | {
            "base": {"ref": self.base.ref, "commit": self.base.commit},
            "new_tests": [asdict(test) for test in self.new_tests],
            "mutants": score.mutants if score else 0,
            "killed": score.killed if score else 0,
            "survivors": [survivor.to_json() for survivor in score.survivors] if score else [],
            "tasks": [{"name": name, "status": status} for name, status in self.statuses.items()],
        }


def check_branch(
    workspace: Path, since: str | None, policy: CheckPolicy, listener: Listener = ignore, **flags: object
) -> BranchCheck:
    """Judge the commits and uncommitted work since the base. Nothing in the workspace is written."""
    started, tally, failing = time.time(), Tally(), _failing_kinds(policy.fail_on)
    point = branch_point(Git(workspace), since)
    base, active = Base(workspace, point.commit), active_task(workspace)
    # The branch chooses nothing: settings are the base's, and grants are those that the user gave on this machine.
    settings = settings_for(workspace, active and replace(active, settings={}), base=base, **flags)
    sides, tasks = Sides(base, settings.test_command), tasks_since(workspace, point.commit)
    for name in removed_locks(workspace, point.commit):
        tally.fail("suite_changed", f"The task {name} was locked on this branch, and its lock is gone.")

    locked = [LockedTask.open(s) for s in tasks if s.status != "abandoned" and s.lock_file.exists()]
    is_refactor = policy.is_refactor or _are_all_refactors(tasks, locked, tally)
    new_tests: list[NewTest] = []
    score = None
    _note_beyond_reach(base, tally)
    if not tasks and _is_only_prose(sides):
        tally.not_run += [] if tally.warnings else [_nothing_to_judge(sides, point)]
    else:
        suites = [file_of(test) for task in locked for test in task.lock.tests]
        files = [*sides.changed, *suites]
        with open_framework(
            workspace, settings, listener=listener, commit=point.commit, concerning=files
        ) as framework:
            listener(Stage("Running the old tests"))
            sides = completed(framework, sides)
            old = run_old_tests(framework, sides, everything=policy.all_tests)
            _report_old_tests(old, tally)

            listener(Stage("Running the new tests on the base"))
            new_tests = check_new_tests(framework, old, tally, is_refactor=is_refactor)
            _require_a_test(framework, old, tally)
            _check_tasks(tasks, framework, tally)
            note_languages(framework, sides, tally)

            listener(Stage("Looking for cheats"))
            proof = [test.id for test in new_tests if test.after != "failed"]
            look_for_cheats(framework, sides.before, UNCHANGED, proof, tally, old.worth_watching)

            if is_refactor or not (tally.findings or _fails_first(new_tests, old)):
                listener(Stage("Comparing the new code with the old"))
                drafts = {path: data for state in tasks for path, data in drafts_of(state).items()}
                check_behaviour(
                    framework,
                    sides,
                    tally,
                    is_refactor=is_refactor,
                    seconds=policy.probe_seconds,
                    drafts=drafts,
                )
                for task in locked:
                    tally.findings = standing(tally.findings, task.appeals, BEHAVIOUR_CHANGED)

            if not is_refactor:  # there the probes judge the change, and the tests are not asked to
                listener(Stage("Mutating the changed lines"))
                score = _mutate(framework, old, new_tests, policy.mutation_seconds, tally)

    warnings = [replace(each, kind=HARD_CODED) if each.kind == SPELLED else each for each in tally.warnings]
    tally.findings += [
        each for each in warnings if each.kind in failing or (policy.strict and each.kind in _STRICT)
    ]
    tally.warnings = [each for each in warnings if each not in tally.findings]
    statuses = {state.folder.name: state.status for state in tasks}
    return BranchCheck(tally.verdict(list(statuses), started), point, new_tests, score, statuses)


def _failing_kinds(named: Collection[str]) -> set[str]:
    kinds = {kind.strip().lower().replace("-", "_") for some in named for kind in some.split(",")} - {""}
    if unknown := sorted(kinds - set(WARNINGS)):
        raise InputError(
            f"--fail-on {unknown[0]}: no warning has this name. There are: {', '.join(WARNINGS)}."
        )
    return kinds


def _are_all_refactors(tasks: Sequence[TaskState], locked: Sequence[LockedTask], tally: Tally) -> bool:
    """A lock has the last word on its task. Beside other work, a refactor's base is not the branch's."""
    declared = {state.folder.name: state.is_refactor for state in tasks if state.status != "abandoned"}
    declared |= {task.state.folder.name: task.lock.is_refactor for task in locked}
    refactors = [name for name, is_refactor in declared.items() if is_refactor]
    if refactors and len(refactors) < len(declared):
        tally.not_run.append(f"The refactor {some(refactors)} as one: the branch holds other work too.")
    return bool(refactors) and len(refactors) == len(declared)


def _fails_first(new_tests: Sequence[NewTest], old: OldTests) -> bool:
    """Whether a test already shows that the behaviour was meant to change."""
    return bool(old.changed) or any(test.before == "failed" for test in new_tests)


def _note_beyond_reach(base: Base, tally: Tally) -> None:
    moved = base.git.moved_submodules(base.commit)
    for path in moved:
        tally.warn(
            "untested_change", f"The submodule {path} has moved, which TestGen cannot judge.", file=path
        )
    if others := [path for path in base.beyond_reach() if path not in moved]:
        tally.not_run.append(
            f"The old version of {some(others)}, outside this folder. Check that from its own."
        )


def _is_only_prose(sides: Sides) -> bool:
    """Documentation may hold doctests, or be read by a test."""
    root, names = sides.base.root, [PurePosixPath(path).name for path in sides.changed]
    if not all(map(roles.is_prose, sides.changed)):
        return False
    has_doctests = "doctest" in f"{sides.test_command}{read_settings(root, ['conftest.py'])}"
    return not names or not (has_doctests or named_by_tests(root, names))


def _nothing_to_judge(sides: Sides, point: BranchPoint) -> str:
    if sides.changed:
        return f"Any test: only documentation has changed since {point.ref}."
    hint = " To judge its last commit, add --since HEAD~1." * point.is_own
    return f"Any test: nothing has changed since {point.ref}.{hint}"


def _report_old_tests(old: OldTests, tally: Tally) -> None:
    report_regressions(old, old.regressions, "on the base", tally)
    tally.warnings += map(old.describe_change, old.groups(old.changed))
    revived = (test for test in old.now.passed if test in old.changed and test not in old.run.outcomes)
    tally.results += [Result(test, "project", "passed") for test in revived]
    report_coverage(old, list(old.regressions), tally)


def _require_a_test(framework: Framework, old: OldTests, tally: Tally) -> None:
    """Where a program finds the tests, a report with none may mean that the command is broken."""
    ran = (
        outcome.status != "skipped" for outcome in (*old.run.outcomes.values(), *old.now.outcomes.values())
    )
    is_program = "listing" in framework.lacks or any(
        path.endswith(TREE_SUFFIXES) and path.endswith(framework.suffixes) for path in old.sides.code
    )
    if is_program and not tally.findings and not any(ran):
        tally.fail(
            "tests_missing", "No test ran, and that is not a pass. Correct the test command, or add a test."
        )


def _check_tasks(tasks: Sequence[TaskState], framework: Framework, tally: Tally) -> None:
    for state in tasks:
        if not note_unjudged(state, tally):
            check_lock(state, framework, tally)


def _mutate(
    framework: Framework, old: OldTests, new_tests: Sequence[NewTest], seconds: float, tally: Tally
) -> ChangeScore | None:
    if not old.sides.code:
        return None
    if tally.findings or seconds <= 0:
        why = "the check has failed already" if seconds > 0 else "it was given no time"
        tally.not_run.append(f"Mutation: {why}.")
        return None
    first = list(dict.fromkeys(function_of(test.id) for test in new_tests))
    score = mutate_change(framework, old.sides.old_source, UNCHANGED, tests=first, seconds=seconds)
    report_mutants(score, tally)
    is_said = any(each.kind in ("untested_change", "new_tests_prove_nothing") for each in tally.warnings)
    if not is_said and all(test.before != "failed" for test in new_tests) and (doubt := _doubt(score)):
        detail = f"No test fails without the change to {some(old.sides.code)}, {doubt}."
        tally.warn("untested_change", detail, file=old.sides.code[0])
    return score


def _doubt(score: ChangeScore) -> str:
    """Why a change that no test asks for cannot pass as a refactor that the old tests watch."""
    if score.alters_logic:
        return "although it adds or drops logic"
    if score.not_tried > score.killed:
        return "and there was no time for most of its mutants"
    return "and no mutant of it can be tried" if score.test_files and not score.killed else ""


def report_mutants(score: ChangeScore, tally: Tally) -> None:
    for path, lines in score.unreached.items():
        tried = " that there was time for" * bool(score.test_files_left)
        detail = f"{path}: no test{tried} runs {line_spans(lines)}."
        tally.warnings.append(Finding("untested_change", detail, file=path, line=min(lines)))
    survived = sorted((each for each in score.survivors if each.status == "survived"), key=_place)
    for (path, line), (first, *others) in groupby(survived, _place):
        more = f", or {count(len(others), 'other mutant')} of this line" * bool(others)
        detail, diff = f"{path}:{line}: no test notices this{more}.", (f"-{first.before}", f"+{first.after}")
        tally.warnings.append(Finding("untested_change", detail, file=path, line=line, diff=diff))
    if score.mutants:
        mutants = count(score.mutants, "mutant")
        untried = f", and {score.not_tried} more were not tried" * bool(score.not_tried)
        tally.proved.append(f"The tests notice {score.killed} of {mutants} of the changed lines{untried}.")
    left = [count(score.not_tried, "mutant")] * bool(score.not_tried)
    if score.test_files_left and score.survivors:
        left.append(f"{count(len(score.test_files_left), 'more test file')} on the surviving mutants")
    if left:
        tally.not_run.append(f"{', and '.join(left)}, for want of time. --time-budget gives more.")
    tally.not_run += score.notes


def _place(result: MutantResult) -> tuple[str, int]:
    return result.file, result.line
