"""Compare the new code with the old, and say what that shows. `verify` and `check` share this."""

import re
import time
from collections.abc import Mapping, Sequence
from itertools import groupby

from testgen import roles
from testgen.frameworks.comparing import ChangedFunction, Comparison, Difference, Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.several import member_for
from testgen.frameworks.sides import Sides
from testgen.guard.behaviour.varied_tests import compare_on_tests
from testgen.guard.records import Finding, Tally, brief, line_spans, some
from testgen.support.text import clipped, count

BEHAVIOUR_CHANGED = "behaviour_changed"
_SECONDS_FOR_A_FINDING, _SECONDS_FOR_A_WARNING = 30.0, 10.0
_CALLS_SHARE = 0.6
"""Of the time. What direct calls leave goes to the varied tests too."""
_MAX_PROBE_CHARS = 600


def check_behaviour(
    framework: Framework,
    sides: Sides,
    tally: Tally,
    *,
    is_refactor: bool,
    seconds: float | None = None,
    drafts: Mapping[str, bytes] | None = None,
) -> None:
    """A difference fails a declared refactor. Elsewhere it may be the fix, so it is only shown."""
    if not sides.source or not (is_refactor or sides.code):
        return
    if seconds is None:
        seconds = _SECONDS_FOR_A_FINDING if is_refactor else _SECONDS_FOR_A_WARNING
    framework = member_for(
        framework, next((path for path in sides.code if path.endswith(".py")), sides.source[0])
    )
    code = [path for path in sides.code if path.endswith(framework.suffixes)]
    if framework.comparer is None or seconds <= 0:
        why = "it was given no time" if framework.comparer else f"TestGen has no probes for {framework.name}"
        _say_unjudged(
            f"The new code was not compared with the old: {why}.", "", tally, is_refactor=is_refactor
        )
        return
    started, versions = time.monotonic(), _versions(framework, sides, drafts or {})
    comparison = framework.comparer.compare(versions, seconds * _CALLS_SHARE)
    if comparison.may_probe:
        compare_on_tests(framework, versions, comparison, started + seconds)

    found = [_finding(each, is_refactor=is_refactor) for each in comparison.differences]
    (tally.findings if is_refactor else tally.warnings).extend(found)
    _report_reach(comparison, tally, is_refactor=is_refactor)
    others = [path for path in sides.source if path not in code and not roles.is_prose(path)]
    if is_refactor and others:
        tally.not_run.append(f"Probes aimed at {some(others)}: only changes to Python functions get any.")
    elif is_refactor and code and not (comparison.changed or comparison.probes or comparison.not_compared):
        tally.proved.append("No function's code changed, other than in its place, layout, comments or types.")


def _versions(framework: Framework, sides: Sides, drafts: Mapping[str, bytes]) -> Versions:
    """Both get the old test side, and the tests that are new, whose inputs are worth varying too."""
    kept = [path for path in sides.test_side if sides.base.read(path) is not None]
    old, new = sides.base.restore([*sides.source, *kept], "old"), sides.base.restore(kept, "new")
    tests = [*drafts, *sides.test_files, *framework.bearing_on(old, new)]
    old, new = old.with_files(drafts), new.with_files(drafts)
    present = [path for path in dict.fromkeys(tests) if framework.read(new, path) is not None]
    return Versions(old, new, sides.source, present)


def _finding(difference: Difference, *, is_refactor: bool) -> Finding:
    function, origin = difference.function, f" (varied from {difference.test})" * bool(difference.test)
    was, now = (brief(result) for result in (difference.old, difference.new))
    was = was.replace("raises ", "raised ", 1) if was.startswith("raises ") else f"was {was}"
    now = f"now {now}" if now.startswith("raises ") else f"is now {now}"
    detail = f"{_named(function)}: {clipped(difference.probe, _MAX_PROBE_CHARS)} {was}, and {now}{origin}."
    if not is_refactor:
        detail += " No test shows this change."
    subject = "behaviour-" + re.sub(r"\W+", "-", function.name)
    return Finding(
        BEHAVIOUR_CHANGED, detail, (subject,) * is_refactor, file=function.path, line=function.line
    )


def _report_reach(comparison: Comparison, tally: Tally, *, is_refactor: bool) -> None:
    if comparison.probes:
        reached = f"{len(comparison.changed) - len(comparison.unreached)} of {len(comparison.changed)}"
        outcome = "were compared on" if comparison.differences else "agree on"
        dropped = f" {comparison.dropped:,} more did not finish or did not repeat." * bool(comparison.dropped)
        functions = f", which reached {reached} changed functions" * bool(comparison.changed)
        tally.proved.append(
            f"Old and new code {outcome} {count(comparison.probes, 'probe')}{functions}.{dropped}"
        )
    for path, functions_in in groupby(comparison.unreached, lambda each: each.path):
        names = clipped(", ".join(each.name for each in functions_in), _MAX_PROBE_CHARS)
        detail = f"No probe reached the change to {names} in {path}, so a difference there would go unseen."
        _say_unjudged(detail, path, tally, is_refactor=is_refactor)
    for detail in comparison.not_compared:
        _say_unjudged(detail, "", tally, is_refactor=is_refactor)
    judged = (
        {*comparison.changed} - {*comparison.unreached} - {each.function for each in comparison.differences}
    )
    missed = {each: comparison.unrun_lines(each) for each in comparison.changed if each in judged}
    if unrun := [f"{_named(each)}, {line_spans(lines)}" for each, lines in missed.items() if lines]:
        tally.not_run.append(f"Any probe of {_listed(unrun)}.")
    if comparison.out_of_time:
        tally.not_run.append("More probes, for want of time. --probe-budget gives more.")


def _say_unjudged(detail: str, path: str, tally: Tally, *, is_refactor: bool) -> None:
    """A refactor's whole promise is at stake. For other work, the tests are what counts."""
    if is_refactor:
        tally.warn("untested_change", detail, file=path)
    else:
        tally.not_run.append(detail)


def _named(function: ChangedFunction) -> str:
    return f"{function.name} in {function.path}"


def _listed(parts: Sequence[str]) -> str:
    return "; ".join(parts[:5]) + f"; and {len(parts) - 5} more" * bool(parts[5:])
