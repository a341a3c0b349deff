"""Turn a description's examples into cases."""

import re
from collections.abc import Iterable, Iterator

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.target import LINES, PROGRAM, Target
from testgen.support.calls import Call, render_literal
from testgen.tasks.records import CallExample, CodeExample, CommandExample, Example, FileExample
from testgen.vetting.probes.programs import usual_run


def example_cases(examples: Iterable[Example], target: Target) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, example in enumerate(examples, start=1):
        for case in _cases(example, number, target):
            cases.setdefault(case.id, case)
    return list(cases.values())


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
