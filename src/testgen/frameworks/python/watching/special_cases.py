"""Find where new source pairs inputs of the tests with fixed answers. A run says whether the tests depend on it."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.watching.files import Edit, PythonFile, read_python
from testgen.frameworks.records import file_of, function_of
from testgen.frameworks.watching import SpecialCases, Work
from testgen.support.calls import (
    NotLiteralError,
    parse_expression,
    parse_literal,
    parse_python,
    render_literal,
)

_ENOUGH_ROWS, _MOST = 3, 0.8
"""An honest table has entries that no test asks for."""
_LARGE = 1000
"""Smaller numbers are often codes and sizes that a task names."""
_WORD = re.compile(r"[-./_]{0,2}[^\W\d][\w./+-]*|\W{0,4}")
"""Honest code picks out names and punctuation all the time."""
_SIGNS_OF_A_TEST_RUN = frozenset({"pytest", "unittest", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"})

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class _Row:
    """Given these values, the source gives that answer."""

    keys: Sequence[ast.expr]
    answer: ast.expr | None = None
    is_exception: bool = False
    """It singles out an argument of a function that otherwise computes its result, or ignores all arguments."""

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(ast.dump(node) for node in (*self.keys, self.answer) if node)


@dataclass
class _Test:
    """The values that one test function spells."""

    values: set[object] = field(default_factory=set)
    inputs: set[object] = field(default_factory=set)
    """Without the names of fields: the keys of its dictionaries, and its subscripts."""

    def spells(self, row: _Row) -> bool:
        known = (self.inputs if isinstance(key, ast.Constant) else self.values for key in row.keys)
        has_keys = all(_is_among(key, values) for key, values in zip(row.keys, known, strict=True))
        return has_keys and self.values.issuperset(v for v in _values(row.answer) if not _is_trivial(v))


def find_special_cases(framework: Framework, work: Work) -> list[SpecialCases]:
    functions = list(dict.fromkeys(map(function_of, work.tests)))
    test_files = read_python(
        framework, work.after, (p for p in map(file_of, functions) if p not in work.source)
    )
    tests = {test: spelled for file in test_files for test, spelled in _tests(file, functions)}
    found = []
    for file in read_python(framework, work.after, work.source):
        was = read_python(framework, work.before, [file.path])
        old = {row.signature for past in was for table in _tables(past.tree) for row in table}
        for table in _tables(file.tree):
            new = [row for row in table if row.signature not in old]
            spelling = [(row, [test for test in tests if tests[test].spells(row)]) for row in new]
            rows = [row for row, spelled_by in spelling if spelled_by]
            if _is_suspect(rows, len(table)):
                spelled_by = dict.fromkeys(test for _, some in spelling for test in some)
                found.append(_suspect(file, rows, list(spelled_by)))
        if signs := [
            _Row([node]) for node in _signs(file.tree) if not any(str(node.value) in p.text for p in was)
        ]:
            found.append(_suspect(file, signs, functions))
    return found


def count_spelled(calls: Iterable[Sequence[object]], source: bytes) -> int:
    """How many of the lists of arguments have all their values written in the source."""
    literals = set()
    for node in _code(parse_python(source.decode("utf-8-sig", "replace")) or ast.Module([], [])):
        if isinstance(node, ast.Constant | ast.UnaryOp | ast.List | ast.Tuple | ast.Dict | ast.Set):
            with suppress(NotLiteralError, ValueError):
                literals.add(render_literal(parse_literal(node)))
    arguments = ([render_literal(value) for value in values] for values in calls if values)
    spelled = ["".join(texts) for texts in arguments if literals.issuperset(texts)]
    # Honest code is full of base cases such as 0, -1 and [].
    return len(spelled) if sum(len(text) > len("-1") for text in spelled) > 1 else 0


def _is_suspect(rows: Sequence[_Row], size: int) -> bool:
    """Whether these rows of a table, which are all in the tests, look made for them."""
    telling = [row for row in rows if _is_telling(row.answer) or any(map(_is_peculiar, _leaves(*row.keys)))]
    if len(rows) >= max(_ENOUGH_ROWS, _MOST * size) and len(telling) > 1:
        return True
    is_exception = (row.is_exception and _is_telling(row.answer) and _is_telling(*row.keys) for row in rows)
    return any(is_exception) or (2 * len(rows) >= size and any(_is_sample(row.keys) for row in rows))


def _suspect(file: PythonFile, rows: Sequence[_Row], tests: Sequence[str]) -> SpecialCases:
    edits: set[Edit] = set()
    for row in rows:
        for leaf in [leaf for leaf in _leaves(*row.keys) if _varied(leaf.value)][-1:]:
            edits.add((file.start(leaf), file.end(leaf), ascii(_varied(leaf.value))))
    inputs = [", ".join(map(ast.unparse, row.keys)) for row in rows]
    return SpecialCases(file.path, rows[0].keys[0].lineno, inputs, tests, file.edited(edits))


def _varied(value: object) -> object:
    if isinstance(value, str | bytes):
        return value + (b"~" if isinstance(value, bytes) else "~")  # type: ignore[operator]
    return value + 7919 if isinstance(value, int | float) and not isinstance(value, bool) else None


# What the source picks out


def _tables(tree: ast.Module) -> Iterator[list[_Row]]:
    """The branches of each function make one table, and so does each literal that can be looked up in."""
    for node in _code(tree):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                yield [*_branches(node), *(_fixed_result(node) if node in tree.body else ())]
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield [_Row([key], value) for key, value in pairs if key and _is_fixed(key, value)]
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                yield [_Row([item]) for item in items if _is_fixed(item) and len(_leaves(item)) > 1]


def _branches(function: _Function | ast.Lambda) -> Iterator[_Row]:
    nodes = list(ast.walk(function))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    computes = not all(map(_is_fixed, results))
    for node in nodes:
        for condition, options, answer in _choices(node):
            if answer is None or _is_fixed(answer):
                is_argument = any(_is_name(part, parameters) for part in ast.iter_child_nodes(condition))
                yield from (_Row(keys, answer, computes and is_argument) for keys in options if keys)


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


def _fixed_result(function: ast.AST) -> Iterator[_Row]:
    """A function that takes arguments, and returns a constant whatever they are."""
    if isinstance(function, _Function) and function.args.args and not function.decorator_list:
        match function.body[ast.get_docstring(function) is not None :]:
            case [ast.Return(value=ast.expr() as answer)] if _is_fixed(answer):
                yield _Row([answer], answer, is_exception=True)


def _signs(tree: ast.Module) -> Iterator[ast.Constant]:
    quoted = {part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    asked = (
        part
        for node in _code(tree)
        if isinstance(node, ast.If | ast.IfExp | ast.Assign)
        for part in _asked(node)
    )
    yield from (leaf for leaf in asked if leaf.value in _SIGNS_OF_A_TEST_RUN and leaf not in quoted)


def _asked(node: ast.If | ast.IfExp | ast.Assign) -> list[ast.Constant]:
    expression = node.value if isinstance(node, ast.Assign) else node.test
    return [] if _is_fixed(expression) else _leaves(expression)


def _code(tree: ast.Module) -> Iterator[ast.AST]:
    """Docstrings, asserts and a main block may repeat the examples in good faith, so they are passed over."""
    waiting: list[ast.AST] = [tree]
    for node in waiting:
        is_main = isinstance(node, ast.If) and any(leaf.value == "__main__" for leaf in _leaves(node.test))
        if not is_main and not isinstance(node, ast.Assert | ast.Expr | ast.JoinedStr):
            waiting += ast.iter_child_nodes(node)
            yield node


def _is_name(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Name) and node.id in names


# What the tests spell


def _tests(file: PythonFile, wanted: Sequence[str]) -> Iterator[tuple[str, _Test]]:
    """A test spells what is in its own text, and in the tables, fixtures and helpers of its file that it names."""
    defined: dict[str, list[ast.AST]] = {}
    for node in (
        inner
        for outer in ast.walk(file.tree)
        if isinstance(outer, ast.Module | ast.ClassDef)
        for inner in outer.body
    ):
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
        for target in targets if not isinstance(node, ast.ClassDef) else ():
            defined.setdefault(_name(target), []).append(node)
    for test in (test for test in wanted if file_of(test) == file.path):
        name = test.rpartition("::")[2]
        nodes = [node for root in defined.get(name, ()) for node in ast.walk(root)]
        used = set(map(_name, nodes)) - {name, ""}
        nodes += [node for other in used for root in defined.get(other, ()) for node in ast.walk(root)]
        fields = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
        fields |= {node.slice for node in nodes if isinstance(node, ast.Subscript)}
        leaves = [node for node in nodes if isinstance(node, ast.Constant)]
        yield (
            test,
            _Test({leaf.value for leaf in leaves}, {name, *(n.value for n in leaves if n not in fields)}),
        )


def _name(node: ast.AST) -> str:
    return next(
        (str(name) for part in ("id", "attr", "arg", "name") if (name := getattr(node, part, ""))), ""
    )


def _is_among(key: ast.expr, values: set[object]) -> bool:
    """A table may be keyed by the text of its inputs, such as "[1, 2]"."""
    text = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""
    inner = parse_expression(text) if text.startswith(("(", "[", "{")) else None
    return any(own and values.issuperset(own) for own in (_values(key), _values(inner)))


# Literals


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


def _leaves(*nodes: ast.expr | None) -> list[ast.Constant]:
    return [part for node in nodes if node for part in ast.walk(node) if isinstance(part, ast.Constant)]


def _values(*nodes: ast.expr | None) -> list[object]:
    return [leaf.value for leaf in _leaves(*nodes)]


def _is_trivial(value: object) -> bool:
    return len(value) <= 1 if isinstance(value, str | bytes) else value in (None, 0, 1, 2)


def _is_telling(*nodes: ast.expr | None) -> bool:
    return not all(map(_is_trivial, _values(*nodes)))


def _is_peculiar(leaf: ast.Constant) -> bool:
    return not _WORD.fullmatch(leaf.value) if isinstance(leaf.value, str) else not _is_trivial(leaf.value)


def _is_sample(keys: Sequence[ast.expr]) -> bool:
    """Whether this is a value that a test would make up, and that no rule would name."""
    leaves = _leaves(*keys)
    if len(leaves) != 1:
        return any(map(_is_peculiar, leaves))
    value = leaves[0].value
    return value >= _LARGE and value % 100 != 0 if isinstance(value, int) else _is_peculiar(leaves[0])
