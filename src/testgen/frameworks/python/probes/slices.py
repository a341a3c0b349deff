"""Cut a test function into slices: one for each assertion, with only the set-up that leads to it."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from testgen.frameworks.python.drafts.draft import DraftFunction
from testgen.frameworks.python.probes.assertions import is_assertion, is_data, is_expectation, observed
from testgen.frameworks.python.syntax import Definition, Function, is_docstring, last_name

_MAX_SLICES = 40
_MAX_ROWS = 3
"""Of a table or a loop. The other rows are what varying these would give."""
_NOT_A_PLAIN_TEST = {"parametrize", "given", "expectedfailure", "xfail", "skip"}


@dataclass(frozen=True, eq=False)
class Slice:
    """A probe's code. Its last statement, which may lie inside `with` blocks, is a `return` of what is observed.

    A bare `return` observes only whether the code gets that far.
    """

    test: str
    """The function that it was cut from, as in a test's id: `TestCart::test_total`."""
    number: int
    header: Function
    """Gives it its decorators and fixtures."""
    body: Sequence[ast.stmt]
    edit: str = ""
    """How it was varied, if it was."""

    @property
    def name(self) -> str:
        """Enough to make the same slice again."""
        return f"{self.test}[probe {self.number}{self.edit and ', '}{self.edit}]"

    @property
    def expression(self) -> ast.expr | None:
        ending = last_block(self.body)[-1]
        assert isinstance(ending, ast.Return)
        return ending.value

    @cached_property
    def source(self) -> str:
        """For a person to read."""
        return unparse(self.ending_with([ast.Expr(self.expression)] if self.expression else []))

    def ending_with(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        return _replace_ending(self.body, statements)


def slices_of(function: DraftFunction) -> list[Slice]:
    """None of a test that is skipped, or whose inputs are computed."""
    header, table = copy.copy(function.node), function.table
    header.decorator_list = [d for d in header.decorator_list if not table or d is not table.decorator]
    if any(last_name(decorator).lower() in _NOT_A_PLAIN_TEST for decorator in header.decorator_list):
        return []
    openings: list[list[ast.stmt]] = [[]]
    if table:
        header.args = copy.copy(header.args)
        header.args.args = [argument for argument in header.args.args if argument.arg not in table.names]
        rows = filter(None, map(table.cells, range(len(table.rows))))
        openings = [
            [
                _assignment(ast.Name(name, ast.Store()), cell)
                for name, cell in zip(table.names, row, strict=False)
            ]
            for row in islice(rows, _MAX_ROWS)
        ]
    found: dict[str, list[ast.stmt]] = {}
    for opening in openings:
        steps = list(_flat([*opening, *function.node.body]))
        for body in islice(_cut(steps, [], is_whole=True), _MAX_SLICES):
            found.setdefault(unparse(body), body)
    return [Slice(function.name, number, header, body) for number, body in enumerate(found.values(), 1)]


def last_block(body: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
    return last_block(body[-1].body) if isinstance(body[-1], ast.With | ast.AsyncWith) else body


def unparse(body: Sequence[ast.stmt]) -> str:
    return ast.unparse(ast.Module(list(body), []))


def _flat(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Without the blocks that only serve the checks."""
    for node in body:
        match node:
            case ast.Return():
                return
            case ast.Try() if _checks(node):
                yield from _flat([*node.body, *node.orelse])
            case ast.For(iter=ast.List(elts=rows) | ast.Tuple(elts=rows)) if _can_unroll(node):
                for row in rows[:_MAX_ROWS]:
                    yield from _flat([*_bindings(node.target, row), *node.body])
            case ast.With(items=[item]) if last_name(item.context_expr) == "subTest":
                yield from _flat(node.body)
            case _ if not is_docstring(node) and not isinstance(node, ast.Pass):
                yield node


def _cut(steps: Sequence[ast.stmt], outer: list[ast.stmt], *, is_whole: bool) -> Iterator[list[ast.stmt]]:
    """`outer` is the set-up around these steps. With `is_whole`, what follows the last assertion is a slice too."""
    set_up: list[ast.stmt] = []
    checks: list[ast.stmt] = []
    is_checked = True
    for node in steps:
        if not _checks(node):
            set_up, is_checked = [*set_up, node], False
            continue
        for ending in _endings(node, [*outer, *set_up]):
            is_checked = True
            yield [*_needed(set_up, ending, checks, node), *ending]
        checks.append(node)
        if isinstance(node, ast.With | ast.AsyncWith) and not any(map(is_expectation, node.items)):
            rest = [inner for inner in _flat(node.body) if not _checks(inner)]
            set_up += [_with_body(node, rest)] if rest else []
    if is_whole and not is_checked:
        yield [*set_up, ast.Return(None)]


def _endings(node: ast.stmt, set_up: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    if isinstance(node, ast.With | ast.AsyncWith):
        inner = list(_flat(node.body))
        items = [item for item in node.items if not is_expectation(item)]
        if (
            len(items) < len(node.items)
            and inner
            and isinstance(inner[-1], ast.Expr)
            and not _checks(inner[-1])
        ):
            inner[-1] = ast.Assert(ast.Compare(inner[-1].value, [ast.Eq()], [ast.Constant(None)]))
        for body in _cut(inner, set_up, is_whole=len(items) < len(node.items)):
            yield [_with_body(node, body, items)] if items else body
    elif is_assertion(node) and not (isinstance(node, ast.Expr) and last_name(node.value) == "fail"):
        literals = {name for s in set_up if _holds_data(s) for name in _bound(s)}
        changed = {name for s in set_up if not isinstance(s, ast.Assign) for name in _names([s])}
        expression = observed(node, literals - changed)
        yield [ast.Return(expression)] if expression else [node, ast.Return(None)]


def _needed(
    set_up: Sequence[ast.stmt], ending: Sequence[ast.stmt], earlier: Sequence[ast.stmt], check: ast.stmt
) -> list[ast.stmt]:
    """Without expected values, and the results that were computed only for earlier assertions."""
    kept: list[ast.stmt] = []
    used, replaced = _names(ending), set[str]()
    spent = _names(earlier) - _names([check])
    for node in reversed(set_up):
        bound = _bound(node)
        if bound and not bound & used and (_holds_data(node) or bound <= spent | replaced):
            continue
        kept.append(node)
        used, replaced = (used - bound) | _names([node]), replaced | bound
    return kept[::-1]


def _checks(node: ast.AST) -> bool:
    """A helper that is defined in the test is set-up, whatever it asserts."""
    if isinstance(node, Definition):
        return False
    expects = isinstance(node, ast.withitem) and is_expectation(node)
    return expects or is_assertion(node) or any(map(_checks, ast.iter_child_nodes(node)))


def _can_unroll(loop: ast.For) -> bool:
    jumps = (ast.Break, ast.Continue, ast.Starred)
    return _checks(loop) and not any(isinstance(node, jumps) for node in ast.walk(loop))


def _bindings(target: ast.expr, value: ast.expr) -> list[ast.stmt]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return [_assignment(*pair) for pair in zip(target.elts, value.elts, strict=True)]
    return [_assignment(target, value)]


def _assignment(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([target], value, lineno=0)


def _bound(node: ast.stmt) -> set[str]:
    """The one name of a plain assignment."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return {name}
    return set()


def _names(body: Sequence[ast.stmt]) -> set[str]:
    """Those that it reads."""
    read = (node.value if isinstance(node, ast.Assign) and _bound(node) else node for node in body)
    return {part.id for node in read for part in ast.walk(node) if isinstance(part, ast.Name)}


def _holds_data(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and is_data(node.value)


def _with_body(
    node: ast.With | ast.AsyncWith, body: Sequence[ast.stmt], items: Sequence[ast.withitem] = ()
) -> ast.stmt:
    return type(node)(list(items or node.items), list(body) or [ast.Pass()], lineno=0)


def _replace_ending(body: Sequence[ast.stmt], statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    *before, last = body
    if isinstance(last, ast.With | ast.AsyncWith):
        return [*before, _with_body(last, _replace_ending(last.body, statements))]
    return [*before, *statements]
