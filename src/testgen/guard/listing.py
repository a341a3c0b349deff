"""List a suite's tests before the code that it imports exists."""

import ast
from collections.abc import Collection
from dataclasses import dataclass

from testgen.frameworks.python.runner import Runner
from testgen.guard.lockfile import Role
from testgen.guard.refereed import WORKSPACE, Refereed, run_suite
from testgen.vetting.draft import Draft
from testgen.workspace import Change


@dataclass(frozen=True)
class Listing:
    tests: dict[str, Role]
    run: Refereed
    """Of the suite as it is, on the workspace as it is."""
    read: list[str]
    plugins: list[str]


def list_tests(runner: Runner, draft: Draft, solution: str, locked: Collection[str]) -> Listing:
    """pytest's own list if it can be had, if need be with the missing imports made optional."""
    run = listed = run_suite(runner, draft.name, solution, locked, WORKSPACE, runner.test_timeout)
    if not run.outcomes:
        lenient = Change("lenient", {draft.name: draft.with_optional_imports().encode()})
        listed = run_suite(runner, draft.name, solution, locked, lenient, runner.test_timeout)
    was_stopped = listed.collection_error or listed.details("skipped_file")
    tests = _from_source(draft) if was_stopped and not listed.outcomes else _from_run(listed)
    return Listing(tests, run, listed.details("read"), listed.details("plugin") + listed.details("installed"))


def _from_run(run: Refereed) -> dict[str, Role]:
    marks = {(note.test, note.detail) for note in run.notes if note.kind == "marked"}
    by_the_code = run.by_test("skipped_by")
    roles: dict[str, Role] = {}
    for test, outcome in run.outcomes.items():
        set_aside = outcome.status == "xfailed" and test not in by_the_code
        if test.endswith("[NOTSET]"):  # its parameters come from code that does not exist yet
            roles[test.removesuffix("[NOTSET]")] = "blocking"
        elif set_aside or {(test, "xfail"), (test, "skip")} & marks:
            roles[test] = "unconfirmed"
        else:
            roles[test] = "conditional" if (test, "skipif") in marks else "blocking"
    return roles


def _from_source(draft: Draft) -> dict[str, Role]:
    classes = {node.name: node for node in ast.walk(draft.tree) if isinstance(node, ast.ClassDef)}
    roles: dict[str, Role] = {}
    for name, function in draft.functions.items():
        owners = [classes[owner] for owner in name.split("::")[:-1]]
        if all(map(_is_collected, owners)):
            decorators = (d for node in (function.node, *owners) for d in node.decorator_list)
            marks = {ast.unparse(decorator).partition("(")[0].rpartition(".")[2] for decorator in decorators}
            roles[f"{draft.name}::{name}"] = "unconfirmed" if marks & {"xfail", "skip"} else "blocking"
    return roles


def _is_collected(node: ast.ClassDef) -> bool:
    return node.name.startswith("Test") or any(ast.unparse(base).endswith("TestCase") for base in node.bases)
