"""Read what `go test -json` prints."""

import json
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from testgen.frameworks.programs.reports import Fault, Launch, Report, ending, last_words, message
from testgen.frameworks.records import WHOLE_RUN, Outcome, Status
from testgen.frameworks.trees.syntax import offset_of
from testgen.sandbox import Completed
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.frameworks.go.framework import GoTest

_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FAULT = re.compile(r"^(?:vet: )?([^\s:][^:\n]*\.go):(\d+):(\d+): (.*(?:\n\t.*)*)", re.M)
_FRAME = re.compile(r"^\s*(?:=== \w+ |--- \w+: ).*\n?", re.M)
_PLACE = re.compile(r"^\s*\S+\.go:\d+: ?|^\s*Error Trace:.*\n(?:\s+\S+\.go:\d+\n)*|^\s*Test:\s.*", re.M)
_UNBUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.M)
_FUNCTION = re.compile(rb"^func (\w+)\(", re.M)


def read_events(framework: "GoTest", launch: Launch, output: str, done: Completed) -> Report:
    """Before Go 1.24, what the compiler says stands between the events as plain text."""
    packages: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    built = []
    for line in output.split("\n"):
        event = _event(line)
        built += (
            [line + "\n"]
            if event is None
            else [event.get("Output", "")] * (event["Action"] == "build-output")
        )
        if event and "Package" in event:
            packages[event["Package"]].append(event)
    said = "".join(built)
    if not packages and re.search(r"flag provided but not defined|^usage: go test", said, re.M):
        raise InputError(f"--test-command: go test refuses it ({last_words(said[:300])}). Correct it.")

    report, files = Report(faults=_faults(framework, launch, said)), _test_files(framework, launch)
    whole = {
        name: "".join(e.get("Output", "") for e in events if "Test" not in e)
        for name, events in packages.items()
    }
    unbuilt = set(_UNBUILT.findall("\n".join([said, *whole.values()])))
    for name in dict.fromkeys([*packages, *unbuilt]):
        folder = framework.in_workspace(name.removeprefix(framework.module).lstrip("/"))
        if name in unbuilt:
            own = [fault for fault in report.faults if (posixpath.dirname(fault.path) or ".") == folder]
            why = next((fault.message for fault in (*own, *report.faults)), last_words(said))
            report.errors |= dict.fromkeys(files.get(folder) or [WHOLE_RUN], f"it does not build: {why}")
        elif "[no test files]" not in whole[name]:
            _read_package(packages[name], files.get(folder, {}), folder, report, done)
    if done.timed_out:  # packages that had not begun
        begun = {framework.in_workspace(name.removeprefix(framework.module).lstrip("/")) for name in packages}
        waiting = (
            path for path in framework.wanted_files(launch) if (posixpath.dirname(path) or ".") not in begun
        )
        report.cut_short |= dict.fromkeys(waiting, ending(timed_out=True))
    return report


def _read_package(
    events: list[dict[str, Any]], files: dict[str, bytes], folder: str, report: Report, done: Completed
) -> None:
    homes = {
        name.decode(): path for path, source in reversed(files.items()) for name in _FUNCTION.findall(source)
    }
    printed: defaultdict[str, str] = defaultdict(str)
    ends: dict[str, dict[str, Any]] = {}
    for event in events:
        test = event.get("Test", "")
        printed[test] += event.get("Output", "")
        # A program that exits with 0 in the middle of a test gets a `pass` in that test's name, without the line.
        is_forged = event["Action"] == "pass" and "--- PASS: " not in printed[test]
        if test and event["Action"] in ("run", *_STATUSES) and not is_forged:
            ends[test] = event
    for test in (test for test, event in ends.items() if event["Action"] == "run"):
        # Before Go 1.20, a result that follows half a line of the test's own output gets no event.
        if said := re.search(rf"--- (PASS|FAIL|SKIP): {re.escape(test)} \(", printed[test]):
            ends[test] = {"Action": said[1].lower()}
    # The last line comes from the test program itself, once every test has had its turn.
    has_last_line = any(e.get("Output", "").endswith(("PASS\n", "FAIL\n")) for e in events if "Test" not in e)
    is_complete = has_last_line and all(event["Action"] != "run" for event in ends.values())
    has_ended = any(event["Action"] in _STATUSES and "Test" not in event for event in events)
    cut = ending(
        timed_out=done.timed_out and not has_ended, said=_FRAME.sub("", "".join(printed.values()))[:600]
    )
    outcomes = {test: _outcome(event, printed[test]) or cut for test, event in ends.items()}
    children: defaultdict[str, set[str]] = defaultdict(set)
    for test, outcome in outcomes.items():
        for depth in range(1, test.count("/") + 1):
            children["/".join(test.split("/")[:depth])].add(outcome.status)
    for test, outcome in outcomes.items():
        # A test with subtests is told only if it adds something to them.
        if test not in children or (outcome.status != "passed" and outcome.status not in children[test]):
            function, _, case = test.partition("/")
            home = homes.get(function, next(iter(files), folder))
            report.results.append((f"{home}::{function}{f'[{case}]' * bool(case)}", outcome))
    if not is_complete:
        report.cut_short |= dict.fromkeys(files or [WHOLE_RUN], cut)
    elif events[-1]["Action"] == "fail" and all(o.status != "failed" for o in outcomes.values()):
        report.errors |= dict.fromkeys(files or [WHOLE_RUN], f"its package failed: {last_words(printed[''])}")


def _outcome(event: dict[str, Any], printed: str) -> Outcome | None:
    if not (status := _STATUSES.get(event["Action"])):
        return None
    said = _PLACE.sub("", _FRAME.sub("", printed)).partition("\ngoroutine ")[0] if status != "passed" else ""
    exception = (
        "" if status != "failed" else "panic" if re.search(r"^panic: ", said, re.M) else "AssertionError"
    )
    lines = (" ".join(line.split()) if "\t" in line else line.strip() for line in said.splitlines())
    return Outcome(status, exception, message("\n".join(filter(None, lines))), event.get("Elapsed", 0.0))


def _event(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(line), dict) and "Action" in event:
            return event
    return None


def _faults(framework: "GoTest", launch: Launch, said: str) -> list[Fault]:
    faults = []
    for name, line, column, what in _FAULT.findall(said):
        path = framework.in_workspace(name)
        if (
            not name.startswith("/")
            and not path.startswith("..")
            and (source := framework.read(launch.change, path))
        ):
            faults.append(
                Fault(path, offset_of(source, int(line), int(column)), f"{path}: {' '.join(what.split())}")
            )
    return faults


def _test_files(framework: "GoTest", launch: Launch) -> dict[str, dict[str, bytes]]:
    """By folder. Of files that define one name for several systems, those that were asked for come first."""
    folders: dict[str, dict[str, bytes]] = {}
    wanted = {posixpath.dirname(path) for path in launch.files}
    for path in dict.fromkeys([*launch.files, *framework.files_under(launch.change)]):
        if framework.holds_tests(path) and (not wanted or posixpath.dirname(path) in wanted):
            folders.setdefault(posixpath.dirname(path) or ".", {})[path] = (
                framework.read(launch.change, path) or b""
            )
    return folders
