"""Write slices beside the test that they came from: as probes to run, or as the test that an answer makes."""

import ast
import copy
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count, takewhile

from testgen.frameworks.python.probes.results import NO_EXCEPTION, SHOWING, check_for, is_value, raising
from testgen.frameworks.python.probes.slices import Slice, unparse
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.syntax import (
    Definition,
    Function,
    Import,
    bound_name,
    functions_in,
    is_docstring,
    is_future,
    name_of,
)

RAISED = "_TestgenProbe"
"""A probe always fails with this. Its message is the number of the last statement begun, then the result."""
MARK = "testgen_probe"
_IMPORTS = {"Decimal": "from decimal import Decimal\n", "pytest": "import pytest\n"}
_PROBE = f"""
try:
    pass
except (Exception, SystemExit) as _testgen_error:
    _testgen_result = "raises " + type(_testgen_error).__name__
raise {RAISED}("%d %s" % (_testgen_step, _testgen_result))
"""


def with_probes(source: str, slices: Sequence[Slice]) -> tuple[str, list[str]]:
    """The file, and the name of each slice's probe in it."""
    names = [f"test_{MARK}_{number:04}" for number in range(len(slices))]
    functions = [_function(piece, name, _observing(piece)) for piece, name in zip(slices, names, strict=True)]
    ids = [_beside(piece, name) for piece, name in zip(slices, names, strict=True)]
    return _added(source, zip(slices, functions, strict=True)) + SHOWING, ids


def with_test(source: str, piece: Slice, result: str, step: int | None) -> tuple[str, str]:
    """The file with a test that holds the slice to a result, and that test's name.

    `step` is the statement that raised, where one was seen to.
    """
    tree = ast.parse(source)
    neighbour = dict(functions_in(tree.body))[piece.test]
    is_method = "self.assert" in ast.unparse(neighbour) or _is_test_case(tree, piece.test)
    imports = (node for node in (*tree.body, *piece.body) if isinstance(node, Import))
    known = {bound_name(alias) for node in imports for alias in node.names}
    known |= {node.name for node in tree.body if isinstance(node, Definition)}
    body = piece.ending_with([ast.Expr(piece.expression)] if piece.expression else [])
    if not is_value(result):
        start = min(len(body) - 1, len(body) if step is None else step)
        body = [*body[:start], *raising(body[start:], result, is_method=is_method, known=known)]
    elif piece.expression and result != NO_EXCEPTION:
        check = check_for(piece.expression, result, is_method=is_method)
        body = piece.ending_with(ast.parse(check).body)
    stem = f"{piece.header.name}_{_in_words(piece.edit)}"
    name = next(n for number in count(1) if f"def {(n := stem + f'_{number}' * (number > 1))}(" not in source)
    text = _function(piece, name, body)
    text = _double_quoted(text) if source.count('"') >= source.count("'") else text
    edits = Edits(_added(source, [(piece, text)]))
    opening = takewhile(lambda node: is_docstring(node) or is_future(node), tree.body)
    line = 1 + max((node.end_lineno or 0 for node in opening), default=0)
    for missing in sorted(_IMPORTS.keys() & set(map(name_of, ast.walk(ast.parse(text)))) - known):
        edits.insert_lines(line, _IMPORTS[missing])
    return edits.apply(), _beside(piece, name)


def without_tests(source: str, tests: Collection[str]) -> str:
    edits = Edits(source)
    for test, node in functions_in(ast.parse(source).body):
        if test in tests:
            edits.delete(node)
    return edits.apply()


def _observing(piece: Slice) -> list[ast.stmt]:
    seen = f"_testgen_show(({ast.unparse(piece.expression)}))" if piece.expression else repr(NO_EXCEPTION)
    block, raised = ast.parse(_PROBE).body
    assert isinstance(block, ast.Try)
    steps = enumerate(piece.ending_with(ast.parse(f"_testgen_result = {seen}").body))
    block.body = [part for step, node in steps for part in (*ast.parse(f"_testgen_step = {step}").body, node)]
    return [block, raised]


def _function(piece: Slice, name: str, body: Sequence[ast.stmt]) -> str:
    function = copy.copy(piece.header)
    function.name, function.body = name, list(body)
    return unparse([function])


def _added(source: str, functions: Iterable[tuple[Slice, str]]) -> str:
    edits, written = Edits(source), dict(functions_in(ast.parse(source).body))
    for piece, text in functions:
        neighbour: Function = written[piece.test]
        indent = edits.indent_of(neighbour)
        # Unparsed code has no string that spans lines, so every line may be indented.
        lines = "".join(f"{indent}{line}\n" if line else "\n" for line in text.split("\n"))
        edits.insert_lines((neighbour.end_lineno or 0) + 1, "\n" * (1 if indent else 2) + lines)
    return edits.apply()


def _beside(piece: Slice, name: str) -> str:
    return piece.test.removesuffix(piece.header.name) + name


def _is_test_case(tree: ast.Module, test: str) -> bool:
    owner = next(
        (n for n in tree.body if isinstance(n, ast.ClassDef) and test.startswith(f"{n.name}::")), None
    )
    return bool(owner and any(ast.unparse(base).endswith("TestCase") for base in owner.bases))


def _in_words(edit: str) -> str:
    """For a test's name: `with_10_05`, `with_empty`, `without_coupon`."""
    if not edit:
        return "result"
    what = re.split(r"[=:]", edit, maxsplit=1)[1]
    words = "_".join(
        re.findall(r"[a-z0-9]+", what.replace("-", "minus ", what.lstrip('"').startswith("-")).lower())
    )
    return words if words.startswith("without_") else f"with_{words[:30] or 'empty'}"


def _double_quoted(text: str) -> str:
    """As most formatters write strings, unless that would change the code."""
    requoted = re.sub(r"""'([^'"\\\n]*)'""", r'"\1"', text)
    try:
        return requoted if ast.dump(ast.parse(requoted)) == ast.dump(ast.parse(text)) else text
    except SyntaxError:
        return text
