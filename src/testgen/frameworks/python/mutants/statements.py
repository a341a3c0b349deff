"""List the statements of a file, so that those which a change touches can be told from formatting and moves."""

import ast
import hashlib
from collections.abc import Iterator

from testgen.frameworks.mutating import Mutant, SourceFile, Statement
from testgen.frameworks.python.mutants.edits import Editor
from testgen.frameworks.python.mutants.exempt import Exempt
from testgen.frameworks.python.mutants.sites import walk
from testgen.frameworks.python.syntax import Definition, Import, last_name, lines_of

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_NEVER_MEANT_TO_RUN = frozenset({"NotImplementedError", "AssertionError", "NotImplemented"})
_LOGIC = (ast.If, ast.IfExp, ast.ExceptHandler, ast.match_case, ast.Constant)
_NO_COVER = b"no cover"


def find_statements(file: SourceFile, tree: ast.Module) -> list[Statement]:
    exempt, editor = Exempt(tree, file), Editor(file.text)
    sites = dict(walk(tree, exempt))

    def spell(node: ast.AST) -> str:
        """Without its blocks, and without what is never mutated."""
        if node in exempt:
            return ""
        if isinstance(node, ast.Raise):
            return f"raise {last_name(node.exc) if node.exc else ''}"
        plain = [value for name, value in ast.iter_fields(node) if name != "kind" and not _holds_nodes(value)]
        parts = ast.iter_child_nodes(node) if isinstance(node, ast.JoinedStr) else exempt.children(node)
        inner = (
            spell(part)
            for part in parts
            if not isinstance(part, ast.stmt | ast.excepthandler | ast.match_case)
        )
        return f"{type(node).__name__}{plain!a}({','.join(inner)})"

    def within(node: ast.AST, branch: str) -> Iterator[tuple[ast.stmt, str]]:
        """Each statement, spelt with the headers above it."""
        for block in _BLOCKS:
            for child in getattr(node, block, ()):
                if (
                    child in exempt
                    or not _is_expected(child, file)
                    or (block == "body" and exempt.is_guard(node))
                ):
                    continue
                spelt = f"{branch}/{block}/{spell(child)}"
                if isinstance(child, ast.stmt) and child in sites and _does_something(child):
                    yield child, spelt
                yield from within(child, _digest(spelt))

    found = list(within(tree, ""))
    functions: dict[object, str] = {}
    for node, spelt in found:
        holder = sites[node].part or node
        functions[holder] = _digest(functions.get(holder, "") + spelt)
    statements = []
    for node, spelt in found:
        site, start = sites[node], _start(node)
        trap = Mutant(file, editor.trap(start), site.statement, site.part) if start else None
        statements.append(
            Statement(_header(node), _digest(spelt), functions[site.part or node], trap, _logic(node, exempt))
        )
    return statements


def _logic(node: ast.AST, exempt: Exempt) -> int:
    if node in exempt or isinstance(node, ast.Raise):
        return 0
    own = len(node.values) - 1 if isinstance(node, ast.BoolOp) else isinstance(node, _LOGIC)
    return own + sum(_logic(part, exempt) for part in exempt.children(node) if not isinstance(part, ast.stmt))


def _holds_nodes(value: object) -> bool:
    values = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, ast.AST) for item in values)


def _does_something(node: ast.stmt) -> bool:
    if isinstance(node, ast.AnnAssign):
        return node.value is not None
    return not isinstance(node, ast.Pass | ast.Global | ast.Nonlocal | Import | ast.Try)


def _is_expected(node: ast.AST, file: SourceFile) -> bool:
    """Whether a test is expected to run it. Coverage tools leave the same things out."""
    match node:
        case ast.Raise(exc=ast.expr() as value) | ast.Return(value=ast.Name() as value):
            if last_name(value) in _NEVER_MEANT_TO_RUN:
                return False
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))) | ast.FunctionDef(name="__repr__"):
            return False
    line = getattr(node, "lineno", None)
    return line is None or _NO_COVER not in file.text[file.line_starts[line - 1] : file.line_starts[line]]


def _start(node: ast.stmt) -> ast.stmt | ast.expr | None:
    """What a trap takes the place of."""
    match node:
        case ast.If(test=first) | ast.While(test=first) | ast.For(iter=first) | ast.AsyncFor(iter=first):
            return first
        case ast.With(items=[item, *_]) | ast.AsyncWith(items=[item, *_]):
            return item.context_expr
        case ast.Match(subject=first):
            return first
    return None if hasattr(node, "body") else node


def _header(node: ast.stmt) -> range:
    lines = lines_of(node)
    if not hasattr(node, "body"):
        return lines
    inner = lines_of(node.body[0]).start if isinstance(node, Definition) else node.body[0].lineno
    return range(lines.start, max(inner, lines.start + 1))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
