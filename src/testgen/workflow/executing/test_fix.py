"""A test-fix task: write the missing tests, lock all tests, and fix the source until they pass."""

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from testgen.agents import Workspace
from testgen.frameworks.languages import language_of
from testgen.frameworks.records import file_of
from testgen.frameworks.sides import is_mixed
from testgen.support.errors import InputError
from testgen.support.events import Notice, Stage
from testgen.tasks.layout import inside
from testgen.workflow.executing import assignments
from testgen.workflow.executing.fix_loop import FixLoop, Triage, lost_tests
from testgen.workflow.executing.job import Job, NewTests, TaskOutcome, TaskProgress
from testgen.workflow.executing.lock import LockedTests, changed_since_listed, keeps_inline_tests, new_tests
from testgen.workflow.executing.missing_tests import find_groups, with_gaps, write_missing_tests
from testgen.workflow.executing.tree_tests import find_file_groups
from testgen.workflow.executing.turns import Turn, take_turn
from testgen.workflow.paths import parse_target
from testgen.workflow.planning.context import load_context
from testgen.workflow.planning.records import validated
from testgen.workflow.planning.task_files import ALL_PASS, AS_DOCUMENTED
from testgen.workflow.testing import Results, Tester
from testgen.workflow.text import one_line, some
from testgen.workspace.base import Base, take_base
from testgen.workspace.git import Git


def run_test_fix(job: Job, tester: Tester) -> TaskOutcome:
    progress = _load(job)
    lock = _earlier_lock(job, tester, progress)
    if not job.options.relock and (touched := _touched(tester.root, progress, lock)):
        why = (
            f"Locked tests have changed since the last run: {some(touched)}. If you meant that, use --relock."
        )
        return TaskOutcome(reason=why, written=progress.written)

    _write_vetted_tests(job, tester, progress)
    if unavailable := _hand_over_the_rest(job, tester, progress):
        return TaskOutcome(reason=f"The tests cannot run. {unavailable}", written=progress.written)

    lock = lock.now().accepting() if lock else _lock(job, tester, take_base(tester.root, _copies(job)))
    progress.commit, progress.uncommitted, progress.lock = lock.base.commit, dict(lock.base.uncommitted), {}
    _save(job, progress)

    job.listener(Stage("Running the locked tests"))
    named = (written.suite for written in progress.written if written.suite)
    suites = [path for path in named if inside(tester.root, path) == path and (tester.root / path).is_file()]
    tester, start = replace(tester, suites=suites), _start_of_the_work(job)
    triage = Triage(tester, lambda results: tester.watch(lock.now().source_before(start), results, job.notes))
    results = triage.run_all()
    failed = {test: one_line(results.tests[test].message) for test in triage.broken(results)}
    progress.failed = failed = failed | _respelt(progress.failed, results)
    _save(job, progress)

    loop = FixLoop(job, triage, lock, results)
    if not results.unavailable:
        loop.run()
    results = triage.until_passing(loop.results)
    if results.passed:
        shutil.rmtree(_copies(job), ignore_errors=True)

    return TaskOutcome(
        status="completed" if results.passed else "blocked",
        reason="" if results.passed else _why_blocked(results, triage, len(loop.iterations)),
        results=results,
        written=progress.written,
        bugs_found={test: why for test, why in failed.items() if file_of(test) in suites},
        failed_at_first={test: why for test, why in failed.items() if file_of(test) not in suites},
        flaky=sorted(triage.flaky),
        iterations=loop.iterations,
        changed=sorted(loop.changed),
        said=loop.said,
    )


def _write_vetted_tests(job: Job, tester: Tester, progress: TaskProgress) -> None:
    task = job.task
    stated = [
        text for text in (*task.requirements, *task.acceptance) if text not in (ALL_PASS, AS_DOCUMENTED)
    ]
    stated, root = list(dict.fromkeys(stated)), tester.root
    groups = find_groups(task, job.targets, root, stated)
    lacking = {target.file for target in with_gaps(task, job.targets, root)} - _handed_over(job, progress)
    files = [
        group
        for group in find_file_groups(job.targets, root, stated, tester.can_vet)
        if group.path in lacking
    ]
    for written in write_missing_tests(job, tester, groups, files, [w.subject for w in progress.written]):
        progress.written.append(written)
        _save(job, progress)


def _hand_over_the_rest(job: Job, tester: Tester, progress: TaskProgress) -> str:
    """The agent may add tests for what is not Python, and do nothing else. Gives the reason if none can run."""
    vetted = {written.subject.partition(":")[0] for written in progress.written if written.suite}
    lacking = {target.file for target in with_gaps(job.task, job.targets, tester.root)}
    lacking -= vetted | _handed_over(job, progress)
    if not (files := [path for path in _others(job) if path in lacking]):
        return ""
    before = tester.run()
    if before.unavailable:
        return before.unavailable
    job.listener(
        Notice(f"TestGen has no vetted tests for {some(files)}, so the agent is asked to write some.")
    )
    assignment = assignments.to_write_tests(job, tester.name, files)
    with take_turn(job.checkpoints, job.options.agent, assignment, Workspace(tester.root), job.notes) as turn:
        added = {*new_tests(tester.root, turn.added), *(p for p in turn.changed if _gains_a_module(turn, p))}
        if others := set(turn.changed) - added:
            turn.put_back(others)
        after = tester.run() if turn.changed else before
        note = "The agent wrote these, and they are not vetted." if turn.changed else "The agent wrote none."
        if after.unloaded > before.unloaded or lost_tests(before, after):
            turn.undo()
            note = "The agent's tests did not load, or stopped others from running, and were removed."
    progress.written.append(NewTests(subject=some(files), unvetted=turn.changed, note=note))
    _save(job, progress)
    return ""


def _others(job: Job) -> list[str]:
    return list(dict.fromkeys(target.file for target in job.targets if not target.file.endswith(".py")))


def _handed_over(job: Job, progress: TaskProgress) -> set[str]:
    """The agent gets one such turn in a task, for all the files that are left."""
    return set(_others(job)) if any(written.unvetted for written in progress.written) else set()


def _gains_a_module(turn: Turn, path: str) -> bool:
    """Whether all that a file of source gained is a module of tests."""
    (old, new), language = turn.versions(path), language_of(path)
    if not (old and new and is_mixed(turn.checkpoints.root, path)):
        return False
    same_code = language.code_alone(old).split() == language.code_alone(new).split()
    return same_code and keeps_inline_tests(path, old, new)


def _respelt(failed: Mapping[str, str], results: Results) -> dict[str, str]:
    """Version 0.1.0 joined the words of an id in other ways, and left out a file that a report did not name."""

    def words(test: str) -> str:
        return " ".join(["", *re.findall(r"\w+", test)])

    now = {words(test): test for test in results.tests} if failed.keys() - results.tests.keys() else {}

    def respelt(old: str) -> str:
        wanted = words(old)
        return now.get(wanted) or next((test for spelt, test in now.items() if spelt.endswith(wanted)), old)

    return {test if test in results.tests else respelt(test): why for test, why in failed.items()}


def _why_blocked(results: Results, triage: Triage, iterations: int) -> str:
    after = f"after {iterations} iteration{'' if iterations == 1 else 's'}"
    if results.unavailable:
        return f"The tests cannot run. {results.unavailable}"
    if results.cheats:
        return f"The code still passes by a trick {after}. {one_line(results.cheats[0])}"
    if broken := triage.broken(results):
        return f"Still failing {after}: {some(broken)}."
    if results.errors:
        return f"The tests do not all load {after}: {one_line(results.errors[0])}"
    if flaky := results.having("failed"):
        return f"No whole run passed, because of flaky tests: {some(flaky)}."
    return "No test ran, and that is not a pass. Add a test, or an example to a docstring."


def _earlier_lock(job: Job, tester: Tester, progress: TaskProgress) -> LockedTests | None:
    if progress.uncommitted is None:
        return None
    if not progress.commit or Git(tester.root).commit(progress.commit):
        return _lock(job, tester, Base(tester.root, progress.commit, progress.uncommitted, _copies(job)))
    if job.options.relock:
        return None
    raise InputError(
        f"{job.session.shown(_file(job))}: the tests were locked at {progress.commit[:12]}, and this repository "
        "lacks that commit. Fetch it, or lock the tests as they are with --relock."
    )


def _lock(job: Job, tester: Tester, base: Base) -> LockedTests:
    named = filter(None, (parse_target(text, tester.root) for text in job.task.targets))
    files = dict.fromkeys(target.file for target in (*job.targets, *named))
    return LockedTests(tester, base, [path for path in files if (tester.root / path).is_file()])


def _touched(root: Path, progress: TaskProgress, lock: LockedTests | None) -> list[str]:
    if lock is None:
        return changed_since_listed(root, progress.lock) if progress.lock else []
    return [path for path in lock.changed if not lock.only_asks_for_more(path)]


def _start_of_the_work(job: Job) -> str | None:
    with suppress(InputError):
        return Git(job.session.root).commit(load_context(job.session).base_commit or "-")
    return None


def _copies(job: Job) -> Path:
    return job.checkpoints.folder / "locked" / job.session.id / job.task.id


def _file(job: Job) -> str:
    return f".process/{job.task.id}-progress.json"


def _load(job: Job) -> TaskProgress:
    path = next(iter(job.session.copies(_file(job))), None)
    progress = validated(TaskProgress, job.session.load(path), path, "Delete it.") if path else TaskProgress()
    # What came to nothing is tried again, as there may be examples, a model or another agent now.
    progress.written = [written for written in progress.written if written.suite or written.unvetted]
    return progress.model_copy(update={"format": TaskProgress().format})


def _save(job: Job, progress: TaskProgress) -> None:
    job.session.write(_file(job), progress.model_dump_json(indent=2) + "\n")
