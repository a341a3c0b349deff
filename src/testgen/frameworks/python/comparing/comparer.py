"""Compare two versions: find what changed, learn how it is called, search for a difference, and say what was missed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.frameworks.comparing import Comparison, Difference, Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.comparing.calls import as_text, short_name
from testgen.frameworks.python.comparing.changed_code import ChangedCode
from testgen.frameworks.python.comparing.definitions import TOP_LEVEL
from testgen.frameworks.python.comparing.edits import Edits
from testgen.frameworks.python.comparing.guessing import Guesser
from testgen.frameworks.python.comparing.observing import Observer
from testgen.frameworks.python.comparing.recording import record_calls
from testgen.frameworks.python.comparing.search import Search
from testgen.frameworks.python.comparing.seeds import Sower
from testgen.frameworks.python.comparing.varying import Varier
from testgen.frameworks.python.runner import Runner

_RECORDING_SHARE = 0.3


@dataclass(frozen=True)
class PythonComparer:
    framework: Framework
    """Runs the project's tests as they are."""
    runner: Runner
    """Runs the probes."""
    is_confined: bool

    def compare(self, versions: Versions, seconds: float) -> Comparison:
        deadline, edits = time.monotonic() + seconds, Edits(self.framework, versions)
        changed = [edits.described(each) for each in edits.changed if edits.is_new_side(each)]
        comparison = Comparison(changed, not_compared=list(_beyond_calls(edits)))
        if not (edits.changed or edits.entries or edits.modules):
            return comparison
        if not self.is_confined:
            why = (
                "No probe ran: they call code with made-up arguments, which --sandbox none would let do harm."
            )
            return replace(comparison, may_probe=False, not_compared=[why])

        recording = record_calls(self.framework, versions, edits, seconds * _RECORDING_SHARE)
        observer = Observer(self.runner, versions, edits, recording)
        code = ChangedCode(edits, observer)
        search = Search(observer, Varier(code.required_keys), code.boundaries_for, code.weights, deadline)
        search.begin(Sower(edits, recording, Guesser(edits.old, observer.modules)).seeds())
        search.explore()

        for found in search.shrink(code.blame):
            subject, mismatch = found.mismatch.subject(found.probe), found.mismatch
            comparison.differences.append(Difference(code.blame(found), subject, mismatch.old, mismatch.new))
        comparison.lines_run = code.in_the_new_version(search.lines_run)
        comparison.not_compared += _setbacks(search)
        comparison.probes, comparison.dropped = search.compared, search.dropped
        comparison.boundaries = [*code.boundaries.numbers, *code.boundaries.texts]
        comparison.out_of_time = search.out_of_time
        return comparison


def _beyond_calls(edits: Edits) -> Iterator[str]:
    for each in edits.with_other_parameters:
        yield f"{each.name} in {each.path} takes other parameters now, so only its callers could be compared."
    for path, name in dict.fromkeys((each.path, each.name.rstrip("=")) for each in edits.unused_values):
        what = "Code outside any function" if name.endswith(TOP_LEVEL) else f"The value {name}"
        yield f"{what} changed in {path}, and no function that could be compared uses it."


def _setbacks(search: Search) -> Iterator[str]:
    for target in sorted(search.missing - search.present):
        yield f"{short_name(target)} is gone, or has another name, so it was not compared."
    for probe in search.new_hangs():
        yield f"{as_text(probe)} ends with the old code, and hangs or crashes with the new."
    for name in sorted({short_name(target) for target, _, _ in search.unsteady}):
        yield f"What {name} gives changes from run to run, and those parts of it were not compared."
