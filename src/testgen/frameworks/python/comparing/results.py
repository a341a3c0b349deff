"""What a probe gave, as `inside/calling.py` describes it, and where two such results differ."""

import ast
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from testgen.frameworks.comparing import NOISE
from testgen.frameworks.python.comparing.calls import Probe, as_text
from testgen.frameworks.python.runner import Observation

_NUMBER = re.compile(r"(?:Decimal\(')?(True|False|-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?)(?:'\))?")
_BRACKETS = {"list": "[{}]", "tuple": "({})", "set": "{{{}}}"}


@dataclass(frozen=True)
class ProbeResult:
    ending: str
    """`returned`, or `raised` by the project's own `raise`. Of other errors, `stumbled` is about a value,
    such as a missing key, `misfit` about a type, and `surroundings` about a file or a service.
    Or else `missing`, `unloaded`, `late` or `hung`."""
    seen: dict[str, Any] = field(default_factory=dict)
    """By the number of the step and what was looked at, such as `0 result`."""
    lines: frozenset[int] = frozenset()
    route: int = 0
    """Stands for all the lines that it ran."""

    @property
    def is_meant(self) -> bool:
        """Whether the code was written for such an input."""
        return self.ending in ("returned", "raised")


def read_result(observed: Observation) -> ProbeResult:
    """The text passed through untrusted code."""
    try:
        ending, seen, lines, route = json.loads(ast.literal_eval(observed.text))
        return ProbeResult(str(ending), dict(seen), frozenset(map(int, lines)), int(route))
    except (ValueError, TypeError, SyntaxError, RecursionError):
        return ProbeResult("hung")


def can_compare(old: ProbeResult, new: ProbeResult) -> bool:
    """An input of a type that the old code could not handle is none that a caller passes."""
    endings = ("returned", "raised", "stumbled")
    return old.ending in endings and new.ending in (*endings, "misfit", "unloaded")


@dataclass(frozen=True)
class Mismatch:
    step: int
    what: str
    """`result`, `printed`, `slept`, `state`, or the number or name of an argument."""
    within: str
    """The way to the part that differs, such as `.items[0]`."""
    old: Any
    new: Any

    def place(self, probe: Probe) -> tuple[str, str, str]:
        """The same for other probes of this function."""
        within = "".join(char for char in self.within if not char.isdigit())
        return probe[0 if self.what == "state" else self.step].target, self.what, within

    def subject(self, probe: Probe) -> str:
        shown = as_text(probe[: self.step + 1])
        if self.what == "result":
            return shown + self.within
        if self.what in ("printed", "slept"):
            return f"what {shown} {'prints' if self.what == 'printed' else 'sleeps'}"
        whose = "the object" if self.what == "state" else f"argument {self.what}"
        return f"{f'{self.within} of ' * bool(self.within)}{whose} after {shown}"


def mismatches(probe: Probe, old: ProbeResult, new: ProbeResult) -> list[Mismatch]:
    found = []
    for label in [label for label in old.seen if label in new.seen] if old.seen != new.seen else ():
        step, _, what = label.partition(" ")
        try:
            parts = list(_differing(old.seen[label], new.seen[label], ""))
            if what != "result" and "object" not in repr(old.seen[label]):  # short enough to show whole
                parts = [("", old.seen[label], new.seen[label])] * bool(parts)
            found += [
                Mismatch(range(len(probe))[int(step)], what, way, shown(a), shown(b)) for way, a, b in parts
            ]
        except (ValueError, TypeError, LookupError, AttributeError):
            continue  # no description that TestGen wrote
    return found


def _differing(old: Any, new: Any, way: str) -> Iterator[tuple[str, Any, Any]]:
    if old is None or new is None or old == new or _are_equal_numbers(old, new):
        return
    parts: list[tuple[str, Any, Any]]
    match old, new:
        case ["object", a, kind], ["object", b, other] if kind == other or not (kind and other):
            # An attribute that only one has may have been added, or made private.
            parts = [(name, a[name], b[name]) for name in a if name in b]
        case ["dict", a, count], ["dict", b, other] if count == other and a.keys() == b.keys():
            parts = [(f"[{key}]", a[key], b[key]) for key in a]
        case ["list" | "tuple" as kind, a, count], [same, b, other] if (kind, count) == (same, other):
            parts = [(f"[{at}]", *pair) for at, pair in enumerate(zip(a, b, strict=True))]
        case ["set", a, count], ["set", b, other] if count == other and any(
            not isinstance(e, str) for e in a
        ):
            return  # objects in a set come in no order
        case ["iter", a], ["iter", b]:
            parts = [("", a, b)]
        case _:
            yield way, old, new
            return
    for step, a, b in parts:
        yield from _differing(a, b, way + step)


def _are_equal_numbers(old: Any, new: Any) -> bool:
    """As `==` has it, 0, 0.0 and False are one."""
    texts = [each[1] if each[0] == "float" else each for each in (old, new)]
    numerals = [_NUMBER.fullmatch(text) if isinstance(text, str) else None for text in texts]
    if not all(numerals):
        return False
    a, b = (Decimal({"True": "1", "False": "0"}.get(n[1], n[1])) for n in numerals if n)
    return a == b or ("float" in (old[0], new[0]) and math.isclose(a, b, rel_tol=NOISE, abs_tol=1e-12))


def shown(described: Any) -> str:
    match described:
        case ["float", text]:
            return str(text)
        case ["raises", name]:
            return f"raises {name}"
        case ["iter", items]:
            return f"iter({shown(items)})"
        case ["dict", entries, count]:
            pairs = [f"{key}: {shown(value)}" for key, value in entries.items()]
            return "{" + ", ".join(pairs + [f"... {count} in all"] * (count > len(pairs))) + "}"
        case [kind, list(items), count]:
            texts = [*map(shown, items), *[f"... {count} in all"] * (count > len(items))]
            return _BRACKETS[kind].format(", ".join(texts)) if texts or kind != "set" else "set()"
        case ["object", parts, kind]:
            fields = (f"{name[1:]}={shown(value)}" for name, value in parts.items() if not name.endswith(")"))
            return f"{kind or 'object'}({', '.join(fields)})"
    return "..." if described is None else str(described)
