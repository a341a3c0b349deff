"""Values that a parameter may take, from its annotation, its default and its use. Running them tells which fit."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from testgen.frameworks.python.comparing.calls import Call, OneOf, spell
from testgen.frameworks.python.comparing.definitions import Definition, Parameter
from testgen.frameworks.python.comparing.edits import Source
from testgen.frameworks.python.comparing.recording import arguments_for
from testgen.frameworks.python.syntax import Function, last_name, name_of
from testgen.support.calls import parse_python

_MAX_DEPTH, _MAX_USES = 3, 200
_USES = (
    ast.Assign,
    ast.AnnAssign,
    ast.Call,
    ast.Attribute,
    ast.Subscript,
    ast.For,
    ast.comprehension,
    ast.Compare,
)
_TEXT = "ab Cd"
_DATE, _TIME = (("", 2024), ("", 2), ("", 28)), (("", 12), ("", 30), ("", 0))
_BY_NAME: dict[str, Any] = {
    "int": 3,
    "float": 2.5,
    "str": _TEXT,
    "bool": True,
    "bytes": b"ab",
    "Decimal": Decimal("2.50"),
    "date": Call("datetime:date", _DATE),
    "datetime": Call("datetime:datetime", _DATE + _TIME),
    "time": Call("datetime:time", _TIME),
    "timedelta": Call("datetime:timedelta", (("days", 1), ("seconds", 30))),
}
_ANY: list[Any] = [
    3,
    [3, 1, 2],
    _TEXT,
    [_TEXT, "e"],
    [(_TEXT, 3), ("e", 1)],
    {"a": 3, "b": 1},
    [[3, 1], [2, 4]],
]
_SEQUENCES = ("list", "sequence", "iterable", "collection", "mutablesequence")
_MAPPINGS = ("dict", "mapping", "mutablemapping")
_OF_DATES = {"year", "month", "day", "weekday", "isoweekday", "isoformat", "strftime", "replace", "toordinal"}
_ROUNDING = ("round", "floor", "ceil", "trunc", "int")


class Guesser:
    def __init__(self, source: Source, modules: dict[str, str]) -> None:
        self._source, self.modules = source, modules
        self._likely: dict[tuple[Definition, str], list[Any]] = {}

    def target(self, callee: Definition) -> str:
        return f"{self.modules[callee.path]}:{callee.name}"

    def stated(self, parameter: Parameter, callee: Definition, depth: int = 0) -> list[Any]:
        """One value of each type that the code states for it."""
        found = self._of_type(parameter.annotation, callee.path, depth) if parameter.annotation else []
        if not found and parameter.default is not None:
            with suppress(ValueError, TypeError):
                default = ast.literal_eval(parameter.default)
                # `None` and an empty collection say too little of what else it takes.
                found = [default] if default or isinstance(default, int | float | str) else []
        return found

    def likely(self, parameter: Parameter, callee: Definition) -> list[Any]:
        """Values of several types, likeliest first."""
        key = callee, parameter.name.lstrip("*")
        if key not in self._likely:
            suggested = _Uses(self._scope(callee)).suggest({key[1]}, 0)
            found = [*suggested, *_ANY, _BY_NAME["date"], _BY_NAME["datetime"]]
            self._likely[key] = list({spell(value): value for value in found}.values())
        return self._likely[key]

    def may_be_none(self, parameter: Parameter, callee: Definition) -> bool:
        code = (each for node in callee.nodes for each in ast.walk(node)) if callee.kind == "function" else ()
        compared = ((each.left, each.comparators[0]) for each in code if isinstance(each, ast.Compare))
        return any(_text(left) == parameter.name and ast.unparse(right) == "None" for left, right in compared)

    def _scope(self, callee: Definition) -> list[ast.stmt]:
        """The code that may handle its arguments: itself and the helpers that it calls, or a class's methods."""
        if callee.kind == "class":
            near = sorted(self._source.members(callee), key=lambda each: each.own_name != "__init__")
        else:
            known = self._source.definitions.values()
            near = [
                callee,
                *(each for each in known if each.path == callee.path and each.own_name in callee.mentions),
            ]
        return [node for each in dict.fromkeys(near) if each.kind == "function" for node in each.nodes]

    def _of_type(self, node: ast.expr, path: str, depth: int) -> list[Any]:
        if depth > _MAX_DEPTH:
            return []
        match node:
            case ast.Constant(None):
                return [None]
            case ast.Constant(str(text)):
                body = getattr(parse_python(text), "body", ())
                return [
                    v for e in body if isinstance(e, ast.Expr) for v in self._of_type(e.value, path, depth)
                ]
            case ast.BinOp(left, ast.BitOr(), right):
                return self._union([left, right], path, depth)
            case ast.Subscript(base, inner):
                return self._generic(last_name(base).lower(), getattr(inner, "elts", [inner]), path, depth)
        name = name_of(node)
        if kind := self._source.class_named(name, path):
            return self._instances(kind, depth + 1)
        alias = self._source.definitions.get((path, name))
        if alias and alias.kind == "value" and (value := getattr(alias.nodes[0], "value", None)):
            return self._of_type(value, path, depth + 1)
        return [_BY_NAME[name]] if name in _BY_NAME else []

    def _union(self, nodes: Sequence[ast.expr], path: str, depth: int) -> list[Any]:
        found = [value for node in nodes for value in self._of_type(node, path, depth)]
        return sorted(found, key=lambda value: value is None) if any(v is not None for v in found) else []

    def _generic(self, base: str, inner: Sequence[ast.expr], path: str, depth: int) -> list[Any]:
        if base in ("optional", "union", "annotated"):
            members = (
                [*inner, ast.Constant(None)]
                if base == "optional"
                else inner[: 1 if base == "annotated" else None]
            )
            return self._union(members, path, depth)
        if base == "literal":
            options = tuple(each.value for each in inner if isinstance(each, ast.Constant))
            return [OneOf(option, options) for option in options[:1]]
        is_open = base == "tuple" and ast.unparse(inner[-1]) == "..." if inner else False
        parts = [self._of_type(each, path, depth) for each in (inner[:1] if is_open else inner)]
        if not parts or not all(parts):
            return []
        if base in _SEQUENCES or is_open:
            return [(tuple if is_open else list)([item, item]) for item in parts[0][:2]]
        with suppress(TypeError):
            if base in _MAPPINGS and parts[1:]:
                return [{parts[0][0]: item} for item in parts[1][:2]]
            if base in ("set", "frozenset", "abstractset"):
                return [{parts[0][0]}]
        return [tuple(part[0] for part in parts)] if base == "tuple" else []

    def _instances(self, kind: Definition, depth: int) -> list[Any]:
        bases = {last_name(b) for each in self._source.lineage(kind) for b in vars(each.nodes[-1])["bases"]}
        if any(base.endswith(("Enum", "Flag", "Choices")) for base in bases):
            members = [each for each in self._source.members(kind) if each.kind == "value" and each.is_public]
            options = tuple(Call(self.target(each), None) for each in members)
            return [OneOf(option, options) for option in options[:1]]
        parameters, values = self._source.parameters(kind), {}
        for each in parameters:
            if stated := self.stated(each, kind, depth) or (
                self.likely(each, kind) if each.is_required else []
            ):
                values[each.name] = stated[0]
        if "TypedDict" in bases:
            return [values]
        named = [each for each in parameters if not each.name.startswith("*")]
        return [Call(self.target(kind), arguments_for(named, values))]


class _Uses:
    """What some code does with a value, under any of the names that it gives it."""

    def __init__(self, scope: Sequence[ast.stmt]) -> None:
        self._nodes = list(
            islice((n for node in scope for n in ast.walk(node) if isinstance(n, _USES)), _MAX_USES)
        )
        self._functions = {node.name: node for node in scope if isinstance(node, Function)}

    def suggest(self, names: set[str], depth: int) -> list[Any]:
        names = self._with_aliases(names)
        found: list[Any] = []
        if depth < _MAX_DEPTH:
            found += [*self._records(names, depth + 1), *self._collections(names, depth + 1)]
        attributes = {n.attr for n in self._nodes if isinstance(n, ast.Attribute) and _text(n.value) in names}
        for sample in (_TEXT, [3, 1, 2], {"a": 3, "b": 1}, {3, 1}, _BY_NAME["Decimal"]):
            found = [sample, *found] if attributes and attributes <= {*dir(sample)} and not found else found
        if attributes and not found and depth < _MAX_DEPTH:
            fields = (
                (name, self._one({f"{n}.{name}" for n in names}, depth + 1))
                for name in sorted(attributes)[:8]
            )
            found += [_BY_NAME["date"], Call("types:SimpleNamespace", tuple(fields))][
                not attributes <= _OF_DATES :
            ]
        return found + list(self._scalars(names))

    def _one(self, names: set[str], depth: int) -> Any:
        return next(iter(self.suggest(names, depth)), 3)

    def _with_aliases(self, names: set[str]) -> set[str]:
        names = set(names)
        for node in self._nodes * 2:
            match node:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    inner = value.values[0] if isinstance(value, ast.BoolOp) else _unwrapped(value)
                    names |= {_text(target)} if _text(inner) in names else set()
                case ast.Call(function, arguments) if helper := self._functions.get(name_of(function)):
                    parameters = [each.arg for each in helper.args.args if each.arg not in ("self", "cls")]
                    names |= {
                        p for p, given in zip(parameters, arguments, strict=False) if _text(given) in names
                    }
        return names - {""}

    def _records(self, names: set[str], depth: int) -> list[Any]:
        fields: dict[str, set[str]] = {}
        for node in self._nodes:
            match node:
                case ast.Subscript(whole, ast.Constant(str(key))) | ast.Call(
                    ast.Attribute(whole, "get"), [ast.Constant(str(key)), *_]
                ) if _text(whole) in names:
                    fields.setdefault(key, set()).add(_text(node))
        return [{key: self._one(uses, depth) for key, uses in fields.items()}] if fields else []

    def _collections(self, names: set[str], depth: int) -> list[Any]:
        items: set[str] = set()
        for node in self._nodes:
            match node:
                case ast.For(target, whole) | ast.comprehension(target, whole) if (
                    _text(_unwrapped(whole)) in names
                ):
                    if not isinstance(target, ast.Tuple):
                        items.add(_text(target))
                    elif last_name(whole) == "enumerate":
                        items.add(_text(target.elts[-1]))
                    else:
                        return [[tuple(self._one({_text(each)}, depth) for each in target.elts)] * 2]
                case ast.Subscript(whole, index) if _text(whole) in names and not isinstance(
                    index, ast.Slice
                ):
                    items.add(_text(node))
        item = self._one(items, depth) if items else None
        return [] if item is None else [[3, 1, 2] if item == 3 else [item, item]]

    def _scalars(self, names: set[str]) -> Iterator[Any]:
        for node in self._nodes:
            match node:
                case ast.Compare(left, _, others) if names & {_text(each) for each in (left, *others)}:
                    operands = [each for side in (left, *others) for each in getattr(side, "elts", [side])]
                    yield from [
                        each.value for each in operands if isinstance(each, ast.Constant) and each.value
                    ][:1]
                case ast.Call(ast.Name("isinstance"), [first, kinds]) if _text(first) in names:
                    yield from (_BY_NAME[name] for name in map(name_of, ast.walk(kinds)) if name in _BY_NAME)
                case ast.Call(function, [first, *_]) if (
                    _text(first) in names and name_of(function) in _ROUNDING
                ):
                    yield from (3, 2.5)


def _unwrapped(node: ast.expr) -> ast.expr:
    """`items` for `sorted(items)`."""
    match node:
        case ast.Call(ast.Name("list" | "sorted" | "reversed" | "enumerate" | "tuple" | "iter"), [first, *_]):
            return first
    return node


def _text(node: ast.expr) -> str:
    if "_text" not in vars(node):  # the same nodes are asked for again and again
        is_a_use = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        vars(node)["_text"] = ast.unparse(node) if is_a_use else ""
    return str(vars(node)["_text"])
