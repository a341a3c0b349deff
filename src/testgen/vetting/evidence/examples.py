"""The description's examples as cases, and when one of them is not believed."""

import re
from collections.abc import Iterable, Iterator, Sequence

from testgen.frameworks.python.drafts.cases import Case, VettedTest, got_to_run
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import without_layout
from testgen.frameworks.python.drafts.target import LINES, PROGRAM, Target
from testgen.support.calls import Call, render_literal
from testgen.tasks.records import CallExample, CodeExample, CommandExample, Example, FileExample
from testgen.vetting.evidence.answered import by_verdict
from testgen.vetting.evidence.readings import NOT_RETURNED
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.executions import Executions
from testgen.vetting.probes.programs import usual_run
from testgen.vetting.questions.answers import Answers
from testgen.workspace import Change

# It takes this many different witnesses, all of them passing this many other examples, to outweigh one.
_OVERRULING_WITNESSES = 3
_OVERRULING_EXAMPLES = 2
_OVERRULING_SHARE = 0.8
_GIVEN = "the description gives this result"


def example_cases(examples: Iterable[Example], target: Target) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, example in enumerate(examples, start=1):
        for case in _cases(example, number, target):
            cases.setdefault(case.id, case)
    return list(cases.values())


def holds_already(example: Example, target: Target, executions: Executions, baseline: Change) -> bool:
    cases = run_checks(example_cases([example], target), target, executions, [baseline])
    return any(case.regression for case in cases)


def corrections(doubtful: Sequence[Case]) -> list[Case]:
    """Where a description gives one input two results and the old code gives one of them, the other is wanted."""
    rivals = [
        [other for other in doubtful if other is not case and other.calls == case.calls] for case in doubtful
    ]
    return [
        case
        for case, others in zip(doubtful, rivals, strict=True)
        if case.calls and not case.regression and [other.regression for other in others] == [True]
    ]


def weigh_example(
    case: Case, cases: Sequence[Case], answers: Answers, witnesses: Sequence[Change]
) -> VettedTest:
    """An example is believed unless a person, or overwhelming evidence, says otherwise."""
    if verdict := by_verdict(case, answers.verdicts):
        return verdict
    if case.defect:
        return unusable_example(case)
    if answered := [claim for claim in case.claims if claim.call in answers.results]:
        if not all(claim.accepts(answers.results[claim.call]) for claim in answered):
            return VettedTest(case, "refuted", "a person gave another result", believed=False)
    elif case.regression:
        return _weigh_present(case, cases, witnesses)
    elif not any(case.ballots.values()):
        return _weigh_unreproduced(case, cases, witnesses)
    return VettedTest(case, "example", _GIVEN, believed=True)


def unusable_example(case: Case) -> VettedTest:
    """The witnesses may all be wrong not to return a result, so that much is asked."""
    disputed = case.defect == NOT_RETURNED
    return VettedTest(case, "unconfirmed", case.defect, believed=False, dropped=True, disputed=disputed)


def _weigh_present(case: Case, cases: Sequence[Case], witnesses: Sequence[Change]) -> VettedTest:
    """One that already holds may be what has to stay, or the very output that a report complains of."""
    wanted = [other for other in cases if not other.regression and any(other.ballots.values())]
    able = [w.name for w in witnesses if all(other.ballots.get(w.name) for other in wanted)]
    kept = sum(bool(case.ballots.get(name)) for name in able)
    changed = sum(got_to_run(case.outcomes[name]) for name in able)
    if changed > kept:
        return VettedTest(
            case, "refuted", "it shows the bug: it holds now, and the witnesses change it", believed=False
        )
    if changed == kept:
        reason = "it holds before any work is done, so it may show the bug"
        return VettedTest(case, "unconfirmed", reason, believed=False, disputed=True)
    return VettedTest(case, "example", _GIVEN, believed=True)


def _weigh_unreproduced(case: Case, cases: Sequence[Case], witnesses: Sequence[Change]) -> VettedTest:
    others = [other for other in cases if any(other.ballots.values())]
    able = [
        w
        for w in witnesses
        if all(o.ballots.get(w.name) for o in others) and got_to_run(case.outcomes[w.name])
    ]
    overruled = (
        len(others) >= _OVERRULING_EXAMPLES
        and len(able) >= _OVERRULING_SHARE * len(witnesses)
        and len({case.outcomes[witness.name].message for witness in able}) == 1
        and len({tuple(without_layout(data or b"") for data in w.files.values()) for w in able})
        >= _OVERRULING_WITNESSES
    )
    if case.tentative or overruled:
        reason = "the description shows it, but no witness reproduces it"
        return VettedTest(case, "unconfirmed", reason, believed=False, disputed=bool(able))
    return VettedTest(case, "example", _GIVEN, believed=True, disputed=len(able) > 1)


def _cases(example: Example, number: int, target: Target) -> Iterator[Case]:
    match example:
        case CallExample(call=call, result=result) if target.module:
            yield _claimed(Claim(call, result, example.comparison, example.tolerance), example.quote)
        case CommandExample() if target.module:
            yield _command(example, target)
        case CodeExample(code=code) if target.module:
            yield Case(f"example::{number}", "example", quote=example.quote, code=code)
        case FileExample():
            yield from _file(example, number, target)


def _claimed(claim: Claim, quote: str, *, tentative: bool = False) -> Case:
    return Case(f"example::{claim}", "example", (claim,), only_claims=True, quote=quote, tentative=tentative)


def _command(example: CommandExample, target: Target) -> Case:
    call = Call(PROGRAM, example.args, (("stdin", example.stdin),) if example.stdin else ())
    printed = "\n".join(line.rstrip() for line in example.stdout.splitlines()).strip("\n")
    files = {word for word in example.args if re.fullmatch(r"[\w./-]+\.[A-Za-z]\w{0,4}", word)}
    invented = bool(files - {*target.inputs, *target.outputs})
    return _claimed(Claim(str(call), render_literal(printed)), example.quote, tentative=invented)


def _file(example: FileExample, number: int, target: Target) -> Iterator[Case]:
    """The header and the rows count apart, since descriptions often show made-up rows under a real header."""
    if target.module:
        lines = f"{usual_run(target, read=example.path)}.splitlines()"
    else:
        lines = f"{LINES}({render_literal(example.path)})"
    shown = [line.strip() for line in example.lines if line.strip()]
    tabular = example.path.lower().endswith((".csv", ".tsv"))
    for part, chosen in {"header": shown[:1], "rows": shown[1:]}.items() if tabular else [("lines", shown)]:
        checks = [f"assert {render_literal(line)} in lines" for line in chosen]
        if checks:
            code = "\n".join([f"lines = {lines}", *checks])
            yield Case(f"example::{number}-{part}", "example", quote=example.quote, code=code, tentative=True)
