"""Walk a file for the places worth mutating, and say which part of the module holds each."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.frameworks.mutating import Part
from testgen.frameworks.python.mutants.exempt import Exempt
from testgen.frameworks.python.syntax import Function, last_name, lines_of

_PURE = frozenset({"compile", "frozenset", "set", "tuple", "list", "dict", "range", "maketrans", "split"})
_BLIND_DECORATORS = frozenset({"staticmethod", "classmethod"})
"""Others may read a function's defaults when it is defined."""


@dataclass(frozen=True)
class Site:
    statement: range = range(0)
    """A change here can make a difference only if one of these lines runs."""
    part: Part | None = None
    owner: str = ""


def walk(tree: ast.Module, exempt: Exempt) -> Iterator[tuple[ast.AST, Site]]:
    constants = _constants(tree)
    pending: list[tuple[ast.AST, Site]] = [(node, Site(part=constants.get(node))) for node in tree.body]
    while pending:
        node, site = pending.pop()
        if node in exempt:
            continue
        if isinstance(node, ast.stmt):
            site = replace(site, statement=lines_of(node))
        if not exempt.is_guard(node):
            yield node, site
        if site.part is None and isinstance(node, Function):
            pending += _within_function(node, site)
        elif site.part is None and isinstance(node, ast.ClassDef):
            pending += [(child, replace(site, owner=node.name)) for child in exempt.children(node)]
        else:
            pending += [(child, site) for child in exempt.children(node)]


def _within_function(node: Function, site: Site) -> Iterator[tuple[ast.AST, Site]]:
    body = range(lines_of(node.body[0]).start, site.statement.stop)
    part = Part("body", node.name, site.owner, site.statement, frozenset(body))
    yield from ((statement, replace(site, part=part)) for statement in node.body)
    yield from ((decorator, site) for decorator in node.decorator_list)
    unread = all(last_name(decorator) in _BLIND_DECORATORS for decorator in node.decorator_list)
    for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
        swappable = unread and isinstance(default, ast.Constant)
        yield default, Site(body, replace(part, kind="default")) if swappable else site


def _constants(tree: ast.Module) -> dict[ast.stmt, Part]:
    """Names that are bound once, to a value that can be worked out again without side effects."""
    stores: Counter[str] = Counter()
    reads: defaultdict[str, set[int]] = defaultdict(set)
    for name in (node for node in ast.walk(tree) if isinstance(node, ast.Name)):
        if isinstance(name.ctx, ast.Load):
            reads[name.id].add(name.lineno)
        else:
            stores[name.id] += 1
    found: dict[ast.stmt, Part] = {}
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=target)]) | ast.AnnAssign(target=ast.Name(id=target)):
                if (
                    stores[target] == 1
                    and node.value
                    and not node.col_offset
                    and _is_pure(node.value, stores)
                ):
                    found[node] = Part("constant", target, "", lines_of(node), frozenset(reads[target]))
    return found


def _is_pure(value: ast.expr, stores: Counter[str]) -> bool:
    return not any(
        (isinstance(node, ast.Call) and last_name(node.func) not in _PURE)
        or (isinstance(node, ast.Name) and stores[node.id] > 1)
        for node in ast.walk(value)
    )
