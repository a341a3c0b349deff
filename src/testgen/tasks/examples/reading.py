"""What the readers of examples share: the description's names, and the making of an example from a claim."""

import ast
import re
from dataclasses import dataclass, replace
from typing import Any

from testgen.calls import RAISES, Call, parse_call, render_literal
from testgen.tasks.examples.doubt import Surroundings
from testgen.tasks.examples.outcomes import Outcome, allows_any_order
from testgen.tasks.examples.values import holds_float
from testgen.tasks.functions import Names, read_names
from testgen.tasks.markup import STRING, parse_python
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
_DOTS = re.compile(r"\.\.\.|…")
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
        self.surroundings = Surroundings(text, self.names.is_stub)
        self.shapes = {function.name: _shape(function) for function in self.names.wanted}
        self.mentions_none = bool(re.search(r"\b(?:None|Optional)\b", text))
        self.is_stateful = _has_state(text, self.names)
        self._prints = bool(re.search(r"\bprints?\b(?!\()", text, re.I)) and not re.search(
            r"(?i)return|\) ->.*:", text
        )
        self._shortens = bool(
            re.search(r"(?i)ellips|truncat|shorten|abbreviat|dots|[`\"'](?:\.\.\.|…)[`\"']", text)
        )
        self._any_order = _results_may_be_in_any_order(text)
        self._rounds = bool(re.search(r"\bround", text, re.I))

    @property
    def modules(self) -> set[str]:
        """The dotted names under which the solution may be imported."""
        parts = self.solution.removesuffix(".py").removesuffix("/__init__").split("/")
        return {".".join(parts[index:]) for index in range(len(parts))}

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
        is_cut_short = _DOTS.search(example.result) and not _DOTS.search(example.call) and not self._shortens
        is_printed = self._prints and not re.search(r"assert|==|print\(", quote)
        if is_cut_short or is_printed:
            return None
        if (outcome.unordered or self._any_order) and isinstance(outcome.value, list | tuple):
            return replace(example, comparison="unordered")
        if holds_float(outcome.value):
            return replace(example, comparison="close", tolerance=self.tolerance(outcome))
        return example

    def tolerance(self, outcome: Outcome) -> float | None:
        """One unit of the last digit, for a number that looks rounded for display."""
        numbers = [(m[1], m[2]) for m in _DECIMAL.finditer(outcome.source) if m[2]]
        if not outcome.rough:
            # Where the task itself rounds, the digits shown are the result.
            long = [(w, d) for w, d in numbers if len(d) > 1 and len((w + d).lstrip("0")) > 1]
            numbers = [] if self._rounds else long
        places = max((len(decimals) for _, decimals in numbers), default=0)
        return float(f"1e-{places}") if 0 < places < 9 else None


def _has_state(text: str, names: Names) -> bool:
    """Whether a function's result may depend on the calls before it."""
    if any(function.is_class for function in names.wanted):
        return False
    shared = (
        r"|module-level|global (?:state|variable|\w+ that)|in-memory|registry|shared state"
        if len(names.wanted) > 1
        else ""
    )
    return bool(
        re.search(
            rf"(?i)\b(?:(?:subsequent|successive|previous|earlier|between) calls|each time it is called{shared})\b",
            text,
        )
    )


def _results_may_be_in_any_order(text: str) -> bool:
    about_results = re.finditer(r"\b(?:returns?|returned|results?|output|answer)\b[^.\n]{0,120}", text, re.I)
    said = re.search(
        r"\border of the (?:results?|output|returned \w+) (?:does not|doesn't) matter", text, re.I
    )
    return bool(said) or any(
        allows_any_order(m[0]) and not re.search(r"\b(?:input|given|sorted|arrive|come)", m[0])
        for m in about_results
    )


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
