"""Make test files show what they compare, and make changed source start the watcher before it runs."""

import ast
import re
from collections.abc import Iterator

from testgen.frameworks.python.syntax import is_future
from testgen.frameworks.python.watching.files import Edit, PythonFile

_SITES = "__watched__"
_COMPARES = re.compile(r"assert\w*|isclose|allclose|eq")
_NEVER_RIGGED = (ast.Constant, ast.Starred, ast.GeneratorExp, ast.Lambda, ast.JoinedStr)


def watched_source(file: PythonFile, folder: str) -> bytes:
    """`folder` holds the watcher."""
    watch = _watch(file, folder)
    return file.edited([_first(file, watch)], f"\n\n{watch}.look_around()\n")


def watched_tests(file: PythonFile, folder: str) -> bytes:
    watch = _watch(file, folder)
    edits = [_first(file, f"{_SITES} = {watch}.sites"), *_operands(file)]
    return file.edited(edits, f"\n\n{watch}.loaded({file.path!a}, globals())\n")


def _watch(file: PythonFile, folder: str) -> str:
    way = "/.." * (file.path.count("/") + 1) + f"/{folder}/start.py"
    return f"__import__('runpy').run_path(__import__('os').path.abspath(__file__ + {way!a}))['watch']"


def _first(file: PythonFile, statement: str) -> Edit:
    """Put a statement before all others that may have one before them, on a line that is already there."""
    body = file.tree.body
    lead = body[: ast.get_docstring(file.tree) is not None]
    lead += filter(is_future, body)
    if lead:
        return file.end(lead[-1]), file.end(lead[-1]), f"; {statement}"
    if not body:
        return len(file.text.encode()), len(file.text.encode()), f"\n{statement}"
    if not hasattr(body[0], "body") and not isinstance(body[0], ast.Match):
        return file.start(body[0]), file.start(body[0]), f"{statement}; "
    start = file.line_start(min(node.lineno for node in [body[0], *getattr(body[0], "decorator_list", [])]))
    return start, start, f"{statement}\n"


def _operands(file: PythonFile) -> Iterator[Edit]:
    """Outer operands come first, so they open first where two begin at one place."""
    waiting: list[ast.AST] = [file.tree]
    for node in waiting:
        if not isinstance(node, ast.JoinedStr | ast.pattern):
            waiting += ast.iter_child_nodes(node)
        for operand in _compared(node):
            if not isinstance(operand, _NEVER_RIGGED):
                start, end = file.start(operand), file.end(operand)
                yield start, start, f"({_SITES}[{f'{file.path}:{start}:{end}'!a}](("
                yield end, end, ")))"


def _compared(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(ops=operators) if not all(isinstance(op, ast.Is | ast.IsNot) for op in operators):
            return [node.left, *node.comparators]
        case ast.BinOp(op=ast.Sub()):
            return [node.left, node.right]
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if _COMPARES.fullmatch(name):
            return [*node.args, *(keyword.value for keyword in node.keywords)]
        case ast.Expr(value=ast.Call(args=arguments)) | ast.Assert(test=ast.Call(args=arguments)):
            return arguments  # a helper may do the comparing
    return []
