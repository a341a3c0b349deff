"""What a Python file defines, by name, so that two versions of it can be set side by side."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from testgen.frameworks.python.syntax import Function, Import, bound_name, is_docstring, last_name, name_of
from testgen.frameworks.python.watching.files import PythonFile

TOP_LEVEL = "<top level>"
"""The name of the statements that define nothing, as those of a script."""
Kind = Literal["function", "class", "value", "import"]


@dataclass(frozen=True)
class Parameter:
    name: str
    """With its stars, if it takes any number."""
    annotation: ast.expr | None = None
    default: ast.expr | None = None
    is_keyword_only: bool = False
    is_positional_only: bool = False

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.name.startswith("*")


@dataclass(eq=False)
class Definition:
    path: str
    name: str
    """Such as `Cart.total`."""
    kind: Kind
    nodes: list[ast.stmt] = field(default_factory=list)
    """A property has one for its setter too, and a value one for each statement that builds it."""

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_public(self) -> bool:
        return not any(part.startswith("_") and not part.endswith("__") for part in self.name.split("."))

    @cached_property
    def decorators(self) -> set[str]:
        return {last_name(each) for node in self.nodes for each in getattr(node, "decorator_list", ())}

    @property
    def is_property(self) -> bool:
        return any(name.endswith("property") for name in self.decorators)

    @property
    def has_receiver(self) -> bool:
        is_of_the_class = self.own_name == "__new__" or self.decorators & {"staticmethod", "classmethod"}
        return bool(self.owner) and not is_of_the_class

    @cached_property
    def code(self) -> list[ast.AST]:
        """What runs, without docstrings and annotations. For a class, only its heading and the order of its fields."""
        node = self.nodes[-1]
        if isinstance(node, ast.ClassDef):
            fields = [each.target for each in node.body if isinstance(each, ast.AnnAssign)]
            return [*node.bases, *node.keywords, *node.decorator_list, *fields]
        return [_Bare().visit(copy.deepcopy(node)) for node in self.nodes]

    @cached_property
    def digest(self) -> str:
        if self.kind == "import":
            return repr([(getattr(n, "module", ""), *_imported(n, self.own_name)) for n in self.nodes])
        return repr([ast.dump(node) for node in self.code])

    @cached_property
    def mentions(self) -> set[str]:
        if self.kind == "import":
            return {name for node in self.nodes for name in _imported(node, self.own_name)}
        inner = (each for node in self.nodes for each in ast.walk(node))
        return {name_of(each) for each in inner if not isinstance(each, ast.arg)} - {""}

    @property
    def builds(self) -> set[str]:
        """The names that it assigns or adds to."""
        inner = (each for node in self.nodes for each in ast.walk(node) if isinstance(each, ast.stmt))
        return {name for each in inner for name in _built(each)}

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Of a function, without its receiver. Of a class, its fields."""
        node = self.nodes[0 if self.is_property else -1]
        if isinstance(node, ast.ClassDef):
            fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
            return [Parameter(name_of(each.target), each.annotation, each.value) for each in fields]
        found = parameters_of(node) if isinstance(node, Function) else []
        is_bound = bool(self.owner and found) and "staticmethod" not in self.decorators
        return found[is_bound and not found[0].name.startswith("*") :]


def parameters_of(function: Function) -> list[Parameter]:
    spec = function.args
    ordered = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(ordered) - len(spec.defaults)), *spec.defaults]
    return [
        *(
            Parameter(each.arg, each.annotation, default, is_positional_only=each in spec.posonlyargs)
            for each, default in zip(ordered, defaults, strict=True)
        ),
        *([Parameter(f"*{spec.vararg.arg}", spec.vararg.annotation)] if spec.vararg else []),
        *(
            Parameter(each.arg, each.annotation, default, is_keyword_only=True)
            for each, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        ),
        *([Parameter(f"**{spec.kwarg.arg}")] if spec.kwarg else []),
    ]


def definitions_in(file: PythonFile) -> list[Definition]:
    found: dict[str, Definition] = {}
    for name, kind, node in _bindings(file.tree.body, ""):
        known = found.setdefault(name, Definition(file.path, name, kind))
        if known.kind == "import" and kind != "import":  # a fallback for what may not be installed
            known.kind, known.nodes = kind, []
        if kind == known.kind:
            known.nodes.append(node)
        else:  # such as `cached = cache(cached)`
            found.setdefault(f"{name}=", Definition(file.path, name + "=", "value")).nodes.append(node)
    return list(found.values())


def _bindings(body: Sequence[ast.stmt], prefix: str) -> Iterator[tuple[str, Kind, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, "class", node
            yield from _bindings(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, Function):
            yield prefix + node.name, "function", node
        elif isinstance(node, Import):
            yield from ((prefix + bound_name(alias), "import", node) for alias in node.names)
        elif isinstance(node, ast.If | ast.Try) and _defines(node):
            if isinstance(node, ast.If) and name_of(node.test) != "TYPE_CHECKING":
                yield prefix + TOP_LEVEL, "value", ast.copy_location(ast.Expr(node.test), node)
            handlers = (each for handler in getattr(node, "handlers", ()) for each in handler.body)
            yield from _bindings([*node.body, *handlers, *node.orelse], prefix)
        elif not is_docstring(node) and not isinstance(node, ast.Pass):
            yield from ((prefix + name, "value", node) for name in _built(node) or [TOP_LEVEL])


def _defines(node: ast.stmt) -> bool:
    is_main = isinstance(node, ast.If) and "__main__" in ast.dump(node.test)
    return not is_main and any(isinstance(each, Function | ast.ClassDef | Import) for each in ast.walk(node))


def _built(node: ast.stmt) -> list[str]:
    """The names that a statement assigns, or whose values it adds to."""
    match node:
        case ast.Assign(targets=targets):
            roots = [each for target in targets for each in getattr(target, "elts", [target])]
        case ast.AnnAssign(target=root) | ast.AugAssign(target=root):
            roots = [root]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as root))):
            roots = [root]
        case ast.For(body=body):
            return [name for each in body for name in _built(each)]
        case _:
            return []
    return [
        next((each.id for each in ast.walk(root) if isinstance(each, ast.Name)), TOP_LEVEL) for root in roots
    ]


def _imported(node: ast.stmt, name: str) -> list[str]:
    return [alias.name for alias in getattr(node, "names", ()) if bound_name(alias) == name]


class _Bare(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, Function):
            node.returns, node.body = None, [each for each in node.body if not is_docstring(each)]
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.Constant):
            node.kind = None
        elif isinstance(node, ast.AnnAssign):
            node = ast.Assign([node.target], node.value or ast.Constant(...))
        return self.generic_visit(node)
