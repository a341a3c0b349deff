"""How a probe's result is spelt, and the check that holds code to one.

A result is a literal, `Decimal('1.5')`, `raises SomeError`, `no exception`, or any other value as `repr` shows it.
"""

import ast
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from testgen.frameworks.python.drafts.claims import builtin_exception
from testgen.support.calls import RAISES, NotLiteralError, parse_literal, render_literal

NO_EXCEPTION = "no exception"
SHOWN, INSTANCE, LONG = "shown as ", "an instance of ", "a long value "
"""Only looks like a literal; shows its address, so only its class is known; can be compared, but not written out."""
_DECIMAL = re.compile(r"""Decimal\(["']?(-?\d+(?:\.\d+)?)["']?\)""")

SHOWING = f"""
class _TestgenProbe(Exception):
    pass


def _testgen_show(value):
    import ast, hashlib, re

    text = repr(value)
    if re.search(" at 0x[0-9a-f]+| id='[0-9]+'>", text):
        return {INSTANCE!r} + type(value).__name__
    if len(text) > 600 or "\\n" in text:
        return {LONG!r} + hashlib.sha256(ascii(text).encode()).hexdigest()[:8] + ": " + " ".join(text[:80].split())
    try:
        plain = ast.literal_eval(text)
    except Exception:
        return text
    try:
        return text if plain == value else {SHOWN!r} + text
    except Exception:
        return {SHOWN!r} + text
"""
"""Goes into the test file, and so runs under the project's Python."""


def canonical(result: str) -> str:
    with suppress(NotLiteralError):
        return render_literal(parse_literal(result))
    return result


def same(first: str, second: str) -> bool:
    """Whether the check for one accepts the other, as that for `1` does `1.0`."""
    return first == second or bool(_value(first) == _value(second))


def is_value(result: str) -> bool:
    return not result.startswith(RAISES)


def is_plain(result: str) -> bool:
    """Whether its check rests on the value, and not on how that is shown."""
    return result == NO_EXCEPTION or _value(result) is not result


def as_result(answer: str, seen: Collection[str] = ()) -> str | None:
    """The result that a person means, given those that were `seen`. None for words of their own."""
    if answer.lower().rstrip(".") == NO_EXCEPTION:
        return NO_EXCEPTION
    if answer in seen or answer.startswith((SHOWN, INSTANCE)):
        return answer
    if decimal := _DECIMAL.fullmatch(answer):
        return f"Decimal({decimal[1]!r})"
    is_number = re.fullmatch(r"-?\d+\.\d+", answer)
    return f"Decimal({answer!r})" if is_number and any(map(_DECIMAL.fullmatch, seen)) else None


def check_for(expression: ast.expr, result: str, *, is_method: bool) -> str:
    """A statement that fails unless the expression gives this value."""
    actual, expected = ast.unparse(expression), result
    if result.startswith(INSTANCE):
        actual, expected = f"type({actual}).__name__", render_literal(result.removeprefix(INSTANCE))
    elif not is_plain(result):
        actual, expected = f"repr({actual})", render_literal(result.removeprefix(SHOWN))
    elif result in ("True", "False") and _is_condition(expression):
        negation = "" if result == "True" else "not "
        return f"self.assert{result}({actual})" if is_method else f"assert {negation}({actual})"
    if expected == "None":
        return f"self.assertIsNone({actual})" if is_method else f"assert ({actual}) is None"
    return f"self.assertEqual({actual}, {expected})" if is_method else f"assert ({actual}) == {expected}"


def raising(
    body: Sequence[ast.stmt], result: str, *, is_method: bool, known: Collection[str]
) -> list[ast.stmt]:
    """Statements that fail unless the body raises so. An exception that the file cannot name goes by its name."""
    name = result.removeprefix(RAISES)
    expect = "self.assertRaises" if is_method else "pytest.raises"
    source = f"with {expect}({name}): pass"
    if not builtin_exception(name) and name not in known:
        actual = f"type(raised.{'exception' if is_method else 'value'}).__name__"
        check = f'self.assertEqual({actual}, "{name}")' if is_method else f'assert {actual} == "{name}"'
        source = f"with {expect}(Exception) as raised: pass\n{check}"
    block, *rest = ast.parse(source).body
    assert isinstance(block, ast.With)
    block.body = list(body)
    return [block, *rest]


def _value(result: str) -> Any:
    """The result itself, if it spells no plain value."""
    if decimal := _DECIMAL.fullmatch(result):
        return Decimal(decimal[1])
    try:
        return parse_literal(result)
    except NotLiteralError:
        return result


def _is_condition(expression: ast.expr) -> bool:
    return isinstance(expression, ast.Compare) or ast.unparse(expression).startswith(("bool(", "isinstance("))
