"""What the readers of examples share: the description's names, and the making of an example from a claim."""

import ast
import re
import sys
from dataclasses import replace
from typing import Any

from testgen.support.calls import RAISES, Call, parse_call, parse_python, render_literal
from testgen.tasks.examples.doubt import Surroundings
from testgen.tasks.examples.results import ANY_ORDER, Shown, holds_float
from testgen.tasks.functions import read_names
from testgen.tasks.markup import STRING
from testgen.tasks.records import CallExample, Example, Function

Found = tuple[int, Example]
"""An example, after the position at which the description gives it."""

_ACCEPTS: dict[str, tuple[type, ...]] = {
    **{kind.__name__: (kind,) for kind in (str, bool, list, tuple, dict)},
    **dict.fromkeys(("int", "float"), (int, float)),
    "set": (set, frozenset),
    # A literal shown for one of these describes the result, and would not equal it.
    **dict.fromkeys(("none", "iterator", "generator"), ()),
    **dict.fromkeys(("decimal", "fraction"), (int,)),
}
_DECIMAL = re.compile(rf"{STRING}|(\d*)\.(\d+)(?![\deE])")
_HAS_STATE = re.compile(
    r"(?:subsequent|successive|previous|earlier) calls|time it is called|(?:global|shared) state"
)
_RESULT_CLAUSE = re.compile(
    r"\b(?:order of the )?(?:returns?|returned|results?|output|answer)\b[^.\n]{0,120}", re.I
)


class Signature:
    """What a function's signature says about the calls that it takes."""

    def __init__(self, function: Function) -> None:
        module = parse_python(f"def {function.signature}: ...") or ast.parse("def unknown(*_, **__): ...")
        node = module.body[0]
        assert isinstance(node, ast.FunctionDef)
        self._function, self._arguments = function, node.args
        self._positional = [*node.args.posonlyargs, *node.args.args]
        declared = {a.arg: a.annotation for a in (*self._positional, *node.args.kwonlyargs)} | {
            "return": node.returns
        }
        self.types = {name: _outer_type(annotation) for name, annotation in declared.items() if annotation}
        """Each parameter's outermost type, and the result's under "return", in lower case."""
        self.required = len(self._positional) - len(node.args.defaults)

    def takes(self, call: Call) -> bool:
        return (
            self.required <= len(call.values)
            and bool(self._arguments.vararg or len(call.args) <= len(self._positional))
            and bool(self._arguments.kwarg or dict(call.keywords).keys() <= set(self._function.parameters))
        )

    def suits(self, values: dict[str, Any]) -> bool:
        """Whether each value has the type declared under its name."""
        declared = ((value, _ACCEPTS.get(self.types.get(name, ""))) for name, value in values.items())
        return all(types is None or value is None or isinstance(value, types) for value, types in declared)


class Reading:
    """One description, as every reader of its examples needs it."""

    def __init__(self, text: str, solution: str) -> None:
        self.text, self.solution, self.names = text, solution, read_names(text)
        self.functions = {function.name: function for function in self.names.wanted}
        self.signatures = {function.name: Signature(function) for function in self.names.wanted}
        self.surroundings = Surroundings(text, self.names)
        parts = solution.removesuffix(".py").removesuffix("/__init__").split("/")
        self.modules = _dotted(parts)
        """The names under which the solution may be imported."""
        packages = {name for end in range(len(parts)) for name in _dotted(parts[: end + 1])}
        aliases = {
            alias for name, alias in re.findall(r"\bimport ([\w.]+) as (\w+)", text) if name in packages
        }
        self.package = parts[parts[0] == "src" and len(parts) > 1]
        """The project's own, from which a session may import too."""
        self.qualifiers = (packages | aliases) - set(self.functions)
        """What may stand before the dot in a call of the solution."""
        self.has_state = bool(_HAS_STATE.search(text))
        """Calls in one code block then stay together, in their order."""
        self._rounds = bool(re.search(r"(?i)\bround", text))
        self._any_order = any(
            ANY_ORDER.search(clause) and not re.search(r"\b(?:input|given|sorted|arrive|come)", clause)
            for clause in _RESULT_CLAUSE.findall(text)
        )

    def function_at(self, position: int) -> Function | None:
        """The function meant by an example that names none: the only one, or the one its section names."""
        public = [f for f in self.names.wanted if not f.name.startswith("_")]
        if len(public) > 1:
            heading, lead_in = self.surroundings.labels(position)
            defined = re.findall(r"def (\w+)", self.text[:position])[-1:] if self.names.is_stub else []
            places = (defined, re.findall(r"\w+", lead_in), re.findall(r"\w+", heading))
            public = next(filter(None, ([f for f in public if f.name in words] for words in places)), public)
        return public[0] if len(public) == 1 and not public[0].is_class else None

    def own_call(self, node: ast.expr) -> Call | None:
        """The node as a literal call of something that the description asks for."""
        call = parse_call(node)
        if call and call.function == self.names.earlier_name:
            return replace(call, function=self.names.wanted[0].name)
        return call if call and call.function in self.functions else None

    def reads_state(self, call: Call | None) -> bool:
        """Among several functions, one without arguments reads what the others set."""
        return bool(
            len(self.functions) > 1
            and call
            and not call.values
            and not self.functions[call.function].is_class
        )

    def example(self, call: Call, shown: Shown, quote: str) -> CallExample | None:
        """None when the claim cannot be meant literally, because it does not fit the signature."""
        signature = self.signatures[call.function]
        if shown.exception:
            fits = signature.takes(call) or shown.exception == "TypeError"
            return CallExample(str(call), RAISES + shown.exception, quote) if fits else None
        example = CallExample(str(call), render_literal(shown.value), quote)
        fits = signature.takes(call) and signature.suits({"return": shown.value})
        if not fits or self.functions[call.function].is_class or self.surroundings.doubts_result(example):
            return None
        if (shown.unordered or self._any_order) and isinstance(shown.value, list | tuple):
            return replace(example, comparison="unordered")
        if holds_float(shown.value):
            return replace(example, comparison="close", tolerance=self.tolerance(shown))
        return example

    def tolerance(self, shown: Shown) -> float | None:
        """One unit of the last digit, for a number that looks rounded for display."""
        numbers = [(m[1], m[2]) for m in _DECIMAL.finditer(shown.source) if m[2]]
        if not shown.rough:
            # Where the task itself rounds, the digits shown are the result.
            numbers = [
                (w, d) for w, d in numbers if not self._rounds and len(d) > 1 and len((w + d).lstrip("0")) > 1
            ]
        places = max((len(decimals) for _, decimals in numbers), default=0)
        return float(f"1e-{places}") if 0 < places < 9 else None


def _dotted(parts: list[str]) -> set[str]:
    names = {".".join(parts[index:]) for index in range(len(parts))}
    return names - sys.stdlib_module_names if len(parts) > 1 else names


def _outer_type(annotation: ast.expr) -> str:
    outer = re.sub(
        r"\[.*\]", "", re.sub(r"^(?:typing\.)?Optional\[(.*)\]$| \| None$", r"\1", ast.unparse(annotation))
    )
    return "union" if "|" in outer else outer.rpartition(".")[2].lower()
