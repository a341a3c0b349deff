"""Run tests and calls again, at other dates and in other time zones, to find the results that do not hold still.

Such a result must not block: the right solution would fail on another day.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import Case, got_to_run
from testgen.frameworks.python.drafts.draft import Draft, may_depend_on_hashes
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.records import Outcome, Run
from testgen.vetting.evidence.runs import draft_files, draft_path, run_checks
from testgen.vetting.executions import Executions
from testgen.vetting.probes.prober import MOMENTS
from testgen.workspace import Change

MOVES = "its result depends on the date, the time zone or chance"
_REPEAT_SECONDS = 1.0
"""Tests that take longer than this are repeated at one other moment only."""
_HASH_SEEDS = (3, 2, 1)
_ADDRESS = re.compile(r"0x[\da-f]+")


def find_unsteady(
    cases: Sequence[Case], draft: Draft, target: Target, executions: Executions, witnesses: Sequence[Change]
) -> list[Case]:
    """Run a draft's cases again, backwards and at other moments, and mark those whose outcome changes."""
    steady = [c for c in reversed(cases) if c.draft is draft and not c.defect and not c.timed_out]
    if not steady or not witnesses:
        return list(cases)
    path, sources = draft_path(draft, target), draft_files(draft, target)
    nodes = [f"{path}::{case.name}" for case in steady]

    def again(moment: int = 0, seed: int = 0) -> dict[str, Run]:
        return executions.run(
            [path], witnesses, sources=sources, select=nodes, moment=moment, hash_seed=seed, repeats=True
        )

    backwards, moved = again(), [again(moment) for moment in _moments(steady, witnesses[0])]
    if uses_hashes(witnesses) or may_depend_on_hashes(draft.source):
        moved += [again(seed=seed) for seed in _HASH_SEEDS]
    defects = {c: _unsteadiness(c, node, backwards, moved) for c, node in zip(steady, nodes, strict=True)}
    return [replace(case, defect=defects[case]) if defects.get(case) else case for case in cases]


def find_unsteady_examples(
    cases: Sequence[Case], target: Target, executions: Executions, witnesses: Sequence[Change]
) -> list[Case]:
    """Mark the examples on which the best witnesses each give something else at another moment.

    One may have been written on another day, so a failure that changes counts too.
    """
    outcomes = {w.name: [case.outcomes[w.name] for case in cases] for w in witnesses}
    able = [
        w for w in witnesses if any(map(_ran, outcomes[w.name])) and not any(map(_hung, outcomes[w.name]))
    ]
    best = sorted(able, key=lambda w: -sum(case.ballots.get(w.name, False) for case in cases))[:2]
    if not cases or not best:
        return list(cases)
    # One other date shows the clock. Chance takes more tries, and seldom lets every witness pass.
    moments = MOMENTS[:1] if all(all(case.ballots.values()) for case in cases) else _moments(cases, best[0])
    runs = [run_checks(cases, target, executions, best, moment) for moment in moments]

    def moves(same: Sequence[Case]) -> bool:
        return all(len({_gist(case.outcomes[w.name]) for case in same}) > 1 for w in best)

    return [
        replace(same[0], defect=MOVES) if moves(same) else same[0] for same in zip(cases, *runs, strict=True)
    ]


def uses_hashes(witnesses: Sequence[Change]) -> bool:
    sources = (data for w in witnesses for path, data in w.files.items() if data and path.endswith(".py"))
    return any(may_depend_on_hashes(source.decode(errors="replace")) for source in sources)


def _moments(cases: Sequence[Case], witness: Change) -> Sequence[int]:
    seconds = sum(case.outcomes[witness.name].seconds for case in cases)
    return MOMENTS if seconds < _REPEAT_SECONDS else MOMENTS[:1]


def _ran(outcome: Outcome) -> bool:
    return outcome.status == "passed" or got_to_run(outcome)


def _hung(outcome: Outcome) -> bool:
    return outcome.status in ("timeout", "crashed")


def _gist(outcome: Outcome) -> tuple[str, str]:
    """What an assertion saw. Other errors may name a temporary file."""
    is_seen = outcome.exception == "AssertionError"
    return outcome.status, _ADDRESS.sub("", outcome.message) if is_seen else outcome.exception


def _unsteadiness(
    case: Case, node: str, backwards: Mapping[str, Run], moved: Sequence[Mapping[str, Run]]
) -> str:
    def results(name: str, rounds: Sequence[Mapping[str, Run]]) -> set[bool]:
        ran = (runs[name].outcomes[node] for runs in rounds if node in runs[name].outcomes)
        return {outcome.status == "passed" for outcome in ran}

    later = {name: results(name, [backwards, *moved]) for name in backwards if name in case.ballots}
    if any(len(found) > 1 for found in later.values()):
        return f"it is flaky: {MOVES}"
    if any(later.values()) and all(found != {case.ballots[name]} for name, found in later.items() if found):
        return "it is flaky or order-dependent: its outcome changes when the tests run backwards"
    return ""
