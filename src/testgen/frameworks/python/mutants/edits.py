"""The small mistakes that mutants are made of, as edits to a file's UTF-8 bytes."""

import ast
import itertools
import math
import re
from collections.abc import Iterator

from testgen.frameworks.mutating import Edit
from testgen.frameworks.python.syntax import Located, Offsets


def _both_ways(*pairs: str) -> dict[str, str]:
    one_way = dict(map(str.split, pairs))
    return one_way | {second: first for first, second in one_way.items()}


_OPERATORS = {
    **{
        "<": ("<=", ">="),
        "<=": ("<", ">"),
        ">": (">=", "<="),
        ">=": (">", "<"),
        "==": ("!=",),
        "!=": ("==",),
    },
    **{
        "in": ("not in",),
        "not in": ("in",),
        "is": ("is not",),
        "is not": ("is",),
        "and": ("or",),
        "or": ("and",),
    },
    **{"+": ("-",), "-": ("+",), "*": ("/",), "/": ("*", "//"), "//": ("/",), "%": ("//",), "**": ("*",)},
    **{"&": ("|",), "|": ("&",), "^": ("&",), "<<": (">>",), ">>": ("<<",), "+=": ("-=", "="), "-=": ("+=",)},
    **{
        "*=": ("/=",),
        "/=": ("*=",),
        "//=": ("/=",),
        "%=": ("//=",),
        "|=": ("&=",),
        "&=": ("|=",),
        "^=": ("|=",),
    },
    **{"<<=": (">>=",), ">>=": ("<<=",)},
}
_FUNCTIONS = _both_ways("min max", "any all", "floor ceil", "bisect_left bisect_right")
_METHODS = _FUNCTIONS | _both_ways(
    *(
        "lower upper",
        "lstrip rstrip",
        "startswith endswith",
        "find rfind",
        "ljust rjust",
        "partition rpartition",
    ),
    *("removeprefix removesuffix", "union intersection", "issubset issuperset", "isdigit isalpha"),
)
_WRAPPERS = frozenset({"abs", "sorted", "reversed", "round", "set", "int", "float", "deepcopy"})
_REFINEMENTS = frozenset({"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "copy", "replace"})
_OPERATOR = re.compile(rb"#[^\n]*|(not +in|is +not|[a-z]+|[-+*/%&|^<>=!@]+)")
_OPENING_QUOTE = re.compile(rb"[A-Za-z]{0,2}('''|\"\"\"|'|\")")
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List, ast.ListComp)


class Editor(Offsets):
    """Proposes the edits for each node of one file."""

    def trap(self, node: Located) -> Edit:
        """In place of a simple statement, or of the expression that a compound one starts with."""
        return self._replace(node, '__import__("os")._exit(1)', "stop here")

    def edits(self, node: ast.AST) -> Iterator[Edit]:
        yield from self._operators(node)
        yield from self._values(node)
        yield from self._bounds(node)
        if isinstance(node, ast.Call):
            yield from self._call(node)
        if isinstance(node, ast.stmt):
            yield from self._statement(node)

    def _operators(self, node: ast.AST) -> Iterator[Edit]:
        for left, right in itertools.pairwise(_operands(node)):
            between = _OPERATOR.finditer(self.data, self.end(left), self.start(right))
            found = [match for match in between if match[1]]
            old = " ".join(found[0][1].decode().split()) if len(found) == 1 else ""
            for new in _OPERATORS.get(old, ()):
                yield Edit(found[0].start(), found[0].end(), new, f"replace `{old}` with `{new}`")
        match node:
            case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert()):
                sign = "not" if isinstance(node.op, ast.Not) else self.text_of(node)[0]
                yield self._replace(node, self.text_of(node).removeprefix(sign).lstrip(" "), f"drop `{sign}`")
            case ast.If(test=test) | ast.IfExp(test=test) | ast.While(test=test):
                if not isinstance(test, ast.Compare | ast.UnaryOp | ast.Constant):
                    yield self._replace(test, f"not {self._grouped(test)}", "negate the condition")

    def _values(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Constant(value=bool(value)):
                yield self._change(node, str(not value))
            case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e15 and math.isfinite(value):
                yield self._change(node, repr(value + 1))
                if isinstance(value, int):
                    yield self._change(node, repr(value - 1))
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                if quote := _OPENING_QUOTE.match(self.data, self.start(node)):
                    yield Edit(quote.end(), quote.end(), "XX", "change the string")

    def _bounds(self, node: ast.AST) -> Iterator[Edit]:
        """Off-by-one mistakes. Those in a plain number are made with the other values."""
        match node:
            case ast.Slice(lower=lower, upper=upper):
                bounds = [(lower, "+"), (upper, "-")]
            case ast.Call(func=ast.Name(id="range"), args=[stop]):
                bounds = [(stop, "-")]
            case ast.Call(func=ast.Name(id="range"), args=[start, stop, *_]):
                bounds = [(start, "+"), (stop, "-")]
            case _:
                return
        for bound, sign in bounds:
            if isinstance(bound, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
                yield self._change(bound, f"{self.text_of(bound)} {sign} 1")

    def _call(self, node: ast.Call) -> Iterator[Edit]:
        function = node.func
        name = function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")
        if twin := (_FUNCTIONS if isinstance(function, ast.Name) else _METHODS).get(name):
            end = self.end(function)
            yield Edit(end - len(name), end, twin, f"replace `{name}` with `{twin}`")
        if isinstance(function, ast.Attribute) and name in _REFINEMENTS:
            yield self._replace(node, self._grouped(function.value), f"drop the call to `{name}`")
        elif name in _WRAPPERS and node.args and not isinstance(node.args[0], ast.Starred):
            yield self._replace(node, self._grouped(node.args[0]), f"drop the call to `{name}`")
        arguments: list[Located] = [*node.args, *node.keywords]
        for before, keyword in itertools.pairwise(sorted(arguments, key=self.start)):
            gap = self.data[self.end(before) : self.start(keyword)]
            if isinstance(keyword, ast.keyword) and keyword.arg and b"#" not in gap and b"," in gap:
                comma = self.end(before) + gap.rindex(b",")
                yield Edit(comma, self.end(keyword), "", f"drop the argument `{keyword.arg}`")

    def _statement(self, node: ast.stmt) -> Iterator[Edit]:
        match node:
            case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
                yield self._replace(node, "return None", "return None")
            case ast.Break():
                yield self._change(node, "continue")
            case ast.Continue():
                yield self._change(node, "break")
            case (
                ast.Expr(value=ast.Call() | ast.Await())
                | ast.Assign(targets=[ast.Attribute() | ast.Subscript()])
                | ast.AugAssign()
                | ast.Raise()
                | ast.Delete()
                | ast.Return(value=None)
            ):
                yield self._replace(node, "pass", "drop the statement")

    def _change(self, node: Located, text: str) -> Edit:
        return self._replace(node, text, f"replace `{_brief(self.text_of(node))}` with `{_brief(text)}`")

    def _replace(self, node: Located, text: str, description: str) -> Edit:
        start = self.start(node)
        touches_word = start > 0 and self.data[start - 1 : start].isalnum()
        return Edit(start, self.end(node), " " * touches_word + text, description)

    def _grouped(self, node: ast.expr) -> str:
        text = self.text_of(node)
        return text if isinstance(node, _ATOMS) and "\n" not in text else f"({text})"


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.BoolOp():
            return node.values
        case ast.BinOp():
            return [node.left, node.right]
        case ast.AugAssign():
            return [node.target, node.value]
    return []


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 40 else f"…{line[-39:]}"
