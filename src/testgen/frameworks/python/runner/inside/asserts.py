"""Compile a test file for the direct path, so that a failed comparison shows its two sides."""

from __future__ import annotations

import ast
import functools
import reprlib
from types import CodeType

from .parameters import require

EXPLAIN = "@explain"
"""Like the temporaries below, a name that no source can spell."""

_OPERATORS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = _brief.maxlong = 200
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = 20
_brief.maxlevel = 3


@functools.lru_cache(maxsize=64)
def compile_tests(source: bytes, path: str) -> CodeType:
    tree = ast.parse(source, path)
    _rewrite(tree, source.splitlines())
    return compile(tree, path, "exec", dont_inherit=True)


def explain(left: object, operator: str, right: object) -> str:
    try:
        return f"assert {_brief.repr(left)} {operator} {_brief.repr(right)}"
    except Exception:
        return f"assert {type(left).__name__} {operator} {type(right).__name__}"


def _rewrite(node: ast.AST, lines: list[bytes]) -> None:
    for field in _BLOCKS:
        block = getattr(node, field, [])
        rewritten: list[ast.AST] = []
        for statement in block:
            _rewrite(statement, lines)
            bare = isinstance(statement, ast.Assert) and statement.msg is None
            rewritten += _explained(statement, lines) if bare else [statement]
        block[:] = rewritten


def _explained(statement: ast.Assert, lines: list[bytes]) -> list[ast.stmt]:
    test = statement.test
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        # Whether a value `is` a literal depends on how the file was compiled.
        require(not isinstance(test.ops[0], (ast.Is, ast.IsNot)) or _has_identity(test.comparators[0]))
        left, right = ast.Name("@left", ast.Load()), ast.Name("@right", ast.Load())
        operator = ast.Constant(_OPERATORS[type(test.ops[0])])
        message = ast.Call(ast.Name(EXPLAIN, ast.Load()), [left, operator, right], [])
        statements: list[ast.stmt] = [
            ast.Assign([ast.Name("@left", ast.Store())], test.left),
            ast.Assign([ast.Name("@right", ast.Store())], test.comparators[0]),
            ast.Assert(ast.Compare(left, test.ops, [right]), message),
            ast.Delete([ast.Name("@left", ast.Del()), ast.Name("@right", ast.Del())]),
        ]
    else:
        text = lines[statement.lineno - 1].strip().decode(errors="replace")
        statements = [ast.Assert(test, ast.Constant(text))]
    return [ast.fix_missing_locations(ast.copy_location(new, statement)) for new in statements]


def _has_identity(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return node.value is None or isinstance(node.value, bool)
    return not isinstance(node, (ast.UnaryOp, ast.BinOp, ast.Tuple))
