"""Run test frameworks that are programs of their own, and read the reports that they write."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner.commands import Copy
from testgen.sandbox import Completed
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.workflow.testing.frameworks import FoundFramework
from testgen.workflow.testing.results import CaseResult, Results, numbered, read_report

_INSIDE = Path(__file__).parent / "inside"
_MAX_REPORT_BYTES = 100_000_000
_LAST_CHARS = 1500
_NOT_STARTED = (126, 127)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def run_node(copy: Copy, framework: FoundFramework, files: Sequence[str], seconds: float) -> Results:
    """With no `files`, all that the framework finds."""
    name, report = framework.name, copy.scratch / "node.json"
    program = _program(copy, framework)
    if not shutil.which("node") or not program:
        missing, remedy = (name, "Run `npm install`") if shutil.which("node") else ("Node.js", "Install it")
        return Results(unavailable=f"{missing} is not installed. {remedy}, or give a --test-command.")
    reporter = shutil.copy(_INSIDE / "node_reporter.mjs", copy.scratch)
    options = {
        "vitest": ["run", "--reporter=json", "--passWithNoTests", "--coverage.enabled=false", "--bail=0"],
        "jest": ["--json", "--ci", "--passWithNoTests", "--coverage=false", "--bail=0", "--no-watchman"],
    }
    if name == "node:test":
        argv = ["--test", f"--test-reporter={reporter}", f"--test-reporter-destination={report}"]
    else:
        argv = [
            *options[name],
            f"--outputFile={report}",
            *(["--runTestsByPath"] if files and name == "jest" else []),
        ]
    report.unlink(missing_ok=True)
    paths = [str(copy.root / file) for file in files]
    done = copy.run(
        [program, *argv, *paths], seconds, folder=framework.folder, env=_node_options(copy, framework)
    )
    return _outcome(copy, name, done, _read(copy, [report]))


def run_command(copy: Copy, command: str, seconds: float) -> Results:
    """Its report is any that it writes in the project, or else what it prints."""
    before = dict(_possible_reports(copy.root))
    done = copy.run(["sh", "-c", command], seconds)
    if done.exit_code in _NOT_STARTED:
        return Results(unavailable=f"The test command could not start ({_last_words(done)}). Correct it.")
    written = [path for path, stamp in _possible_reports(copy.root) if before.get(path) != stamp]
    printed = (done.stdout[done.stdout.find(start) :] for start in ("<test", "{"))
    results = _read(copy, written) or next(filter(None, map(read_report, printed)), None)
    return _outcome(copy, "The test command", done, results)


def _program(copy: Copy, framework: FoundFramework) -> str | None:
    if framework.name == "node:test":
        return "node"
    folders = PurePosixPath(framework.folder, "_").parents
    own = (copy.root / folder / "node_modules/.bin" / framework.name for folder in folders)
    return next((str(path) for path in own if path.exists()), None) or shutil.which(framework.name)


def _node_options(copy: Copy, framework: FoundFramework) -> dict[str, str]:
    """Jest needs this flag to load ES modules, and a project that has them says so in its test script."""
    package, flag = copy.root / framework.folder / "package.json", "--experimental-vm-modules"
    return {"NODE_OPTIONS": flag} if package.is_file() and flag.encode() in package.read_bytes() else {}


def _possible_reports(root: Path) -> Iterator[tuple[Path, int]]:
    for parent, _, names in os.walk(root):
        paths = (Path(parent, name) for name in sorted(names) if name.lower().endswith((".xml", ".json")))
        yield from ((path, path.lstat().st_ctime_ns) for path in paths)


def _read(copy: Copy, paths: Sequence[Path]) -> Results | None:
    """The tests could have put a link to any of the user's files in a report's place."""
    reports = []
    for path in paths:
        try:
            is_own = path.resolve().is_relative_to(copy.scratch) and path.is_file()
            found = read_report(read_text(path, _MAX_REPORT_BYTES)) if is_own else None
        except InputError:
            continue
        reports += [found] if found else []
    tests = numbered(test for report in reports for test in report.tests.items())
    return Results(tests, tuple(error for report in reports for error in report.errors)) if reports else None


def _outcome(copy: Copy, name: str, done: Completed, results: Results | None) -> Results:
    if done.timed_out:
        results = Results(errors=(f"{name} did not finish in {done.seconds:.0f} s (--run-timeout).",))
    elif results is None:
        results = Results(errors=(f"{name} wrote no JUnit XML or CTRF report. It said: {_last_words(done)}",))
    elif done.exit_code and not (results.having("failed") or results.errors):
        error = f"{name} exited with {done.exit_code}, though no test failed. It said: {_last_words(done)}"
        results = replace(results, errors=(error,))

    def plain(text: str) -> str:
        return _COLOUR.sub("", text).replace(f"file://{copy.root}/", "").replace(f"{copy.root}/", "")

    tests = {
        plain(test): CaseResult(result.status, plain(result.message))
        for test, result in results.tests.items()
    }
    return Results(tests, tuple(map(plain, results.errors)))


def _last_words(done: Completed) -> str:
    return f"{done.stdout[-_LAST_CHARS:]}\n{done.stderr}".strip()[-_LAST_CHARS:] or "nothing"
