"""Assemble the suite: test files that run without TestGen."""

import ast
import hashlib
import itertools
import re
from collections.abc import Collection, Sequence

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.draft import Draft, is_project_module
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.listing import pytest_style
from testgen.frameworks.python.suites.checks import case_body, docstring, support_source, unittest_class
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.suites.grafting import graft
from testgen.frameworks.python.suites.imports import ImportRules, move_imports
from testgen.frameworks.python.suites.marking import rewrite_draft
from testgen.frameworks.python.suites.tables import TableWriter
from testgen.frameworks.python.syntax import (
    Definition,
    Function,
    Import,
    bound_name,
    is_docstring,
    is_future,
    name_of,
)
from testgen.tasks.functions import find_functions
from testgen.workspace import Change

_SEAL = re.compile(r"\n*^(?:#|//) testgen suite 1, checksum (\w+)\s*\Z", re.M)
_CLASS = "DraftTests"
_ABOUT_MARKS = "A test marked xfail has too little evidence: it never fails the suite."


def write_suite(draft: Draft, tests: Sequence[VettedTest], target: Target, baseline: Change) -> str:
    """Examples and answers, then what survives of the draft, then derived inputs."""
    own = [test for test in tests if test.case.origin != "draft" and test.in_suite]
    drafted = [test for test in tests if test.case.origin == "draft"]
    taken = {function.node.name for function in draft.functions.values()}
    parameters = {function.name: function.parameters for function in find_functions(target.task.description)}
    writer = TableWriter(target, parameters, taken)
    kept = _SEAL.sub("", rewrite_draft(draft, drafted, marks=not target.unittest))
    source = _assemble(
        _in_test_cases(kept) if target.unittest else kept,
        target,
        names={name for test in own for name in target.free_names(case_body(test.case))},
        first=list(writer.functions([test for test in own if test.case.origin != "derived"])),
        last=list(writer.functions([test for test in own if test.case.origin == "derived"])),
    )
    rules = ImportRules(
        target,
        original=baseline.files.get(target.task.solution),
        doubtful=taken
        - {test.case.function.node.name for test in drafted if test.blocking and test.case.function},
        drafted=set(map(name_of, ast.walk(draft.tree))),
        missing=_missing_names(drafted),
    )
    return sealed(_tidy(move_imports(source, rules.leaves_the_top)))


def name_in_suite(name: str, target: Target) -> str:
    """What `write_suite` calls a function of the draft."""
    return f"{_CLASS}::{name}" if target.unittest and "::" not in name else name


def _in_test_cases(source: str) -> str:
    """unittest passes over a test that is not a method of a TestCase."""
    edits, methods, bare = Edits(source), [], pytest_style(source.encode())
    lines = source.split("\n")
    for node in (node for node in ast.parse(source).body if getattr(node, "name", "") in bare):
        text = "\n".join(lines[edits.first_line(node) - 1 : node.end_lineno])
        edits.delete(node)
        if isinstance(node, ast.ClassDef):
            edits.insert_lines(
                edits.first_line(node),
                re.sub(r"(?m)^(class \w+).*?:", r"\1(unittest.TestCase):", text, count=1) + "\n",
            )
        else:
            methods.append(
                re.sub(
                    r"(?m)^(def \w+\()(\))?", lambda m: m[1] + ("self)" if m[2] else "self, "), text, count=1
                )
            )
    return edits.apply() + (f"\n\n{unittest_class(_CLASS, methods)}" if methods else "")


def add_tests(
    current: bytes, draft: Draft, tests: Sequence[VettedTest], superseded: Collection[str]
) -> tuple[bytes, dict[str, str]]:
    """One of the project's files with the draft's blocking tests in it, and the name that each has there."""
    missing = _missing_names(tests)
    source = rewrite_draft(draft, tests, marks=False)
    source = move_imports(source, lambda _, alias, users: bound_name(alias) in missing)
    kept = {test.case.function.name for test in tests if test.blocking and test.case.function}
    return graft(current, draft.original or "", source, kept, superseded)


def _missing_names(tests: Sequence[VettedTest]) -> set[str]:
    """A draft runs with its imports made optional, so one that fails shows as a name that is not defined."""
    said = (test.case.before.message for test in tests if test.case.before)
    return {name for message in said for name in re.findall(r"name '(\w+)' is not defined", message)}


def is_unedited_suite(text: str) -> bool:
    """Whether TestGen wrote this suite and nobody has changed it since."""
    seal = _SEAL.search(text)
    return bool(seal and seal[1] == _checksum(text[: seal.start()]))


def with_path_setup(source: str, target: Target) -> str:
    """The source, able to import the solution from where the suite lives."""
    setup = target.path_setup()
    if not setup or setup.splitlines()[-1] in source:
        return source
    edits, body = Edits(source), ast.parse(source).body
    edits.insert_lines(_line_after([node for node in body if _must_come_first(node, body)]), setup + "\n")
    return edits.apply()


def _assemble(source: str, target: Target, names: set[str], first: list[str], last: list[str]) -> str:
    edits, body = Edits(source), ast.parse(source).body
    imports = [node for node in body if isinstance(node, Import)]
    # Importing a name again is harmless, but only a name that is bound to something else needs it.
    bound = {alias.asname or alias.name for node in imports for alias in node.names}
    bound |= {node.name for node in body if isinstance(node, Function)}
    support = support_source(target, names - bound)
    support = [block for block in support if block not in source]  # the draft may be an earlier suite
    missing = ["from pathlib import Path"] * bool(support and "Path" not in bound)
    missing += ["import unittest"] * (
        "unittest" not in bound and "(unittest.TestCase)" in "".join([source, *first, *last])
    )
    missing += ["", "import pytest"] * (
        "pytest" not in bound and "pytest." in "".join([source, *first, *last])
    )
    opening = [node for node in body if _must_come_first(node, body)]
    if body and is_docstring(body[0]):
        edits.delete(body[0])
    leading = [node for node in imports if node.lineno < _first_definition(body, edits, len(source))]
    project = [node for node in leading if _is_project_import(node)]
    before_project = [node for node in leading if not project or node.lineno < project[0].lineno]
    edits.insert_lines(_line_after(opening + before_project), "".join(f"{line}\n" for line in missing))
    own_imports = "".join(f"{line}\n" for line in target.imports(names - bound))
    edits.insert_lines(_line_after(opening + leading), "\n" * (not project) + own_imports)
    start = _first_definition(body, edits, len(source))
    edits.insert_lines(start, "".join(f"\n\n{block}" for block in support + first) + "\n\n")
    text = with_path_setup("\n\n".join([edits.apply(), *last]), target)
    about = ["", _ABOUT_MARKS] * ("xfail" in text)
    header = docstring([f"Tests for {target.task.name}, vetted by TestGen.", *about], indent="")
    return f"{header}\n\n{text.lstrip()}"


def _must_come_first(node: ast.stmt, body: Sequence[ast.stmt]) -> bool:
    return is_future(node) or (node is body[0] and is_docstring(node))


def _is_project_import(node: Import) -> bool:
    return is_project_module(node.module or "." if isinstance(node, ast.ImportFrom) else node.names[0].name)


def _line_after(nodes: Sequence[ast.stmt]) -> int:
    return max((node.end_lineno or node.lineno for node in nodes), default=0) + 1


def _first_definition(body: Sequence[ast.stmt], edits: Edits, otherwise: int) -> int:
    definitions = (node for node in body if isinstance(node, Definition))
    return next((edits.first_line(node) for node in definitions), otherwise + 2)


def _tidy(source: str) -> str:
    """Two blank lines around top-level definitions, and at most one between other statements."""
    lines, edits, body = source.split("\n"), Edits(source), ast.parse(source).body
    for above, below in reversed(list(itertools.pairwise(body))):
        start, end = above.end_lineno or above.lineno, edits.first_line(below) - 1
        if start <= end:
            between = (
                "\n".join(lines[start:end]).strip("\n").split("\n")
                if "".join(lines[start:end]).strip()
                else []
            )
            apart = any(isinstance(node, Definition) for node in (above, below))
            blank = 2 if apart else min(1, end - start - len(between))
            lines[start:end] = [""] * blank + between + [""] * (apart and bool(between))
    return "\n".join(lines).rstrip()


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def sealed(text: str, comment: str = "#") -> str:
    gap = "\n" * (3 if comment == "#" else 2)  # as each language's formatter would have it
    return f"{text}{gap}{comment} testgen suite 1, checksum {_checksum(text)}\n"
