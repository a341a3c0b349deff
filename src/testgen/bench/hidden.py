"""Run hidden tests, which are scripts that share the solution's namespace and raise if it is wrong."""

from collections.abc import Sequence

from testgen.bench.lab import Lab, encoded, rejects
from testgen.runner import Run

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
_SLOWDOWN = 5


def passes_script(lab: Lab, script: str, reference: str, sources: Sequence[str]) -> list[bool] | None:
    """Whether each solution passes, given several times the reference's time. None if the reference fails."""
    (own,) = _run(lab, script, [reference], _REFERENCE_SECONDS)
    if rejects(own):
        return None
    seconds = sum(outcome.seconds for outcome in own.outcomes.values())
    distinct = list(dict.fromkeys(sources))
    runs = _run(lab, script, distinct, max(lab.runner.test_timeout, _SLOWDOWN * seconds))
    passed = {source: not rejects(run) for source, run in zip(distinct, runs, strict=True)}
    return [passed[source] for source in sources]


def _run(lab: Lab, script: str, sources: Sequence[str], timeout: float) -> list[Run]:
    files = {_PATH: encoded(_TEMPLATE.format(solution=lab.task.solution, script=script))}
    return lab.runner.run_tests([_PATH], [*map(lab.solution, sources)], files=files, timeout=timeout)
