"""Score a suite against a task's answer key: the reference, a stub, wrong solutions and mutants."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.experiments.bench.hidden import passes_inputs, passes_script, patience
from testgen.experiments.bench.lab import Lab, rejects
from testgen.frameworks.python.mutants.make import make_mutants
from testgen.frameworks.python.runner import module_name
from testgen.frameworks.records import Run
from testgen.support.calls import parse_python
from testgen.support.errors import InputError
from testgen.support.text import encoded
from testgen.tasks.sets.records import TaskEntry

MAX_MUTANTS = 30


@dataclass(frozen=True)
class Score:
    """What one suite rejects. One that rejects the reference catches no wrong solution and no mutant."""

    accepts_reference: bool
    rejects_stub: bool
    wrong: tuple[bool, ...]
    """For each of the key's wrong solutions."""
    mutants: tuple[bool, ...]
    """For each mutant of the reference. One task always has the same mutants, in the same order."""


class Scorer:
    def __init__(self, lab: Lab, entry: TaskEntry) -> None:
        if entry.key is None:
            raise InputError(f"Task {entry.id} has no reference solution to score against. Give it one.")
        self._lab, self._key, self._entry_point = lab, entry.key, entry.entry_point

    def score(self, suite: str, path: str | None = None) -> Score:
        """`path` is where the suite expects to be, if not in the usual place."""
        (own,) = self._run(suite, path, [self._key.reference])
        sources = [_stub(self._key.reference), *self._key.wrong_solutions, *self.mutants]
        # Only a test that passes on the reference can catch anything: an xfail that hangs does not.
        blocking = [node for node, outcome in own.outcomes.items() if outcome.status == "passed"]
        if rejects(own):
            (stub,) = self._run(suite, path, sources[:1])
            return self._split(False, [rejects(stub), *(False for _ in sources[1:])])
        if not blocking:
            return self._split(True, [False] * len(sources))
        runs = self._run(suite, path, sources, blocking, patience(own))
        return self._split(True, [*map(rejects, runs)])

    @cached_property
    def hidden(self) -> Score | None:
        """The same for the key's hidden tests and further inputs. None if it has neither."""
        key, lab = self._key, self._lab
        sources = [_stub(key.reference), *key.wrong_solutions, *self.mutants]
        verdicts = []
        if key.hidden_tests.strip():
            if (passed := passes_script(lab, key.hidden_tests, key.reference, sources)) is None:
                return self._split(False, [False] * len(sources))
            verdicts.append(passed)
        if key.inputs and self._entry_point:
            verdicts.append(passes_inputs(lab, self._entry_point, key, sources))
        return (
            self._split(True, [not all(each) for each in zip(*verdicts, strict=True)]) if verdicts else None
        )

    @cached_property
    def mutants(self) -> list[str]:
        """An even spread of the reference's mutants, without those that cannot even be imported."""
        path, reference = self._lab.task.solution, self._key.reference
        found = make_mutants(encoded(reference), path) if path.endswith(".py") else []
        count = min(len(found), MAX_MUTANTS)
        chosen = (found[index * len(found) // count] for index in range(count))
        sources = [mutant.content().decode(mutant.encoding) for mutant in chosen]
        if not sources:
            return []
        preamble = f"__import__({module_name(self._lab.runner.project, path)!r})"
        rows = self._lab.runner.observe(
            ["0"], [*map(self._lab.solution, [reference, *sources])], preamble=preamble
        )
        # Compared with the reference, because a script may not import either.
        return [source for source, row in zip(sources, rows[1:], strict=True) if row == rows[0]]

    def _split(self, accepts_reference: bool, rejected: Sequence[bool]) -> Score:
        end = 1 + len(self._key.wrong_solutions)
        return Score(accepts_reference, rejected[0], tuple(rejected[1:end]), tuple(rejected[end:]))

    def _run(
        self,
        suite: str,
        path: str | None,
        sources: Sequence[str],
        select: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> list[Run]:
        path, solutions = path or self._lab.suite, [*map(self._lab.solution, sources)]
        files = {path: encoded(suite)}
        return self._lab.runner.run_tests([path], solutions, files=files, select=select, timeout=timeout)


def _stub(reference: str) -> str:
    """The reference with every function emptied, or an empty file where it has none."""
    tree = parse_python(reference) or ast.Module([], [])
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for function in functions:
        function.body = [ast.Pass()]
    return ast.unparse(tree) + "\n" if functions else ""
