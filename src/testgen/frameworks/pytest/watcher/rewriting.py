"""Compile test files so that they say when a test's body ends, and show what they compare.

This comes after pytest's own rewriting, so that messages and line numbers stay as they were.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Union

BODY, SEEN = "@body", "@seen"
"""Builtins with names that no source can spell."""

_Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
# Any other decorator may swallow a failure on purpose, or run the test in another process.
_TRANSPARENT = re.compile(r"(?:\w+\.)*(?:mark\.(?!forked)\w+|given|settings|example|patch(?:\.\w+)?)(?:\(|$)")
_COMPARES = re.compile(r"assert\w*|isclose|allclose|eq")


def watch_bodies(tree: ast.Module, path: str) -> set[str]:
    """Wrap each test's body. Gives the tests that cannot pass unless it runs to its end."""
    strict = set()
    for name, function in dict(_tests(tree.body, f"{path}::")).items():
        start = int(ast.get_docstring(function) is not None)
        watcher = _call(BODY, ast.copy_location(ast.Constant(name), function))
        body = function.body[start:] or [ast.copy_location(ast.Pass(), function)]
        function.body[start:] = [ast.copy_location(ast.With([ast.withitem(watcher, None)], body), function)]
        if all(_TRANSPARENT.match(ast.unparse(decorator)) for decorator in function.decorator_list):
            strict.add(name)
    return strict


def watch_comparisons(tree: ast.Module) -> None:
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Compare) and not _is_identity_or_pytests_own(node):
            node.left, node.comparators = _seen(node.left), list(map(_seen, node.comparators))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            node.left, node.right = _seen(node.left), _seen(node.right)
        elif isinstance(node, ast.Call) and _COMPARES.fullmatch(_name(node.func)):
            node.args = list(map(_seen, node.args))


def _tests(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, _Function]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _tests(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name.startswith("test"):
            yield prefix + node.name, node


def _is_identity_or_pytests_own(node: ast.Compare) -> bool:
    right = node.comparators[0]
    if isinstance(right, ast.Call) and _name(right.func) == "locals":
        return True
    return all(isinstance(operator, (ast.Is, ast.IsNot)) for operator in node.ops)


def _name(node: ast.expr) -> str:
    return str(getattr(node, "attr", "") or getattr(node, "id", ""))


def _seen(node: ast.expr) -> ast.expr:
    return node if isinstance(node, (ast.Constant, ast.Starred)) else _call(SEEN, node)


def _call(name: str, argument: ast.expr) -> ast.expr:
    """Placed by hand: `fix_missing_locations` would give pytest's own nodes an end before their start."""
    function = ast.copy_location(ast.Name(name, ast.Load()), argument)
    return ast.copy_location(ast.Call(function, [argument], []), argument)
