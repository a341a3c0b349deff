"""Read a value as people write it: Python or JSON, in backticks or bold, with typographic marks."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from testgen.support.calls import NotLiteralError, parse_expression, parse_literal
from testgen.tasks.markup import STRING, after_brackets

Tree = TypeVar("Tree", bound=ast.AST)

_MAX_DEPTH = 50
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_TYPOGRAPHY = re.compile(rf"{STRING}|[−\u00a0]")
_ATOM = re.compile(
    rf"[rb]?(?:{STRING})|(?i:true|false|null|none)\b|(?P<opener>(?:set|frozenset|float)?\(|[\[{{])"
    r"|[-+−]?(?:0[xob][\da-fA-F]+|(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?j?)(?!\w)"
)
_OPENING = re.compile(r"[ \t\u00a0]*+(\*\*|)(`{1,2}|)")


@dataclass(frozen=True)
class Value:
    """A literal, its spelling, and the position after it and its markup."""

    value: Any
    source: str
    end: int


class _Respelling(ast.NodeTransformer):
    def __init__(self, modules: Collection[str]) -> None:
        self._modules = modules

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_word = node.id.lower() in _WORDS and isinstance(node.ctx, ast.Load)
        return ast.Constant(_WORDS[node.id.lower()]) if is_word else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node.value) in self._modules:
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)


def as_python(tree: Tree | None, modules: Collection[str] = ()) -> Tree | None:
    """The tree with `true` and `null` as Python's constants, and the given modules' names unqualified."""
    if tree is None or _is_too_deep(tree):
        return None
    return cast(Tree, _Respelling(modules).visit(tree))


def _is_too_deep(tree: ast.AST) -> bool:
    level = [tree]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


def expression(source: str, modules: Collection[str] = ()) -> ast.expr | None:
    """The syntax tree, with `true`, `null`, curly quotes and minus signs read as Python's."""
    return as_python(parse_expression(_TYPOGRAPHY.sub(_plain, source)), modules)


def _plain(match: re.Match[str]) -> str:
    mark = match[0]
    if mark[0] in "“‘":
        return repr(mark[1:-1])
    return {"−": "-", "\u00a0": " "}.get(mark, mark)


def literal(source: str, end: int = 0) -> Value | None:
    """The value that the whole of `source` spells."""
    source = source.strip()
    if (node := expression(source)) is None:
        return None
    try:
        value = parse_literal(node)
    except NotLiteralError:
        return None
    # `("a")` may be a string or a tuple that lacks its comma.
    if source.startswith("(") and not isinstance(value, tuple | complex):
        return None
    return Value(value, source, end)


def read_value(text: str, position: int) -> Value | None:
    """The value that starts at `position`, whatever follows it."""
    opening = _OPENING.match(text, position)
    assert opening  # every part of the pattern is optional
    start, closing = opening.end(), opening[2] + opening[1]
    if opening[2]:
        end = text.find(opening[2], start, start + 2_000)
    elif atom := _ATOM.match(text, start):
        end = (after_brackets(text, atom.end() - 1) or -1) if atom["opener"] else atom.end()
    else:
        return None
    if end < 0:
        return None
    return literal(
        text[start:end], end + (len(closing) if text.startswith(closing, end) else len(opening[2]))
    )


def holds_float(value: Any) -> bool:
    """Whether there is a float anywhere in the value that could be compared loosely."""
    if isinstance(value, dict):
        return any(map(holds_float, value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_float, value))
    return isinstance(value, float)
