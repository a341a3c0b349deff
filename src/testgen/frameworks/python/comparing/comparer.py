"""Compare two versions: find what changed, learn how it is called, search for a difference, and say what was missed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.frameworks.comparing import ChangedFunction, Comparison, Difference, Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.comparing.calls import as_text
from testgen.frameworks.python.comparing.definitions import TOP_LEVEL, Definition
from testgen.frameworks.python.comparing.edits import Edits, body_lines
from testgen.frameworks.python.comparing.guessing import Guesser
from testgen.frameworks.python.comparing.observing import Observer
from testgen.frameworks.python.comparing.recording import record_calls
from testgen.frameworks.python.comparing.search import Found, Search
from testgen.frameworks.python.comparing.seeds import Sower
from testgen.frameworks.python.comparing.varying import Boundaries, Varier, constants_in, required_keys
from testgen.frameworks.python.runner import Runner

_RECORDING_SHARE = 0.3
_EDITED_WEIGHT = 6
"""An edited line gets this many times the probes of another line of its function."""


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
        comparison = Comparison(changed, unreached=changed, not_compared=list(_beyond_calls(edits)))
        if not (edits.changed or edits.entries or edits.modules):
            return comparison
        if not self.is_confined:
            why = (
                "No probe ran: they call code with made-up arguments, which --sandbox none would let do harm."
            )
            return replace(comparison, may_probe=False, not_compared=[why])

        recording = record_calls(self.framework, versions, edits, seconds * _RECORDING_SHARE)
        observer = Observer(self.runner, versions, edits, recording)
        boundaries = Boundaries.among(*(_constants(edits, observer, is_new=side) for side in (False, True)))
        lines = _Lines(edits, observer)
        old_code = (node for each in edits.affected if not edits.is_new_side(each) for node in each.nodes)
        varier = Varier(boundaries, required_keys(old_code))
        search = Search(observer, varier, dict.fromkeys(lines.edited, _EDITED_WEIGHT), deadline)
        search.begin(Sower(edits, recording, Guesser(edits.old, observer.modules)).seeds())
        search.explore()

        for found in search.shrink(lines.blame):
            subject, mismatch = found.mismatch.subject(found.probe), found.mismatch
            comparison.differences.append(Difference(lines.blame(found), subject, mismatch.old, mismatch.new))
        reached = {edits.described(lines.owners[line]) for line in search.lines_run if line in lines.owners}
        reached |= {difference.function for difference in comparison.differences}
        comparison.unreached = [each for each in changed if each not in reached]
        comparison.unrun_lines = dict(lines.unrun(search.lines_run))
        comparison.not_compared += _setbacks(search)
        comparison.probes, comparison.dropped = search.compared, search.dropped
        comparison.boundaries = [*boundaries.numbers, *boundaries.texts]
        comparison.out_of_time = search.out_of_time
        return comparison


def _constants(edits: Edits, observer: Observer, *, is_new: bool) -> list[object]:
    """Those of the changed code first. A caller's may be needed to get there."""
    code = [each for each in (*edits.changed, *edits.affected[:20]) if edits.is_new_side(each) == is_new]
    own = constants_in(
        node for each in code if each in edits.changed or each.kind == "value" for node in each.code
    )
    return [
        *own,
        *observer.constants(is_new=is_new),
        *constants_in(node for each in code for node in each.code),
    ]


class _Lines:
    """The lines of the changed functions, by the numbers that probes report."""

    def __init__(self, edits: Edits, observer: Observer) -> None:
        self._edits, self._observer = edits, observer
        self.owners = {
            observer.number(each, line): each for each in edits.changed for line in body_lines(each)
        }
        self.edited = {
            observer.number(each, line): (each, line)
            for each in edits.changed
            for line in edits.edited_lines(each)
        }

    def blame(self, found: Found) -> ChangedFunction:
        """The function that was called, if it changed, and else the first changed one that ran."""
        target = found.probe[found.mismatch.step].target
        ran = [self.owners[line] for line in sorted(found.lines, key=lambda n: (n not in self.edited, n))]
        ran = [each for each in ran if self._edits.is_new_side(each)] or ran
        called = [each for each in ran if self._is_named(each, target)]
        entries = [each for each in self._edits.entries if self._is_named(each, target)]
        if blamed := called or ran or entries:
            return self._edits.described(blamed[0])
        paths = [
            path for path in self._edits.paths if target.startswith(f"{self._observer.modules.get(path)}:")
        ]
        return ChangedFunction(_name(target) or "the top level", (paths or self._edits.paths)[0], 0)

    def _is_named(self, each: Definition, target: str) -> bool:
        return target in (f".{each.own_name}", f"{self._observer.modules[each.path]}:{each.name}")

    def unrun(self, run: set[int]) -> Iterator[tuple[ChangedFunction, list[int]]]:
        for function in filter(self._edits.is_new_side, self._edits.changed):
            own = [(number, line) for number, (each, line) in self.edited.items() if each is function]
            # A statement that begins with a bracket is first seen on its next line.
            if missed := [
                line for number, line in own if number not in run and not self._runs_on(number, run)
            ]:
                yield self._edits.described(function), missed

    def _runs_on(self, number: int, run: set[int]) -> bool:
        each, line = self.edited[number]
        return (
            self._edits.new.files[each.path].text.split("\n")[line - 1].rstrip().endswith("(")
            and number + 1 in run
        )


def _beyond_calls(edits: Edits) -> Iterator[str]:
    for each in edits.with_other_parameters:
        yield f"{each.name} in {each.path} takes other parameters now, so only its callers could be compared."
    for path, name in dict.fromkeys((each.path, each.name.rstrip("=")) for each in edits.unused_values):
        what = "Code outside any function" if name.endswith(TOP_LEVEL) else f"The value {name}"
        yield f"{what} changed in {path}, and no function that could be compared uses it."


def _setbacks(search: Search) -> Iterator[str]:
    for target in sorted(search.missing - search.present):
        yield f"{_name(target)} is gone, or has another name, so it was not compared."
    for probe in search.new_hangs():
        yield f"{as_text(probe)} ends with the old code, and hangs or crashes with the new."
    for name in sorted({_name(target) for target, _, _ in search.unsteady}):
        yield f"What {name} gives changes from run to run, and those parts of it were not compared."


def _name(target: str) -> str:
    return target.rpartition(":")[2].lstrip(".")
