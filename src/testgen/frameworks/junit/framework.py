"""A test command that TestGen knows only by the report that it writes. It always runs whole."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from testgen import roles
from testgen.frameworks.junit.reports import Document, ReportedCase, read_document
from testgen.frameworks.node.language import plain
from testgen.frameworks.node.packages import find_packages
from testgen.frameworks.programs.copy import KeptCopy, link_all
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.programs.reports import Launch, Report, Signs, last_words
from testgen.frameworks.programs.toolchain import PACKAGES, Toolchain, on_path
from testgen.frameworks.records import WHOLE_RUN
from testgen.sandbox import Completed, interpreter_paths
from testgen.support.errors import InputError
from testgen.workspace import Project

_PROGRAM = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w./+-]{1,200})|[ '\"](/[\w./+-]{1,200})")
"""The first word of each part of a command, and any absolute path, such as a script's."""
_NOT_STARTED = (126, 127)
_UNPLACED = "report.xml"
"""Stands for the file of a test that cannot be traced to one."""


class JUnit(ProgramFramework):
    """A framework from outside subclasses this, and gives at least `name`, `detect` and `default_command`."""

    name = "junit"
    suffixes: tuple[str, ...] = roles.CODE_SUFFIXES
    lacks = ("mutants", "cheat checks", "probes", "fast path", "listing", "held-back cases")
    signs = Signs("output", rb"(?!)", rb"(?!)", rb".")
    default_command = ""
    """Where the user gives no --test-command."""
    is_parallel = False
    mutator = watcher = None

    @classmethod
    def detect(cls, project: Project) -> bool:
        return False

    def readable(self) -> Sequence[Path]:
        """Folders outside the project that the command needs, such as a cache of dependencies."""
        return ()

    def holds_tests(self, path: str) -> bool:
        return path.endswith(self.suffixes) and roles.role(self.project.root, path) == roles.TESTS

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        """Only the report knows what they are called."""
        return {}

    def equip(self, copy: KeptCopy) -> Toolchain:
        root, python = self.snapshot.root, self.project.python
        named = on_path(["node", *(first or path for first, path in _PROGRAM.findall(self._line))], root)
        packages = find_packages(root, self.files, named)
        link_all(
            copy.scratch / PACKAGES, {name: copy.root / target for name, target in packages.above.items()}
        )
        readable = [*packages.readable, *interpreter_paths(python), *self.readable()]
        return Toolchain([python, *named], readable, {}, packages.links)

    def command(self, launch: Launch, copy: KeptCopy) -> str:
        self._stale = dict(_possible_reports(copy.root))
        return self._line.replace(f"{self.project.root}/", f"{copy.root}/")

    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report:
        """Any that the command has written in the project, or else what it printed."""
        written = [path for path, stamp in _possible_reports(copy.root) if self._stale.get(path) != stamp]
        output = copy.text("output")
        documents = list(filter(None, (read_document(copy.text(str(path))) for path in written))) or _printed(
            output
        )
        if not documents and done.exit_code in _NOT_STARTED:
            return Report()
        if not documents and not done.exit_code:
            raise InputError(
                f"`{self._line}` wrote no JUnit XML. Have it write a report in the project, or print one."
            )
        tests = {
            path: self.read(launch.change, path) or b""
            for path in self.wanted_files(replace(launch, files=()))
        }
        tests |= {path: self.read(launch.change, path) or b"" for path in launch.files}
        if not documents:
            return Report(
                errors=dict.fromkeys(tests or [WHOLE_RUN], f"no report was written: {last_words(output)}")
            )
        results = [(self._id(case, tests), case.outcome) for each in documents for case in each.cases]
        errors = " ".join(error for each in documents for error in each.errors)
        return Report(results, {WHOLE_RUN: errors} if errors else {})

    @property
    def _line(self) -> str:
        if not (line := self.project.test_command or self.default_command):
            raise InputError(
                "--framework junit needs the command that writes the report. Give it with --test-command."
            )
        return line

    def _id(self, case: ReportedCase, tests: dict[str, bytes]) -> str:
        """Many reports name no file. Then it is one that is named like the class, or spells the test's name."""
        named = posixpath.normpath(case.file.removeprefix(f"{self.project.root}/")) if case.file else ""
        words = [word for group in case.groups for word in reversed(re.split(r"[.\\/:$]+", group))]
        stems = [
            path for word in words for path in tests if posixpath.basename(path).partition(".")[0] == word
        ]
        spelt = (
            path
            for text in (case.name, *case.groups)
            for path in (*stems, *tests)
            if text.encode() in tests[path]
        )
        suffixed = (
            path
            for path in tests
            for text in (named, *case.groups)
            if text and f"/{path}".endswith(f"/{text}")
        )
        path = (
            named
            if named in tests
            else next(suffixed, "") or next(spelt, "") or next(iter(stems), named or _UNPLACED)
        )
        groups = [group for group in case.groups if group not in (path, case.file)]
        return "::".join([path, *map(plain, dict.fromkeys([*groups, case.name]))])


def _printed(output: str) -> list[Document]:
    found = re.search(r"<(testsuites?)\b.*</\1>|\{.*\}", output[max(output.find("<testsuite"), 0) :], re.S)
    return [document] if found and (document := read_document(found[0])) else []


def _possible_reports(root: Path) -> Iterator[tuple[Path, int]]:
    for parent, _, names in os.walk(root):
        paths = (Path(parent, name) for name in sorted(names) if name.lower().endswith((".xml", ".json")))
        yield from ((path, path.lstat().st_ctime_ns) for path in paths)
