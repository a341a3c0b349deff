"""What answers mean for the suite."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import Claim, builtin_exception
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.records import Outcome
from testgen.support.calls import RAISES, parse_call
from testgen.vetting.evidence.steadiness import MOVES
from testgen.vetting.probes.prober import Probe
from testgen.vetting.questions.answers import NO, SKIP, YES, Answers

_PASSED, _FAILED = Outcome("passed"), Outcome("failed")


def applicable(answers: Answers, target: Target, cases: Sequence[Case]) -> tuple[Answers, list[str]]:
    """The answers that concern this task, and a warning for each of the rest."""
    by_id = {case.id: case for case in cases}
    kept, warnings = Answers(notes=dict(answers.notes)), []
    for key, answer in (answers.results | answers.verdicts).items():
        call, case = parse_call(key), by_id.get(key)
        if key in answers.verdicts and (case or (call and target.knows(call.function))):
            kept.verdicts[key] = answer
        elif call and target.knows(call.function):
            kept.results[key] = answer
        elif case and len(case.claims) == 1:
            kept.results[case.claims[0].call] = answer
        elif case:
            kept.notes[key] = answer
        else:
            warnings.append(
                f"The answer for {key} is ignored: that is no test, nor a literal call of this task."
            )
    return kept, warnings


def answered_tests(
    answers: Answers, probes: Mapping[str, Probe], moving: Collection[str]
) -> list[VettedTest]:
    """Each result that a person gave becomes a test, unless it would hold only today."""
    tests = []
    for call, result in answers.results.items():
        claim = probes[call].claim(result)
        case = Case(f"answer::{call}", "answer", (claim,), only_claims=True)
        case = replace(case, outcomes=outcomes_of(claim, probes[call]))
        if call in moving and not claim.exception:
            tests.append(VettedTest(replace(case, defect=MOVES), "refuted", MOVES, believed=False))
        else:
            tests.append(VettedTest(case, "answered", "a person gave this result", believed=True))
    return tests


def outcomes_of(claim: Claim, probe: Probe) -> dict[str, Outcome]:
    """How each witness would do on a claim, going by what it was seen to give."""
    results = set(probe.results.values())
    outcomes = {result: _PASSED if claim.accepts(result) else _FAILED for result in results}
    unsure = {result for result in results if _may_be_a_subclass(claim, result)}
    seen = {name: probe.results.get(name, "") for name in probe.ballots}
    return {name: outcomes.get(result, _FAILED) for name, result in seen.items() if result not in unsure}


def by_verdict(case: Case, verdicts: Mapping[str, str]) -> VettedTest | None:
    """What follows when a person has said yes, no or skip to this test or to its input."""
    said = [verdicts[key] for key in (case.id, *case.calls) if key in verdicts]
    if SKIP in said:
        return VettedTest(case, "refuted", "a person said that it is outside the task", believed=False)
    if NO in said:
        return VettedTest(case, "refuted", "a person said that it should not hold", believed=False)
    if verdicts.get(case.id) == YES or (said and len(case.claims) == 1 and case.only_claims):
        return VettedTest(case, "answered", "a person said that it should hold", believed=True)
    return None


def _may_be_a_subclass(claim: Claim, result: str) -> bool:
    """Only the name of an exception is observed, so one that a witness defines may still satisfy the claim."""
    custom = result.startswith(RAISES) and not builtin_exception(result.removeprefix(RAISES))
    return custom and claim.exception is not None and not claim.accepts(result)
