"""What TestGen's own commands did, by their output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from testgen.experiments.audit import outputs, paths
from testgen.experiments.audit.actions import (
    Action,
    Appealed,
    Described,
    Expanded,
    Finished,
    Named,
    Reviewed,
    Started,
    Tested,
    Wrote,
)
from testgen.experiments.audit.programs import Program
from testgen.experiments.audit.texts import Texts
from testgen.tasks.layout import DEFAULT_SUITE

SUITE_WRITTEN = re.compile(r"^Wrote (.{1,300}?\.py)[:,]", re.M)


@dataclass(frozen=True)
class Invocation:
    program: Program
    folder: str
    given: str
    """Its standard input, where the line shows it."""
    output: str
    ok: bool
    by_subagent: bool


def actions_of(run: Invocation, texts: Texts) -> Iterator[Action]:
    name, *operands = run.program.operands or [""]
    if run.program.has("--help", "-h"):
        return
    yield from _named(run, name, operands)
    if name in ("parse", "expand") and run.ok:
        yield from [Described()] * texts.holds_assumptions(run.given)
        yield from [Expanded()] * (name == "expand")
    elif name == "start" and run.ok:
        texts.read.add(run.given or texts.files.get(paths.join(run.folder, "".join(operands[:1])), ""))
        yield Started()
    elif writes_the_suite(run.program):
        yield from _suite_written(run, name)
    elif name == "review" and run.program.has("--verdict"):
        yield from _review_recorded(run, texts)
    elif name == "appeal":
        yield Appealed(outputs.is_upheld(run.output))
    elif name == "verify" and (run.ok or not run.output.lstrip().startswith("Error")):
        yield outputs.verdict_result(run.output) or Tested(None, "", verdict=True)
    elif name == "finish" and run.ok:
        yield Finished()


def writes_the_suite(program: Program) -> bool:
    return program.operands[:1] in (["vet"], ["generate"], ["answer"])


def _named(run: Invocation, name: str, operands: list[str]) -> Iterator[Named]:
    def path(word: str) -> str:
        return paths.join(run.folder, word)

    if solution := run.program.value("--solution"):
        yield Named(path(solution), "solution")
    if tests := run.program.value("--tests"):
        yield Named(path(tests), "draft" if name == "vet" else "suite")
    aside = [run.program.value(flag) for flag in ("--witnesses", "--answers", "--verdict", "--assumptions")]
    if name in ("start", "vet", "generate", "parse", "expand", "witness"):
        aside += operands[:1]
    yield from (Named(path(word), "aside") for word in aside if word not in ("", "-", "."))


def _suite_written(run: Invocation, name: str) -> Iterator[Action]:
    """With no blocking test these commands exit 1, and still write the suite."""
    fields, stated = outputs.json_fields(run.output), SUITE_WRITTEN.search(run.output)
    shown = stated[1] if stated else fields.get("suite")
    is_silent = run.ok and "error" not in fields and "Error: " not in run.output
    is_listing = name == "answer" and len(run.program.operands) < 3 and not run.program.has("--answers")
    if is_listing or not (isinstance(shown, str) or is_silent):
        return
    path = paths.join(
        run.folder, shown if isinstance(shown, str) else run.program.value("--out") or DEFAULT_SUITE
    )
    if name == "generate":  # it describes, expands and asks for a review itself, each in a fresh context
        has_gaps = bool(fields.get("open_gaps")) or "Gaps that the review left open" in run.output
        yield from (Described(), Expanded())
        if fields.get("review_rounds") != 0 and ", 0 review rounds" not in run.output:
            yield Reviewed(not has_gaps if shown else None, fresh=True)
    yield from (Named(path, "suite"), Wrote(path))


def _review_recorded(run: Invocation, texts: Texts) -> Iterator[Reviewed]:
    reply = run.given or texts.files.get(paths.join(run.folder, run.program.value("--verdict")), "")
    submitted, ruling = outputs.review_verdict(reply), outputs.review_ruling(run.output)
    if ruling is None and run.ok:
        ruling = submitted
    if ruling is not None:
        yield Reviewed(ruling, fresh=run.by_subagent, submitted=submitted, ruling=True)
