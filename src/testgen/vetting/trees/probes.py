"""See what the witnesses give for literal calls, and turn a call with its wanted result into a test."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

from testgen.frameworks.python.drafts.cases import Case, Origin
from testgen.frameworks.records import NOT_BUILT
from testgen.frameworks.trees.calls import function_called, spells_literal, variations
from testgen.frameworks.trees.writer import MARK, NewTest, Writer
from testgen.support.calls import RAISES, NotLiteralError, parse_literal
from testgen.support.turns import in_turn
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.executions import Executions
from testgen.vetting.trees.cases import outcome_of, run_on
from testgen.vetting.trees.drafts import DraftFile
from testgen.workspace import Change

_MAX_PROBES = 60
"""For one draft. They share one build, so they cost about as much as the draft's own run."""
_MAX_RESULT_CHARS = 200
_SEEN = re.compile(rf"{MARK}(.*)")
_UNCHECKABLE = re.compile(r"<object>|<function>|\(0x[0-9a-f]+\)|\d\.\d{11}")
_RAISED = re.compile(
    r"(?:raises?|throws?)(?:\s+(?:an? )?(\w+))?|(panic)s?|(?:returns? )?(?:an )?(error)", re.I
)


@dataclass(frozen=True, eq=False)
class Probe:
    call: str
    draft: DraftFile
    """The file in which it can be made."""
    results: Mapping[str, str]
    """By solution. One that hung, did not build or gave what no test could check is missing."""
    origin: str
    """The call that it is a variation of, or itself."""


@dataclass(frozen=True, eq=False)
class Wanted:
    """A call and its result, from an answer or from the description."""

    call: str
    result: str
    draft: DraftFile
    origin: Origin
    quote: str = ""


def probe(
    draft: DraftFile, calls: Sequence[str], solutions: Sequence[Change], executions: Executions
) -> list[Probe]:
    """The calls and variations of them. Where the solutions part, they have to do so twice."""
    varied = in_turn([zip(variations(draft.language, call), repeat(call)) for call in calls])
    origins = {call: call for call in calls[: _MAX_PROBES // 3]}
    for call, origin in islice(varied, 2 * _MAX_PROBES):
        origins.setdefault(call, origin)
    chosen = list(origins)[:_MAX_PROBES]
    seen = observe(draft, chosen, solutions, executions)
    parting = [call for call in chosen if len({r for name, r in seen[call].items() if name != UNTOUCHED}) > 1]
    again = observe(draft, parting, solutions, executions, moment=1)
    return [
        Probe(call, draft, seen[call], origins[call])
        for call in chosen
        if again.get(call, seen[call]) == seen[call]
    ]


def observe(
    draft: DraftFile,
    calls: Sequence[str],
    solutions: Sequence[Change],
    executions: Executions,
    moment: int = 0,
) -> dict[str, dict[str, str]]:
    if not calls:
        return {}
    source, ids = _with_only(
        draft, [NewTest(f"probe {n}", draft.writer.probe(call)) for n, call in enumerate(calls)]
    )
    runs, seen = run_on(draft, solutions, executions, source, ids, moment), {}
    for call, test in zip(calls, ids, strict=True):
        outcomes = {name: outcome_of(test, run) for name, run in runs.items()}
        found = {name: _SEEN.search(o.message) for name, o in outcomes.items() if o.exception != NOT_BUILT}
        results = {
            name: _rounded(draft.writer.result(match[1].strip())) for name, match in found.items() if match
        }
        seen[call] = {
            n: r for n, r in results.items() if len(r) <= _MAX_RESULT_CHARS and not _UNCHECKABLE.search(r)
        }
    return seen


def result_in(answer: str, writer: Writer, options: Sequence[str]) -> str:
    """The result that an answer gives, or "" if it is the user's own words. It is parsed, and never evaluated."""
    said = answer.strip().strip("`").strip()
    if option := next((each for each in options if "".join(each.split()) == "".join(said.split())), ""):
        return option
    if raised := _RAISED.fullmatch(said.removesuffix(".")):
        kind = next(filter(None, raised.groups()), "Error")
        return writer.result(RAISES + (kind.lower() if kind.lower() == "panic" else kind))
    try:
        return writer.literal(parse_literal(said))
    except (NotLiteralError, ValueError, TypeError):
        return said if spells_literal(writer.language, said) else ""


def as_test(
    wanted: Wanted, solutions: Sequence[Change], executions: Executions
) -> tuple[Case, NewTest] | None:
    """The first spelling that builds with a solution. A language without types needs none to tell."""
    draft, name = wanted.draft, function_called(wanted.draft.language, wanted.call)
    said = f"{wanted.call} {wanted.result if wanted.result.startswith(RAISES) else f'gives {wanted.result}'}"
    words = said if draft.language.grammar not in ("go", "rust") else f"{name} {wanted.origin}"
    comment = (
        "The user gave this result." if wanted.origin == "answer" else "The description gives this result."
    )
    tests = [
        NewTest(words, body, comment)
        for body in draft.writer.checks(draft.source, wanted.call, wanted.result)
    ]
    source, ids = _with_only(draft, tests)
    runs = run_on(draft, solutions, executions, source, ids) if tests else {}
    for test, written in zip(ids, tests, strict=True):
        outcomes = {solution: outcome_of(test, run) for solution, run in runs.items()}
        if draft.language.grammar not in ("go", "rust") or any(
            o.exception != NOT_BUILT for o in outcomes.values()
        ):
            before = outcomes.pop(UNTOUCHED)
            case = Case(
                f"{wanted.origin}::{wanted.call}",
                wanted.origin,
                quote=wanted.quote,
                cites_example=wanted.origin == "example",
                outcomes=outcomes,
                before=before,
                regression=before.status == "passed",
                code=written.body,
            )
            return case, written
    return None


def added_to(draft: DraftFile, source: bytes, tests: Sequence[NewTest]) -> tuple[bytes, list[str]]:
    """The file with the tests, and their ids."""
    known = draft.language.list_tests(draft.path, source)
    whole = draft.writer.added(source, tests) if tests else source
    return whole, [test for test in draft.language.list_tests(draft.path, whole) if test not in known]


def _with_only(draft: DraftFile, tests: Sequence[NewTest]) -> tuple[bytes, list[str]]:
    whole, ids = added_to(draft, draft.source, tests)
    return draft.language.keeping(whole, {test.removeprefix(f"{draft.path}::") for test in ids}), ids


def _rounded(result: str) -> str:
    """The last digits of a float are nobody's choice."""
    return repr(round(float(result), 9)) if re.fullmatch(r"-?\d+\.\d{10,}", result) else result
