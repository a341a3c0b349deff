"""What an assertion looks at, as an expression that can be observed instead."""

import ast
from collections.abc import Collection

from testgen.frameworks.python.syntax import last_name, name_of

_OPERATORS: dict[str, type[ast.cmpop]] = {
    "assertIn": ast.In,
    "assertNotIn": ast.In,
    "assertIs": ast.Is,
    "assertIsNot": ast.Is,
    "assertNotEqual": ast.Eq,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
}
_EQUAL = {f"assert{kind}Equal" for kind in ("", "List", "Tuple", "Dict", "Set", "MultiLine", "Almost")}
_TEMPLATES = {
    "assertIsNone": "{} is None",
    "assertIsNotNone": "{} is None",
    "assertIsInstance": "isinstance({}, {})",
    "assertNotIsInstance": "isinstance({}, {})",
    "assertSequenceEqual": "list({})",
    "assertCountEqual": "sorted({}, key=repr)",
}
_ANSWER_YES_OR_NO = {"isinstance", "issubclass", "hasattr", "callable", "all", "any", "bool"}


def is_assertion(node: ast.AST) -> bool:
    """pytest's statement, or a call that is named as unittest and mock name theirs."""
    match node:
        case ast.Assert():
            return True
        case ast.Expr(value=ast.Call(func=function)):
            return name_of(function).startswith("assert") or name_of(function) in ("raises", "fail")
    return False


def is_expectation(item: ast.withitem) -> bool:
    """Such as `pytest.raises(...)` or `self.assertNumQueries(...)`."""
    name = last_name(item.context_expr)
    return name.startswith("assert") or name in ("raises", "warns")


def observed(node: ast.stmt, literals: Collection[str]) -> ast.expr | None:
    """None if only the assertion itself knows what it looks at. `literals` are names that hold plain data."""
    match node:
        case ast.Assert(test=test):
            return _in_condition(test, literals)
        case ast.Expr(value=ast.Call(func=function, args=[first, *rest]) as call):
            name = name_of(function)
        case _:
            return None
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    if name in ("assertTrue", "assertFalse"):
        return _in_condition(first, literals)
    if rest and (name in _EQUAL or name in _OPERATORS):
        return _in_condition(ast.Compare(first, [_OPERATORS.get(name, ast.Eq)()], rest[:1]), literals, name)
    if name in _TEMPLATES and _TEMPLATES[name].count("{}") <= len(call.args):
        source = _TEMPLATES[name].format(*(f"({ast.unparse(argument)})" for argument in call.args))
        return ast.parse(source, mode="eval").body
    if name in ("raises", "assertRaises", "assertRaisesRegex", "assertRaisesMessage"):
        match rest if name in ("raises", "assertRaises") else rest[1:]:
            case [ast.Lambda(body=body)]:
                return body
            case [called, *arguments]:
                return ast.Call(called, arguments, call.keywords)
    return None


def is_data(node: ast.expr, literals: Collection[str] = ()) -> bool:
    """Whether it is written out, as an expected value is. `Decimal("1.5")` is."""
    called = {part.func for part in ast.walk(node) if isinstance(part, ast.Call)}
    return all(
        part.id in (("Decimal", "set") if part in called else literals)
        for part in ast.walk(node)
        if isinstance(part, ast.Name)
    )


def _in_condition(test: ast.expr, literals: Collection[str], method: str = "") -> ast.expr:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _in_condition(operand, literals)
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]) if method != "assertNotEqual":
            if (
                isinstance(left, ast.Name)
                and isinstance(right, ast.Name)
                and not {left.id, right.id} & {*literals}
            ):
                return test  # either may be the one under test, or equality itself
            return right if is_data(left, literals) else left
        case ast.Compare(left=left, ops=[ast.Is()], comparators=[ast.Constant(value=bool())]):
            return left
        case ast.Compare():
            return test
        case ast.Call(func=ast.Name(id=name)) if name in _ANSWER_YES_OR_NO:
            return test
    return ast.Call(ast.Name("bool"), [test], [])
