"""Find a module's tests as pytest would, or decline if it uses anything but the plainest features."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .parameters import NeedsPytestError, Row, parameter_rows, require

_HOOKS = frozenset(
    "setup teardown setup_module teardown_module setUpModule tearDownModule setup_function "  # noqa: SIM905
    "teardown_function setup_class teardown_class setup_method teardown_method __test__".split()
)
_PLUGIN_MARKS = frozenset(
    {"usefixtures", "filterwarnings", "anyio", "asyncio", "flaky", "timeout", "hypothesis"}
)
_OWN_MARKS = frozenset({"parametrize", "skip", "skipif", "xfail"})
_PLAIN = (int, float, str, bytes, bool, type(None), list, tuple, dict, set, frozenset, ModuleType)
_VARIADIC_OR_SUSPENDS = 0x04 | 0x08 | 0x20 | 0x80 | 0x100 | 0x200


class Expectation(NamedTuple):
    """An xfail mark."""

    reason: str
    run: bool
    strict: bool


class PlainCase(NamedTuple):
    function: FunctionType
    owner: type | None
    arguments: dict[str, Any]
    skip: str | None
    xfail: Expectation | None


def collect(module: ModuleType, path: str, strict_markers: bool) -> dict[str, PlainCase]:
    """The tests by node id, in pytest's order."""
    cases: dict[str, PlainCase] = {}
    for node, function, owner in _functions(vars(module), path, None):
        own, outer = _marks(function), [*_marks(owner), *_marks(module)]
        usual = _effects([*own, *outer], strict_markers)
        for label, arguments, marks in _rows(function, owner, [*own, *outer]):
            case_id = node if label is None else f"{node}[{label}]"
            require(case_id not in cases)
            skip, xfail = _effects([*own, *marks, *outer], strict_markers) if marks else usual
            cases[case_id] = PlainCase(function, owner, arguments, skip, xfail)
    return cases


def _effects(marks: list[Any], strict_markers: bool) -> tuple[str | None, Expectation | None]:
    names = {mark.name for mark in marks}
    require(not names & _PLUGIN_MARKS and not (strict_markers and names - _OWN_MARKS))
    return _skip(marks), _xfail(marks)


def _functions(
    namespace: Any, node: str, owner: type | None
) -> Iterator[tuple[str, FunctionType, type | None]]:
    for name, value in list(namespace.items()):
        require(name not in _HOOKS and not name.startswith("pytest_") and _is_inert(value))
        if isinstance(value, type):
            if name.startswith("Test"):
                require(owner is None and type(value) is type and value.__bases__ == (object,))
                require(not any(callable(v) for k, v in vars(value).items() if k.startswith("__")))
                yield from _functions(vars(value), f"{node}::{name}", value)
        elif name.startswith("test") and not isinstance(value, _PLAIN):
            require(type(value) is FunctionType and set(vars(value)) <= {"pytestmark"})
            yield f"{node}::{name}", value, owner


def _is_inert(value: Any) -> bool:
    """False for what pytest acts on whatever its name: fixtures, unittest classes, `__test__`."""
    if type(value) in _PLAIN:
        return True
    unittest = sys.modules.get("unittest")
    if unittest and isinstance(value, type) and issubclass(value, unittest.TestCase):
        return False
    signs = ("__test__", "_pytestfixturefunction", "_fixture_function_marker")
    return type(value).__name__ == "MarkGenerator" or not any(hasattr(value, sign) for sign in signs)


def _marks(holder: object) -> list[Any]:
    marks = getattr(holder, "__dict__", {}).get("pytestmark", [])
    return [getattr(mark, "mark", mark) for mark in (marks if isinstance(marks, list) else [marks])]


def _rows(function: FunctionType, owner: type | None, marks: list[Any]) -> list[Row]:
    code = function.__code__
    require(not code.co_flags & _VARIADIC_OR_SUSPENDS and not function.__defaults__)
    require(not code.co_kwonlyargcount and not code.co_posonlyargcount)
    require(owner is None or code.co_argcount > 0)
    rows = parameter_rows([mark for mark in marks if mark.name == "parametrize"])
    wanted = set(code.co_varnames[bool(owner) : code.co_argcount])
    require(wanted == set(rows[0][1]))  # any other argument is a fixture
    return rows


def _skip(marks: list[Any]) -> str | None:
    for mark in marks:
        if mark.name == "skipif" and _applies(mark, {"reason"}):
            return str(mark.kwargs.get("reason", ""))
    for mark in marks:
        if mark.name == "skip":
            require(len(mark.args) + len(mark.kwargs) <= 1 and set(mark.kwargs) <= {"reason"})
            return str(next(iter([*mark.args, *mark.kwargs.values()]), "unconditional skip"))
    return None


def _xfail(marks: list[Any]) -> Expectation | None:
    for mark in marks:
        if mark.name == "xfail" and _applies(mark, {"reason", "run", "strict"}):
            options = mark.kwargs
            require(isinstance(options.get("reason", ""), str))
            return Expectation(
                options.get("reason", ""), options.get("run", True), options.get("strict", False)
            )
    return None


def _applies(mark: Any, known: set[str]) -> bool:
    if not set(mark.kwargs) <= known or (mark.args and mark.kwargs.get("reason") is None):
        raise NeedsPytestError
    require(all(isinstance(condition, bool) for condition in mark.args))
    return not mark.args or any(mark.args)
