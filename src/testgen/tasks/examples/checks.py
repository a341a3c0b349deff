"""Turn one assertion, or one expression with its stated outcome, into an example or a line of code."""

import ast
import builtins
import math
import textwrap
from dataclasses import replace
from typing import Any

from testgen.support.calls import NotLiteralError, parse_literal, render_literal
from testgen.tasks.examples.outcomes import Outcome
from testgen.tasks.examples.reading import Reading
from testgen.tasks.examples.values import holds_float
from testgen.tasks.records import CallExample

_MISSING: Any = object()


def asserted_call(test: ast.expr, quote: str, reading: Reading) -> CallExample | None:
    """The example that an assertion states, if it is about one literal call."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            call = reading.own_call(operand)
            return CallExample(str(call), "False", quote, "truth") if call else None
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            return _equality(left, right, quote, reading) or _equality(right, left, quote, reading)
        case ast.Compare(
            left=ast.Call(func=ast.Name(id="abs"), args=[ast.BinOp(left=left, op=ast.Sub(), right=right)]),
            ops=[ast.Lt() | ast.LtE()],
            comparators=[limit],
        ):
            return _close(left, right, {"abs": _literal(limit)}, quote, reading)
        case ast.Call(func=func, args=[left, right], keywords=keywords) if _name(func) == "isclose":
            return _close(left, right, _limits(keywords), quote, reading)
    call = reading.own_call(test)
    return CallExample(str(call), "True", quote, "truth") if call else None


def _equality(actual: ast.expr, expected: ast.expr, quote: str, reading: Reading) -> CallExample | None:
    match actual, expected:
        case _, ast.Call(func=func, args=[value], keywords=keywords) if _name(func) == "approx":
            return _close(actual, value, {"rel": 1e-6} | _limits(keywords), quote, reading)
        case ast.Call(func=ast.Name(id="set" | "sorted" as wrapper), args=[inner], keywords=[]), _:
            return _unordered(inner, expected, wrapper, quote, reading)
    call, value = reading.own_call(actual), _literal(expected)
    if not call or value is _MISSING:
        return None
    return reading.example(call, Outcome(value, source=ast.unparse(expected)), quote)


def _unordered(
    inner: ast.expr, expected: ast.expr, wrapper: str, quote: str, reading: Reading
) -> CallExample | None:
    if isinstance(expected, ast.Call) and _name(expected.func) == wrapper and len(expected.args) == 1:
        expected = expected.args[0]
    call, items = reading.own_call(inner), _literal(expected)
    if not call or not isinstance(items, list | tuple | set):
        return None
    if wrapper == "set" and len(set(map(repr, items))) < len(items):
        return None
    return CallExample(str(call), render_literal(items), quote, "unordered")


def _close(
    actual: ast.expr, expected: ast.expr, limits: dict[str, Any], quote: str, reading: Reading
) -> CallExample | None:
    call, value = reading.own_call(actual), _literal(expected)
    if not call or not all(
        isinstance(number, int | float) and abs(number) < 1e300 for number in (value, *limits.values())
    ):
        return None
    tolerance = max(limits.get("abs", 0), limits.get("rel", 0) * abs(value))
    example = CallExample(str(call), render_literal(float(value)), quote, "close")
    return replace(example, tolerance=float(f"{tolerance:.3g}") or None)


def _limits(keywords: list[ast.keyword]) -> dict[str, Any]:
    return {"rel" if str(k.arg).startswith("r") else "abs": _literal(k.value) for k in keywords}


def _name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _literal(node: ast.expr) -> Any:
    try:
        return parse_literal(node)
    except NotLiteralError:
        return _MISSING


def check_line(node: ast.expr, outcome: Outcome, reading: Reading) -> str | None:
    """An assert that the expression has the outcome. None if that cannot be said safely in one."""
    source = ast.unparse(node)
    if outcome.exception:
        return raises_block(source, outcome.exception)
    if not isinstance(node, ast.Call | ast.Name | ast.Attribute | ast.Subscript | ast.BinOp):
        source = f"({source})"
    expected = render_literal(outcome.value)
    if isinstance(outcome.value, float) and math.isfinite(outcome.value):
        return f"assert abs({source} - {expected}) <= {reading.tolerance(outcome) or 1e-9}"
    if holds_float(outcome.value) and reading.tolerance(outcome):
        return None
    if outcome.unordered and isinstance(outcome.value, list | tuple):
        return f"assert sorted({source}, key=repr) == sorted({expected}, key=repr)"
    return f"assert {source} {'is' if outcome.value is None else '=='} {expected}"


def raises_block(source: str, exception: str) -> str:
    """Code that fails unless `source` raises. It needs no import, and finds other exceptions by name."""
    body = textwrap.indent(source, "    ")
    if hasattr(builtins, exception):
        handler = f"except {exception}:\n    pass"
    else:
        kinds = "[kind.__name__ for kind in type(error).__mro__]"
        handler = f'except Exception as error:\n    assert "{exception}" in {kinds}'
    return f'try:\n{body}\n{handler}\nelse:\n    raise AssertionError("{exception} was not raised")'


def free_names(tree: ast.AST) -> set[str]:
    """Names that the code reads and does not bind."""
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return read - bound_names(tree)


def bound_names(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
    return names


def is_elided(tree: ast.AST) -> bool:
    """Whether `...` stands for something left out."""
    return any(isinstance(node, ast.Constant) and node.value is Ellipsis for node in ast.walk(tree))
