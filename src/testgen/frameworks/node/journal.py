"""Read the journal that the reporters in `inside/` write, one JSON object to a line."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from testgen.frameworks.node.language import Script
from testgen.frameworks.programs.reports import Fault, Launch, Report, ending, last_words, message
from testgen.frameworks.records import WHOLE_RUN, Outcome, Status, file_of
from testgen.frameworks.trees.syntax import offset_of
from testgen.sandbox import Completed
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.frameworks.node.framework import NodeFramework

_STATUSES: dict[str, Status] = {name: name for name in ("passed", "skipped", "xfailed", "xpassed", "error")}
_FRAME = re.compile(r"\n\s+at .*|\n+Node\.js v[\d.]+\s*\Z")
_NAMED = re.compile(r"(\w*(?:Error|Exception))(?: \[\w+\])?: ")
TYPE_ERROR = re.compile(r"([\w./@\[\]-]+\.[cm]?tsx?)(?::(\d+):(\d+) -|\((\d+),(\d+)\):) error (TS\d+: .*)")
_NO_EXPORT = re.compile(r"does not provide an export named '([\w$]+)'|Named export '([\w$]+)' not found")
_BAD_USE = re.compile(r"bad option: .*|Unknown option.*|Unrecognized (?:option|CLI Parameter).*")


def read_journal(
    framework: "NodeFramework", launch: Launch, journal: str, output: str, done: Completed
) -> Report:
    entries, report = list(_entries(journal)), Report()
    if not entries and (refusal := _BAD_USE.search(output)):
        raise InputError(
            f"The test command is refused by {framework.name} ({refusal[0].strip()}). Correct it."
        )
    sources = _Sources(framework, launch)
    begun, ended, exited = (
        {sources.find(e[key]) for e in entries if key in e} for key in ("begun", "ended", "exited")
    )
    for entry in entries:
        path = sources.find(entry.get("file", ""))
        if "titles" in entry:
            name = Script(path).name_at_run_time(sources.read(path), list(map(str, entry["titles"])))
            report.results.append((f"{path}::{name}", _outcome(entry)))
        elif "error" in entry:
            report.errors.setdefault(path, _cause(str(entry["error"])))
            report.faults += _faults(sources, path, str(entry["error"]))
    is_finished = any("finished" in entry for entry in entries)
    if not entries and done.exit_code and not done.timed_out:
        report.faults += _faults(sources, WHOLE_RUN, output)
        files = framework.wanted_files(launch) or [WHOLE_RUN]
        report.errors = dict.fromkeys(
            files, f"{framework.name} did not start: {last_words(_FRAME.sub('', output))}"
        )
        return report
    unfinished = begun - ended if is_finished else {*begun, *framework.wanted_files(launch)} - ended
    # To end the process while it loads is no way to run tests, whatever the runner makes of it.
    for path in unfinished | (exited & ended - report.errors.keys()):
        report.cut_short[path] = ending(timed_out=done.timed_out)
    report.results = [
        (test, outcome) for test, outcome in report.results if file_of(test) not in report.cut_short
    ]
    return report


class _Sources:
    def __init__(self, framework: "NodeFramework", launch: Launch) -> None:
        self.framework, self._change = framework, launch.change
        self._is_built = bool(framework.script_under(launch.change).steps)
        self._found: dict[str, str] = {"": WHOLE_RUN}
        self._read: dict[str, bytes] = {}

    def read(self, path: str) -> bytes:
        if path not in self._read:
            is_inside = not path.startswith(("/", ".."))
            self._read[path] = (is_inside and self.framework.read(self._change, path)) or b""
        return self._read[path]

    def find(self, ran: str) -> str:
        """The workspace's file, where it was a build of it that ran: the namesake with the likest path."""
        if ran not in self._found:
            stem, files = ran.rpartition(".")[0], self.framework.files_under(self._change)
            alike = [p for p in files if posixpath.basename(p).rpartition(".")[0] == posixpath.basename(stem)]
            likest = max(
                alike,
                key=lambda p: len(posixpath.commonprefix([p.rpartition(".")[0][::-1], stem[::-1]])),
                default=ran,
            )
            self._found[ran] = ran if ran in alike or not self._is_built else likest
        return self._found[ran]


def _entries(journal: str) -> Iterator[dict[str, Any]]:
    for line in journal.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(entry := json.loads(line), dict):
                yield entry


def _outcome(entry: dict[str, Any]) -> Outcome:
    """A status that is not known here is no pass."""
    status, said = (
        _STATUSES.get(entry.get("status", ""), "failed"),
        _FRAME.sub("", str(entry.get("message") or "")),
    )
    named = _NAMED.match(said) if status in ("failed", "error") else None
    said = said[named.end() :] if named else said
    is_assertion = not named or said.startswith("expect(")
    exception = (
        ""
        if status not in ("failed", "error")
        else "AssertionError"
        if is_assertion or not named
        else named[1]
    )
    if said.startswith(("Test timed out in", 'thrown: "Exceeded timeout', "test timed out after")):
        status = "timeout"
    return Outcome(
        status, exception, message(re.sub(r"\n\s*\n", "\n", said)), float(entry.get("ms") or 0) / 1000
    )


def _cause(error: str) -> str:
    said = _FRAME.sub("", error).replace("● Test suite failed to run", "")
    named = re.search(rf"^\s*{_NAMED.pattern}", said, re.M)
    return " ".join(said[named.start() if named else 0 :].split())[:600]


def _faults(sources: _Sources, path: str, error: str) -> Iterator[Fault]:
    for name, *place, what in TYPE_ERROR.findall(error):
        file, (line, column) = sources.framework.in_workspace(name), map(int, filter(None, place))
        yield Fault(file, offset_of(sources.read(file), line, column), f"{file}: {what}")
    missing = {name for names in _NO_EXPORT.findall(error) for name in names}
    for _, node in Script(path).imports(sources.read(path)) if missing else ():
        if missing.intersection(
            re.findall(r"[\w$]+", (node.text or b"").decode(errors="replace").partition(" from ")[0])
        ):
            yield Fault(path, node.start_byte, _cause(error))
