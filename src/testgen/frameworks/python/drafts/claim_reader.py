"""Recognise the claims that a draft's test function makes."""

import ast
import copy
from collections.abc import Mapping
from dataclasses import dataclass

from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.syntax import Function, name_of
from testgen.support.calls import (
    MAX_LITERAL_CHARS,
    RAISES,
    NotLiteralError,
    parse_call,
    parse_literal,
    render_literal,
)
from testgen.tasks.records import Comparison


@dataclass(frozen=True)
class Claims:
    found: tuple[Claim, ...] = ()
    complete: bool = False
    """The test checks these and nothing else."""


class _Substitute(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id, node)


class ClaimReader:
    """Follows a test line by line, for as long as it only names literals and asserts on calls."""

    def __init__(self, functions: Mapping[str, str], values: Mapping[str, ast.expr]) -> None:
        """`functions` maps the draft's spelling of each function (`solution.median`) to its name."""
        self._functions = functions
        self._values = dict(values)

    def read(self, function: Function) -> Claims:
        found: list[Claim] = []
        complete = True
        for statement in function.body:
            if self._is_preparation(statement):
                continue
            if claim := self._claim(statement):
                found.append(claim)
                # `match=` checks the message too, which a claim does not record.
                complete &= "match=" not in ast.unparse(statement)
                continue
            complete = False
            if not isinstance(statement, ast.Assert):
                break  # it may have changed a value in a way that we cannot follow
        return Claims(tuple(found), complete and bool(found))

    def _is_preparation(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(value=ast.Constant()) | ast.Import() | ast.ImportFrom():
                return True
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self._values[name] = self._expand(value)
                short = len(ast.unparse(self._values[name])) <= MAX_LITERAL_CHARS
                return short and bool(_literal(self._values[name]) or self._call(self._values[name]))
        return False

    def _expand(self, node: ast.expr) -> ast.expr:
        if not self._values:
            return node
        expanded: ast.expr = _Substitute(self._values).visit(copy.deepcopy(node))
        return expanded

    def _claim(self, statement: ast.stmt) -> Claim | None:
        match statement:
            case ast.Assert(test=test):
                return self._assertion(self._expand(test))
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="assertEqual"), args=[left, right])):
                return self._equality(self._expand(left), self._expand(right))
            case ast.With(
                items=[ast.withitem(context_expr=ast.Call(func=manager, args=[error]))],
                body=[ast.Expr(value=value)],
            ) if name_of(manager) in ("raises", "assertRaises"):
                call, name = self._call(self._expand(value)), name_of(self._expand(error))
                return Claim(call, RAISES + name) if call and name else None
        return None

    def _assertion(self, test: ast.expr) -> Claim | None:
        match test:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
                return self._equality(left, right)
            case ast.UnaryOp(op=ast.Not(), operand=operand) if call := self._call(operand):
                return Claim(call, "False", "truth")
        call = self._call(test)
        return Claim(call, "True", "truth") if call else None

    def _equality(self, left: ast.expr, right: ast.expr) -> Claim | None:
        for actual, expected in ((left, right), (right, left)):
            comparison: Comparison = "equal"
            match actual, expected:
                case _, ast.Call(func=wrapper, args=[value], keywords=[]) if name_of(wrapper) == "approx":
                    expected = value
                case (
                    ast.Call(func=ast.Name(id="set"), args=[inner]),
                    ast.Call(func=ast.Name(id="set"), args=[value]) | (ast.Set() as value),
                ):
                    actual, expected, comparison = inner, value, "unordered"
            call, result = self._call(actual), _literal(expected)
            if call and result:
                return Claim(call, result, comparison)
        return None

    def _call(self, node: ast.expr) -> str | None:
        if not isinstance(node, ast.Call) or not (name := self._functions.get(ast.unparse(node.func))):
            return None
        call = parse_call(ast.Call(ast.Name(name), _unpacked(node.args), node.keywords))
        return str(call) if call else None


def _unpacked(args: list[ast.expr]) -> list[ast.expr]:
    match args:
        case [ast.Starred(value=ast.Tuple(elts=items) | ast.List(elts=items))]:
            return items
    return args


def _literal(node: ast.expr) -> str | None:
    try:
        return render_literal(parse_literal(node))
    except (NotLiteralError, ValueError):  # ValueError: an integer too long to print
        return None
