"""Run a written suite on solutions, remembering each test's outcome by what the test does.

A change to vetting's rules changes most suites by a test or two. Only those then have to run.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from testgen.experiments.bench.lab import Lab
from testgen.experiments.bench.memory import Memory, digest
from testgen.frameworks.python.syntax import is_docstring
from testgen.frameworks.records import FAILURES, Run
from testgen.support.text import encoded

_FIRST_BATCH = 8
"""A solution that hangs is usually rejected by these few, and so spared a timeout in all the others."""


@dataclass(frozen=True)
class SuiteRunner:
    lab: Lab
    memory: Memory
    reference: str

    def rejected(self, suite: str, sources: Sequence[str]) -> set[str]:
        """The sources that fail a blocking test of the suite."""
        nodes = self.memory.recall(digest("nodes", suite), lambda: self._collect(suite))
        if nodes is None:
            return set(sources)
        checks = dict(_blocking_checks(suite, nodes))
        rejected = {source for source in sources if self._fails(source, checks)}
        for batch in (_FIRST_BATCH, None):
            rejected |= self._run_unknown(suite, checks, [s for s in sources if s not in rejected], batch)
        return rejected

    def _collect(self, suite: str) -> list[str] | None:
        (run,) = self._run(suite, [self.reference], None)
        return None if run.collection_error else list(run.outcomes)

    def _run_unknown(
        self, suite: str, checks: Mapping[str, str], sources: list[str], most: int | None
    ) -> set[str]:
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for source in sources:
            known = self._known(source)
            if unknown := tuple(node for node, check in checks.items() if check not in known)[:most]:
                groups[unknown].append(source)
        unloadable = set()
        for nodes, group in groups.items():
            for source, run in zip(group, self._run(suite, group, nodes), strict=True):
                passed = {checks[node]: o.status not in FAILURES for node, o in run.outcomes.items()}
                self.memory.put(digest("checks", source), self._known(source) | passed)
                if run.collection_error:
                    unloadable.add(source)
        return unloadable | {source for source in sources if self._fails(source, checks)}

    def _run(self, suite: str, sources: Sequence[str], select: Sequence[str] | None) -> list[Run]:
        path, solutions = self.lab.suite, [*map(self.lab.solution, sources)]
        return self.lab.runner.run_tests([path], solutions, files={path: encoded(suite)}, select=select)

    def _known(self, source: str) -> dict[str, bool]:
        return self.memory.get(digest("checks", source)) or {}

    def _fails(self, source: str, checks: Mapping[str, str]) -> bool:
        known = self._known(source)
        return any(known.get(check) is False for check in checks.values())


def _blocking_checks(suite: str, nodes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each node id that can fail the suite, with a digest of all the code that decides its outcome."""
    body = ast.parse(suite).body
    tests = {
        node.name: node for node in body if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    }
    shared = [line for line in _code([n for n in body if n not in tests.values()]) if line != "import pytest"]
    by_function: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        by_function[node.partition("::")[2].partition("[")[0]].append(node)
    for name, own in by_function.items():
        if name not in tests:
            yield from ((node, digest(suite, node)) for node in own)
            continue
        code = (ast.unparse(tests[name].args), _code(tests[name].body))
        for node, marks in zip(own, _marks(tests[name], own), strict=True):
            if "pytest.mark.xfail(" not in marks:
                yield node, digest(shared, code, marks)


def _marks(test: ast.FunctionDef, nodes: Sequence[str]) -> list[str]:
    """For each of a function's nodes, its decorators and its own row of their table."""
    decorators = list(map(ast.unparse, test.decorator_list))
    for index, decorator in enumerate(test.decorator_list):
        match decorator:
            case ast.Call(ast.Attribute(attr="parametrize"), [names, ast.List(rows)]) if len(rows) == len(
                nodes
            ):
                others = [*decorators[:index], *decorators[index + 1 :], ast.unparse(names)]
                return ["\n".join([*others, ast.unparse(row)]) for row in rows]
    return ["\n".join([*decorators, node.partition("[")[2]]) for node in nodes]


def _code(statements: Sequence[ast.stmt]) -> list[str]:
    """Without docstrings, which give the evidence and change with it."""
    return [ast.unparse(s) for s in statements if not is_docstring(s)]
