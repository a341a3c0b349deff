"""Show a large module briefly, and merge a model's changed definitions back into it."""

import ast
import builtins
import re
import sys
from collections.abc import Sequence

from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.syntax import Function, Import, bound_name, is_docstring, is_future, lines_of
from testgen.support.calls import parse_python
from testgen.tasks.functions import Definition

_USUAL_ORIGINS = {
    **dict.fromkeys(("Counter", "OrderedDict", "defaultdict", "deque"), "collections"),
    **dict.fromkeys(("chain", "combinations", "groupby", "permutations"), "itertools"),
    **dict.fromkeys(("Any", "Dict", "List", "Optional", "Set", "Tuple", "Union"), "typing"),
    "Decimal": "decimal",
    "Path": "pathlib",
    "reduce": "functools",
}


def outline(source: str, description: str) -> str:
    """The module, with `...` for the body of each function that the description does not name."""
    tree, words = parse_python(source), set(re.findall(r"\w+", description))
    if tree is None:
        return source
    lines = source.split("\n")
    named = [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name in words]
    members = [m for node in tree.body if isinstance(node, ast.ClassDef) for m in node.body]
    kept = [m for node in named for m in node.body if isinstance(m, Function) and m.name == "__init__"]
    functions = [n for n in (*tree.body, *members) if isinstance(n, Function) and n not in kept]
    for node in sorted(functions, key=lambda node: -node.lineno):
        first = node.body[0]
        if node.name not in words and not lines[first.lineno - 1][: first.col_offset].strip():
            lines[first.lineno - 1 : node.end_lineno] = [" " * first.col_offset + "..."]
    return "\n".join(lines)


def merge_definitions(module: str, changes: str) -> str:
    """The module with these definitions in place of its own, or added. Classes merge method by method."""
    old, new = parse_python(module), parse_python(changes)
    if old is None or new is None or not old.body:
        return changes
    edits = Edits(module)
    present = {ast.dump(node) for node in old.body}
    fresh = [node for node in new.body if ast.dump(node) not in present and not is_docstring(node)]
    imports = [node for node in fresh if isinstance(node, Import) and not is_future(node)]
    edits.insert_lines(_after_opening(old), "".join(f"{ast.unparse(node)}\n" for node in imports))
    _merge(edits, old.body, [node for node in fresh if not isinstance(node, Import)], changes.split("\n"))
    return edits.apply()


def bound_names(node: ast.stmt) -> list[str]:
    """The names that a statement defines."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Assign(targets=targets):
            return [n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name) and _stores(n)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return list(map(bound_name, aliases))
    return []


def unbound_names(tree: ast.Module) -> set[str]:
    """Names that are used and defined nowhere."""
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and _stores(node)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {name for node in nodes if isinstance(node, ast.stmt) for name in bound_names(node)}
    return used - bound


def forgotten_imports(tree: ast.Module) -> list[str]:
    """Imports of the standard library that the code plainly meant to have."""
    names = sorted(unbound_names(tree) - set(dir(builtins)))
    owners = {ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    modules = [name for name in names if name in owners and name in {*sys.stdlib_module_names, "pytest"}]
    others = [f"from {_USUAL_ORIGINS[name]} import {name}" for name in names if name in _USUAL_ORIGINS]
    return [*(f"import {name}" for name in modules), *others]


def text_of(node: ast.stmt, lines: Sequence[str]) -> str:
    """A statement's whole lines, with its decorators."""
    return "\n".join(lines[lines_of(node).start - 1 : node.end_lineno])


def _merge(edits: Edits, old: list[ast.stmt], new: list[ast.stmt], lines: Sequence[str]) -> None:
    known = {_key(node): node for node in old if _key(node)}
    indent = edits.indent_of(old[0])
    guard = next((node for node in old if _is_main_guard(node)), None)
    end = guard.lineno if guard else (old[-1].end_lineno or 0) + 1
    for position, node in enumerate(new):
        before = known.get(_key(node))
        if isinstance(before, ast.ClassDef) and isinstance(node, ast.ClassDef):
            _merge(edits, before.body, [m for m in node.body if not isinstance(m, ast.Expr)], lines)
        elif not (before and _is_elided(node)):
            text = re.sub(rf"(?m)^[ \t]{{{node.col_offset}}}", indent, text_of(node, lines))
            # What is new goes above the next thing that changes, which may need it as the module loads.
            anchor = before or next((known[_key(n)] for n in new[position:] if _key(n) in known), None)
            movable = anchor and (before or not isinstance(node, Definition))
            edits.insert_lines(edits.first_line(anchor) if anchor and movable else end, f"\n{text}\n\n")
            if before:
                edits.delete(before)


def _key(node: ast.stmt) -> tuple[str, ...]:
    """A property's setter, and an overload, share a name with another definition."""
    if _is_main_guard(node):
        return ("__main__",)
    marks = [ast.unparse(d) for d in getattr(node, "decorator_list", ())]
    variants = [mark for mark in marks if mark.endswith((".setter", ".deleter", "overload"))]
    return () if isinstance(node, Import) else (*bound_names(node), *variants)


def _after_opening(tree: ast.Module) -> int:
    first = next((node for node in tree.body if not (is_docstring(node) or is_future(node))), None)
    opening = tree.body[: tree.body.index(first)] if first else tree.body
    return (opening[-1].end_lineno or 0) + 1 if opening else 1


def _is_elided(node: ast.stmt) -> bool:
    return isinstance(node, Function) and all(map(is_docstring, node.body))


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _stores(node: ast.Name) -> bool:
    return not isinstance(node.ctx, ast.Load)
