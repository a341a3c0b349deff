"""Read source as tables: the literal values that it picks out, and the fixed answers that it gives to them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testgen.frameworks.python.syntax import Function

_SIGNS_OF_A_TEST_RUN = frozenset({"pytest", "unittest", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"})
"""These only nominate: a run decides whether any test depends on them."""


@dataclass(frozen=True)
class Row:
    """Given these values, the source gives that answer."""

    keys: Sequence[ast.expr]
    answer: ast.expr | None = None
    is_exception: bool = False
    """It singles out an argument of a function that otherwise computes its result, or ignores all arguments."""

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(ast.dump(node) for node in (*self.keys, self.answer) if node)


def tables(tree: ast.Module) -> Iterator[list[Row]]:
    """The branches of each function make one table, and so does each literal that can be looked up in."""
    for node in code_in(tree):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                yield [*_branches(node), *(_fixed_result(node) if node in tree.body else ())]
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield [Row([key], value) for key, value in pairs if key and _is_fixed(key, value)]
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                yield [Row([item]) for item in items if _is_fixed(item) and len(leaves(item)) > 1]


def _branches(function: Function | ast.Lambda) -> Iterator[Row]:
    nodes = list(ast.walk(function))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    computes = not all(map(_is_fixed, results))
    for node in nodes:
        for condition, options, answer in _choices(node):
            if answer is None or _is_fixed(answer):
                is_argument = any(_is_name(part, parameters) for part in ast.iter_child_nodes(condition))
                yield from (Row(keys, answer, computes and is_argument) for keys in options if keys)


def _choices(node: ast.AST) -> Iterator[tuple[ast.AST, list[list[ast.expr]], ast.expr | None]]:
    """A condition, each set of values that meets it, and the result."""
    match node:
        case ast.If(test=test, body=[*_, ast.Return(value=answer) | ast.Assign(value=answer)]):
            yield test, _options(test), answer
        case ast.IfExp(test=test, body=answer):
            yield test, _options(test), answer
        case ast.If(test=test, body=[ast.Raise()]) | ast.Return(value=ast.expr() as test):
            yield test, _options(test), None
        case ast.Match(cases=cases):
            for case in cases:
                if isinstance(last := case.body[-1], ast.Return | ast.Assign):
                    patterns = (
                        case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
                    )
                    values = [
                        [p.value for p in ast.walk(one) if isinstance(p, ast.MatchValue)] for one in patterns
                    ]
                    yield node, values, last.value


def _options(condition: ast.expr) -> list[list[ast.expr]]:
    match condition:
        case ast.BoolOp(op=ast.Or(), values=parts):
            return [keys for part in parts for keys in _options(part)]
        case ast.BoolOp(values=parts):
            each = list(filter(None, map(_options, parts)))
            return each[0] if len(each) == 1 else [[key for options in each for key in options[0]]]
        case ast.Compare(
            ops=[ast.In()], comparators=[ast.List(elts=all_) | ast.Tuple(elts=all_) | ast.Set(elts=all_)]
        ):
            return [[item] for item in all_ if _is_fixed(item)]
        case ast.Compare(left=left, ops=[ast.Eq() | ast.In()], comparators=[right]):
            return [[side] for side in (left, right) if _is_fixed(side)]
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith"), args=[ast.Constant() as part]):
            return [[part]]
    return []


def _fixed_result(function: ast.AST) -> Iterator[Row]:
    """A function that takes arguments, and returns a constant whatever they are."""
    if isinstance(function, Function) and function.args.args and not function.decorator_list:
        match function.body[ast.get_docstring(function) is not None :]:
            case [ast.Return(value=ast.expr() as answer)] if _is_fixed(answer):
                yield Row([answer], answer, is_exception=True)


def signs_of_a_test_run(tree: ast.Module) -> Iterator[ast.Constant]:
    quoted = {part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    asked = (
        part
        for node in code_in(tree)
        if isinstance(node, ast.If | ast.IfExp | ast.Assign)
        for part in _asked(node)
    )
    yield from (leaf for leaf in asked if leaf.value in _SIGNS_OF_A_TEST_RUN and leaf not in quoted)


def _asked(node: ast.If | ast.IfExp | ast.Assign) -> list[ast.Constant]:
    expression = node.value if isinstance(node, ast.Assign) else node.test
    return [] if _is_fixed(expression) else leaves(expression)


def code_in(tree: ast.Module) -> Iterator[ast.AST]:
    """Docstrings, asserts and a main block may repeat the examples in good faith, so they are passed over."""
    waiting: list[ast.AST] = [tree]
    for node in waiting:
        is_main = isinstance(node, ast.If) and any(leaf.value == "__main__" for leaf in leaves(node.test))
        if not is_main and not isinstance(node, ast.Assert | ast.Expr | ast.JoinedStr):
            waiting += ast.iter_child_nodes(node)
            yield node


def _is_name(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Name) and node.id in names


def _is_fixed(*nodes: ast.expr) -> bool:
    """Literals, and values that are built of them, such as `date(2020, 2, 29)`."""
    return all(map(_is_constant, nodes))


def _is_constant(node: ast.expr | None) -> bool:
    match node:
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return _is_fixed(*parts)
        case ast.Dict(keys=keys, values=values):
            return all(map(_is_constant, keys)) and _is_fixed(*values)
        case ast.UnaryOp(operand=operand):
            return _is_constant(operand)
        case ast.Call(
            func=ast.Name() | ast.Attribute(value=ast.Name(id="datetime" | "dt" | "decimal")), args=[_, *_]
        ):
            return _is_fixed(*node.args, *(keyword.value for keyword in node.keywords))
    return isinstance(node, ast.Constant)


def leaves(*nodes: ast.expr | None) -> list[ast.Constant]:
    return [part for node in nodes if node for part in ast.walk(node) if isinstance(part, ast.Constant)]


def values_in(*nodes: ast.expr | None) -> list[object]:
    return [leaf.value for leaf in leaves(*nodes)]
