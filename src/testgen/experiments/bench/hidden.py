"""Run hidden tests, which are scripts that share the solution's namespace and raise if it is wrong."""

from collections.abc import Sequence

from testgen.experiments.bench.lab import Lab, rejects
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.runner import module_name
from testgen.frameworks.records import Run
from testgen.support.calls import Call
from testgen.support.text import encoded
from testgen.tasks.sets.records import AnswerKey

_PATH = "testgen_hidden.py"
_TEMPLATE = """\
import random


def test_hidden():
    random.seed(0)
    namespace = dict(__name__="solution")
    with open({solution!a}, "rb") as file:
        source = file.read()
    if {solution!a}.endswith(".py"):
        exec(source, namespace)
    exec({script!a}, namespace)
"""
_REFERENCE_SECONDS = 60.0
_LEAST_SECONDS, _SLOWDOWN = 1.0, 5
_MAX_CALL_CHARS = 2000


def passes_script(lab: Lab, script: str, reference: str, sources: Sequence[str]) -> list[bool] | None:
    """Whether each solution passes, given several times the reference's time. None if the reference fails."""
    (own,) = _run(lab, script, [reference], _REFERENCE_SECONDS)
    if rejects(own):
        return None
    distinct = list(dict.fromkeys(sources))
    runs = _run(lab, script, distinct, patience(own))
    passed = {source: not rejects(run) for source, run in zip(distinct, runs, strict=True)}
    return [passed[source] for source in sources]


def passes_inputs(lab: Lab, entry_point: str, key: AnswerKey, sources: Sequence[str]) -> list[bool]:
    """Whether each solution gives the reference's value on the key's further inputs."""
    preamble = f"from {module_name(lab.runner.project, lab.task.solution)} import {entry_point}"
    spelled = dict.fromkeys(str(Call(entry_point, arguments)) for arguments in key.inputs)
    calls = [call for call in spelled if len(call) <= _MAX_CALL_CHARS]
    (own,) = lab.runner.observe(calls, [lab.solution(key.reference)], preamble=preamble)
    claims = [
        Claim(call, seen.text, tolerance=key.tolerance)
        for call, seen in zip(calls, own, strict=True)
        if seen.kind == "value"
    ]
    solutions = [*map(lab.solution, sources)]
    rows = lab.runner.observe([c.call for c in claims], solutions, preamble=preamble, timeout=_LEAST_SECONDS)
    return [
        all(
            seen.kind == "value" and claim.accepts(seen.text) for claim, seen in zip(claims, row, strict=True)
        )
        for row in rows
    ]


def patience(reference: Run) -> float:
    """Seconds for a test on a solution that may loop, going by the reference's slowest."""
    return max(_LEAST_SECONDS, _SLOWDOWN * max(outcome.seconds for outcome in reference.outcomes.values()))


def _run(lab: Lab, script: str, sources: Sequence[str], timeout: float) -> list[Run]:
    files = {_PATH: encoded(_TEMPLATE.format(solution=lab.task.solution, script=script))}
    return lab.runner.run_tests([_PATH], [*map(lab.solution, sources)], files=files, timeout=timeout)
