"""Which mutants of the best witness each blocking test kills."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.vetting.draft import Draft
from testgen.vetting.draft_run import runnable_source
from testgen.vetting.exam import checks_path
from testgen.vetting.executions import Executions
from testgen.vetting.records import Case, VettedTest
from testgen.vetting.rendering import case_body, checks_file
from testgen.vetting.subject import Subject
from testgen.workspace import Change

_MOST_MUTANTS, _FEWEST_MUTANTS = 150, 15
_MOST_SUBPROCESSES = 200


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
    executions: Executions,
    witness: Change,
    baseline: Change,
) -> Kills | None:
    """None where there is no Python to mutate, or no test that the witness passes."""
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
    path, limit = subject.task.solution, _affordable(cases, subject)

    def hunt() -> tuple[int, list[tuple[str, ...]], list[str]]:
        from testgen.mutation.score import mutate

        report = mutate(
            executions.runner,
            witness,
            path,
            sorted({node.partition("::")[0] for node in ids}),
            files={name: source.encode() for name, source in sources.items()},
            select=list(ids),
            all_killers=True,
            lines=_changed_lines(baseline.files.get(path) or b"", witness.files[path] or b""),
            limit=limit,
        )
        return (
            report.mutants,
            [r.killed_by for r in report.results],
            [r.mutant.diff for r in report.survivors],
        )

    mutants, killers, survivors = executions.recall(hunt, witness.digest, baseline.digest, sources, list(ids))
    by_test: dict[str, set[int]] = {}
    for number, nodes in enumerate(killers):
        for node in nodes:
            by_test.setdefault(ids[node], set()).add(number)
    return Kills(mutants, by_test, tuple(survivors))


def _affordable(cases: Sequence[Case], subject: Subject) -> int:
    """How many mutants to try. Estimated and not timed, so that the same input gives the same suite."""
    slow = sum(
        "subprocess" in case.function.names
        if case.function
        else any(h in case_body(case) for h in subject.helpers)
        for case in cases
    )
    return max(_FEWEST_MUTANTS, min(_MOST_MUTANTS, _MOST_SUBPROCESSES // max(slow, 1)))


def _changed_lines(before: bytes, after: bytes) -> set[int]:
    """Code that was there before the task is for the project's own tests to guard."""
    changes = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines()).get_opcodes()
    return {
        line for kind, _, _, start, end in changes if kind != "equal" for line in range(start + 1, end + 1)
    }
