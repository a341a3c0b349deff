"""The solutions that a suite is tried on, classified once by the hidden tests."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from testgen.experiments.bench.hidden import passes_script
from testgen.experiments.bench.lab import Lab
from testgen.experiments.bench.memory import Memory, digest
from testgen.experiments.bench.recorded.data import Recording
from testgen.experiments.bench.recorded.records import RecordedSuiteResult
from testgen.support.calls import parse_python
from testgen.support.errors import InputError


@dataclass(frozen=True)
class Targets:
    """Sources, with the held-out samples by their number."""

    reference: str
    planted: str
    subtle: dict[int, str]
    correct: dict[int, str]

    @property
    def sources(self) -> list[str]:
        return list(
            dict.fromkeys([self.reference, self.planted, *self.subtle.values(), *self.correct.values()])
        )

    def score(self, rejected: Collection[str], blocking: int) -> RecordedSuiteResult:
        """What it means that a suite rejects these sources."""
        sound = self.reference not in rejected
        return RecordedSuiteResult(
            accepts_reference=sound,
            catches_planted=sound and self.planted in rejected,
            subtle_caught=tuple(n for n, source in self.subtle.items() if sound and source in rejected),
            correct_rejected=tuple(n for n, source in self.correct.items() if source in rejected),
            blocking=blocking,
        )


def find_targets(recording: Recording, lab: Lab, memory: Memory) -> Targets:
    key = recording.key
    numbered = enumerate(recording.held_out, start=len(recording.witnesses))
    samples = {number: source for number, sample in numbered if (source := normalised(sample))}

    def passing(script: str, numbers: Sequence[int]) -> dict[int, str] | None:
        sources = [samples[number] for number in numbers]
        passed = memory.recall(
            digest(script, sources), lambda: passes_script(lab, script, key.reference, sources)
        )
        return (
            None if passed is None else {n: samples[n] for n, ok in zip(numbers, passed, strict=True) if ok}
        )

    correct = passing(key.hidden_tests, list(samples))
    if correct is None:
        raise InputError(
            f"{recording.entry.id}: its reference fails its hidden tests. Download the data again."
        )
    # Examples that the reference itself fails cannot tell a subtle bug from a plain one.
    subtle = passing(recording.example_test, [number for number in samples if number not in correct]) or {}
    return Targets(key.reference, key.wrong_solutions[0], subtle, correct)


def normalised(source: str) -> str:
    """The same for samples that differ only in layout and comments, so they run once. "" if it is not Python."""
    tree = parse_python(source)
    return ast.unparse(tree) + "\n" if tree else ""
