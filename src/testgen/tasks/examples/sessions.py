"""Turn a run of statements, from a doctest or a script, into examples."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from testgen.support.calls import parse_expression, render_literal
from testgen.tasks.examples.checks import (
    asserted_call,
    bound_names,
    check_line,
    free_names,
    is_elided,
    raises_block,
)
from testgen.tasks.examples.outcomes import Outcome
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.values import holds_float, literal
from testgen.tasks.records import CallExample, CodeExample

_BUILTINS = frozenset(dir(builtins)) - {"input", "open", "help", "exit", "quit", "id", "hash", "_"}
_IMPLIED_IMPORTS = frozenset({"math", "pytest"})


@dataclass(frozen=True)
class Step:
    """One statement, with what the description shows for it."""

    statement: ast.stmt
    start: int
    end: int
    outcome: Outcome | None = None
    shown: str = ""
    """A doctest's output, as written."""


def read_session(steps: list[Step], reading: Reading) -> Iterator[Found]:
    """Calls that stand alone are examples of their own. The rest become one piece of code."""
    code = _Code(reading, reading.caveats.has_state or any(_reads_state(step, reading) for step in steps))
    for step in steps:
        doubted = _is_doubted(step, reading)
        example = None if code.has_hidden_state else _standing_alone(step, reading)
        if example and not doubted:
            yield Found(step.start, example)
        if not example or isinstance(step.statement, ast.Assign):
            code.add(step, checked=not (doubted or example))
    yield from code.finish()


def _reads_state(step: Step, reading: Reading) -> bool:
    """Among several functions, one without arguments reads what the others set."""
    calls = (reading.own_call(node) for node in ast.walk(step.statement) if isinstance(node, ast.Call))
    return len(reading.functions) > 1 and any(
        call and not call.values and not reading.functions[call.function].is_class for call in calls
    )


def _is_doubted(step: Step, reading: Reading) -> bool:
    demanded = bool(step.outcome and step.outcome.demanded)
    if isinstance(step.statement, ast.Assert | ast.With):
        # An assert in a bug report is the failing test, so it says what is wanted.
        return reading.surroundings.doubts_assertion(step.start, step.end)
    return reading.caveats.varies or reading.surroundings.doubts(step.start, step.end, demanded)


def _standing_alone(step: Step, reading: Reading) -> CallExample | None:
    quote, outcome = reading.text[step.start : step.end].strip(), step.outcome
    match step.statement:
        case ast.Assert(test=test) if not outcome:
            return asserted_call(test, quote, reading)
        case ast.Expr(value=ast.Compare() as test) if _holds(step):
            return asserted_call(test, quote, reading)
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[node], keywords=[])) if outcome:
            call = reading.own_call(node)
            if call and _prints_as_itself(outcome, reading.shapes[call.function].types.get("return")):
                return reading.example(call, outcome, quote)
        case ast.Expr(value=node) | ast.Assign(value=node, targets=[ast.Name()]) if outcome:
            if call := reading.own_call(node):
                return reading.example(call, outcome, quote)
    return None


def _holds(step: Step) -> bool:
    """A comparison is a claim when nothing, or `True`, is shown for it."""
    return step.outcome.value is True if step.outcome else not step.shown


def _prints_as_itself(outcome: Outcome, returns: str | None) -> bool:
    """`print` shows the string "6" and the number 6 alike, so only the signature can tell them apart."""
    if outcome.exception or outcome.source in ("True", "False", "None"):
        return True
    return returns in ("int", "float", "list", "dict", "tuple", "set") and not isinstance(outcome.value, str)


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
        self.has_hidden_state = has_hidden_state

    def add(self, step: Step, checked: bool) -> None:
        """Take the next statement. Unless it is `checked`, it is kept only for what it sets up."""
        statement = step.statement
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._import(statement)
            return
        names = free_names(statement)
        self.has_hidden_state |= self._changes_state(step)
        sets_up = not isinstance(statement, ast.Assert) and bool(
            names & self._bound or bound_names(statement) or self.has_hidden_state
        )
        if not self._can_run(step, names, checked):
            # Later lines may rely on what this one would have done. A bare `...` may stand for anything.
            self._is_broken |= sets_up or not names
        elif not self._is_broken:
            check = self._check(step) if checked and names & self._own else None
            if check or sets_up:
                self._append(step, names, check)

    def _can_run(self, step: Step, names: set[str], checked: bool) -> bool:
        unknown = names - self._bound - self._imported - self._own - _BUILTINS - _IMPLIED_IMPORTS
        would_raise = step.outcome and step.outcome.exception and not checked
        return not (unknown or would_raise or is_elided(step.statement))

    def _append(self, step: Step, names: set[str], check: str | None) -> None:
        self._lines += [f"import {name}" for name in sorted(names & _IMPLIED_IMPORTS - self._imported)]
        self._imported |= names & _IMPLIED_IMPORTS
        self._lines.append(check or ast.unparse(step.statement))
        self._start = min(self._start, step.start)
        self._bound |= bound_names(step.statement)
        if names & self._own:
            self._own |= bound_names(step.statement) | (names & self._bound)
        if check:
            self._checked_lines, self._end = len(self._lines), step.end

    def finish(self) -> Iterator[Found]:
        if self._checked_lines:
            code = "\n".join(self._lines[: self._checked_lines])
            yield Found(self._start, CodeExample(code, self._reading.text[self._start : self._end].strip()))

    def _changes_state(self, step: Step) -> bool:
        """A call made for no result, in a module of several functions, is made for its effect."""
        match step.statement:
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if not step.outcome and not step.shown:
                return len(self._reading.functions) > 1 and name in self._reading.functions
        return False

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        """The solution's names stay free. Only the standard library is sure to be there to import."""
        module = statement.module or "" if isinstance(statement, ast.ImportFrom) else statement.names[0].name
        if module in self._reading.modules:
            if isinstance(statement, ast.ImportFrom):
                self._own |= {alias.name for alias in statement.names if not alias.asname}
        elif module.partition(".")[0] in sys.stdlib_module_names:
            self._lines.append(ast.unparse(statement))
            self._imported |= bound_names(statement)

    def _check(self, step: Step) -> str | None:
        statement, outcome = step.statement, step.outcome
        if outcome and outcome.exception:
            return raises_block(ast.unparse(statement), outcome.exception)
        match statement:
            case ast.Expr(value=ast.Compare(ops=[ast.Eq() | ast.Is()]) as test) if _holds(step):
                return f"assert {ast.unparse(test)}"
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=args, keywords=keywords)):
                return _printed(args[0], step) if len(args) == 1 and not keywords else None
            case ast.Expr(value=node) if (
                not self._reading.own_call(node) or self.has_hidden_state or not outcome
            ):
                return check_line(node, outcome, self._reading) if outcome else _represented(node, step.shown)
            case ast.Assign(targets=[ast.Name() as target]) if outcome:
                check = check_line(target, outcome, self._reading)
                return check and f"{ast.unparse(statement)}\n{check}"
        has_assert = any(isinstance(node, ast.Assert) for node in ast.walk(statement))
        return ast.unparse(statement) if has_assert and not isinstance(statement, ast.FunctionDef) else None


def _printed(node: ast.expr, step: Step) -> str | None:
    text = step.shown.replace("<BLANKLINE>", "") or (step.outcome.source if step.outcome else "")
    value, source = literal(text), ast.unparse(node)
    if not text or "..." in text or " at 0x" in text or (value and holds_float(value.value)):
        return None
    if value and (isinstance(value.value, str | dict | set) or str(value.value) != text):
        # People add quotes, drop spaces and reorder keys when they write down what is printed.
        return f"assert {source} in ({render_literal(value.value)}, {render_literal(text)})"
    trimmed = "" if value else '.rstrip("\\n")'
    return f"assert str({source}){trimmed} == {render_literal(text)}"


def _represented(node: ast.expr, shown: str) -> str | None:
    """A doctest's output such as `Point(x=1, y=2)`, when it is spelled exactly as Python would."""
    tree = parse_expression(shown)
    if not tree or not re.match(r"[\[(]?[\w.]+\(", shown) or is_elided(tree) or ast.unparse(tree) != shown:
        return None
    return f"assert repr({ast.unparse(node)}) == {render_literal(shown)}"
