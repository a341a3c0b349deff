"""What a reviewer in a fresh context is shown."""

import re
from collections.abc import Sequence

from testgen.support.extract import closed_schema
from testgen.support.markdown import fenced
from testgen.vetting.review.rounds import MAX_ROUNDS, Round, UnderReview

MAX_SURVIVORS = 8
_TEXT = {"type": "string"}
_GAP_SCHEMA = closed_schema(description=_TEXT, quote=_TEXT, cell=_TEXT, wrong_solution=_TEXT)
REPLY_SCHEMA = closed_schema(
    thorough_enough={"type": "boolean"},
    gaps={"type": "array", "items": _GAP_SCHEMA},
    suggestions={"type": "array", "items": _TEXT},
)
_INSTRUCTIONS = """\
Would a solution that passes this suite do what the task asks? Tests marked xfail check nothing.
Report only behaviour that the task states and that no test checks. More cases of something that is
already checked are not gaps. If there is no gap, say so: that is the usual result for a good suite.

A gap counts only if it has one of these. Leave the others empty.
- "quote": the task's exact words for the behaviour
- "cell": a name from the list of uncovered cells
- "wrong_solution": the whole source of a solution that breaks the task and passes the suite (it is run)

"suggestions" is for the author, and decides nothing. Name there any test that asks more than the task does.

Reply with JSON only:
{"thorough_enough": true or false,
 "gaps": [{"description": "", "quote": "", "cell": "", "wrong_solution": ""}],
 "suggestions": []}"""
_BOILERPLATE = re.compile(
    r'\A"""Tests for (?s:.*?)"""|^ *# Evidence: .*|^# testgen suite .*',
    re.M,
)


def review_packet(
    under_review: UnderReview,
    earlier: Sequence[Round],
    survivors: Sequence[str] = (),
    max_chars: int = 40_000,
) -> str:
    """`survivors` are diffs of the best witness. The suite is cut short if the packet would pass `max_chars`."""
    cells = [f"- {cell.test_name} ({cell.entity}, {cell.constraint})" for cell in under_review.uncovered]
    parts = {
        "Task": _fenced(under_review.description),
        "Input files": under_review.inputs and _fenced(under_review.inputs),
        "Suite": _fenced(_compact(under_review.suite, max(2000, max_chars - len(under_review.description)))),
        "Uncovered cells (a rule and the thing that it applies to)": "\n".join(cells) or "None.",
        "Changes to a trial solution that no test notices (some are harmless)": "\n".join(
            map(_changed_lines, survivors[:MAX_SURVIVORS])
        ),
        "Gaps from earlier rounds (repeat one only if it is still untested)": "\n".join(
            dict.fromkeys(f"- {gap.description}" for round_ in earlier for gap in round_.gaps)
        ),
        "Your job": _INSTRUCTIONS.replace("the whole source", "a `git diff`")
        if under_review.in_repository
        else _INSTRUCTIONS,
    }
    title = f"# Review of a test suite, round {len(earlier) + 1} of at most {MAX_ROUNDS}"
    return (
        "\n\n".join([title, *(f"## {heading}\n\n{text}" for heading, text in parts.items() if text)]) + "\n"
    )


def _compact(suite: str, max_chars: int) -> str:
    text = re.sub(r"\n\s*\n", "\n", _BOILERPLATE.sub("", suite)).strip()
    if len(text) <= max_chars:
        return text
    rest = re.findall(r"def (test\w*)", text[max_chars:])
    return f"{text[:max_chars]}\n# Cut short. The remaining tests: {', '.join(rest)}"


def _changed_lines(diff: str) -> str:
    changed = [line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]
    return _fenced("\n".join(changed))


def _fenced(text: str) -> str:
    return fenced(text.strip())
