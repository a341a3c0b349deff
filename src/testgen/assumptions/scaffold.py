"""Expand assumptions into a pytest file with one failing test for each requirement."""

import re
import textwrap
from collections.abc import Iterator

from testgen.assumptions.names import UniqueNames
from testgen.assumptions.records import Assumptions
from testgen.support.errors import InputError
from testgen.support.text import one_line, printable

_HEADER = """\
# Fill in each test: replace its pytest.fail line with real checks.
# A test cites the description with a docstring line such as
#     Quote: "exact words"
"""
_WIDTH = 96


def expand(assumptions: Assumptions) -> str:
    """The scaffold: one test per ticked cell and one per criterion. The same input gives the same bytes."""
    tests = [_test(name, paragraphs) for name, paragraphs in requirements(assumptions)]
    lines = ["Interface:", *(f"    {line}" for line in assumptions.interface.splitlines())]
    interface = "".join(f"# {printable(line.expandtabs(4))}".rstrip() + "\n" for line in ["", *lines])
    return "\n\n".join([f"{_HEADER}{interface if assumptions.interface else ''}\nimport pytest\n", *tests])


def requirements(assumptions: Assumptions) -> list[tuple[str, list[str]]]:
    """The name of each test, and the paragraphs that say what it is to check."""
    if not (found := list(_requirements(assumptions))):
        raise InputError("The assumptions give nothing to test. Add a constraint or an acceptance criterion.")
    return found


def _requirements(assumptions: Assumptions) -> Iterator[tuple[str, list[str]]]:
    entities = {entity.name: entity.description for entity in assumptions.entities}
    constraints = {constraint.id: constraint.description for constraint in assumptions.constraints}
    cells = assumptions.cells
    for cell in cells:
        rule = _described(f"{cell.entity}, {cell.constraint}", constraints[cell.constraint])
        about = entities.get(cell.entity)
        yield cell.test_name, [rule, f"About {cell.entity}: {about}"] if about else [rule]
    names = UniqueNames(cell.test_name for cell in cells)
    for number, criterion in enumerate(assumptions.criteria, 1):
        yield names.take(f"criterion {number} {criterion}"), [criterion]
    if not cells and not assumptions.criteria:
        # With no matrix and no `applies_to`, the constraints are all there is to test.
        for id, description in constraints.items():
            yield names.take(id), [_described(id, description)]


def _described(name: str, description: str) -> str:
    return f"{name}: {description}" if description else name


def _test(name: str, paragraphs: list[str]) -> str:
    wrapped = (
        textwrap.wrap(one_line(text), _WIDTH, break_long_words=False, break_on_hyphens=False)
        for text in paragraphs
    )
    docstring = "\n\n    ".join("\n    ".join(map(_in_docstring, lines)) for lines in wrapped)
    closing = '\n    """' if "\n" in docstring else '"""'
    return f'def {name}():\n    """{docstring}{closing}\n    pytest.fail("unfilled: {name}")\n'


def _in_docstring(line: str) -> str:
    """Quotes are escaped only where they could end the string."""
    return re.sub(r'"(?="|$)', r'\\"', printable(line.replace("\\", "\\\\")))
