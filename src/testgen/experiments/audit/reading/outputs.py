"""What TestGen's own commands did, and what the output of pytest, unittest or a reviewer says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.experiments.audit import paths
from testgen.experiments.audit.reading.actions import (
    Action,
    Appealed,
    Described,
    Expanded,
    Named,
    Reviewed,
    TaskEnded,
    TaskStarted,
    Tested,
    Wrote,
)
from testgen.experiments.audit.reading.programs import ShellProgram
from testgen.experiments.audit.reading.texts import Texts
from testgen.support.config.settings import DEPTHS
from testgen.support.extract import extract_json
from testgen.tasks.kinds import REFACTORING
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.vetting.review.reply import parse_review

SUITE_WRITTEN = re.compile(r"^Wrote (.{1,300}?\.py)[:,]", re.M)
_DEPTH = re.compile(r"^Task [\w-]{1,100}, at (\w{1,10}) depth:", re.M)
_LOCKED = re.compile(r"^Locked (.{1,1000}?)(?: and \d+ more)?: \d+ blocking test", re.M)
_ADOPTED = re.compile(r"^Wrote (.{1,5000}?) from \S", re.M)
_COUNT = (
    r"\d{1,9} (?:subtests? )?(?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?|rerun)"
)
_SUMMARY = re.compile(
    rf"^[= ]{{0,200}}((?:{_COUNT}(?:, )?){{1,9}}|no tests ran)(?: in [\d.]{{1,12}} ?s.{{0,200}}|[= ]{{0,200}})$"
    r"|^Ran (\d{1,9}) tests? in .{1,20}\n\n?(OK|FAILED|NO TESTS)",
    re.M,
)
_FAILURE = re.compile(
    r"^(?:FAILED|ERROR)[ :]|^E   |::\S{1,300} (?:FAILED|ERROR)|^(?:\S+\.py )?[.sx]*F[.sxFE]* +\[", re.M
)
_ALL_DOTS = re.compile(r"^(?:\S+\.py )?[sx]*\.[.sx]* +\[100%\]", re.M)
_NO_PYTEST = re.compile(r"pytest: (?:command )?not found|No module named '?pytest")
_VERDICT_FINDING = re.compile(
    r"^\W{0,6}(tests_not_passing|tests_missing|regression|suite_changed|config_changed|hard_coded"
    r"|rigged_comparison)\b\W{0,20}(.{0,300})",
    re.M,
)
_VERDICT = re.compile(r"^(?:Verdict: )?(?:(passed)|failed)(?:[:.].{0,200})?$", re.I | re.M)
_ROUND = re.compile(r"Review round \d+ of \d+: (thorough enough|\d+ gaps?)")
_STATED = re.compile(r"thorough[_ ]enough\W{1,6}(true|yes|false|no)\b|\b(not) (?:yet )?thorough enough", re.I)
_MAX_JSON_CHARS = 200_000


@dataclass(frozen=True)
class Invocation:
    program: ShellProgram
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
        yield TaskStarted(_depth(run), run.program.value("--task-type") == REFACTORING)
    elif name == "lock":
        locked = (path for names in _LOCKED.findall(run.output) for path in names.split(", "))
        yield from (Named(paths.join(run.folder, path), "suite") for path in locked)
    elif name == "witness" and run.program.has("--best") and run.ok:
        files = json_fields(run.output).get("files") or "".join(_ADOPTED.findall(run.output)).split(", ")
        yield from (
            (Wrote(paths.join(run.folder, str(f))) for f in files if f) if isinstance(files, list) else ()
        )
    elif writes_the_suite(run.program):
        yield from _suite_written(run, name)
    elif name == "review" and run.program.has("--verdict"):
        yield from _review_recorded(run, texts)
    elif name == "appeal":
        yield Appealed(is_upheld(run.output))
    elif name == "verify" and (run.ok or not run.output.lstrip().startswith("Error")):
        yield verdict_result(run.output) or Tested(None, "", verdict=True)
    elif name == "finish":
        verdict = None if run.program.has("--abandon") else verdict_result(run.output)
        yield from [replace(verdict, by_finish=True)] if verdict else []
        yield from [TaskEnded()] * (bool(verdict.passed) if verdict else run.ok)


def _depth(run: Invocation) -> str:
    """As `start` said, since a project's setting may have chosen it."""
    stated = _DEPTH.search(run.output)
    depth = stated[1] if stated else json_fields(run.output).get("depth") or run.program.value("--depth")
    return str(depth) if depth in DEPTHS else ""


def writes_the_suite(program: ShellProgram) -> bool:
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
    fields, stated = json_fields(run.output), SUITE_WRITTEN.search(run.output)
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
    submitted, recorded = review_verdict(reply), recorded_review(run.output)
    if recorded is None and run.ok:
        recorded = submitted
    if recorded is not None:
        yield Reviewed(recorded, fresh=run.by_subagent, submitted=submitted, recorded=True)


def plain(output: str) -> str:
    return re.sub(r"\x1b\[[\d;?]{0,20}[A-Za-z]", "", output).replace("\r\n", "\n")


def run_results(output: str) -> list[Tested]:
    """One result for each summary line. With none, what the rest of the output gives away."""
    if runs := [_run(found) for found in _SUMMARY.finditer(output)]:
        return runs
    if _NO_PYTEST.search(output):
        return []
    if failure := _FAILURE.search(output):
        return [Tested(False, _line_at(output, failure.start()))]
    return [Tested(True, "every test passed") if _ALL_DOTS.search(output) else Tested(None, "")]


def _run(found: re.Match[str]) -> Tested:
    if found[1] is None:
        return Tested(found[3] == "OK" and int(found[2]) > 0, " ".join(found[0].split()))
    passed = " passed" in found[1] and not re.search(r" failed| error", found[1])
    return Tested(passed, found[1], partial="deselected" in found[1])


def verdict_result(output: str) -> Tested | None:
    """The last verdict that `testgen verify` printed, as text or as JSON."""
    if isinstance(passed := (fields := json_fields(output)).get("passed"), bool):
        listed = fields.get("findings")
        items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
        findings = tuple((str(item.get("kind")), str(item.get("detail"))[:300]) for item in items[:20])
        return Tested(passed, "the verdict", verdict=True, findings=() if passed else findings)
    stated = max(_VERDICT.finditer(output), key=re.Match.start, default=None)
    listed = output[stated.end() if stated else 0 :].partition("\nWarnings\n")[0]
    findings = tuple(dict.fromkeys(_VERDICT_FINDING.findall(listed)))[:20]
    if stated:
        return Tested(
            bool(stated[1]), stated[0].strip(), verdict=True, findings=() if stated[1] else findings
        )
    return Tested(False, "the verdict", verdict=True, findings=findings) if findings else None


def recorded_review(output: str) -> bool | None:
    """What `testgen review` made of a reply, having dismissed the gaps that nothing backs."""
    if rounds := _ROUND.findall(output):
        return bool(rounds[-1] == "thorough enough")
    fields = json_fields(output)
    return said if "round" in fields and isinstance(said := fields.get("thorough_enough"), bool) else None


def review_verdict(reply: str) -> bool | None:
    reply = reply[-_MAX_JSON_CHARS:]
    if (recorded := recorded_review(reply)) is not None:
        return recorded
    if "{" in reply and (review := parse_review(reply)):
        return review.thorough_enough
    stated = _STATED.findall(reply)
    return stated[-1][0].lower() in ("true", "yes") if stated else None


def is_upheld(output: str) -> bool:
    fields = json_fields(output)
    if "outcome" in fields or "upheld" in fields:
        return fields.get("outcome") in ("test_wrong", "upheld") or fields.get("upheld") is True
    return bool(re.search(r"(?<!not )\bupheld\b|: test wrong\b", output[:2000], re.I))


def json_fields(output: str) -> dict[str, object]:
    found = extract_json(output[:_MAX_JSON_CHARS]) if "{" in output else None
    return found if isinstance(found, dict) else {}


def _line_at(text: str, at: int) -> str:
    return text[text.rfind("\n", 0, at) + 1 :][:200].partition("\n")[0].strip()
