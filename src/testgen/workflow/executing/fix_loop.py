"""Run, diagnose, fix and run again. A fix stays only if it does no harm."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from testgen.frameworks.languages import language_of
from testgen.frameworks.records import function_of
from testgen.frameworks.sides import is_mixed
from testgen.support.events import Stage
from testgen.support.files import write_atomic
from testgen.workflow.definitions import parse_module
from testgen.workflow.executing import assignments
from testgen.workflow.executing.assignments import Excerpts
from testgen.workflow.executing.checkpoints import Checkpoint
from testgen.workflow.executing.job import Iteration, Job
from testgen.workflow.executing.lock import LockedTests, new_tests
from testgen.workflow.executing.turns import Turn, take_turn
from testgen.workflow.testing import Results, Tester
from testgen.workflow.text import one_line, some
from testgen.workflow.tree_definitions import parse_tree_module

RERUNS = 3
"""A test is broken if it fails this many more times on the same code."""
_MAX_TRIMMED = 10


@dataclass
class Triage:
    """Tells tests that are broken from those that are flaky, and a better state of the code from a worse."""

    tester: Tester
    watch: Callable[[Results], Results]
    """Looks for cheats in a run of its own."""
    flaky: set[str] = field(default_factory=set)

    def run_all(self, known: Collection[str] = ()) -> Results:
        """A full run, whose failures are tried again. `known` are those that were broken already."""
        results = self.tester.run()
        doubtful = set(self.broken(results)) - set(known)
        passed_alone = doubtful - self._always_failing(doubtful, alone=True)
        # One that passes alone and always fails in company depends on order, and that is a real fault.
        self.flaky |= passed_alone - self._always_failing(passed_alone, alone=False)
        return self.watch(results)

    def broken(self, results: Results) -> list[str]:
        return [test for test in results.having("failed") if test not in self.flaky]

    def is_clean(self, results: Results) -> bool:
        return not (self.broken(results) or results.faults or results.unavailable)

    def until_passing(self, results: Results) -> Results:
        """Only a run that really passes counts, so flaky tests get a few more chances to."""
        for _ in range(RERUNS + 1):
            if results.passed or not results.having("failed") or not self.is_clean(results):
                break
            results = self.run_all()
        return results

    def harm(self, before: Results, after: Results, *, tests_may_go: bool = False) -> str:
        """Why `after` is worse, or nothing if it is not."""
        if after.unavailable or len(after.errors) > len(before.errors):
            new = [error for error in after.errors if error not in before.errors]
            return (
                f"The tests no longer load: {one_line(after.unavailable or new[0] if new else after.tally)}"
            )
        if cheats := [cheat for cheat in after.cheats if cheat not in before.cheats]:
            return f"It passes by a trick. {one_line(cheats[0])}"
        sound = set(before.having("passed")) | (
            set(after.tests) - set(before.tests) if tests_may_go else set()
        )
        if broke := [test for test in self.broken(after) if test in sound]:
            return f"It broke {some(broke)}: {one_line(after.tests[broke[0]].message)}"
        lost = [] if tests_may_go else lost_tests(before, after)
        return f"These tests no longer run: {some(lost)}." if lost else ""

    def is_better(self, before: Results, after: Results) -> bool:
        return len(after.faults) < len(before.faults) or bool(
            set(self.broken(before)) & set(after.having("passed"))
        )

    def _always_failing(self, tests: set[str], *, alone: bool) -> set[str]:
        failing = set(tests)
        for _ in range(RERUNS):
            if failing:
                failing -= set(self.tester.run(failing if alone else None).having("passed"))
        return failing


def lost_tests(before: Results, after: Results) -> list[str]:
    """Skipped now, or gone. A case may come back under another id, if that holds a value which a fix changes."""
    ran = [test for test, result in before.tests.items() if result.status != "skipped"]
    now = (function_of(test) for test, result in after.tests.items() if result.status != "skipped")
    fewer = Counter(map(function_of, ran)) - Counter(now)
    return [test for test in ran if function_of(test) in fewer]


class FixLoop:
    def __init__(self, job: Job, triage: Triage, lock: LockedTests, results: Results) -> None:
        self._job, self._triage, self._lock = job, triage, lock
        self.results = results
        """The last full run that describes the files as they are."""
        self.iterations: list[Iteration] = []
        self.changed: set[str] = set()
        self.said = ""
        """The agent's last account, which may argue that a test is wrong."""
        self._unproven: set[str] = set()
        """Changed since the tests last improved."""
        self._proven: tuple[Checkpoint, Results] | None = None

    def run(self) -> None:
        cap = self._job.options.max_iterations
        while len(self.iterations) < cap and not self._triage.is_clean(self.results):
            number = len(self.iterations) + 1
            self._job.listener(Stage(f"Fixing, iteration {number}/{cap}: {self.results.tally}"))
            self.iterations.append(self._iterate(number))
        self._drop_what_did_not_help()

    def _iterate(self, number: int) -> Iteration:
        job, errors = self._job, self.results.faults
        failures = {test: self.results.tests[test].message for test in self._triage.broken(self.results)}
        suspects = assignments.likely_targets(job, failures, errors, len(self.iterations))
        workplace = Excerpts(job.session.root, targets=suspects)
        # A small model copies the code that it is shown, with its bug, so every second try goes without.
        if number % 2 == 0 and assignments.has_small_model(job) and workplace.can_start_afresh():
            workplace, assignment = (
                replace(workplace, afresh=True),
                assignments.to_write_afresh(job, suspects[0], number),
            )
        else:
            assignment = assignments.to_fix(job, failures, errors, self.iterations)
        with take_turn(job.checkpoints, job.options.agent, assignment, workplace, job.notes) as turn:
            changed, self.said = tuple(turn.changed), turn.attempt.summary
            if unasked := new_tests(job.session.root, turn.added):
                turn.put_back(unasked)
            _drop_added_inline_tests(turn)
            if touched := self._lock.now().changed:
                turn.undo()
                return Iteration(number, changed, "undone", f"It touched the locked tests: {some(touched)}.")
            return self._judge(number, turn)

    def _judge(self, number: int, turn: Turn) -> Iteration:
        """The failures run first. Only if the change makes a difference to them is everything run."""
        triage, before = self._triage, self.results
        broken = triage.broken(before)
        first = triage.tester.run(None if before.faults else broken) if turn.changed else before
        self._spare_uncommitted_work(turn, set(broken) & set(first.having("passed")), first)
        changed = tuple(turn.changed)
        if not changed:
            return Iteration(number, (), "no change", "It ran out of time." if turn.attempt.timed_out else "")
        if removed := [name for path in changed for name in _removed(turn, path)]:
            turn.undo()
            return Iteration(number, changed, "undone", f"It removed {some(removed)}.")
        if _symptoms(first, broken) == _symptoms(before, broken):
            turn.undo()
            return Iteration(number, changed, "undone", "The same tests fail in the same way.")
        after = triage.run_all(known=broken)
        if harm := triage.harm(before, after):
            turn.undo()
            return Iteration(number, changed, "undone", harm)
        self.results = after
        if not triage.is_better(before, after):  # one of two faults may be mended, so it stays for now
            self._proven = self._proven or (turn.before, before)
            self._unproven.update(changed)
            return Iteration(number, changed, "no better", "The same tests fail, in another way.")
        self.changed.update(self._unproven, changed)
        self._proven, self._unproven = None, set()
        return Iteration(number, changed, "fixed" if triage.is_clean(after) else "better")

    def _spare_uncommitted_work(self, turn: Turn, mended: Collection[str], first: Results) -> None:
        """Work that the agent threw away is put back, unless the repair depends on that."""
        loads = len(first.errors) < len(self.results.errors)
        for index, path in enumerate(turn.collateral):
            turn.put_back([path])
            if (mended or loads) and index < _MAX_TRIMMED:
                again = self._triage.tester.run(None if loads else mended)
                if len(again.errors) > len(first.errors) or not set(again.having("passed")).issuperset(
                    mended
                ):
                    turn.redo([path])
                    continue
            turn.notes.append(f"Put back the uncommitted {path}, which the fix did not need to change.")

    def _drop_what_did_not_help(self) -> None:
        if self._proven:
            checkpoints, paths = self._job.checkpoints, sorted(self._unproven)
            kept = checkpoints.keep(checkpoints.take(), paths)
            checkpoint, self.results = self._proven
            checkpoints.restore(checkpoint, paths)
            self._job.notes.append(f"Undid changes that did not help, to {some(paths)}. They are in {kept}.")


def _symptoms(results: Results, tests: Sequence[str]) -> object:
    return [results.tests.get(test) for test in tests], results.faults


def _drop_added_inline_tests(turn: Turn) -> None:
    """As a new file of tests is put back, and the fix beside it is not."""
    root = turn.checkpoints.root
    for path in [path for path in turn.changed if is_mixed(root, path)]:
        (old, new), language = turn.versions(path), language_of(path)
        before, after = (language.list_tests(path, data or b"").items() for data in (old, new))
        if new and before < after:
            write_atomic(root / path, language.with_tests_of(new, old or b""))


def _removed(turn: Turn, path: str) -> Iterator[str]:
    """Public functions that are gone. No test may cover them, and they are still someone's work."""
    before, after = turn.versions(path)
    if module := parse_tree_module(path, before):
        # One may have moved to another file of its package, or be exported from elsewhere now.
        texts = b" ".join(turn.versions(other)[1] or b"" for other in turn.changed).decode(errors="replace")
        words = set(re.findall(r"[\w$]+", texts))
        yield from (
            f"{path}:{f.name}" for f in module.functions if f.name not in words and module.is_public(f)
        )
    elif path.endswith(".py") and before:
        old, new = (parse_module((data or b"").decode("utf-8-sig", "replace")) for data in (before, after))
        if old and new:
            kept = {*(function.name for function in new.functions), *new.imported}
            gone = (f.name for f in old.functions if kept.isdisjoint((f.name, f.name.partition(".")[0])))
            yield from (f"{path}:{name}" for name in gone if not name.rpartition(".")[2].startswith("_"))
