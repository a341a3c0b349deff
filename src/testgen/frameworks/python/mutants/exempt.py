"""What is never mutated: logging, type expressions, metadata and lines marked `no mutate`.

A name counts by what the file binds it to. Its spelling matters only where the file does not say.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from testgen.frameworks.mutating import SourceFile
from testgen.frameworks.python.syntax import Definition, Function, last_name

_LOGGING = re.compile(
    r"(logging|structlog|loguru|logbook|logfire|syslog|absl\.logging|twisted\.logger|celery\.utils\.log)\b"
    r"|warnings\.warn|traceback\.print_|(.*\.)?get_?(task_)?logger\(",
    re.IGNORECASE,
)
_LEVELS = frozenset({"debug", "info", "warning", "warn", "exception", "critical"})
_LOGGER_METHODS = _LEVELS | {"error", "fatal", "log", "trace", "success", "msg", "isEnabledFor", "setLevel"}
_LOGGER_NAME = re.compile(r"(?i:(^|_)(log|logger|logging)s?(_|\d*$))|[a-z]Log(ger)?$")
_TYPING = re.compile(r"(typing|typing_extensions|collections\.abc)\.(?!(NamedTuple|TypedDict|get_\w+)\b)")
_TYPING_NAMES = frozenset(
    {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAlias", "TYPE_CHECKING", "overload", "cast"}
)
"""These count as typing's where the file does not bind them."""
_BUILTIN_TYPES = frozenset(
    {"int", "float", "str", "bytes", "bool", "list", "dict", "set", "frozenset", "tuple", "type"}
)
_UNTESTED_FIELDS = frozenset({"annotation", "returns", "type_params", "msg", "cause"})
_MARK = re.compile(rb"#.*\bno[ -]mutate\b", re.IGNORECASE)
_DEPTH = 6


class Exempt:
    def __init__(self, tree: ast.Module, file: SourceFile) -> None:
        self.marked = {file.line_at(match.start()) for match in _MARK.finditer(file.text)}
        self._imports: dict[str, str] = {}
        self._values: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self._definitions: dict[str, Definition] = {}
        self._given_messages: set[str] = set()
        for node in ast.walk(tree):
            self._learn(node)

    def children(self, node: ast.AST) -> Iterator[ast.AST]:
        """Annotations and the wording of errors are not what tests are for."""
        match node:
            case ast.Raise() | ast.JoinedStr():
                return
            case ast.Call(func=function, args=[_, value]) if self._from_typing(function) == "cast":
                yield value
            case ast.If(test=test) if self._from_typing(test) == "TYPE_CHECKING":
                yield from node.orelse
            case _:
                for name, field in ast.iter_fields(node):
                    values = field if isinstance(field, list) else [field]
                    if name not in _UNTESTED_FIELDS:
                        yield from (child for child in values if isinstance(child, ast.AST))

    def is_guard(self, node: ast.AST) -> bool:
        """`if TYPE_CHECKING`, of which only the `else` runs."""
        return isinstance(node, ast.If) and self._from_typing(node.test) == "TYPE_CHECKING"

    def __contains__(self, node: ast.AST) -> bool:
        """Whether the node is left alone with all that it holds."""
        if isinstance(node, ast.stmt) and self._is_marked(node):
            return True
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Compare(left=ast.Name(id="__name__")):
                return True
            case ast.Expr(value=value) | ast.Await(value=value):
                return isinstance(value, ast.Call | ast.Await) and value in self
            case ast.Call(func=function):
                return self._logs(node) or self._from_typing(function) not in ("", "cast")
            case ast.If(test=test, body=body, orelse=rest) | ast.For(iter=test, body=body, orelse=rest):
                inert = not any(isinstance(part, ast.NamedExpr) for part in ast.walk(test))
                return inert and all(self._only_logs(statement) for statement in (*body, *rest))
            case ast.AnnAssign(annotation=annotation) if self._from_typing(annotation) == "TypeAlias":
                return True
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                name = target.id if isinstance(target, ast.Name) else ""
                return (
                    (name.startswith("__") and name.endswith("__")) or self._is_logger(value) or value in self
                )
            case ast.FunctionDef(decorator_list=decorators) | ast.AsyncFunctionDef(decorator_list=decorators):
                return any(self._from_typing(decorator) == "overload" for decorator in decorators)
            case ast.Subscript() | ast.BinOp(op=ast.BitOr()):
                return self._is_type(node)
        return type(node).__name__ == "TypeAlias"

    def _is_marked(self, node: ast.stmt) -> bool:
        """A mark on a simple statement's first or last line covers it all, and so does one on a `def` or `class`."""
        if isinstance(node, Definition):
            return node.lineno in self.marked
        is_simple = not hasattr(node, "body") and not isinstance(node, ast.Match)
        return is_simple and (node.lineno in self.marked or node.end_lineno in self.marked)

    def _only_logs(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                return self._logs(call)
        return isinstance(node, ast.If | ast.For) and node in self

    def _logs(self, call: ast.Call, depth: int = 0) -> bool:
        function = call.func
        if self._is_logger(function):
            return True
        owner = function.value if isinstance(function, ast.Attribute) else None
        if depth < _DEPTH and (owner is None or _key(owner) == "self"):
            helper = self._definitions.get(last_name(function))
            if isinstance(helper, Function):
                body = helper.body[ast.get_docstring(helper) is not None :]
                calls = [s.value for s in body if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)]
                return 0 < len(calls) == len(body) <= 2 and all(self._logs(c, depth + 1) for c in calls)
        if owner is None:
            return self._origins(function) == {"warn"}
        if last_name(function) not in _LOGGER_METHODS:
            return False
        if any(
            origin.partition("(")[0] in self._definitions for origin in self._origins(owner) if "(" in origin
        ):
            return False  # one of the file's own classes, and no logger
        return bool(_LOGGER_NAME.search(last_name(owner))) or _key(owner) in self._given_messages

    def _is_logger(self, node: ast.expr) -> bool:
        return any(_LOGGING.match(origin) for origin in self._origins(node))

    def _is_type(self, node: ast.expr) -> bool:
        match node:
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                return self._is_type(left) or self._is_type(right)
            case ast.Subscript(value=value):
                return isinstance(value, ast.Name | ast.Attribute) and self._is_type(value)
            case ast.Name(id=name) if name in _BUILTIN_TYPES:
                return name not in self._values
        return bool(self._from_typing(node)) or (isinstance(node, ast.Constant) and node.value is None)

    def _from_typing(self, node: ast.expr) -> str:
        """The name that `typing` has for it, if it is one of that module's."""
        match node:
            case ast.Name(id=name):
                origin = self._imports.get(
                    name, "" if name in self._values or name in self._definitions else name
                )
            case ast.Attribute(value=ast.Name(id=module), attr=name):
                origin = f"{self._imports.get(module, module)}.{name}"
            case _:
                return ""
        return origin.rpartition(".")[2] if _TYPING.match(origin) or origin in _TYPING_NAMES else ""

    def _origins(self, node: ast.expr, depth: int = 0) -> set[str]:
        """What an expression may stand for, such as `logging.getLogger().info`."""
        if isinstance(node, ast.Call):
            return {f"{origin}()" for origin in self._origins(node.func, depth)}
        if isinstance(node, ast.BoolOp | ast.IfExp | ast.BinOp | ast.Subscript):
            return {origin for part in _alternatives(node) for origin in self._origins(part, depth)}
        key = _key(node)
        if key in self._imports:
            return {self._imports[key]}
        if key in self._values and depth < _DEPTH:
            values = self._values.pop(key)  # out of the way, since a name may be made from itself
            found = {origin for value in values[:_DEPTH] for origin in self._origins(value, depth + 1)}
            self._values[key] = values
            return found
        if isinstance(node, ast.Attribute):
            return {f"{origin}.{node.attr}" for origin in self._origins(node.value, depth)}
        return {key} - {""}

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                self._imports |= {name.asname: name.name for name in names if name.asname}
            case ast.ImportFrom(module=module, names=names, level=level):
                self._imports |= {n.asname or n.name: f"{'.' * level}{module}.{n.name}" for n in names}
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._values[_key(target)].append(value)
            case ast.AnnAssign(target=target, annotation=annotation, value=value):
                self._values[_key(target)] += filter(None, [annotation, value])
            case ast.arg(arg=name, annotation=annotation):
                self._values[name] += filter(None, [annotation])
            case (
                ast.FunctionDef(name=name, returns=returns) | ast.AsyncFunctionDef(name=name, returns=returns)
            ):
                self._definitions[name] = node
                match node.body[-1]:
                    case ast.Return(value=ast.Call() as value) if "log" in last_name(value.func).lower():
                        self._values[name].append(value)
                        self._values[f"self.{name}"].append(returns or value)
            case ast.ClassDef(name=name):
                self._definitions[name] = node
                self._learn_class(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method), args=[first, *_])):
                if method in _LEVELS and _is_text(first) and _key(owner):
                    self._given_messages.add(_key(owner))
        self._values.pop("", None)

    def _learn_class(self, node: ast.ClassDef) -> None:
        if loggers := [base for base in node.bases if last_name(base) in ("Logger", "LoggerAdapter")]:
            self._values[node.name] += loggers
        for statement in node.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=field)], value=value):
                    self._values[f"self.{field}"].append(value)
                case ast.AnnAssign(target=ast.Name(id=field), annotation=annotation):
                    self._values[f"self.{field}"].append(annotation)


def _alternatives(node: ast.expr) -> list[ast.expr]:
    """Of `given or default`, `a if c else b`, `Logger | None` and `Optional[Logger]`."""
    match node:
        case ast.BoolOp(op=ast.Or()):
            return node.values
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.BinOp(op=ast.BitOr()):
            return [node.left, node.right]
        case ast.Subscript(value=value) if last_name(value) == "Optional":
            return [node.slice]
    return []


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left=text) | ast.Call(func=ast.Attribute(value=text, attr="format")):
            return _is_text(text)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _key(node: ast.expr) -> str:
    """A name, or an attribute of a name. Scopes are not told apart."""
    match node:
        case ast.Name(id=name):
            return "self" if name == "cls" else name
        case ast.Attribute(value=value, attr=name) if owner := _key(value):
            return f"{owner}.{name}"
    return ""
