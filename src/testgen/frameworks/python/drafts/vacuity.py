"""Tell from its source that a test cannot fail."""

import ast
import re
from collections.abc import Iterator, Mapping

from testgen.frameworks.python.syntax import Function, name_of

UNFILLED = "it is not filled in"
_CHECKING_CALL = re.compile(r"assert|check|expect|verify|raises|warns|fail|validate|fnmatch", re.I)
_SWALLOWS_ASSERTS = {"", "AssertionError", "Exception", "BaseException"}


def why_vacuous(test: Function, helpers: Mapping[str, Function]) -> str:
    """Why this test says nothing about any solution, or "" if it may."""
    nodes = list(reachable(test, helpers))
    if any(isinstance(node, ast.Constant) and str(node.value).startswith("unfilled: ") for node in nodes):
        return UNFILLED
    swallowed = {id(inner) for node in nodes if _swallows(node) for inner in _tried(node)}
    checks = [node for node in nodes if _is_check(node)]
    if not checks:
        return "it cannot fail: it asserts nothing"
    if all(id(node) in swallowed or _always_holds(node) for node in checks):
        return "it cannot fail: its assertions hold whatever the solution does"
    return ""


def reachable(test: Function, helpers: Mapping[str, Function]) -> Iterator[ast.AST]:
    """Every node of a test, and of the draft's helpers and fixtures that it uses."""
    pending, seen = [test], {test.name}
    while pending:
        for node in ast.walk(pending.pop()):
            yield node
            name = name_of(node)
            if name in helpers and name not in seen:
                seen.add(name)
                pending.append(helpers[name])


def _is_check(node: ast.AST) -> bool:
    match node:
        case ast.Assert() | ast.Raise():
            return True
        case ast.Expr(value=ast.Call() as call) | ast.withitem(context_expr=ast.Call() as call):
            strict = any(keyword.arg == "check" for keyword in call.keywords)
            return strict or bool(_CHECKING_CALL.search(name_of(call.func)))
    return False


def _swallows(node: ast.AST) -> bool:
    return isinstance(node, ast.Try) and any(
        name_of(handler.type or handler) in _SWALLOWS_ASSERTS
        and not isinstance(handler.type, ast.Tuple)
        and not any(map(_is_check, ast.walk(handler)))
        for handler in node.handlers
    )


def _tried(node: ast.AST) -> Iterator[ast.AST]:
    for statement in getattr(node, "body", ()):
        yield from ast.walk(statement)


def _always_holds(node: ast.AST) -> bool:
    match node:
        case ast.Assert(test=test):
            return _always_holds(test)
        case ast.Constant(value=value):
            return bool(value)
        case ast.Tuple(elts=items):  # assert (x == 1, "message")
            return bool(items)
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(map(_always_holds, values))
        case ast.Compare(left=ast.Call(func=ast.Name(id="len")), ops=[ast.GtE()], comparators=[right]):
            return ast.unparse(right) == "0"
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            return ast.dump(left) == ast.dump(right)
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, ast.Name(id="object")]):
            return True
    return False
