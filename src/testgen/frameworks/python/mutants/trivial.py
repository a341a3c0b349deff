"""Tell the mutants that a reviewer would not ask a test for: equivalent by construction, wording, or tuning.

A suite's score counts them. The verdict on a change does not, since each would be a false alarm.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from testgen.frameworks.mutating import Edit
from testgen.frameworks.python.mutants.exempt import Exempt
from testgen.frameworks.python.syntax import Function, last_name

_SENTENCE = re.compile(r"[A-Za-z][a-z]*[,.:]? +[a-z]{2,}\b|[a-z][.:] +[A-Z{%]")
_WORDING_CALLS = re.compile(r"_|n?p?gettext(_lazy)?|sleep|\w*(Error|Exception|Warning)")
_TUNING = frozenset(
    {"timeout", "encoding", "errors", "strict", "flush", "indent", "maxsize", "stacklevel", "daemon", "repr"}
    | {"help", "help_text", "description", "metavar", "verbose_name", "hint", "exist_ok", "parents", "copy"}
)
_HOUSEKEEPING = frozenset({"close", "flush", "sleep", "collect", "cache_clear"})
_MOVED_BOUNDARY = re.compile(r"replace `([<>])=?` with `\1=?`")
_LARGE = 10
"""A named number from this size on is a limit or a size that someone chose, and one more is as good."""


class Trivial:
    def __init__(self, tree: ast.Module, exempt: Exempt) -> None:
        self._exempt = exempt
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._reported: dict[ast.AST, set[str]] = {}

    def __call__(self, node: ast.AST, edit: Edit) -> bool:
        return (
            self._is_equivalent(node, edit)
            or self._is_minor(node, edit)
            or any(self._holds_no_behaviour(holder) for holder in (node, *self._holders(node)))
        )

    def _is_equivalent(self, node: ast.AST, edit: Edit) -> bool:
        parent = self._parents[node]
        match node:
            case ast.Return(value=None):
                return self._is_last(node)
            case ast.Break():
                # A search that has set its flag gives the same answer if it goes on.
                earlier = [s for s in getattr(parent, "body", ()) if s is not node]
                return bool(earlier) and all(
                    isinstance(s, ast.Assign) and isinstance(s.value, ast.Constant) for s in earlier
                )
            case ast.Compare(left=left, comparators=[right]) if _MOVED_BOUNDARY.fullmatch(edit.description):
                return _picks_one_of(parent, self._parents[parent], {ast.unparse(left), ast.unparse(right)})
            case ast.Constant(value=1) if isinstance(parent, ast.Call) and edit.text == "2":
                wanted = {"split": "0", "rsplit": "-1"}.get(last_name(parent))
                whole = self._parents[parent]
                return isinstance(whole, ast.Subscript) and ast.unparse(whole.slice) == wanted
            case ast.Call(func=ast.Name(id="set" | "sorted" | "reversed")) if (
                "drop the call" in edit.description
            ):
                is_member_test = isinstance(parent, ast.Compare) and isinstance(
                    parent.ops[0], ast.In | ast.NotIn
                )
                return is_member_test or last_name(getattr(parent, "func", node)) in ("any", "all", "sum")
        return False

    def _is_minor(self, node: ast.AST, edit: Edit) -> bool:
        match node:
            case ast.Constant(value=str(text)):
                return bool(_SENTENCE.search(text))
            case ast.JoinedStr(values=values):
                words = (str(part.value) if isinstance(part, ast.Constant) else "x" for part in values)
                return bool(_SENTENCE.search("".join(words)))
            case ast.Constant(value=0 | 1) if self._swaps_ends(node, edit):
                return True
            case ast.Constant(value=int(number) | float(number)) if not isinstance(number, bool):
                holders = list(self._holders(node))
                is_named = not any(isinstance(holder, Function | ast.Lambda) for holder in holders)
                return is_named and abs(number) >= _LARGE
            case ast.Call(keywords=keywords) if "drop the argument" in edit.description:
                # A literal has mutants of its own, and may only repeat the default.
                dropped = next(k for k in keywords if f"`{k.arg}`" in edit.description)
                return isinstance(dropped.value, ast.Constant) or dropped.arg in _TUNING
            case ast.Expr(value=ast.Call() as call):
                return last_name(call) in _HOUSEKEEPING or ast.unparse(call) == "super().__init__()"
            case ast.Raise(exc=ast.expr() as error):
                return last_name(error) in ("NotImplementedError", "AssertionError")
            case ast.Return(value=ast.Name(id="NotImplemented")):
                return True
            case ast.Delete(targets=targets):
                return all(isinstance(target, ast.Name) for target in targets)
        return False

    def _swaps_ends(self, node: ast.AST, edit: Edit) -> bool:
        """`[0]` for `[-1]` or the reverse. There is often just one item, and other mutants of the index remain."""
        is_negated = isinstance(self._parents[node], ast.UnaryOp)
        index = self._parents[node] if is_negated else node
        return getattr(self._parents[index], "slice", None) is index and edit.text == (
            "0" if is_negated else "-1"
        )

    def _holds_no_behaviour(self, node: ast.AST) -> bool:
        parent = self._parents.get(node)
        match node:
            case ast.Assert() | ast.FunctionDef(name="__repr__"):
                return True
            case ast.keyword(arg=name):
                return name in _TUNING
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name)):
                function = next((h for h in self._holders(node) if isinstance(h, Function)), None)
                return function is not None and name in self._only_reported(function)
            case ast.Call() if node in getattr(parent, "decorator_list", ()):
                return last_name(node) in ("dataclass", "lru_cache", "define", "deprecated")
        return isinstance(parent, ast.Call) and bool(_WORDING_CALLS.fullmatch(last_name(parent.func)))

    def _only_reported(self, function: Function) -> set[str]:
        """The local names that are read only by logging and by the messages of errors."""
        if function not in self._reported:
            reads = _reads(function)
            quiet: Counter[str] = Counter()
            pending: list[ast.AST] = list(function.body)
            while pending:
                node = pending.pop()
                if isinstance(node, ast.Raise) or (isinstance(node, ast.stmt) and node in self._exempt):
                    quiet += _reads(node)
                else:
                    pending += ast.iter_child_nodes(node)
            outer = {
                n for s in ast.walk(function) if isinstance(s, ast.Global | ast.Nonlocal) for n in s.names
            }
            self._reported[function] = {name for name in quiet if quiet[name] == reads[name]} - outer
        return self._reported[function]

    def _is_last(self, node: ast.AST) -> bool:
        """Whether the function ends after it anyway."""
        parent = self._parents[node]
        blocks = (getattr(parent, name, None) for name in ("body", "orelse"))
        if not any(block and block[-1] is node for block in blocks):
            return False
        return isinstance(parent, Function) or (
            isinstance(parent, ast.If | ast.With) and self._is_last(parent)
        )

    def _holders(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node


def _picks_one_of(choice: ast.AST, holder: ast.AST, compared: set[str]) -> bool:
    """A minimum, a maximum or a clamp. Where the two are equal, either will do."""
    match choice:
        case ast.IfExp(body=first, orelse=second):
            pair = {ast.unparse(first), ast.unparse(second)}
            return pair == compared or (
                "0" in compared and {p.removeprefix("-") for p in pair} == compared - {"0"}
            )
        case ast.If(body=[ast.Assign(targets=[target], value=value)], orelse=[]):
            name, new = ast.unparse(target), ast.unparse(value)
            return compared == {name, "0" if new == f"-{name}" else new}
        case ast.If(body=[ast.Return(value=ast.expr() as value)]):
            last = (choice.orelse or getattr(holder, "body", [choice]))[-1]
            other = last.value if isinstance(last, ast.Return) else None
            return other is not None and compared == {ast.unparse(value), ast.unparse(other)}
    return False


def _reads(node: ast.AST) -> Counter[str]:
    return Counter(n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
