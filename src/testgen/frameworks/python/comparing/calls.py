"""A probe as data: a call, and perhaps more calls on what it gives. Arguments are literals or further calls."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from testgen.support.calls import parse_python

Arguments = tuple[tuple[str, Any], ...]
"""Each with its keyword, or with "" if it goes by position."""
Path = tuple[int, ...]
"""The way to one value within a probe."""


@dataclass(frozen=True, eq=False)
class Call:
    target: str
    """`module:Qualified.name`, or `.name` for a method of what the probe's first call gave."""
    arguments: Arguments | None = ()
    """None for what is only named, such as a property."""


@dataclass(frozen=True, eq=False)
class OneOf:
    """A value that has only these alternatives, such as a member of an enumeration."""

    value: Any
    options: tuple[Any, ...]


Probe = tuple[Call, ...]


def as_code(probe: Probe) -> str:
    """The steps, as `inside/calling.py` takes them."""
    made = (
        "None" if step.arguments is None else "lambda: ({}, {})".format(*_packed(step.arguments))
        for step in probe
    )
    return "[" + ", ".join(f"({step.target!r}, {make})" for step, make in zip(probe, made, strict=True)) + "]"


def _packed(arguments: Arguments) -> tuple[str, str]:
    """As a list and a dictionary, which compile whatever the names and their order."""
    positional, named = [value for name, value in arguments if not name], {n: v for n, v in arguments if n}
    return spell(positional, is_code=True), spell(named, is_code=True)


def as_text(probe: Probe) -> str:
    """For a person to read."""
    steps = [spell(step) for step in probe]
    if not any(step.startswith(".") for step in steps):
        return "; ".join(steps)
    if len(steps) == 2:
        return "".join(steps)
    return "; ".join([f"it = {steps[0]}", *(f"it{step}" for step in steps[1:])])


def short_name(target: str) -> str:
    return target.rpartition(":")[2].lstrip(".")


def size(probe: Probe) -> tuple[int, str]:
    """Orders probes from the easiest to read."""
    text = as_text(probe)
    return len(text), text


def spell(value: Any, *, is_code: bool = False) -> str:
    match value:
        case Call(target, arguments) if is_code:
            return f"find({target!r})" + (
                "" if arguments is None else "(*{}, **{})".format(*_packed(arguments))
            )
        case Call(target, arguments):
            name = target.rpartition(":")[2] or f"import {target[:-1]}"
            given = (f"{keyword}{'=' * bool(keyword)}{spell(each)}" for keyword, each in arguments or ())
            return name if arguments is None else f"{name}({', '.join(given)})"
        case OneOf():
            return spell(value.value, is_code=is_code)
        case Decimal():
            return spell(Call("decimal:Decimal", (("", str(value)),)), is_code=is_code)
        case dict():
            pairs = (f"{spell(k, is_code=is_code)}: {spell(v, is_code=is_code)}" for k, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list() | tuple() | set():
            items = ", ".join(spell(item, is_code=is_code) for item in _parts(value))
            if isinstance(value, set):
                return f"{{{items}}}" if value else "set()"
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return repr(value)


def read_value(text: str) -> list[Any]:
    """The value that `inside/noting.py` spelled, or none. The text passed through untrusted code, and is never run."""
    with suppress(ValueError, TypeError, ArithmeticError, RecursionError):
        match parse_python(text):
            case ast.Module([ast.Expr(node)]):
                return [_read(node)]
    return []


def _read(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("_"), [ast.Constant(str(target))]):
            return Call(target, None)
        case ast.Call(ast.Name("one_of"), [first, *options]):
            return OneOf(_read(first), tuple(map(_read, options)))
        case ast.Call(ast.Call(_, [ast.Constant("decimal:Decimal")]), [ast.Constant(str(digits))]):
            return (
                Decimal(digits) if Decimal(digits).is_finite() else Call("decimal:Decimal", (("", digits),))
            )
        case ast.Call(ast.Call(_, [ast.Constant(str(target))]), positional, named):
            arguments = [
                *(("", each) for each in positional),
                *((each.arg or "", each.value) for each in named),
            ]
            return Call(target, tuple((name, _read(each)) for name, each in arguments))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)](map(_read, items))
        case ast.Dict(keys, values):
            return {_read(key): _read(value) for key, value in zip(keys, values, strict=True) if key}
    return ast.literal_eval(node)


def places(probe: Probe) -> Iterator[tuple[Path, str, Any]]:
    """Every value in a probe, outer ones first, each with a name for its role that other probes share."""
    waiting: list[tuple[Path, str, Any]] = [((number,), "", step) for number, step in enumerate(probe)]
    for path, role, value in waiting:
        if path[1:]:
            yield path, role, value
        for number, part in enumerate(_parts(value)):
            waiting.append(((*path, number), _role(value, role, number), part))


def _role(whole: Any, role: str, number: int) -> str:
    if isinstance(whole, Call) and whole.arguments:
        return f"{whole.target}({whole.arguments[number][0] or number})"
    if isinstance(whole, dict):
        return f"{role}[{spell([*whole][number])}]"
    return f"{role}[{number if isinstance(whole, tuple) else ''}]"


def with_value(whole: Any, path: Path, value: Any) -> Any:
    """A probe, or a value, with another value at one place."""
    if not path:
        return value
    parts = _parts(whole)
    parts[path[0]] = with_value(parts[path[0]], path[1:], value)
    if isinstance(whole, Call):
        return replace(whole, arguments=tuple(zip((n for n, _ in whole.arguments or ()), parts, strict=True)))
    if isinstance(whole, set) and isinstance(parts[path[0]], list | dict | set):
        return whole
    return dict(zip(whole, parts, strict=True)) if isinstance(whole, dict) else type(whole)(parts)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Call):
        return [argument for _, argument in value.arguments or ()]
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, set):
        return sorted(value, key=spell)
    return list(value) if isinstance(value, list | tuple) else []
