"""A verdict as a reviewer reads it: the outcome, what needs their eyes, then what was proved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testgen.guard.records import Finding, Verdict
from testgen.support.markdown import fenced
from testgen.support.text import count, printable

_MAX_ENTRIES = 12
_FIRST = ("behaviour_changed", "old_test_changed", "regression", "suite_changed", "config_changed")
_LAST = ("tests_not_passing", "untested_change", "unguarded", "unconfirmed")
"""These can be many, and must not push anything else off the list."""
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$!]|(?<!\w)_|_(?!\w)|(?<=_)_|_(?=_)")
_LINKING = re.compile(r"@(?=\w)|:(?=//)|(?<=www)\.", re.I)


@dataclass(frozen=True)
class Entry:
    text: str
    kind: str = ""
    diff: Sequence[str] = ()


def headline(verdict: Verdict) -> str:
    problems = [count(len(verdict.findings), "finding")] * bool(verdict.findings)
    problems += [f"{count(len(verdict.warnings), 'warning')} to look at"] * bool(verdict.warnings)
    scores = []
    for group, noun in (("blocking", "blocking test"), ("new", "new test"), ("project", "project test")):
        counts = verdict.counts(group)
        if total := counts["passed"] + counts["failed"]:
            scores.append(f"{counts['passed']:,} of {count(total, noun)}")
    if (held_back := verdict.held_back).ran:
        scores.append(f"{held_back.cases - held_back.failed} of {count(held_back.cases, 'held-back case')}")
    unscored = "no test ran" + ", and only what is proved below holds" * bool(
        verdict.passed and verdict.proved
    )
    is_one = len(scores) == 1 and not scores[0].endswith("s")
    tests = f"{', '.join(scores)} {'passes' if is_one else 'pass'}" if scores else unscored
    return f"{'PASSED' if verdict.passed else 'FAILED'}: {'; '.join([tests, *filter(None, [', '.join(problems)])])}."


def sections(verdict: Verdict) -> Iterator[tuple[str, list[Entry]]]:
    """Those that have something to say. No kind of finding or warning is ever cut from the list."""
    found = {
        "Findings": _entries(verdict.findings),
        "Needs your eyes": _entries(verdict.warnings),
        "Questions for the user": [Entry(f"{each.subject}: {each.text}") for each in verdict.questions],
        "Proved": list(map(Entry, verdict.proved)),
        "Not run": list(map(Entry, verdict.not_run)),
    }
    return ((title, entries) for title, entries in found.items() if entries)


def markdown(verdict: Verdict) -> str:
    lines = [f"### TestGen {_as_text(headline(verdict))}"]
    for title, entries in sections(verdict):
        lines += ["", f"**{title}**", ""]
        for entry in entries:
            lines.append(f"- {f'`{entry.kind}` ' if entry.kind else ''}{_as_text(entry.text)}")
            block = (
                fenced("\n".join(printable(line, "\t") for line in entry.diff), "diff") if entry.diff else ""
            )
            lines += [f"  {line}" for line in block.splitlines()]
    return "\n".join(lines) + "\n"


def _entries(findings: Sequence[Finding]) -> list[Entry]:
    kinds = sorted(dict.fromkeys(each.kind for each in findings), key=lambda k: (k not in _FIRST, k in _LAST))
    entries = []
    for kind in kinds:
        own = [each for each in findings if each.kind == kind]
        shown = _MAX_ENTRIES // 2 if kind in _LAST else len(own) if kind == "appeal" else _MAX_ENTRIES
        entries += [Entry(each.detail, kind, each.diff) for each in own[:shown]]
        entries += [Entry(f"and {len(own) - shown} more, which --json lists.", kind)] if own[shown:] else []
    return entries


def _as_text(text: str) -> str:
    """Nothing from a branch becomes markup, a link or a mention."""
    escaped = _MARKUP.sub(
        lambda mark: f"&#{ord(mark[0])};" if mark[0] in "<>&" else f"\\{mark[0]}", printable(text, "\t")
    )
    return _LINKING.sub(lambda mark: f"{mark[0]}\u2060", escaped)
