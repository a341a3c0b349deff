"""Vet a CodeT task's recorded tests with its recorded solutions, and try the suite on other solutions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

from testgen.experiments.bench.lab import open_lab
from testgen.experiments.bench.memory import Memory
from testgen.experiments.bench.recorded.checks import SuiteRunner
from testgen.experiments.bench.recorded.data import Recording
from testgen.experiments.bench.recorded.drafts import write_draft
from testgen.experiments.bench.recorded.targets import Targets, find_targets, normalised
from testgen.experiments.bench.recorded.task import TEST_SECONDS, RecordedJob
from testgen.experiments.bench.recorded.variants import VARIANTS
from testgen.experiments.evolution.measuring.fitness import Rejections
from testgen.experiments.evolution.replaying.records import Replay
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.vet import Vetting, vet_draft

# Where a description has examples, they weed the witnesses out and suites hardly differ. Real ones seldom have any.
_VARIANT = VARIANTS["no-examples"]
_WITNESSES, _TESTS = 5, 30
"""A setting is to serve users, so each vetting is about the size of theirs."""
_HANDS = 5
"""Vettings for one run. Two draws then use each of CodeT's 50 witnesses once."""
_MOST_TRIED = 8
"""Of a task's correct solutions, and of its plainly wrong ones. More cost time, and fail alike."""


def replay_function(recording: Recording, precision: float, draw: int, sandbox: str) -> list[Replay]:
    """Several vettings, since one rests on the luck of its witnesses. Each `draw` has others."""
    job = RecordedJob(recording, _VARIANT, sandbox)
    entry, asserts = (
        replace(recording.entry, description=recording.bare_description, key=None),
        _VARIANT.asserts(recording),
    )
    with (
        open_lab(entry, sandbox=sandbox, test_timeout=TEST_SECONDS, workers=1) as lab,
        Memory(job.cache("outcomes")) as memory,
    ):
        executions = Executions(lab.framework, job.cache("replays", _VARIANT, draw))
        vettings = []
        for turn in range(draw * _HANDS, (draw + 1) * _HANDS):
            draft = write_draft(_dealt(asserts, _TESTS, turn), entry.description, str(entry.entry_point))
            sources = enumerate(_dealt(recording.witnesses, _WITNESSES, turn))
            witnesses = [lab.solution(source, f"sample_{number}") for number, source in sources]
            materials = Materials(lab.task, lab.suite, draft, witnesses=witnesses)
            vettings.append(vet_draft(materials, executions, Policy(precision)))
        examples = vet_draft(Materials(lab.task, lab.suite), executions, Policy()).suite
        executions.save()

        targets = find_targets(recording, lab, memory)
        suites, wrong = SuiteRunner(lab, memory, targets.reference), _wrong(recording, targets)
        caught_anyway = suites.rejected(examples, wrong)
        missed = [source for source in wrong if source not in caught_anyway]
        correct = [*dict.fromkeys(targets.correct.values())][:_MOST_TRIED]
        return [_tried(vetting, suites, correct, missed) for vetting in vettings]


def _tried(vetting: Vetting, suites: SuiteRunner, correct: list[str], missed: list[str]) -> Replay:
    rejected = suites.rejected(vetting.suite, [suites.reference, *correct])
    if suites.reference not in rejected:
        rejected |= suites.rejected(vetting.suite, missed)
    among = (tuple(source in rejected for source in sources) for sources in (correct, missed))
    return Replay(len(vetting.tests), len(vetting.blocking), Rejections(suites.reference in rejected, *among))


def _dealt(items: Sequence[str], count: int, turn: int) -> list[str]:
    """The next hand of a pack that is dealt in order, and begun again when it runs out."""
    return list(islice(cycle(items), turn * count, turn * count + min(count, len(items))))


def _wrong(recording: Recording, targets: Targets) -> list[str]:
    known = set(targets.sources)
    samples = dict.fromkeys(map(normalised, recording.held_out))
    plainly_wrong = [source for source in samples if source and source not in known][:_MOST_TRIED]
    return [*dict.fromkeys([targets.planted, *targets.subtle.values(), *plainly_wrong])]
