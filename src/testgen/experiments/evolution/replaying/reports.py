"""Take a recorded bug report through the user's own `vet`, `lock` and `verify`, with each precision in force."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from pydantic import TypeAdapter

from testgen.experiments.bench.bugs.checkout import Checkout, Setup, Timed, open_checkout
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.experiments.bench.bugs.verdicts import FIX, Judge, vet_arguments
from testgen.experiments.bench.memory import Memory, cache_file, code_digest
from testgen.experiments.evolution.configs import override
from testgen.experiments.evolution.measuring.fitness import Rejections
from testgen.experiments.evolution.replaying.records import PRECISIONS, Replay
from testgen.store import VETTING, Store, store_path
from testgen.support.config import Settings
from testgen.support.errors import InputError


def replay_report(report: BugReport, precision: float, settings: Settings) -> list[Replay]:
    """The executions last only as long as the checkout, so every value of the search is replayed at once."""
    with Memory(cache_file("replays", code_digest(), report, settings.python, settings.sandbox)) as memory:
        if memory.get(str(precision)) is None:
            missing = [value for value in sorted({precision, *PRECISIONS}) if memory.get(str(value)) is None]
            with open_checkout(report.release, Setup(settings.python, settings.sandbox)) as checkout:
                for value, replay in _replays(report, checkout, missing):
                    memory.put(str(value), asdict(replay))
        return [TypeAdapter(Replay).validate_python(memory.get(str(precision)))]


def _replays(
    report: BugReport, checkout: Checkout, precisions: Iterable[float]
) -> Iterator[tuple[float, Replay]]:
    judge = Judge(report, checkout)
    by_suite: dict[frozenset[str], Rejections] = {}
    for precision in precisions:
        with Store("write", checkout.scratch / "home" / store_path().name) as store:
            override(store, VETTING, {"precision_weight": precision})
        vet = checkout.testgen("vet", *vet_arguments(report, checkout, report.witnesses))
        if vet.error:
            raise InputError(f"vet: {vet.error}")
        blocking = frozenset(test["id"] for test in vet.document["tests"] if test["blocking"])
        if blocking not in by_suite:
            by_suite[blocking] = _rejections(report, judge, vet)
        yield precision, Replay(len(vet.document["tests"]), len(blocking), by_suite[blocking])


def _rejections(report: BugReport, judge: Judge, vet: Timed) -> Rejections:
    """The project's own tests stand in for examples: an attempt that breaks one is left out."""
    rejected = judge.by_the_suite(vet)

    def among(*, correct: bool) -> tuple[bool, ...]:
        names = (str(number) for number in report.judged if report.attempts[number].correct == correct)
        return tuple(rejected[name] for name in names if name in rejected)

    return Rejections(rejected[FIX], among(correct=True), among(correct=False))
