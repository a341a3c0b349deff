"""Find the examples whose result is not returned: it is printed, yielded, awaited or left in an argument.

`f([2, 1]) -> [1, 2]` is how people write all of these. Only running a solution tells them apart.
"""

from collections.abc import Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.target import Target
from testgen.support.calls import parse_call, render_literal
from testgen.vetting.evidence.qualifying import MIN_AGREEING
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.executions import Executions
from testgen.workspace import Change

NOT_RETURNED = "the witnesses give this result, but do not return it as a plain value"
_ANY_OTHER_WAY = """\
import asyncio, contextlib, decimal, fractions, inspect, io, itertools
arguments, wanted, printed = {arguments}, {result}, io.StringIO()
with contextlib.redirect_stdout(printed):
    result = {function}(*arguments, **{keywords})
if result is None:
    assert printed.getvalue().strip() in (str(wanted), repr(wanted)) or wanted in arguments
elif inspect.iscoroutine(result):
    assert asyncio.run(result) == wanted
elif isinstance(result, (decimal.Decimal, fractions.Fraction)):
    assert abs(float(result) - wanted) < 1e-9
else:
    assert iter(result) is result and list(itertools.islice(result, len(wanted) + 1)) == list(wanted)
"""


def find_unreturned(
    cases: Sequence[Case], target: Target, executions: Executions, witnesses: Sequence[Change]
) -> list[Case]:
    """Mark the examples of a function that no witness passes as written, and most pass all of in another way."""
    values = {c: c.claims[0] for c in cases if c.claims and not c.claims[0].exception and not c.regression}
    returned = {claim.function for case, claim in values.items() if any(case.ballots.values())}
    values = {c: claim for c, claim in values.items() if claim.function in target.functions.keys() - returned}
    if len(witnesses) < MIN_AGREEING:
        return list(cases)
    checks = [Case(case.id, "example", code=_any_other_way(claim)) for case, claim in values.items()]
    passing: dict[str, set[str]] = {}
    for claim, check in zip(values.values(), run_checks(checks, target, executions, witnesses), strict=True):
        names = {name for name, passed in check.ballots.items() if passed}
        passing[claim.function] = passing.get(claim.function, names) & names
    marked = {case for case, claim in values.items() if 2 * len(passing[claim.function]) > len(witnesses)}
    return [replace(case, defect=NOT_RETURNED) if case in marked else case for case in cases]


def _any_other_way(claim: Claim) -> str:
    call = parse_call(claim.call)
    assert call is not None
    arguments, keywords = render_literal(list(call.args)), render_literal(dict(call.keywords))
    return _ANY_OTHER_WAY.format(
        function=call.function, arguments=arguments, keywords=keywords, result=claim.result
    )
