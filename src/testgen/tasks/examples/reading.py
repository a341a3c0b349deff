"""What the readers of examples share: the description's names, and the making of an example from a claim."""

import ast
import re
import sys
from dataclasses import dataclass, replace
from typing import Any

from testgen.support.calls import RAISES, Call, parse_call, parse_python, render_literal
from testgen.tasks.examples.caveats import Caveats
from testgen.tasks.examples.doubt import Surroundings
from testgen.tasks.examples.outcomes import Outcome
from testgen.tasks.examples.values import holds_float
from testgen.tasks.functions import Names, read_names
from testgen.tasks.markup import STRING
from testgen.tasks.records import CallExample, Example, Function

_ACCEPTS: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "bool": (bool,),
    "int": (int, float),
    "float": (int, float),
    "list": (list,),
    "tuple": (tuple,),
    "dict": (dict,),
    "set": (set, frozenset),
    "none": (),
    # A list shown for one of these lists its items; the result itself would not equal it.
    "iterator": (),
    "generator": (),
}
_DECIMAL = re.compile(rf"{STRING}|(\d*)\.(\d+)(?![\deE])")


@dataclass(frozen=True)
class Found:
    """An example, and where the description gives it."""

    position: int
    example: Example


@dataclass(frozen=True)
class Shape:
    """What a signature says about the calls that it takes."""

    types: dict[str, str]
    """Each parameter's outermost type, and the result's under "return", in lower case."""
    required: int = 0
    most: int | None = None
    keywords: frozenset[str] | None = None

    def takes(self, call: Call) -> bool:
        named = {name for name, _ in call.keywords}
        return (
            self.required <= len(call.values)
            and (self.most is None or len(call.args) <= self.most)
            and (self.keywords is None or named <= self.keywords)
        )

    def suits(self, values: dict[str, Any]) -> bool:
        """Whether each value has the type declared under its name."""
        declared = ((value, _ACCEPTS.get(self.types.get(name, ""))) for name, value in values.items())
        return all(types is None or value is None or isinstance(value, types) for value, types in declared)


class Reading:
    """One description, as every reader of its examples needs it."""

    def __init__(self, text: str, solution: str) -> None:
        self.text = text
        self.solution = solution
        self.names: Names = read_names(text)
        self.functions = {function.name: function for function in self.names.wanted}
        self.surroundings = Surroundings(text, self.names)
        self.shapes = {function.name: _shape(function) for function in self.names.wanted}
        self.caveats = Caveats.of(text, self.names)
        parts = solution.removesuffix(".py").removesuffix("/__init__").split("/")
        self.modules = _dotted(parts)
        """The names under which the solution may be imported."""
        self.qualifiers = _qualifiers(parts, text) - set(self.functions)
        """What may stand before the dot in a call of the solution: its module, a package or an alias."""

    def subject(self, position: int) -> Function | None:
        """The function meant by an example that names none: the only one, or the one its section names."""
        public = [f for f in self.names.wanted if not f.name.startswith("_")]
        if len(public) > 1:
            heading, lead_in = self.surroundings.labels(position)
            defined = re.findall(r"def (\w+)", self.text[:position])[-1:] if self.names.is_stub else []
            for words in (defined, re.findall(r"\w+", lead_in), re.findall(r"\w+", heading)):
                if named := [function for function in public if function.name in words]:
                    public = named
                    break
        return public[0] if len(public) == 1 and not public[0].is_class else None

    def own_call(self, node: ast.expr) -> Call | None:
        """The node as a literal call of something that the description asks for."""
        call = parse_call(node)
        if call and call.function == self.names.earlier_name:
            return replace(call, function=self.names.wanted[0].name)
        return call if call and call.function in self.functions else None

    def example(self, call: Call, outcome: Outcome, quote: str) -> CallExample | None:
        """None when the claim cannot be meant literally, because it does not fit the signature."""
        shape = self.shapes[call.function]
        if outcome.exception:
            fits = shape.takes(call) or outcome.exception == "TypeError"
            return CallExample(str(call), RAISES + outcome.exception, quote) if fits else None
        fits = shape.takes(call) and shape.suits({"return": outcome.value})
        if not fits or self.functions[call.function].is_class:
            return None
        example = CallExample(str(call), render_literal(outcome.value), quote)
        if not self._is_literal(example, outcome):
            return None
        if (outcome.unordered or self.caveats.any_order) and isinstance(outcome.value, list | tuple):
            return replace(example, comparison="unordered")
        if holds_float(outcome.value):
            return replace(example, comparison="close", tolerance=self.tolerance(outcome))
        return example

    def _is_literal(self, example: CallExample, outcome: Outcome) -> bool:
        """Code that compares a result means just that. Looser spellings need the description's support."""
        if self.caveats.stands_for_something(example.result, example.call):
            return False
        if example.quote.startswith("assert"):
            return True
        is_inexact = self.caveats.exact_numbers and holds_float(outcome.value)
        return not (is_inexact or self.caveats.varies or self.caveats.shows_other_than_results)

    def tolerance(self, outcome: Outcome) -> float | None:
        """One unit of the last digit, for a number that looks rounded for display."""
        numbers = [(m[1], m[2]) for m in _DECIMAL.finditer(outcome.source) if m[2]]
        if not outcome.rough:
            # Where the task itself rounds, the digits shown are the result.
            long = [(w, d) for w, d in numbers if len(d) > 1 and len((w + d).lstrip("0")) > 1]
            numbers = [] if self.caveats.rounds else long
        places = max((len(decimals) for _, decimals in numbers), default=0)
        return float(f"1e-{places}") if 0 < places < 9 else None


def _dotted(parts: list[str]) -> set[str]:
    names = {".".join(parts[index:]) for index in range(len(parts))}
    return names - sys.stdlib_module_names if len(parts) > 1 else names


def _qualifiers(parts: list[str], text: str) -> set[str]:
    names = {name for end in range(len(parts)) for name in _dotted(parts[: end + 1])}
    return names | {alias for name, alias in re.findall(r"\bimport ([\w.]+) as (\w+)", text) if name in names}


def _shape(function: Function) -> Shape:
    module = parse_python(f"def {function.signature}: ...")
    if not module or not isinstance(node := module.body[0], ast.FunctionDef):
        return Shape({})
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    annotations = {a.arg: a.annotation for a in (*positional, *arguments.kwonlyargs)} | {
        "return": node.returns
    }
    return Shape(
        types={name: _outer_type(annotation) for name, annotation in annotations.items() if annotation},
        required=len(positional) - len(arguments.defaults),
        most=None if arguments.vararg else len(positional),
        keywords=None if arguments.kwarg else frozenset(function.parameters),
    )


def _outer_type(annotation: ast.expr) -> str:
    source = re.sub(r"^(?:typing\.)?Optional\[(.*)\]$| \| None$", r"\1", ast.unparse(annotation))
    return (
        "union"
        if "|" in re.sub(r"\[.*\]", "", source)
        else source.partition("[")[0].rpartition(".")[2].lower()
    )
