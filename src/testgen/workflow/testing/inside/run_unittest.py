"""Run unittest files and report them as CTRF. It runs in the sandbox, under the project's interpreter.

Usage: run_unittest.py REPORT SECONDS_PER_TEST FILE...
"""

from __future__ import annotations

import importlib
import json
import signal
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any


class OutOfTime(BaseException):
    """Not an Exception, which the code under test might catch."""


class Recorder(unittest.TestResult):
    def __init__(self, file: str, seconds: float) -> None:
        super().__init__()
        self.file, self.seconds = file, seconds
        self.started: list[str] = []

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started.append(test.id())
        signal.setitimer(signal.ITIMER_PROF, self.seconds)

    def stopTest(self, test: unittest.TestCase) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        super().stopTest(test)

    def entries(self, module: str) -> list[dict[str, str]]:
        """A subtest's failure is its test's."""
        endings = dict.fromkeys(self.started, ("passed", ""))
        for test, why in (*self.skipped, *self.expectedFailures):
            if not hasattr(test, "test_case"):
                endings[test.id()] = ("skipped", why)
        surprises = [(test, "It passed, and is marked as failing.") for test in self.unexpectedSuccesses]
        for test, why in (*self.failures, *self.errors, *surprises):
            endings[getattr(test, "test_case", test).id()] = ("failed", why)
        return [
            {"filePath": self.file, "name": id.removeprefix(f"{module}."), "status": status, "message": why}
            for id, (status, why) in endings.items()
            if id in self.started
        ]

    def set_up_errors(self) -> list[str]:
        """Such as those of setUpClass, which keep tests from starting."""
        outside = ((test, why) for test, why in self.errors if not isinstance(test, unittest.TestCase))
        return [f"{self.file}: {test.id()}: {why}" for test, why in outside]


def load(file: str) -> Any:
    path = Path(file).absolute()
    base = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    name = ".".join(path.relative_to(base).with_suffix("").parts)
    if str(base) in sys.path:
        sys.path.remove(str(base))
    sys.path.insert(0, str(base))
    if getattr(sys.modules.get(name), "__file__", None) != str(path):
        sys.modules.pop(name, None)  # another folder's file of the same name
    return importlib.import_module(name)


def give_up(*_: object) -> None:
    raise OutOfTime("The test took too long.")


def main(report: str, seconds: str, *files: str) -> None:
    signal.signal(signal.SIGPROF, give_up)
    sys.path[0] = str(Path.cwd())
    tests, errors = [], []
    for file in files:
        recorder = Recorder(file, float(seconds))
        try:
            module = load(file)
            unittest.defaultTestLoader.loadTestsFromModule(module, pattern="test*.py").run(recorder)
            tests += recorder.entries(module.__name__)
            errors += recorder.set_up_errors()
        except unittest.SkipTest:
            continue
        except BaseException:
            errors.append(f"{file}: {traceback.format_exc(limit=-2)}")
    report_text = json.dumps({"results": {"tests": tests, "extra": {"errors": errors}}})
    Path(report).write_text(report_text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
