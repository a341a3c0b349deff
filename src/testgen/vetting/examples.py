"""Turn a description's examples into cases."""

import re
from collections.abc import Iterable, Iterator

from testgen.support.calls import Call, render_literal
from testgen.tasks.records import CallExample, CodeExample, CommandExample, Example, FileExample
from testgen.vetting.claims import Claim
from testgen.vetting.programs import usual_run
from testgen.vetting.records import Case
from testgen.vetting.subject import LINES, PROGRAM, Subject


def example_cases(examples: Iterable[Example], subject: Subject) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, example in enumerate(examples, start=1):
        for case in _cases(example, number, subject):
            cases.setdefault(case.id, case)
    return list(cases.values())


def _cases(example: Example, number: int, subject: Subject) -> Iterator[Case]:
    match example:
        case CallExample(call=call, result=result) if subject.module:
            yield _claimed(Claim(call, result, example.comparison, example.tolerance), example.quote)
        case CommandExample() if subject.module:
            yield _command(example, subject)
        case CodeExample(code=code) if subject.module:
            yield Case(f"example::{number}", "example", quote=example.quote, code=code)
        case FileExample():
            yield from _file(example, number, subject)


def _claimed(claim: Claim, quote: str, *, tentative: bool = False) -> Case:
    return Case(f"example::{claim}", "example", (claim,), only_claims=True, quote=quote, tentative=tentative)


def _command(example: CommandExample, subject: Subject) -> Case:
    call = Call(PROGRAM, example.args, (("stdin", example.stdin),) if example.stdin else ())
    printed = "\n".join(line.rstrip() for line in example.stdout.splitlines()).strip("\n")
    files = {word for word in example.args if re.fullmatch(r"[\w./-]+\.[A-Za-z]\w{0,4}", word)}
    invented = bool(files - {*subject.inputs, *subject.outputs})
    return _claimed(Claim(str(call), render_literal(printed)), example.quote, tentative=invented)


def _file(example: FileExample, number: int, subject: Subject) -> Iterator[Case]:
    """The header and the rows count apart, since descriptions often show made-up rows under a real header."""
    if subject.module:
        lines = f"{usual_run(subject, read=example.path)}.splitlines()"
    else:
        lines = f"{LINES}({render_literal(example.path)})"
    shown = [line.strip() for line in example.lines if line.strip()]
    tabular = example.path.lower().endswith((".csv", ".tsv"))
    for part, chosen in {"header": shown[:1], "rows": shown[1:]}.items() if tabular else [("lines", shown)]:
        checks = [f"assert {render_literal(line)} in lines" for line in chosen]
        if checks:
            code = "\n".join([f"lines = {lines}", *checks])
            yield Case(f"example::{number}-{part}", "example", quote=example.quote, code=code, tentative=True)
