"""Turn a run of statements, from a doctest or a script, into examples."""

import ast
import builtins
import math
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from testgen.support.calls import render_literal
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.results import Shown, holds_float, literal
from testgen.tasks.records import CallExample, CodeExample

_BUILTINS = frozenset(dir(builtins)) - {"input", "open", "help", "exit", "quit", "id", "hash", "_"}
_IMPLIED_IMPORTS = frozenset({"math", "pytest"})


@dataclass(frozen=True)
class SessionLine:
    """One statement, with what the description shows for it."""

    statement: ast.stmt
    start: int
    end: int
    shown: Shown | None = None
    output: str = ""
    """A doctest's output, as written."""


def read_session(steps: list[SessionLine], reading: Reading) -> Iterator[Found]:
    """Calls that stand alone are examples of their own. The rest become one piece of code."""
    nodes = (node for step in steps for node in ast.walk(step.statement) if isinstance(node, ast.Call))
    code = _Code(
        reading, reading.has_state or any(reading.reads_state(reading.own_call(node)) for node in nodes)
    )
    for step in steps:
        doubted = _is_doubted(step, reading)
        example = None if code.imports_for(step) or code.has_hidden_state else _standing_alone(step, reading)
        if example and not doubted:
            yield step.start, example
        if not example or isinstance(step.statement, ast.Assign):
            code.add(step, checked=not (doubted or example))
    yield from code.finish()


def _is_doubted(step: SessionLine, reading: Reading) -> bool:
    demanded = bool(step.shown and step.shown.demanded)
    if isinstance(step.statement, ast.Assert | ast.With):
        # An assert in a bug report is the failing test, so it says what is wanted.
        return reading.surroundings.doubts_assertion(step.start, step.end)
    return reading.surroundings.doubts(step.start, step.end, demanded)


def _standing_alone(step: SessionLine, reading: Reading) -> CallExample | None:
    quote, shown = reading.text[step.start : step.end].strip(), step.shown
    match step.statement:
        case ast.Assert(test=test) if not shown:
            return _asserted(test, quote, reading)
        case ast.Expr(value=ast.Compare() as test) if _holds(step):
            return _asserted(test, quote, reading)
        case ast.Expr(value=node) | ast.Assign(value=node, targets=[ast.Name()]) if shown:
            if call := reading.own_call(node):
                return reading.example(call, shown, quote)
    return None


def _holds(step: SessionLine) -> bool:
    """A comparison is a claim when nothing, or `True`, is shown for it."""
    return step.shown.value is True if step.shown else not step.output


def _asserted(test: ast.expr, quote: str, reading: Reading) -> CallExample | None:
    """The example that an assertion states, if it is about one literal call. Any other stays code."""
    match test:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            return _equality(left, right, quote, reading) or _equality(right, left, quote, reading)
        case ast.Call(func=ast.Name(id="isclose") | ast.Attribute(attr="isclose"), args=[left, right]):
            return _close(left, right, test.keywords, quote, reading)
    negated = test.operand if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) else None
    call = reading.own_call(negated or test)
    return CallExample(str(call), str(not negated), quote, "truth") if call else None


def _equality(actual: ast.expr, expected: ast.expr, quote: str, reading: Reading) -> CallExample | None:
    match actual, expected:
        case _, ast.Call(
            func=ast.Name(id="approx") | ast.Attribute(attr="approx"), args=[near], keywords=limits
        ):
            return _close(actual, near, [ast.keyword("rel", ast.Constant(1e-6)), *limits], quote, reading)
        case ast.Call(func=ast.Name(id="set" | "sorted" as wrapper), args=[inner], keywords=[]), _:
            if isinstance(expected, ast.Call) and ast.unparse(expected.func) == wrapper and expected.args:
                expected = expected.args[0]
            call, items = reading.own_call(inner), literal(ast.unparse(expected))
            if not call or not items or not isinstance(items.value, list | tuple | set):
                return None
            has_repeats = wrapper == "set" and len(set(map(repr, items.value))) < len(items.value)
            return (
                None
                if has_repeats
                else CallExample(str(call), render_literal(items.value), quote, "unordered")
            )
    call, value = reading.own_call(actual), literal(ast.unparse(expected))
    return reading.example(call, value, quote) if call and value else None


def _close(
    actual: ast.expr, near: ast.expr, limits: list[ast.keyword], quote: str, reading: Reading
) -> CallExample | None:
    nodes = {"near": near} | {
        "rel" if str(limit.arg).startswith("r") else "abs": limit.value for limit in limits
    }
    numbers = {name: found.value for name, node in nodes.items() if (found := literal(ast.unparse(node)))}
    call = reading.own_call(actual)
    if not call or sum(isinstance(n, int | float) and abs(n) < 1e300 for n in numbers.values()) < len(nodes):
        return None
    tolerance = float(f"{max(numbers.get('abs', 0), numbers.get('rel', 0) * abs(numbers['near'])):.3g}")
    return CallExample(str(call), render_literal(float(numbers["near"])), quote, "close", tolerance or None)


class _Code:
    """The statements of a session that depend on each other."""

    def __init__(self, reading: Reading, has_hidden_state: bool) -> None:
        self._reading = reading
        self._lines: list[str] = []
        self._bound: set[str] = set()
        self._imported: set[str] = set()
        self._own = set(reading.functions)
        """The solution's names, and variables made from them."""
        self._start, self._end, self._checked_lines = len(reading.text), 0, 0
        self._is_broken = False
        self._neighbours: set[str] = set()
        """Names from the project's other modules."""
        self._star = ""
        self.has_hidden_state = has_hidden_state

    def imports_for(self, step: SessionLine) -> bool:
        """Whether the statement uses another module of the project. A `*` is spelled out, as functions need."""
        names = free_names(step.statement)
        if self._star and (new := names - self._bound - self._imported - _BUILTINS - _IMPLIED_IMPORTS):
            self._import(ast.ImportFrom(self._star, [ast.alias(name) for name in sorted(new)], 0))
        return bool(names & self._neighbours)

    def add(self, step: SessionLine, checked: bool) -> None:
        """Take the next statement. Unless it is `checked`, it is kept only for what it sets up."""
        statement = step.statement
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._import(statement)
            return
        names = free_names(statement)
        self.has_hidden_state |= self._changes_state(step)
        sets_up = not isinstance(statement, ast.Assert) and bool(
            names & self._bound or _bound_names(statement) or self.has_hidden_state
        )
        if not self._can_run(step, names, checked):
            # Later lines may rely on what this one would have done. A bare `...` may stand for anything.
            self._is_broken |= sets_up or not names
        elif not self._is_broken:
            check = self._check(step) if checked and names & self._own else None
            if check or sets_up:
                self._append(step, names, check)

    def _can_run(self, step: SessionLine, names: set[str], checked: bool) -> bool:
        unknown = names - self._bound - self._imported - self._own - _BUILTINS - _IMPLIED_IMPORTS
        would_raise = step.shown and step.shown.exception and not checked
        return not (unknown or would_raise or is_elided(step.statement))

    def _append(self, step: SessionLine, names: set[str], check: str | None) -> None:
        self._lines += [f"import {name}" for name in sorted(names & _IMPLIED_IMPORTS - self._imported)]
        self._imported |= names & _IMPLIED_IMPORTS
        self._lines.append(check or ast.unparse(step.statement))
        self._start = min(self._start, step.start)
        self._bound |= _bound_names(step.statement)
        if names & self._own:
            self._own |= _bound_names(step.statement) | (names & self._bound)
        if check:
            self._checked_lines, self._end = len(self._lines), step.end

    def finish(self) -> Iterator[Found]:
        if self._checked_lines:
            code = "\n".join(self._lines[: self._checked_lines])
            yield self._start, CodeExample(code, self._reading.text[self._start : self._end].strip())

    def _changes_state(self, step: SessionLine) -> bool:
        """A call made for no result, in a module of several functions, is made for its effect."""
        match step.statement:
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if not step.shown and not step.output:
                return len(self._reading.functions) > 1 and name in self._reading.functions
        return False

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        """The solution's names stay free. Only the project and the standard library are sure to be there."""
        module = statement.module or "" if isinstance(statement, ast.ImportFrom) else statement.names[0].name
        if module in self._reading.modules:
            if isinstance(statement, ast.ImportFrom):
                self._own |= {alias.name for alias in statement.names if not alias.asname}
        elif (top := module.partition(".")[0]) == self._reading.package or top in sys.stdlib_module_names:
            names = _bound_names(statement)
            if "*" in names:
                self._star = module if top == self._reading.package else self._star
                return
            self._lines.append(ast.unparse(statement))
            self._imported |= names
            if top == self._reading.package:
                self._neighbours |= names
                self._own |= names

    def _check(self, step: SessionLine) -> str | None:
        statement, shown = step.statement, step.shown
        if shown and shown.exception:
            return _raises_block(ast.unparse(statement), shown.exception)
        match statement:
            case ast.Expr(value=ast.Compare(ops=[ast.Eq() | ast.Is()]) as test) if _holds(step):
                return f"assert {ast.unparse(test)}"
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=args, keywords=keywords)):
                return _printed(args[0], step) if len(args) == 1 and not keywords else None
            case ast.Expr(value=node) if shown and (
                self.has_hidden_state
                or free_names(node) & self._neighbours
                or not self._reading.own_call(node)
            ):
                return check_line(node, shown, self._reading)
            case ast.Expr(value=node) if not shown and _may_be_a_repr(step.output):
                # No literal spells it, so only running the code can tell a result from a remark.
                doubted = self._reading.surroundings.doubt(True)
                return (
                    None if doubted else f"assert repr({ast.unparse(node)}) == {render_literal(step.output)}"
                )
            case ast.Assign(targets=[ast.Name() as target]) if shown:
                check = check_line(target, shown, self._reading)
                return check and f"{ast.unparse(statement)}\n{check}"
        has_assert = any(isinstance(node, ast.Assert) for node in ast.walk(statement))
        return ast.unparse(statement) if has_assert and not isinstance(statement, ast.FunctionDef) else None


def _may_be_a_repr(output: str) -> bool:
    return bool(output) and not any(sign in output for sign in ("...", " at 0x", "Traceback"))


def _printed(node: ast.expr, step: SessionLine) -> str | None:
    text = step.output.replace("<BLANKLINE>", "") or (step.shown.source if step.shown else "")
    value, source = literal(text), ast.unparse(node)
    if not text or "..." in text or " at 0x" in text or (value and holds_float(value.value)):
        return None
    if value and (isinstance(value.value, str | dict | set) or str(value.value) != text):
        # People add quotes, drop spaces and reorder keys when they write down what is printed.
        return f"assert {source} in ({render_literal(value.value)}, {render_literal(text)})"
    trimmed = "" if value else '.rstrip("\\n")'
    return f"assert str({source}){trimmed} == {render_literal(text)}"


def check_line(node: ast.expr, shown: Shown, reading: Reading) -> str | None:
    """An assert that the expression has the outcome. None if that cannot be said safely in one."""
    source = ast.unparse(node)
    if shown.exception:
        return _raises_block(source, shown.exception)
    if not isinstance(node, ast.Call | ast.Name | ast.Attribute | ast.Subscript | ast.BinOp):
        source = f"({source})"
    expected = render_literal(shown.value)
    if isinstance(shown.value, float) and math.isfinite(shown.value):
        return f"assert abs({source} - {expected}) <= {reading.tolerance(shown) or 1e-9}"
    if holds_float(shown.value) and reading.tolerance(shown):
        return None
    if shown.unordered and isinstance(shown.value, list | tuple):
        return f"assert sorted({source}, key=repr) == sorted({expected}, key=repr)"
    return f"assert {source} {'is' if shown.value is None else '=='} {expected}"


def _raises_block(source: str, exception: str) -> str:
    """Code that fails unless `source` raises. It needs no import, and finds other exceptions by name."""
    body = textwrap.indent(source, "    ")
    if hasattr(builtins, exception):
        handler = f"except {exception}:\n    pass"
    else:
        kinds = "[kind.__name__ for kind in type(error).__mro__]"
        handler = f'except Exception as error:\n    assert "{exception}" in {kinds}'
    return f'try:\n{body}\n{handler}\nelse:\n    raise AssertionError("{exception} was not raised")'


def free_names(tree: ast.AST) -> set[str]:
    """Names that the code reads and does not bind."""
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return read - _bound_names(tree)


def _bound_names(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
    return names


def is_elided(tree: ast.AST) -> bool:
    """Whether `...` stands for something left out."""
    return any(isinstance(node, ast.Constant) and node.value is Ellipsis for node in ast.walk(tree))
