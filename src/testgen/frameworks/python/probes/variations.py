"""Vary a slice by one literal, operator or keyword argument."""

import ast
import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from testgen.frameworks.python.probes.slices import Slice
from testgen.support.calls import NotLiteralError, parse_literal, parse_python, render_literal
from testgen.support.turns import in_turn

_MAX_TEXT = 60
_MAX_BOUNDARIES = 8
_NUMERAL = re.compile(r"-?\d{1,15}(\.\d{1,8})?")
_CENTS = (5, 25, 50, 30, 99)
"""A common percentage of a price that ends so is exactly half a cent, where ways of rounding part."""
_OTHER_OPERATOR: dict[type, type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
}
_NAME = re.compile(r"(?P<test>.+?)\[probe (?P<number>\d{1,3})(?:, (?P<edit>\d{1,4}[=:].+))?\]", re.S)


def variations(piece: Slice, boundaries: Sequence[Any] = ()) -> Iterator[Slice]:
    """Each place gets its first change before any gets a second. `boundaries` are constants of the code under test."""
    sites = list(enumerate(_sites(piece.body)))[::-1]
    edits = ([f"{index}{edit}" for edit in _edits(node, boundaries)] for index, node in sites)
    for edit in in_turn(edits):
        if varied := _edited(piece, edit):
            yield varied


def source_of(name: str) -> str:
    """The test that a slice of this name was cut from, or "" if it is no slice's name."""
    return match["test"] if (match := _NAME.fullmatch(name)) else ""


def named(name: str, slices: Sequence[Slice]) -> Slice | None:
    """Make a slice again from those of its test. A name can bring in a literal, and no other code."""
    match = _NAME.fullmatch(name)
    piece = next((piece for piece in slices if match and piece.number == int(match["number"])), None)
    return _edited(piece, match["edit"]) if piece and match and match["edit"] else piece


def constants_in(source: bytes, lines: Iterable[int]) -> list[Any]:
    """The numbers and short strings on these lines of a module."""
    wanted, nodes = set(lines), ast.walk(parse_python(source) or ast.Pass())
    values = (node.value for node in nodes if isinstance(node, ast.Constant) and node.lineno in wanted)
    return [
        v for v in values if type(v) in (int, float) or (type(v) is str and 0 < len(v) < 20 and " " not in v)
    ]


def _sites(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """In the order of the source. A key or an index only picks out what is there, and a class is no input."""
    for node in nodes:
        if isinstance(node, ast.Subscript):
            yield from _sites([node.value])
        elif not isinstance(node, ast.ClassDef | ast.JoinedStr | ast.pattern):
            yield from _sites(node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node))
            yield from [node] if _edits(node, ()) else []


def _edits(node: ast.AST, boundaries: Sequence[Any]) -> list[str]:
    match node:
        case ast.Constant(value=value):
            others = dict.fromkeys(map(render_literal, _other_values(value, boundaries)))
            return [f"={text}" for text in others if text != render_literal(value)]
        case ast.BinOp(op=operator) if type(operator) in _OTHER_OPERATOR:
            return [":operator", ":swapped"]
        case ast.List(elts=items, ctx=ast.Load()) | ast.Tuple(elts=items, ctx=ast.Load()) if items:
            return [":empty", ":doubled", *([":first", ":reversed"] if items[1:] else [])]
        case ast.Dict(keys=[_, *_]):
            return [":empty"]
        case ast.Call(keywords=keywords):
            return [f":without {keyword.arg}" for keyword in keywords if keyword.arg]
    return []


def _other_values(value: Any, boundaries: Sequence[Any]) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return (
            [type(value)(n) for n in _other_numbers(Decimal(str(value)), boundaries)]
            if abs(value) < 1e15
            else []
        )
    if not isinstance(value, str) or len(value) > _MAX_TEXT:
        return []
    if _NUMERAL.fullmatch(value):
        return [*map(str, _other_numbers(Decimal(value), boundaries)), ""]
    words = [each for each in boundaries if isinstance(each, str) and not _NUMERAL.fullmatch(each)]
    return ["", value.swapcase(), *words[:_MAX_BOUNDARIES], f" {value} ", value + "x", None]


def _other_numbers(number: Decimal, boundaries: Sequence[Any]) -> list[Decimal]:
    """Written with as many decimal places as the number, so that a price stays a price."""
    is_whole = int(number.as_tuple().exponent) >= 0
    step = Decimal(1) if is_whole else Decimal("0.01")
    numerals = (str(each) for each in boundaries if _NUMERAL.fullmatch(str(each)))
    edges = [Decimal(each) for each in dict.fromkeys(numerals) if not is_whole or "." not in each]
    edges = sorted(edges, key=lambda edge: abs(edge - number))[:_MAX_BOUNDARIES]
    odd = [number // 1 + cents * step for cents in _CENTS] if not is_whole or number >= 100 else []
    near = [edge + offset for offset in (0 * step, -step, step) for edge in edges]
    plain = [0 * number, number + step, number - step, 2 * number]
    return list(in_turn([odd, near, plain]))


def _edited(piece: Slice, edit: str) -> Slice | None:
    index, how = re.split(r"(?=[=:])", edit, maxsplit=1)
    body = copy.deepcopy(piece.body)
    sites = list(_sites(body))
    node = sites[int(index)] if int(index) < len(sites) else None
    if isinstance(node, ast.Constant) and how.startswith("="):
        try:
            value = parse_literal(how[1:])
        except NotLiteralError:
            return None
        # As an operand, a negative constant needs the brackets that only its parsed form gets.
        body = (
            _Replacing(node, ast.parse(render_literal(value), mode="eval").body)
            .visit(ast.Module(list(body), []))
            .body
        )
    elif node is None or how not in _edits(node, ()):
        return None
    else:
        _change(node, how[1:])
    return replace(piece, body=body, edit=edit)


def _change(node: ast.AST, how: str) -> None:
    match node:
        case ast.BinOp() if how == "operator":
            node.op = _OTHER_OPERATOR[type(node.op)]()
        case ast.BinOp():
            node.left, node.right = node.right, node.left
        case ast.List(elts=items) | ast.Tuple(elts=items):
            choices = {
                "empty": [],
                "doubled": [*items, items[0]],
                "first": items[:1],
                "reversed": items[::-1],
            }
            node.elts = choices[how]
        case ast.Dict():
            node.keys, node.values = [], []
        case ast.Call():
            node.keywords = [keyword for keyword in node.keywords if f"without {keyword.arg}" != how]


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.Constant, new: ast.expr) -> None:
        self._old, self._new = old, new

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._new if node is self._old else node
