"""Small facts about Python's syntax trees, for all that reads or edits source."""

import ast
from collections.abc import Iterator, Sequence

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def name_of(node: ast.AST) -> str:
    """The name that a node mentions, or ""."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
            return name
    return ""


def last_name(node: ast.expr) -> str:
    """`skip` for both `pytest.mark.skip` and `pytest.mark.skip("why")`."""
    return last_name(node.func) if isinstance(node, ast.Call) else name_of(node)


def bound_name(alias: ast.alias) -> str:
    return (alias.asname or alias.name).partition(".")[0]


def functions_in(body: Sequence[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods, each named as in a test's id: `TestParser::test_empty`."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, Function):
            yield prefix + node.name, node


def first_line(node: ast.stmt, lines: Sequence[str]) -> int:
    """Where a statement starts. A definition's decorators count, and the comments right above it."""
    if not isinstance(node, Definition):
        return node.lineno
    line = min(part.lineno for part in (node, *node.decorator_list))
    while line > 1 and lines[line - 2].lstrip().startswith("#"):
        line -= 1
    return line


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
