"""Walk a file for the places worth mutating, and say which part of the module holds each."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

_NO_BEHAVIOUR = frozenset({"annotation", "returns", "type_params", "msg", "cause"})
_REPORTING = re.compile(
    r"(_*(log|logger|logging)\.(debug|info|warning|error|exception|critical)|(warnings\.)?warn)$",
    re.IGNORECASE,
)
_DECLARATIONS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "getLogger"})
_PURE = frozenset({"compile", "frozenset", "set", "tuple", "list", "dict", "range", "maketrans", "split"})
_BLIND_DECORATORS = frozenset({"staticmethod", "classmethod"})
"""Others may read a function's defaults when it is defined."""

Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Part:
    """An outermost function or a module's constant: what can be replaced once the module is loaded."""

    kind: Literal["body", "default", "constant"]
    name: str
    owner: str
    """The class, for a method."""
    lines: range
    uses: frozenset[int]
    """The part has been put to use once one of these lines has run."""


@dataclass(frozen=True)
class Site:
    statement: range = range(0)
    """A change here can make a difference only if one of these lines runs."""
    part: Part | None = None
    owner: str = ""


def walk(tree: ast.Module) -> Iterator[tuple[ast.AST, Site]]:
    constants = _constants(tree)
    pending: list[tuple[ast.AST, Site]] = [(node, Site(part=constants.get(node))) for node in tree.body]
    while pending:
        node, site = pending.pop()
        if _is_exempt(node):
            continue
        if isinstance(node, ast.stmt):
            site = replace(site, statement=_lines(node))
        yield node, site
        if site.part is None and isinstance(node, Definition):
            pending += _within_function(node, site)
        elif site.part is None and isinstance(node, ast.ClassDef):
            pending += [(child, replace(site, owner=node.name)) for child in _children(node)]
        else:
            pending += [(child, site) for child in _children(node)]


def _children(node: ast.AST) -> Iterator[ast.AST]:
    """Annotations and the wording of errors are not what tests are for."""
    for name, value in () if isinstance(node, ast.Raise | ast.JoinedStr) else ast.iter_fields(node):
        if name not in _NO_BEHAVIOUR:
            yield from (
                child
                for child in (value if isinstance(value, list) else [value])
                if isinstance(child, ast.AST)
            )


def _within_function(node: Definition, site: Site) -> Iterator[tuple[ast.AST, Site]]:
    body = range(_lines(node.body[0]).start, site.statement.stop)
    part = Part("body", node.name, site.owner, site.statement, frozenset(body))
    yield from ((statement, replace(site, part=part)) for statement in node.body)
    yield from ((decorator, site) for decorator in node.decorator_list)
    unread = all(_last_name(decorator) in _BLIND_DECORATORS for decorator in node.decorator_list)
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
                    found[node] = Part("constant", target, "", _lines(node), frozenset(reads[target]))
    return found


def _is_pure(value: ast.expr, stores: Counter[str]) -> bool:
    return not any(
        (isinstance(node, ast.Call) and _last_name(node.func) not in _PURE)
        or (isinstance(node, ast.Name) and stores[node.id] > 1)
        for node in ast.walk(value)
    )


def _lines(node: ast.stmt) -> range:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])
    return range(first, (node.end_lineno or first) + 1)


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
