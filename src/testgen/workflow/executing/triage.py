"""Tell tests that are broken from those that are flaky, and a better state of the code from a worse."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from testgen.frameworks import function_of
from testgen.workflow.testing import Results, Tester
from testgen.workflow.text import one_line, some

RERUNS = 3
"""A test is broken if it fails this many more times on the same code."""


@dataclass
class Triage:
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
        lost = [] if tests_may_go else _lost(before, after)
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


def _lost(before: Results, after: Results) -> list[str]:
    """Skipped now, or gone. A case may come back under another id, if that holds a value which a fix changes."""
    ran = [test for test, result in before.tests.items() if result.status != "skipped"]
    now = (function_of(test) for test, result in after.tests.items() if result.status != "skipped")
    fewer = Counter(map(function_of, ran)) - Counter(now)
    return [test for test in ran if function_of(test) in fewer]
