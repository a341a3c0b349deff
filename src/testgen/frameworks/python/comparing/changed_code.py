"""The changed functions, as a search needs them: their lines, their constants, and which is behind a difference."""

from collections.abc import Collection, Iterable

from testgen.frameworks.comparing import ChangedFunction
from testgen.frameworks.python.comparing.calls import Probe, short_name
from testgen.frameworks.python.comparing.definitions import Definition
from testgen.frameworks.python.comparing.edits import Edits, body_lines
from testgen.frameworks.python.comparing.observing import Observer
from testgen.frameworks.python.comparing.search import Found
from testgen.frameworks.python.comparing.varying import Boundaries, constants_in, required_keys

_EDITED_WEIGHT = 6
"""An edited line gets this many times the probes of another line of its function."""
_MAX_CALLERS = 20


class ChangedCode:
    """Lines go by the numbers that probes report."""

    def __init__(self, edits: Edits, observer: Observer) -> None:
        self._edits, self._observer = edits, observer
        self._lines = {
            observer.number(each, line): (each, line) for each in edits.changed for line in body_lines(each)
        }
        edited = (observer.number(each, line) for each in edits.changed for line in edits.edited_lines(each))
        self.weights = dict.fromkeys(edited, _EDITED_WEIGHT)
        old = (each for each in (*edits.changed, *edits.affected) if not edits.is_new_side(each))
        self.required_keys = required_keys(node for each in old for node in each.nodes)
        self._values = [observer.constants(is_new=is_new) for is_new in (False, True)]
        # A caller's constants may be needed to get to the change.
        self.boundaries = self._among([*edits.changed, *edits.affected[:_MAX_CALLERS]])
        self._near: dict[tuple[str, frozenset[Definition]], Boundaries] = {}

    def _among(self, code: Iterable[Definition]) -> Boundaries:
        found: tuple[list[object], list[object]] = [], []
        for each in dict.fromkeys(code):
            side = self._edits.is_new_side(each)
            found[side].extend(constants_in(each.code))
            found[side].extend(
                c for name, some in self._values[side].items() if name in each.mentions for c in some
            )
        return Boundaries.among(*found)

    def boundaries_for(self, probe: Probe, lines: Collection[int]) -> Boundaries:
        """First those of the functions that it calls or has run, since a large change has too many to try."""
        key = probe[-1].target, frozenset(self._lines[line][0] for line in lines if line in self._lines)
        if key not in self._near:
            near = [each for each in self._edits.changed if each in key[1] or self._is_named(each, key[0])]
            self._near[key] = self._among(near).before(self.boundaries) if near else self.boundaries
        return self._near[key]

    def blame(self, found: Found) -> ChangedFunction:
        """The function that was called, if it changed, and else the first changed one that ran."""
        edits, target = self._edits, found.probe[found.mismatch.step].target
        lines = sorted(found.lines & self._lines.keys(), key=lambda line: (line not in self.weights, line))
        ran = [self._lines[line][0] for line in lines]
        ran = [each for each in ran if edits.is_new_side(each)] or ran
        called = [each for each in ran if self._is_named(each, target)]
        if blamed := called or ran or [each for each in edits.entries if self._is_named(each, target)]:
            return edits.described(blamed[0])
        paths = [path for path in edits.paths if target.startswith(f"{self._observer.modules.get(path)}:")]
        return ChangedFunction(short_name(target) or "the top level", (paths or edits.paths)[0], 0)

    def _is_named(self, each: Definition, target: str) -> bool:
        return target in (f".{each.own_name}", f"{self._observer.modules[each.path]}:{each.name}")

    def in_the_new_version(self, lines: Collection[int]) -> set[tuple[str, int]]:
        known = (self._lines[line] for line in lines if line in self._lines)
        return {(each.path, line) for each, line in known if self._edits.is_new_side(each)}
