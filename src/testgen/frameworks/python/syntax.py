"""Small facts about Python's syntax trees, for all that reads or edits source."""

import ast
from collections.abc import Iterator, Sequence
from itertools import accumulate

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Located = ast.stmt | ast.expr | ast.keyword | ast.arg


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
    line = lines_of(node).start
    while line > 1 and lines[line - 2].lstrip().startswith("#"):
        line -= 1
    return line


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def lines_of(node: ast.stmt) -> range:
    """A statement's line numbers, with those of its decorators."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


class Offsets:
    """Where nodes lie in a file's UTF-8 form. The parser counts columns in bytes."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.line_starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]

    def start(self, node: Located) -> int:
        return self.line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: Located) -> int:
        return self.line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)

    def text_of(self, node: Located) -> str:
        return self.data[self.start(node) : self.end(node)].decode()
