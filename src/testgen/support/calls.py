"""Literal values and calls, such as `median([1, 3])`. They are parsed, never evaluated."""

import ast
import math
import warnings
from dataclasses import dataclass
from typing import Any

MAX_LITERAL_CHARS = 20_000
RAISES = "raises "
"""A result is written as a literal (`2.5`) or as this prefix and an exception's name."""

_PARSE_ERRORS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError)
_CONSTRUCTORS: dict[str, Any] = {"set": set, "frozenset": frozenset, "float": float}


class NotLiteralError(ValueError):
    """The text is more than plain data."""


def parse_python(source: str | bytes) -> ast.Module | None:
    """The syntax tree, or None if the text is not Python. Bytes are decoded as Python would."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except _PARSE_ERRORS:
        return None


def parse_expression(source: str) -> ast.expr | None:
    """The syntax tree of one expression, or None."""
    match parse_python(source.strip()) if len(source) <= MAX_LITERAL_CHARS else None:
        case ast.Module(body=[ast.Expr(value=expression)]):
            return expression
    return None


def parse_literal(source: str | ast.expr) -> Any:
    """The value of a literal. `set()`, `frozenset({...})` and `float("inf")` count as literals."""
    node = parse_expression(source) if isinstance(source, str) else source
    if node is None:
        raise NotLiteralError("not a Python expression")
    try:
        return _value(node)
    except _PARSE_ERRORS as error:
        raise NotLiteralError(str(error)) from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant():
            if node.value is Ellipsis:
                raise ValueError("an ellipsis stands for something left out")
            return node.value
        case ast.List(elts=items):
            return [_value(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item) for item in items)
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _CONSTRUCTORS:
            return _CONSTRUCTORS[name](*map(_value, args))
    return ast.literal_eval(node)


def render_literal(value: Any) -> str:
    """Python source for plain data. The same value always gives the same text."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str):
        return _render_string(value)
    if isinstance(value, list):
        return f"[{', '.join(map(render_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(render_literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{render_literal(k)}: {render_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, frozenset):
        return f"frozenset({render_literal(set(value))})"
    if isinstance(value, set):
        items = sorted(map(render_literal, value), key=lambda text: (len(text), text))
        return "{" + ", ".join(items) + "}" if items else "set()"
    return repr(value)


def _render_string(text: str) -> str:
    """Double quotes where they need no escaping, as formatters write them."""
    source = repr(text)
    return f'"{source[1:-1]}"' if '"' not in text and source[0] == "'" else source


@dataclass(frozen=True, eq=False)
class Call:
    """A named function applied to literals. `str(call)` is its one canonical spelling."""

    function: str
    args: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        named = (f"{name}={render_literal(value)}" for name, value in self.keywords)
        return f"{self.function}({', '.join([*map(render_literal, self.args), *named])})"

    @property
    def values(self) -> tuple[Any, ...]:
        """Every argument, positional ones first."""
        return (*self.args, *(value for _, value in self.keywords))

    def with_value(self, index: int, value: Any) -> "Call":
        """This call with one of its `values` replaced."""
        values = [*self.values[:index], value, *self.values[index + 1 :]]
        count = len(self.args)
        names = (name for name, _ in self.keywords)
        return Call(self.function, tuple(values[:count]), tuple(zip(names, values[count:], strict=True)))


def parse_call(source: str | ast.expr) -> Call | None:
    """The call that the text spells, or None if it is anything but a name applied to literals."""
    node = parse_expression(source) if isinstance(source, str) else source
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        return None
    if node.func.id in _CONSTRUCTORS or not all(keyword.arg for keyword in node.keywords):
        return None
    try:
        args = tuple(parse_literal(arg) for arg in node.args)
        keywords = tuple((str(keyword.arg), parse_literal(keyword.value)) for keyword in node.keywords)
    except NotLiteralError:
        return None
    return Call(node.func.id, args, keywords)
