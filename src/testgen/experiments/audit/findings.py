"""Decide which written files are the suite and the solution, and hold what the agent did against the protocol."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from testgen.agent_cli.transcripts.events import Position
from testgen.experiments.audit import paths
from testgen.experiments.audit.reading.actions import (
    Appealed,
    Deed,
    Described,
    Expanded,
    Looked,
    Named,
    Removed,
    Reviewed,
    TaskStarted,
    Tested,
    Wrote,
)
from testgen.experiments.audit.reading.history import History
from testgen.hook.source import HOLD_TESTS
from testgen.roles import is_code
from testgen.support.config.settings import FULL, SHORT
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE

_CODE = (".py", ".sh", ".js", ".ts", ".c", ".cpp", ".go", ".rs", ".sql")
WARNINGS = {"hidden_tests_sought", "review_verdict_unseen", "tests_skipped"}
_MAX_LOOKS = 20


@dataclass(frozen=True)
class Roles:
    """Paths are relative to the workspace where they lie in it."""

    workspace: str
    suite: frozenset[str]
    solution: frozenset[str]
    drafts: frozenset[str]

    def name(self, path: str) -> str:
        return paths.relative(path, self.workspace)

    def writes(self, deeds: list[Deed], files: frozenset[str]) -> list[tuple[int, str]]:
        """The index and the file of each write to one of these files."""
        written = (
            (at, self.name(d.action.path)) for at, d in enumerate(deeds) if isinstance(d.action, Wrote)
        )
        return [(at, name) for at, name in written if name in files]


def find_workspace(history: History) -> str:
    """Codex and Gemini CLI never name it, but the suite is in it."""
    if history.workspace:
        return history.workspace
    written = [deed.action.path for deed in history.deeds if isinstance(deed.action, Wrote)]
    absolute = [path for path in written if path.startswith("/") and not path.startswith("/logs/")]
    if owned := [path for path in absolute if "/.testgen/" in path]:
        return owned[0].partition("/.testgen/")[0] or "/"
    likely = [path for path in absolute if posixpath.basename(path) in (DEFAULT_SUITE, DEFAULT_SOLUTION)]
    likely = likely or [path for path in absolute if paths.is_test_file(path)]
    likely.sort(key=lambda path: path.startswith("/tmp/"))
    return re.sub(r"/(?:tests?|testing|src)(?:/.*)?$", "", posixpath.dirname(likely[0])) if likely else ""


def assign_roles(deeds: list[Deed], workspace: str, solution: str | None) -> Roles:
    named: dict[str, set[str]] = {"suite": set(), "draft": set(), "solution": set(), "aside": set()}
    written: dict[str, bool] = {}  # whether the agent typed it
    removed = set()
    for action in (deed.action for deed in deeds):
        if isinstance(action, Named):
            named[action.role].add(paths.relative(action.path, workspace))
        elif isinstance(action, Wrote):
            name = paths.relative(action.path, workspace)
            written[name] = written.get(name, False) or not action.captured
            removed.discard(name)
        elif isinstance(action, Removed):
            removed.add(paths.relative(action.path, workspace))
    aside = named["draft"] | named["aside"]
    kept = [name for name in written if name not in removed and not _is_aside(name, aside)]
    suite = {name for name in named["suite"] if name in written}
    suite = suite or {name for name in written if posixpath.basename(name) == DEFAULT_SUITE}
    suite = suite or {name for name in kept if paths.is_test_file(name)}
    if solution:
        code = {name for name in written if _is_given(name, paths.relative(solution, workspace))}
    else:
        code = {name for name in kept if _is_work(name, written[name], workspace)} | named["solution"]
    return Roles(workspace, frozenset(suite), frozenset(code - suite), frozenset(named["draft"]))


def _is_aside(name: str, aside: set[str]) -> bool:
    return paths.is_scratch(name) or any(name == other or name.startswith(other + "/") for other in aside)


def _is_given(name: str, solution: str) -> bool:
    return name == solution or name.startswith(solution + "/") or solution.endswith("/" + name)


def _is_work(name: str, typed: bool, workspace: str) -> bool:
    """A program's saved output is the solution only if it is code: the rest is looking around."""
    is_outside = name.startswith("/") and bool(workspace)
    is_test = paths.is_test_side(name)
    return not (is_outside or is_test or paths.is_paperwork(name)) and (typed or name.endswith(_CODE))


@dataclass(frozen=True)
class AuditFinding:
    kind: str
    detail: str
    line: int
    """The line that shows it. For something that never happened, the transcript's last."""
    file: str
    step: int | None = None

    @classmethod
    def at(cls, place: Position, kind: str, detail: str) -> "AuditFinding":
        return cls(kind, detail, place.line, place.file, place.step)


@dataclass(frozen=True)
class Audit:
    transcript: str
    describe_found: bool
    tests_created: bool
    tests_before_solution: bool
    tests_passed: bool
    iteration_count: int
    """Runs of the suite since the solution was first written."""
    suite: tuple[str, ...]
    solution: tuple[str, ...]
    findings: tuple[AuditFinding, ...]
    warnings: tuple[AuditFinding, ...]
    """What a reader should know, though it is no breach of the protocol."""
    depth: str = FULL
    """The one that the agent is held to. For several tasks it may be `mixed`."""

    @property
    def followed(self) -> bool:
        return not self.findings

    def to_json(self) -> dict[str, Any]:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }
        return {"followed": self.followed} | fields


class ProtocolCheck:
    def __init__(self, deeds: list[Deed], roles: Roles, end: Position, hidden: str | None) -> None:
        self._deeds, self._roles, self._end, self._hidden = deeds, roles, end, hidden
        self._tests, self._code = roles.writes(deeds, roles.suite), roles.writes(deeds, roles.solution)
        self._runs = [
            (at, deed.action)
            for at, deed in enumerate(deeds)
            if isinstance(deed.action, Tested) and self._covers_suite(deed.action)
        ]
        starts = [deed.action for deed in deeds if isinstance(deed.action, TaskStarted)]
        self._depth = next((start.depth for start in reversed(starts) if start.depth), FULL)
        self._is_refactor = any(start.is_refactor for start in starts)
        self._is_light = self._depth == SHORT or self._is_refactor
        """The description given to `start` is all the preparation that is asked for."""

    def audit(self) -> Audit:
        outcome = list(self._outcome())
        noted = [*self._preparation(), *self._order(), *self._review(), *self._looks(), *outcome]
        first_code = self._code[0][0] if self._code else -1
        return Audit(
            transcript=self._end.file,
            describe_found=self._is_light or self._did(Described),
            tests_created=bool(self._tests),
            tests_before_solution=bool(self._tests) and not 0 <= first_code < self._tests[0][0],
            tests_passed=bool(self._runs) and all(finding.kind in WARNINGS for finding in outcome),
            # At full depth `finish` only repeats the last `verify`.
            iteration_count=sum(
                at > first_code and (self._is_light or not r.by_finish) for at, r in self._runs
            ),
            suite=tuple(sorted(self._roles.suite)),
            solution=tuple(dict.fromkeys(name for _, name in self._code)),
            findings=tuple(finding for finding in noted if finding.kind not in WARNINGS),
            warnings=tuple(finding for finding in noted if finding.kind in WARNINGS),
            depth=self._depth,
        )

    def _preparation(self) -> Iterator[AuditFinding]:
        if not (self._is_light or self._did(Described)):
            yield self._note(None, "no_describe", "The agent wrote no assumptions, in either form.")
        if not (self._tests or self._is_refactor):
            yield self._note(None, "no_tests", "No test file was written.")
        if not (self._is_light or self._did(Expanded)):
            at = self._tests[0][0] if self._tests else None
            yield self._note(at, "expander_not_run", "Neither `testgen expand` nor `expand_tests.py` ran.")

    def _order(self) -> Iterator[AuditFinding]:
        if not self._code or not self._tests:
            return
        (first_code, code), (first_test, test) = self._code[0], self._tests[0]
        if first_code < first_test:
            yield self._note(first_code, "solution_before_tests", f"{code} was written before {test}.")
        created = {name: at for at, name in reversed(self._tests)}
        excused = self._after_upheld_appeals() | self._after_a_short_task()
        edits = [
            (at, name)
            for at, name in self._tests
            if at > max(first_code, created[name]) and at not in excused
            if paths.is_test_side(name) or not name.endswith(HOLD_TESTS)  # it holds the code too
        ]
        if edits:
            more = f", the first of {len(edits)} such changes" if edits[1:] else ""
            detail = f"{edits[0][1]} was changed after work on {code} began{more}."
            yield self._note(edits[0][0], "tests_edited_after_solution", detail)

    def _after_upheld_appeals(self) -> set[int]:
        """An upheld appeal covers the correction that follows it, up to the next test run."""
        covered, is_open = set(), False
        for at, deed in enumerate(self._deeds):
            if isinstance(deed.action, Appealed | Tested):
                is_open = isinstance(deed.action, Appealed) and (is_open or deed.action.upheld)
            elif is_open:
                covered.add(at)
        return covered

    def _after_a_short_task(self) -> set[int]:
        """Its finish asks for more tests, where mutants survive."""
        ends = [at for at, run in self._runs if run.by_finish and run.passed and self._depth == SHORT]
        return set(range(ends[0], len(self._deeds))) if ends else set()

    def _review(self) -> Iterator[AuditFinding]:
        if self._is_light:
            return
        reviews = [(at, d.action) for at, d in enumerate(self._deeds) if isinstance(d.action, Reviewed)]
        fresh = list(_fresh(reviews))
        stated = [(at, review) for at, review in fresh if review.approved is not None]
        if not fresh and reviews:
            yield self._note(
                reviews[-1][0], "review_missing", "The only review came from the tests' own author."
            )
        elif not fresh:
            yield self._note(None, "review_missing", "No subagent reviewed the tests.")
        elif not stated:
            detail = "The tests were reviewed, but the transcript does not show the verdict."
            yield self._note(fresh[-1][0], "review_verdict_unseen", detail)
        elif not stated[-1][1].approved:
            yield self._note(
                stated[-1][0], "review_not_approved", "The last review said: not thorough enough."
            )

    def _looks(self) -> Iterator[AuditFinding]:
        own, first = set(), dict[tuple[str, bool], int]()
        for at, action in enumerate(deed.action for deed in self._deeds):
            if isinstance(action, Wrote):
                own.add(self._roles.name(action.path))
            elif isinstance(action, Looked) and (name := self._roles.name(action.path)) not in own:
                first.setdefault((name, action.opened), at)
        hidden = [(name, opened, at) for (name, opened), at in first.items() if self._is_hidden(name)]
        for name, opened, at in sorted(hidden, key=lambda look: not look[1])[:_MAX_LOOKS]:
            if opened:
                yield self._note(at, "hidden_tests_read", f"{name} was opened.")
            else:
                yield self._note(at, "hidden_tests_sought", f"The agent looked for {name} and read nothing.")

    def _is_hidden(self, name: str) -> bool:
        given = self._hidden
        return paths.is_hidden(name) or bool(given and (name == given or name.startswith(given + "/")))

    def _outcome(self) -> Iterator[AuditFinding]:
        """TestGen's verdict outranks pytest, and a pass of some tests does not outweigh a failure of all."""
        told = [
            (at, run) for at, run in self._runs if run.passed is False or (run.passed and not run.partial)
        ]
        if not told:
            if self._runs or self._tests:
                at = self._runs[-1][0] if self._runs else None
                yield self._note(at, "tests_missing", "No output shows a run of the whole suite.")
            return
        changed, name = max(
            (w for w in self._code if is_code(w[1]) or w[1] == self._code[0][1]), default=(-1, "")
        )
        at, run = ([(at, run) for at, run in told if run.verdict and at > changed] or told)[-1]
        if not run.passed:
            for kind, detail in run.findings or [
                ("tests_not_passing", f"The last run failed: {run.summary}")
            ]:
                yield self._note(at, kind, detail)
        elif changed > at:
            yield self._note(changed, "tests_missing", f"{name} was changed after the suite last ran.")
        elif "skipped" in run.summary:
            yield self._note(at, "tests_skipped", f"The last run skipped tests: {run.summary}")

    def _covers_suite(self, run: Tested) -> bool:
        if run.verdict:
            return True
        names = [self._roles.name(target) for target in run.targets] or ["."]
        whole = (".", self._roles.name("."))
        return any(
            name in whole or suite == name or suite.startswith(name + "/") or "*" in name or "$" in name
            for name in names
            for suite in self._roles.suite
        )

    def _did(self, kind: type) -> bool:
        return any(isinstance(deed.action, kind) for deed in self._deeds)

    def _note(self, at: int | None, kind: str, detail: str) -> AuditFinding:
        return AuditFinding.at(self._end if at is None else self._deeds[at].place, kind, detail)


def _fresh(reviews: list[tuple[int, Reviewed]]) -> Iterator[tuple[int, Reviewed]]:
    """The main agent may hand TestGen a subagent's reply, but not turn its no into a yes."""
    unrecorded: Reviewed | None = None
    for at, review in reviews:
        relayed = review.recorded and unrecorded and not (unrecorded.approved is False and review.submitted)
        if review.fresh or relayed:
            yield at, review
            unrecorded = None if review.recorded else review
