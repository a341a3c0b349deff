"""The probes to start from: calls that tests and docstrings make, and guesses where there are none."""

import ast
import doctest
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from testgen.frameworks.python.comparing.calls import Arguments, Call, OneOf, Probe, as_text, size
from testgen.frameworks.python.comparing.definitions import Definition, Parameter
from testgen.frameworks.python.comparing.edits import Edits
from testgen.frameworks.python.comparing.guessing import Guesser
from testgen.frameworks.python.comparing.recording import Recording, arguments_for
from testgen.frameworks.python.syntax import Function, name_of
from testgen.support.calls import parse_python

_MAX_GUESSES, _MAX_KNOWN, _MAX_OF_OTHERS = 24, 200, 12


@dataclass(frozen=True)
class Seeds:
    known: list[Probe]
    """Someone wrote these, so their types are right."""
    guesses: Iterator[list[Probe]]
    """Each list holds rival guesses at the same parameters, likeliest first. They take time, so are made on demand."""
    tells_types_apart: bool


class Sower:
    def __init__(self, edits: Edits, recording: Recording, guesser: Guesser) -> None:
        self._edits, self._recording, self._guesser = edits, recording, guesser

    def seeds(self) -> Seeds:
        edits, unknown = self._edits, []
        known: list[Probe] = [(Call(f"{self._guesser.modules[path]}:", None),) for path in edits.modules]
        near = {*edits.changed, *edits.affected}
        for entry in edits.entries:
            is_near = entry in near or edits.successors.get(entry) in near
            own = list({as_text(probe): probe for probe in self._known(entry)}.values())
            known += own[: _MAX_KNOWN if is_near else _MAX_OF_OTHERS]
            unknown += [(entry, min(own, key=size, default=None))] if is_near or not own else []
        asks = {"isinstance", "type", "hasattr", "TypeError"}
        guesses = (rivals for entry, base in unknown for rivals in self._guesses(entry, base))
        return Seeds(known, guesses, any(asks & each.mentions for each in edits.changed))

    def _known(self, entry: Definition) -> Iterator[Probe]:
        if entry.kind == "class":
            for member in self._edits.old.members(entry):
                calls = self._recording.calls.get(member, ()) if member.own_name == "__init__" else ()
                yield from ((replace(made, arguments=arguments),) for made, arguments in calls if made)
        for receiver, arguments in [*self._recording.calls.get(entry, ()), *_in_docstring(entry)]:
            step = self._step(entry, self._within_choices(entry, arguments))
            yield (receiver, step) if receiver else (step,)

    def _within_choices(self, entry: Definition, arguments: Arguments) -> Arguments:
        """An argument whose annotation lists its values is varied only among those."""
        by_name, found = {each.name: each for each in entry.parameters}, []
        for at, (name, value) in enumerate(arguments):
            parameter = by_name.get(name) if name else next(iter(entry.parameters[at:]), None)
            match (
                self._guesser.stated(parameter, entry) if parameter and isinstance(value, str | int) else []
            ):
                case [OneOf(_, options), *_] if value in options:
                    value = OneOf(value, options)
            found.append((name, value))
        return tuple(found)

    def _step(self, entry: Definition, arguments: Arguments) -> Call:
        if entry.kind == "function" and entry.has_receiver:
            return Call(f".{entry.own_name}", None if entry.is_property else arguments)
        return Call(self._guesser.target(entry), arguments)

    def _guesses(self, entry: Definition, base: Probe | None) -> Iterator[list[Probe]]:
        """First for all that is required, together. Then for each other type and each option, one at a time."""
        owner = self._edits.old.definitions.get((entry.path, entry.owner))
        callees = [owner, entry] if owner and entry.kind == "function" and entry.has_receiver else [entry]
        slots = [(at, callee, each) for at, callee in enumerate(callees) for each in self._parameters(callee)]
        required = [slot for slot in slots if slot[2].is_required or slot[2].name.startswith("*")]
        if base is None:
            choices = [self._guesser.stated(p, c)[:1] or self._guesser.likely(p, c) for _, c, p in required]
            bases = [self._probe(callees, required, values) for values in _likeliest(choices)]
            yield bases
        # Which guess fits is not known yet, so the options go with the first few.
        for start in [base] if base else bases[:3]:
            for at, callee, each in slots:
                stated = self._guesser.stated(each, callee)
                values = [[value] for value in stated[each.is_required and not base :]]
                if not stated and not each.is_required:
                    values = [self._guesser.likely(each, callee)[:6]]
                values += [[None]] * self._guesser.may_be_none(each, callee)
                if not each.name.startswith("*"):
                    yield from ([self._with(start, at, callee, each, v) for v in rivals] for rivals in values)

    def _parameters(self, callee: Definition) -> list[Parameter]:
        return [each for each in self._edits.old.parameters(callee) if not each.name.startswith("**")]

    def _probe(
        self,
        callees: list[Definition],
        slots: list[tuple[int, Definition, Parameter]],
        values: tuple[Any, ...],
    ) -> Probe:
        given: list[dict[str, Any]] = [{} for _ in callees]
        for (at, _, parameter), value in zip(slots, values, strict=True):
            given[at][parameter.name] = [value, value] if parameter.name.startswith("*") else value
        return tuple(
            self._step(c, arguments_for(self._parameters(c), g)) for c, g in zip(callees, given, strict=True)
        )

    def _with(self, probe: Probe, at: int, callee: Definition, parameter: Parameter, value: Any) -> Probe:
        arguments = [pair for pair in probe[at].arguments or () if pair[0] != parameter.name]
        position = self._parameters(callee).index(parameter)
        if not parameter.is_keyword_only and position < sum(not name for name, _ in arguments):
            arguments[position] = ("", value)
        else:
            arguments.append((parameter.name, value))
        return (*probe[:at], replace(probe[at], arguments=tuple(arguments)), *probe[at + 1 :])


def _likeliest(choices: list[list[Any]]) -> list[tuple[Any, ...]]:
    """Combinations, beginning with those that stray least from each first choice, and with those of one type."""
    breadth = max(2, int(2000 ** (1 / max(len(choices), 1))))
    ranks = sorted(islice(product(*(range(min(len(each), breadth)) for each in choices)), 4000), key=sum)
    mixed = [tuple(each[at] for each, at in zip(choices, rank, strict=True)) for rank in ranks]
    shared = [
        value for value in (choices[0] if choices[1:] else ()) if all(value in each for each in choices)
    ]
    return [*mixed[:_MAX_GUESSES], *((value,) * len(choices) for value in shared)]


def _in_docstring(entry: Definition) -> Iterator[tuple[None, Arguments]]:
    node, examples = entry.nodes[-1], []
    if isinstance(node, Function) and not entry.has_receiver:
        with suppress(ValueError):
            examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
    for tree in filter(None, (parse_python(example.source) for example in examples)):
        for call in ast.walk(tree):
            if isinstance(call, ast.Call) and name_of(call.func) == entry.own_name:
                given = [
                    *(("", each) for each in call.args),
                    *((k.arg or "", k.value) for k in call.keywords),
                ]
                with suppress(ValueError, TypeError):
                    yield None, tuple((name, ast.literal_eval(value)) for name, value in given)
