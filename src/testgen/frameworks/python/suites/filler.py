"""Tests that only say that a name exists. Any test that calls it says so too."""

import ast
from collections.abc import Sequence

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.syntax import Import, bound_name, is_docstring

Origin = tuple[str, str] | None
"""A name with its module, since that a package exports it may be just what a test is about."""


def filler(tests: Sequence[VettedTest], target: Target) -> list[VettedTest]:
    named = {test: names for test in tests if test.in_suite and (names := _said_to_exist(test.case))}
    others = (test.case for test in tests if named and test.blocking and test not in named)
    called = {origin for case in others for origin in _called(case, target)}
    return [test for test, names in named.items() if names <= called]


def _called(case: Case, target: Target) -> set[Origin]:
    if case.function is None:
        return {(target.functions.get(claim.function, ""), claim.function) for claim in case.claims}
    return {_origin(node.func, case) for node in ast.walk(case.function.node) if isinstance(node, ast.Call)}


def _said_to_exist(case: Case) -> set[Origin]:
    """Empty for a test that does anything else."""
    body = case.function.node.body if case.function else []
    statements = (node for node in body if not isinstance(node, Import) and not is_docstring(node))
    names = {_subject(node.test, case) if isinstance(node, ast.Assert) else None for node in statements}
    return set() if None in names else names


def _subject(check: ast.expr, case: Case) -> Origin:
    match check:
        case ast.Call(func=ast.Name(id="hasattr"), args=[ast.Name(id=module), ast.Constant(value=str(name))]):
            return module, name
        case ast.Call(func=ast.Name(id="callable"), args=[subject]):
            return _origin(subject, case)
        case ast.Compare(left=subject, ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
            return _origin(subject, case)
    return None


def _origin(name: ast.expr, case: Case) -> Origin:
    """An import inside the test comes before those of the file."""
    assert case.function is not None
    spelling = ast.unparse(name)
    for node in (node for node in case.function.node.body if isinstance(node, ast.ImportFrom)):
        for alias in (alias for alias in node.names if bound_name(alias) == spelling):
            return node.module or "", alias.name
    return case.draft.origins.get(spelling) if case.draft else None
