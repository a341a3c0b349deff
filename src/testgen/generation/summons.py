"""Have witnesses written until enough of them qualify."""

from collections.abc import Sequence
from dataclasses import replace

from testgen.generation.author import Author
from testgen.generation.calling import Caller
from testgen.generation.reading import Reading
from testgen.support.events import Stage
from testgen.vetting.job import VetJob
from testgen.vetting.jury import MIN_AGREEING
from testgen.vetting.records import VettedTest
from testgen.vetting.result import Vetting
from testgen.vetting.saved import VetInputs
from testgen.workspace import Change

MAX_WAVES = 3


def summon(
    job: VetJob,
    inputs: VetInputs,
    author: Author,
    caller: Caller,
    reading: Reading,
    interface: str,
    count: int,
) -> tuple[list[Change], Vetting]:
    """The witnesses of `inputs` and new ones, `count` at a time, and how they did in their last exam."""
    witnesses = list(inputs.witnesses)
    asked = max((int(n) for w in witnesses if (n := w.name.rpartition("-")[2]).isdecimal()), default=0)
    exam = replace(inputs, policy=replace(inputs.policy, minimize=False))
    for wave in range(MAX_WAVES):
        caller.tell(Stage("Writing more witnesses" if witnesses else "Writing witnesses"))
        for witness in author.witnesses(reading, interface, asked + wave * count, count):
            if author.is_independent(witness, witnesses, reading):
                witnesses.append(witness)
        vetting = job.vet(replace(exam, witnesses=witnesses))
        cheats = _cheats(vetting, reading)
        witnesses = [witness for witness in witnesses if witness.name not in cheats]
        qualified = [w for w in vetting.witnesses if not w.disqualified and w.name not in cheats]
        is_hard = wave == 0 and len(qualified) < len(witnesses)
        wanted = min(count, author.wanted_witnesses if is_hard else MIN_AGREEING)
        enough = len(qualified) >= wanted and (wanted < MIN_AGREEING or not vetting.needs_witnesses)
        hopeless = wave > 0 and not qualified
        if enough or hopeless or caller.out_of_budget:
            break
    return witnesses, vetting


def _cheats(vetting: Vetting, reading: Reading) -> set[str]:
    """Witnesses that do what the task forbids. If all do, the test may misread it, and a person is asked."""
    forbidden = [prohibition.quote for prohibition in reading.prohibitions]
    ballots = [test.case.ballots for test in vetting.tests if _guards(test, forbidden)]
    return {name for cast in ballots if any(cast.values()) for name, passed in cast.items() if not passed}


def _guards(test: VettedTest, forbidden: Sequence[str]) -> bool:
    quote = test.case.quote.split()
    return bool(test.case.function) and any(quote == words.split() for words in forbidden)
