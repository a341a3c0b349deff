"""What a person says that a probe should give becomes a test, beside the one that the probe was cut from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.probes.results import NO_EXCEPTION, as_result, same
from testgen.frameworks.python.probes.slices import Slice, slices_of
from testgen.frameworks.python.probes.variations import named, source_of
from testgen.frameworks.python.probes.writing import with_test, without_tests
from testgen.frameworks.records import file_of
from testgen.vetting.probes.of_tests import DESCRIPTION, Seeds, VariedTest
from testgen.vetting.questions.answers import NO, SKIP, YES, Answers, parse_answers

_UNSTEADY = "it is flaky, or depends on the tests around it: a witness that gave this result fails it"


@dataclass(frozen=True)
class Place:
    """Where a probe comes from."""

    draft: Draft
    piece: Slice


@dataclass
class AnsweredProbes:
    drafts: list[Draft]
    """All of them, with the new tests added. Any for the description's code or a project's file come last."""
    tests: dict[str, tuple[VariedTest | None, str]] = field(default_factory=dict)
    """The probe and the result behind each new test, by its id."""
    understood: Answers = field(default_factory=Answers)
    """Each new test has a yes, and is what its probe's key `became`."""
    warnings: list[str] = field(default_factory=list)

    def checked(self, case: Case) -> Case:
        """A new test must do what its probe did. One that only has to get to its end needs no assertion."""
        if case.id not in self.tests:
            return case
        probe, result = self.tests[case.id]
        giving = [name for name, given in (probe.ballots if probe else {}).items() if same(given, result)]
        if not all(case.ballots.get(name, True) for name in giving):
            return replace(case, defect=_UNSTEADY)
        return replace(case, defect="") if case.function and case.defect == case.function.vacuous else case


def is_probe(key: str) -> bool:
    return bool(source_of(key))


def locate(key: str, seeds: Seeds) -> Place | None:
    name, _, rest = key.partition("::")
    drafts = [d for d in seeds.drafts if d.name == name and source_of(rest) in d.functions]
    draft = (
        drafts[0] if drafts else seeds.described if name == DESCRIPTION else seeds.of_project(file_of(key))
    )
    function = draft and draft.functions.get(source_of(rest))
    piece = function and named(rest, slices_of(function))
    return Place(draft, piece) if draft and piece else None


def add_answers(answers: Mapping[str, str], seeds: Seeds, probes: Sequence[VariedTest]) -> AnsweredProbes:
    known, answered = {probe.key: probe for probe in probes}, AnsweredProbes(list(seeds.drafts))
    sources: dict[tuple[str, bool], tuple[Draft, str]] = {}
    for key, answer in answers.items():
        place, probe = locate(key, seeds), known.get(key)
        if place is None:
            answered.warnings.append(f"The answer for {key} is ignored: that test is gone, or has changed.")
        elif (result := _result(key, answer, place.piece, probe)) is None:
            answered.understood.notes[key] = " ".join(answer.split())
        elif result == SKIP:
            answered.understood.verdicts[key] = SKIP
        else:
            slot = place.draft.name, place.draft in seeds.drafts
            seen = [*probe.seen.values(), probe.before] if probe else []
            step = min((each.step for each in seen if each and each.result == result), default=None)
            draft, source = sources.get(slot, (place.draft, place.draft.source))
            source, test = with_test(source, place.piece, result, step)
            sources[slot] = draft, source
            answered.tests[f"{draft.name}::{test}"] = probe, result
            answered.understood.verdicts[f"{draft.name}::{test}"] = YES
            answered.understood.became[key] = f"{draft.name}::{test}"
    description = seeds.target.task.description
    for (_, is_drafted), (draft, source) in sources.items():
        is_described = draft is seeds.described
        original = draft.original if is_drafted or is_described else draft.source
        source = without_tests(source, draft.functions) if is_described else source
        new = Draft(
            source, draft.name, description, path=draft.path, original=original, support=draft.support
        )
        if is_drafted:
            answered.drafts[answered.drafts.index(draft)] = new
        else:
            answered.drafts.append(new)
    return answered


def _result(key: str, answer: str, piece: Slice, probe: VariedTest | None) -> str | None:
    """A result, `skip`, or None for words that make no test."""
    seen = [each.result for each in (*probe.seen.values(), probe.before) if each] if probe else []
    if not (result := as_result(answer.strip(), seen)):
        said = parse_answers({key: answer})
        yes_or_no = {YES: "True", NO: "False"} if {"True", "False"} & {*seen} else {}
        result = said.results.get(key) or (yes_or_no | {SKIP: SKIP}).get(said.verdicts.get(key, ""))
    is_possible = (
        piece.expression or not result or result in (SKIP, NO_EXCEPTION) or result.startswith("raises ")
    )
    return result if is_possible else None
