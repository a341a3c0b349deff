"""Which mutants of the best witness each blocking test kills."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.runner import Runner, Solution
from testgen.vetting.draft import Draft
from testgen.vetting.draft_run import runnable_source
from testgen.vetting.exam import checks_path
from testgen.vetting.records import VettedTest
from testgen.vetting.rendering import checks_file
from testgen.vetting.subject import Subject

_MOST_MUTANTS, _FEWEST_MUTANTS = 150, 20
_SECONDS = 30
"""Slow tests get fewer mutants, so that the work stays near this."""


@dataclass(frozen=True)
class Kills:
    mutants: int
    by_test: dict[str, set[int]]
    survivors: tuple[str, ...]
    """Diffs of the witness."""


def find_kills(
    tests: Sequence[VettedTest],
    draft: Draft,
    subject: Subject,
    runner: Runner,
    witness: Solution,
    baseline: Solution,
) -> Kills | None:
    """None where there is no Python to mutate, or no test that the witness passes."""
    from testgen.vetting.mutation import mutate

    cases = [test.case for test in tests if test.blocking and test.case.ballots.get(witness.name)]
    if not subject.module or not cases:
        return None
    own = [case for case in cases if case.origin != "draft"]
    ids = {f"{checks_path(subject)}::test_{number}": case.id for number, case in enumerate(own)}
    ids |= {f"{subject.suite}::{case.name}": case.id for case in cases if case.origin == "draft"}
    sources = {
        checks_path(subject): checks_file(own, subject),
        subject.suite: runnable_source(draft, subject),
    }
    path = subject.task.solution
    # Estimated rather than timed, so that the same input always gives the same suite.
    seconds = 0.1 * len(own) * any(name in sources[checks_path(subject)] for name in subject.helpers)
    seconds += 0.1 * sum(bool(case.function and "subprocess" in case.function.names) for case in cases)
    report = mutate(
        runner,
        witness,
        path,
        sorted({node.partition("::")[0] for node in ids}),
        files={name: source.encode() for name, source in sources.items()},
        select=list(ids),
        all_killers=True,
        lines=_changed_lines(baseline.files.get(path) or b"", witness.files[path] or b""),
        limit=max(_FEWEST_MUTANTS, min(_MOST_MUTANTS, int(_SECONDS / (seconds or 0.01)))),
    )
    by_test: dict[str, set[int]] = {}
    for number, result in enumerate(report.results):
        for node in result.killed_by:
            by_test.setdefault(ids[node], set()).add(number)
    return Kills(report.mutants, by_test, tuple(result.mutant.diff for result in report.survivors))


def _changed_lines(before: bytes, after: bytes) -> set[int]:
    """Code that was there before the task is for the project's own tests to guard."""
    changes = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines()).get_opcodes()
    return {
        line for kind, _, _, start, end in changes if kind != "equal" for line in range(start + 1, end + 1)
    }
