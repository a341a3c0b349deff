"""The code that a description shows, as a test to cut probes from."""

import ast
import textwrap
from collections.abc import Iterator, Sequence

from testgen.frameworks.python.probes.slices import unparse
from testgen.frameworks.python.syntax import Import, bound_name, name_of
from testgen.support.calls import parse_python
from testgen.tasks.examples.code import doctests, scripts
from testgen.tasks.examples.reading import Reading
from testgen.tasks.examples.sessions import SessionLine, free_names, is_elided
from testgen.tasks.markup import plain_spaces

_MAX_BLOCKS = 4


def described_tests(description: str, neighbours: Sequence[ast.Module], *, unittest: bool) -> str:
    """A test file, or "" if there is no code. A name that a report leaves out is imported as the neighbours do."""
    reading = Reading(plain_spaces(description), "")
    blocks = [*doctests(reading.text, reading), *scripts(reading.text, reading)]
    bodies = [body for steps in blocks if (body := list(_statements(steps)))]
    imports = [node for body in bodies for node in body if isinstance(node, Import)]
    bodies = [[node for node in body if not isinstance(node, Import)] for body in bodies]
    bodies = [body for body in bodies if any(isinstance(node, ast.Assert) for node in body)][:_MAX_BLOCKS]
    missing = free_names(ast.Module([*imports, *(node for body in bodies for node in body)], []))
    for node in (node for tree in neighbours for node in tree.body if isinstance(node, ast.ImportFrom)):
        if not node.level and (wanted := [alias for alias in node.names if bound_name(alias) in missing]):
            imports.append(ast.ImportFrom(node.module, wanted, 0))
            missing -= set(map(bound_name, wanted))
    if not imports:
        return ""
    tests = "\n\n".join(
        f"def test_code_in_the_description{f'_{number}' * (number > 1)}({'self' * unittest}):\n"
        + textwrap.indent(unparse(body), "    ")
        for number, body in enumerate(bodies, 1)
    )
    if unittest:
        imports.insert(0, ast.Import([ast.alias("unittest")]))
        tests = f"class DescriptionTests(unittest.TestCase):\n{textwrap.indent(tests, '    ')}"
    source = "\n".join(dict.fromkeys(map(ast.unparse, imports))) + f"\n\n\n{tests}\n"
    return source if bodies and parse_python(source) else ""


def _statements(steps: Sequence[SessionLine]) -> Iterator[ast.stmt]:
    """What is printed, or followed by its output, or last, is asserted on. Only the slices of that are ever run."""
    for step in (step for step in steps if not is_elided(step.statement)):
        match step.statement:
            case ast.Expr(value=ast.Call(func=function, args=[shown])) if name_of(function) == "print":
                yield _looking_at(shown)
            case ast.Expr(value=value) if step.output or step.shown or step is steps[-1]:
                yield _looking_at(value)
            case statement:
                yield statement


def _looking_at(value: ast.expr) -> ast.stmt:
    return ast.Assert(ast.Compare(value, [ast.Eq()], [ast.Constant(None)]))
