"""The functions of a Python file: where they are, what they use, and the file without their bodies."""

import ast
import importlib.util
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from testgen.frameworks.python.syntax import Function, Import, is_docstring, lines_of
from testgen.generation.modules import bound_names
from testgen.support.calls import parse_python
from testgen.support.errors import InputError
from testgen.support.files import read_bytes
from testgen.tasks.layout import inside


@dataclass(frozen=True)
class FunctionDefinition:
    name: str
    """`median`, or `Cart.total`."""
    node: Function
    owner: ast.ClassDef | None

    @property
    def lines(self) -> range:
        return lines_of(self.node)

    @property
    def docstring(self) -> str:
        return ast.get_docstring(self.node) or ""

    @property
    def uses(self) -> set[str]:
        return _names_in(self.node)


@dataclass(frozen=True)
class Module:
    source: str
    tree: ast.Module

    @cached_property
    def functions(self) -> list[FunctionDefinition]:
        """Functions and methods. One that is nested in a function is part of its body."""
        return list(_functions(self.tree.body, None, ""))

    @property
    def imported(self) -> set[str]:
        return {name for node in self.tree.body if isinstance(node, Import) for name in bound_names(node)}

    def touching(self, lines: Collection[int]) -> list[FunctionDefinition]:
        """The functions that hold one of the lines, or use a constant that does."""
        assignments = (node for node in self.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
        constants = {
            name for node in assignments if _overlaps(lines_of(node), lines) for name in bound_names(node)
        }
        return [f for f in self.functions if _overlaps(f.lines, lines) or f.uses & constants]

    def reached_from(self, names: Collection[str]) -> list[FunctionDefinition]:
        """The functions that code which uses these names may call, however indirectly."""
        known, reached = set(names), dict[int, FunctionDefinition]()
        while new := [f for f in self.functions if f.node.lineno not in reached and _is_called(f, known)]:
            reached |= {function.node.lineno: function for function in new}
            known |= {name for function in new for name in function.uses}
        return list(reached.values())

    def run_on_import(self) -> list[FunctionDefinition]:
        return self.reached_from(set(_called_on_import(self.tree.body)))

    def statements(self) -> Iterator[range]:
        """For each statement that can run, the lines that are its own and not those of a block in it."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.stmt) and not _is_inert(node):
                inner = [child.lineno for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)]
                yield range(node.lineno, max(node.lineno + 1, min(inner, default=lines_of(node).stop)))

    def without_bodies(self, functions: Collection[FunctionDefinition]) -> str:
        """Each keeps its signature and docstring. Its comments go too, since they describe the code."""
        lines = self.source.split("\n")
        for function in sorted(functions, key=lambda f: -f.lines.start):
            indent = lines[function.node.lineno - 1][: function.node.col_offset]
            after = function.lines[-1]
            while after < len(lines) and lines[after].startswith((f"{indent} ", f"{indent}\t")):
                after += 1
            lines[function.lines.start - 1 : after] = [_stub(function, indent)]
        return "\n".join(lines)


def read_module(root: Path, path: str) -> Module | None:
    """None for anything but a Python file of the project that parses."""
    if not path.endswith(".py") or inside(root, path) != path or not (root / path).is_file():
        return None
    try:
        return parse_module(importlib.util.decode_source(read_bytes(root / path)))
    except (InputError, SyntaxError, ValueError):
        return None


def parse_module(source: str) -> Module | None:
    tree = parse_python(source)
    return Module(source, tree) if tree else None


def skeleton(functions: Sequence[FunctionDefinition]) -> str:
    """Just these functions, with no bodies, each method under its class."""
    blocks = []
    for owner, members in groupby(functions, key=lambda function: function.owner):
        stubs = [_stub(function, "    " if owner else "") for function in members]
        if owner:
            docstring = [f"    {line}".rstrip() for line in _docstring_lines(ast.get_docstring(owner) or "")]
            stubs[0] = "\n".join([f"class {owner.name}:", *docstring, stubs[0]])
        blocks += stubs
    return "\n\n".join(blocks)


def _stub(function: FunctionDefinition, indent: str) -> str:
    node, step = function.node, "\t" if "\t" in indent else "    "
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    generics = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
    header = f"{keyword} {node.name}{f'[{generics}]' if generics else ''}({ast.unparse(node.args)}){returns}:"
    body = [*_docstring_lines(function.docstring), "raise NotImplementedError"]
    lines = [*(f"@{ast.unparse(d)}" for d in node.decorator_list), header, *(step + line for line in body)]
    return "\n".join((indent + line).rstrip() for line in lines)


def _docstring_lines(text: str) -> list[str]:
    if not text:
        return []
    quotes = next((q for q in ('"""', "'''") if q not in text and text.replace("\n", "").isprintable()), None)
    raw = "r" if "\\" in text else ""
    return f"{raw}{quotes}{text}\n{quotes}".split("\n") if quotes else [repr(text)]


def _names_in(node: ast.AST) -> set[str]:
    named = (part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))
    return {part.id if isinstance(part, ast.Name) else part.attr for part in named}


def _functions(
    body: Sequence[ast.AST], owner: ast.ClassDef | None, prefix: str
) -> Iterator[FunctionDefinition]:
    for node in body:
        if isinstance(node, Function):
            yield FunctionDefinition(prefix + node.name, node, owner)
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
            yield from _functions(list(ast.iter_child_nodes(node)), owner, prefix)


def _is_called(function: FunctionDefinition, names: Collection[str]) -> bool:
    is_special = function.node.name.startswith("__") and function.owner and function.owner.name in names
    return function.node.name in names or bool(is_special)


def _called_on_import(body: Sequence[ast.stmt]) -> Iterator[str]:
    for node in body:
        for decorator in getattr(node, "decorator_list", ()):
            yield from _names_in(decorator)
        if isinstance(node, ast.ClassDef):
            yield from _called_on_import(node.body)
        elif not isinstance(node, Function) and "__name__" not in _names_in(node):
            calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
            yield from (name for call in calls for name in _names_in(call.func))


def _is_inert(node: ast.stmt) -> bool:
    is_declaration = isinstance(node, ast.AnnAssign) and node.value is None
    return is_docstring(node) or is_declaration or isinstance(node, ast.Global | ast.Nonlocal | ast.Try)


def _overlaps(span: range, lines: Collection[int]) -> bool:
    return any(line in lines for line in span)
