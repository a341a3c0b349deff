"""Make mutants: copies of a source file with one small mistake each, and the formatting kept."""

import ast
import bisect
import importlib.util
import io
import re
import tokenize
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from testgen.errors import InputError
from testgen.files import MAX_TEXT_BYTES
from testgen.runner import Swap
from testgen.vetting.mutant_edits import Edit, Editor

_CONTEXT = 3
_NO_BEHAVIOUR = frozenset({"annotation", "returns", "type_params", "msg", "cause"})
_REPORTING = re.compile(
    r"(_*(log|logger|logging)\.(debug|info|warning|error|exception|critical)|(warnings\.)?warn)$", re.I
)
_DECLARATIONS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "getLogger"})
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Function:
    """An outermost function or method."""

    name: str
    owner: str
    lines: range
    """From its first decorator to its end."""
    body: range


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    statement: range = field(repr=False)
    """The mutant can make a difference only if one of these lines runs."""
    function: Function | None = field(repr=False)
    """The function whose body holds the change, if any."""
    edit: Edit = field(repr=False)
    original: Editor = field(repr=False, compare=False)
    encoding: str = field(repr=False)

    @property
    def description(self) -> str:
        return self.edit.description

    def content(self) -> bytes:
        """The whole mutated file."""
        return self._changed(1, len(self.original.line_starts) - 1).encode(self.encoding)

    def swap(self) -> Swap | None:
        """The mutated function alone, on its own lines and under its class's name."""
        if not self.function:
            return None
        first = self.function.lines.start
        text = self._changed(first, self.function.lines[-1])
        header = f"class {self.function.owner}:" if self.function.owner else "if True:"
        above = "\n" * (first - 2) + f"{header}\n" if text[0] in " \t" else "\n" * (first - 1)
        return Swap(first, self.function.name, above + text)

    @cached_property
    def diff(self) -> str:
        """A unified diff against the original."""
        import difflib

        starts, source = self.original.line_starts, self.original.source
        first = max(1, self.line - _CONTEXT)
        last = min(len(starts) - 1, bisect.bisect(starts, self.edit.end) + _CONTEXT)
        old = source[starts[first - 1] : starts[last]].decode().removesuffix("\n").split("\n")
        new = self._changed(first, last).removesuffix("\n").split("\n")
        lines = list(difflib.unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", lineterm=""))
        shifted = (_shift(line, first - 1) if line.startswith("@@") else line for line in lines)
        return "\n".join(shifted) + "\n"

    def _changed(self, first: int, last: int) -> str:
        starts, source, edit = self.original.line_starts, self.original.source, self.edit
        return (
            source[starts[first - 1] : edit.start].decode()
            + edit.text
            + source[edit.end : starts[last]].decode()
        )


def make_mutants(content: bytes, path: str, lines: Collection[int] | None = None) -> list[Mutant]:
    """Every mutant of a Python file, or those on some lines, in the order of the source."""
    text, encoding, tree = _parse(content, path)
    editor = Editor(text.encode())
    mutants: dict[tuple[int, int, str], Mutant] = {}
    for node, place in _walk(tree):
        for edit in editor.edits(node):
            line = bisect.bisect(editor.line_starts, edit.start)
            if lines is None or line in lines:
                mutant = Mutant(path, line, place.statement, place.function, edit, editor, encoding)
                mutants.setdefault((edit.start, edit.end, edit.text), mutant)
    return [mutants[key] for key in sorted(mutants)]


def _parse(content: bytes, path: str) -> tuple[str, str, ast.Module]:
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES:,} bytes. Split it.")
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        text = importlib.util.decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            return text, encoding, ast.parse(text, path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{path}: cannot be read as Python ({error}). Correct it, or name another file."
        ) from None


@dataclass(frozen=True)
class _Place:
    statement: range = range(0)
    function: Function | None = None
    owner: str = ""


def _walk(tree: ast.Module) -> Iterator[tuple[ast.AST, _Place]]:
    pending: list[tuple[ast.AST, _Place]] = [(tree, _Place())]
    while pending:
        node, place = pending.pop()
        if _is_exempt(node):
            continue
        if isinstance(node, ast.stmt):
            place = replace(place, statement=_lines(node))
        yield node, place
        for name, value in ast.iter_fields(node):
            if _has_behaviour(node, name):
                inner = _inside(node, place) if name == "body" else place
                children = value if isinstance(value, list) else [value]
                pending += [(child, inner) for child in children if isinstance(child, ast.AST)]


def _inside(node: ast.AST, place: _Place) -> _Place:
    if place.function is None and isinstance(node, ast.ClassDef):
        return replace(place, owner=node.name)
    if place.function is None and isinstance(node, _FUNCTIONS):
        lines = _lines(node)
        return replace(
            place, function=Function(node.name, place.owner, lines, range(node.body[0].lineno, lines.stop))
        )
    return place


def _lines(node: ast.stmt) -> range:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])
    return range(first, (node.end_lineno or first) + 1)


def _has_behaviour(node: ast.AST, field_name: str) -> bool:
    """Annotations and the wording of errors are not what tests are for."""
    return field_name not in _NO_BEHAVIOUR and not isinstance(node, ast.Raise | ast.JoinedStr)


def _is_exempt(node: ast.AST) -> bool:
    """Docstrings, logging, declarations for type checkers, and module metadata such as `__all__`."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Compare(left=ast.Name(id="__name__")):
            return True
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return bool(_REPORTING.match(name))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))):
            return bool(_REPORTING.match(f"{_last_name(owner)}.{method}"))
        case ast.Call(func=function):
            return _last_name(function) in _DECLARATIONS
        case ast.If(test=test):
            return _last_name(test) == "TYPE_CHECKING"
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name.startswith("__") and name.endswith("__")
    return False


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _shift(header: str, offset: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + offset), header)
