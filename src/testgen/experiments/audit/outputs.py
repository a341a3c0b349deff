"""What the output of pytest, unittest, a reviewer or TestGen says."""

import re

from testgen.experiments.audit.actions import Tested
from testgen.support.extract import extract_json
from testgen.vetting.review_reply import parse_review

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


def review_ruling(output: str) -> bool | None:
    """What `testgen review` made of a reply, having dismissed gaps with no grounds."""
    if rounds := _ROUND.findall(output):
        return bool(rounds[-1] == "thorough enough")
    fields = json_fields(output)
    return said if "round" in fields and isinstance(said := fields.get("thorough_enough"), bool) else None


def review_verdict(reply: str) -> bool | None:
    reply = reply[-_MAX_JSON_CHARS:]
    if (ruling := review_ruling(reply)) is not None:
        return ruling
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
