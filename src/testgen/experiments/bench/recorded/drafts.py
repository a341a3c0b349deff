"""Turn recorded test samples into a pytest file, and into the unvetted suites that vetting is compared with."""

import ast
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from testgen.experiments.bench.lab import Lab
from testgen.experiments.bench.memory import Memory, digest
from testgen.support.calls import parse_python

_ASSERT = re.compile(r"^[ \t]*(?=assert\b)", re.M)
_MAX_ASSERT_LINES = 20
_QUOTED_WORDS = 8

_ASSERT_SECONDS = 0.1  # CodeT's own limit


def find_asserts(samples: Iterable[str], entry_point: str) -> list[str]:
    """Each distinct assert that parses and calls the entry point, without its message."""
    statements = (node for sample in samples for node in _asserts(sample))
    return list(
        dict.fromkeys(f"assert {ast.unparse(node.test)}" for node in statements if _calls(node, entry_point))
    )


def write_draft(asserts: Sequence[str], description: str, entry_point: str, *, quoting: bool = False) -> str:
    """`test_0`, `test_1` and so on. With `quoting`, each cites the opening words of the task's docstring."""
    stub = parse_python(description) or ast.Module([], [])
    used = set(re.findall(r"\w+", " ".join(asserts)))
    functions = {node.name: node for node in stub.body if isinstance(node, ast.FunctionDef)}
    # The samples continue the stub, so they take its imports and helpers for granted.
    imports = [
        ast.unparse(node)
        for node in stub.body
        if isinstance(node, ast.Import | ast.ImportFrom) and used & {a.asname or a.name for a in node.names}
    ]
    imports.append(f"from solution import {', '.join(sorted(used & set(functions) | {entry_point}))}")
    quote = _opening_words(functions[entry_point]) if quoting and entry_point in functions else ""
    docstring = f"    {f'Quote: {quote}'!r}\n" if quote else ""
    tests = (f"def test_{number}():\n{docstring}    {line}" for number, line in enumerate(asserts))
    return "\n\n\n".join(["\n".join(imports), *tests]) + "\n" if asserts else ""


def _asserts(sample: str) -> Iterator[ast.Assert]:
    for passage in _ASSERT.split(sample)[1:]:
        lines = passage.split("\n")[:_MAX_ASSERT_LINES]
        trees = (parse_python("\n".join(lines[:end])) for end in range(1, len(lines) + 1))
        tree = next(filter(None, trees), None)
        if tree and isinstance(tree.body[0], ast.Assert) and _compiles(tree.body[0]):
            yield tree.body[0]


def _compiles(node: ast.Assert) -> bool:
    """A repeated keyword or a stray `await` parses, and would still stop the whole file from loading."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(ast.unparse(node), "<sample>", "exec")
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _calls(node: ast.Assert, name: str) -> bool:
    called = (inner.func for inner in ast.walk(node.test) if isinstance(inner, ast.Call))
    return any(isinstance(function, ast.Name) and function.id == name for function in called)


def _opening_words(function: ast.FunctionDef) -> str:
    texts = (n.value for n in ast.walk(function) if isinstance(n, ast.Constant) and isinstance(n.value, str))
    return " ".join(next(texts, "").split()[:_QUOTED_WORDS])


@dataclass(frozen=True)
class Matrix:
    """Which of a draft's `count` tests each solution passes."""

    lab: Lab
    memory: Memory
    draft: str
    count: int

    def passed(self, sources: Sequence[str]) -> dict[str, frozenset[int]]:
        keys = {source: digest("matrix", self.draft, source, _ASSERT_SECONDS) for source in sources}
        missing = [source for source, key in keys.items() if self.memory.get(key) is None]
        # Observing gives up on a looping solution far sooner than running tests does.
        calls = [f"test_{number}()" for number in range(self.count)]
        solutions = [*map(self.lab.solution, missing)]
        rows = self.lab.runner.observe(calls, solutions, preamble=self.draft, timeout=_ASSERT_SECONDS)
        for source, row in zip(missing, rows, strict=True):
            self.memory.put(keys[source], [number for number, seen in enumerate(row) if seen.kind == "value"])
        return {source: frozenset(self.memory.get(key)) for source, key in keys.items()}


def codet_tests(passed: Iterable[frozenset[int]]) -> frozenset[int]:
    """Group solutions by the tests that they pass, and keep the tests of the group that scores best."""
    groups = Counter(passed)
    return max(groups, key=lambda tests: len(tests) * math.sqrt(groups[tests]), default=frozenset())
