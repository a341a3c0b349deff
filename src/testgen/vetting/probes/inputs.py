"""Which calls the witnesses are tried on."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import function_of
from testgen.frameworks.python.drafts.target import Target
from testgen.vetting.probes.domain import Domain
from testgen.vetting.probes.programs import program_inputs
from testgen.vetting.probes.varying import derive_inputs
from testgen.workspace import Change

DERIVED_INPUTS = 240
_MAX_SEEDS = 30


def known_domain(target: Target, examples: Sequence[VettedTest], cases: Sequence[Case]) -> Domain:
    """The examples show what the task takes. For a function with none, the draft's plainer inputs do."""
    shown = [c.call for test in examples for c in test.case.claims if not c.exception]
    exemplified = set(map(function_of, shown))
    drafted: dict[str, dict[str, float]] = {}
    for case in cases:
        share = fmean(case.ballots.values()) if case.ballots else 1.0
        for claim in case.claims:
            if not claim.exception and function_of(claim.call) not in exemplified:
                drafted.setdefault(function_of(claim.call), {})[claim.call] = share
    return Domain(
        target.task.description, shown + [call for calls in drafted.values() for call in _plainer(calls)]
    )


def _plainer(shares: Mapping[str, float]) -> list[str]:
    """The calls whose tests all witnesses pass or, where one is wrong throughout, that many of them pass."""
    best = max(shares.values())
    return [call for call, share in shares.items() if share >= (1 if best == 1 else best / 2)]


def inputs_to_try(
    target: Target,
    examples: Sequence[VettedTest],
    cases: Sequence[Case],
    domain: Domain,
    witnesses: Sequence[Change],
) -> list[str]:
    """The examples' and the draft's own inputs, and variations of those that look like the task's."""
    known = list(dict.fromkeys(call for case in (*(t.case for t in examples), *cases) for call in case.calls))
    if len(witnesses) < 2:
        return known
    by_function: dict[str, list[str]] = {}
    for call in known:
        if function_of(call) in target.functions and not domain.strangeness(call):
            by_function.setdefault(function_of(call), []).append(call)
    count = DERIVED_INPUTS // max(1, len(by_function))
    text = target.task.description
    derived = [
        call for seeds in by_function.values() for call in derive_inputs(seeds[:_MAX_SEEDS], text, count)
    ]
    return known + derived + program_inputs(target, known, witnesses)
