"""A test command that TestGen knows only by the report that it writes. It always runs whole."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from testgen import roles
from testgen.frameworks.junit.reports import ReportedCase, printed_documents, read_document
from testgen.frameworks.node.language import plain
from testgen.frameworks.node.packages import find_packages
from testgen.frameworks.programs.copy import KeptCopy, link_all
from testgen.frameworks.programs.framework import ProgramFramework, selected
from testgen.frameworks.programs.reports import Launch, Report, Signs, last_words
from testgen.frameworks.programs.toolchain import PACKAGES, Toolchain, on_path
from testgen.frameworks.python.runner.imports import find_imports
from testgen.frameworks.python.runner.stage import interpreter
from testgen.frameworks.records import WHOLE_RUN, Run, Selection, file_of, function_of
from testgen.sandbox import Completed, interpreter_paths
from testgen.support.errors import InputError
from testgen.workspace import Change, Project

_PROGRAM = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w./+-]{1,200})|[ '\"](/[\w./+-]{1,200})")
"""The first word of each part of a command, and any absolute path, such as a script's."""
_NOT_STARTED = (126, 127)
_ANY_FILE = ("",)


class JUnit(ProgramFramework):
    """Public, as `testgen.JUnit`. A framework from outside subclasses it.

    It gives `name`, `suffixes`, `detect` and `default_command`, and may give `readable` and `holds_tests`.
    The other members may change between releases.
    """

    name = "junit"
    suffixes: tuple[str, ...] = _ANY_FILE
    """Of the files of code that its tests can load."""
    default_command = ""
    """Where the user gives no --test-command."""

    lacks = ("mutants", "cheat checks", "probes", "fast path", "listing", "held-back cases")
    signs = Signs("output", rb"(?!)", rb"(?!)", rb".")
    is_parallel = False
    mutator = watcher = None

    @classmethod
    def detect(cls, project: Project) -> bool:
        """Whether the files in `project.root` call for this framework. Nothing may be run."""
        return False

    def readable(self) -> Sequence[Path]:
        """Folders outside the project that the command needs, such as a cache of dependencies."""
        return ()

    def holds_tests(self, path: str) -> bool:
        """Whether a file, by its POSIX path in the project, may hold tests."""
        if not path.endswith(roles.CODE_SUFFIXES if self.suffixes == _ANY_FILE else self.suffixes):
            return False
        # The rule for names knows only the usual languages.
        alike = path if roles.is_code(path) else f"{posixpath.splitext(path)[0]}.sh"
        return roles.is_test_side(self.project.root, alike) and not roles.is_set_up(path)

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        """Only the report knows what they are called."""
        return {}

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        return [self._chosen(change, selection) for change in changes]

    def equip(self, copy: KeptCopy) -> Toolchain:
        root, python = self.snapshot.root, interpreter(self.project)
        named = on_path(["node", *(first or path for first, path in _PROGRAM.findall(self._line))], root)
        packages = find_packages(root, self.files, named)
        link_all(
            copy.scratch / PACKAGES, {name: copy.root / target for name, target in packages.above.items()}
        )
        # `python` is the project's. The folder of a system's would hide the user's own versions of other programs.
        is_own = (python.parent.parent / "pyvenv.cfg").is_file()
        link_all(copy.cache / "bin", dict.fromkeys(("python", "python3"), python))
        programs = [python if is_own else copy.cache / "bin/python", *named, python]
        imports = find_imports(Project(root, python))
        places = [*imports.folders, *map(posixpath.dirname, imports.modules.values())] * imports.is_editable
        env = {"PYTHONPATH": os.pathsep.join(str(copy.root / place) for place in places)} if places else {}
        readable = [*packages.readable, *interpreter_paths(python), *imports.outside, *self.readable()]
        return Toolchain(programs, readable, env, packages.links)

    def command(self, launch: Launch, copy: KeptCopy) -> str:
        self._stale = dict(_possible_reports(copy.root))
        return self._line.replace(f"{self.project.root}/", f"{copy.root}/")

    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report:
        """Any that the command has written in the project, or else what it printed."""
        written = [path for path, stamp in _possible_reports(copy.root) if self._stale.get(path) != stamp]
        output = copy.text("output")
        documents = [document for path in written if (document := read_document(copy.text(str(path))))]
        documents = documents or printed_documents(output)
        if not documents and done.exit_code in _NOT_STARTED:
            return Report()
        if not documents and not (done.exit_code or done.timed_out):
            raise InputError(
                f"`{self._line}` succeeded and wrote no JUnit XML or CTRF report. Have it write one in the "
                "project, or print one. If it used to, the code under test has ended the process."
            )
        tests = {path: self.read(launch.change, path) or b"" for path in self.wanted_files(launch)}
        errors = " ".join(error for each in documents for error in each.errors)
        if not any(each.cases for each in documents):
            how = "ran out of time" if done.timed_out else "ran no test" if documents else "wrote no report"
            why = f"the command {how}. It said: {errors or last_words(output)}"
            return Report(errors=dict.fromkeys(tests or [WHOLE_RUN], why))
        files = set(self.files_under(launch.change))
        results = [(self._id(case, tests, files), case.outcome) for each in documents for case in each.cases]
        return Report(results, {WHOLE_RUN: errors} if errors else {})

    @property
    def _line(self) -> str:
        if not (line := self.project.test_command or self.default_command):
            raise InputError(
                f"--framework {self.name}: give the command that writes the report with --test-command."
            )
        return line

    @property
    def _unplaced(self) -> str:
        """Stands for the file of a test that cannot be traced to one."""
        return f"(unplaced){self.suffixes[0]}"

    def _chosen(self, change: Change, selection: Selection) -> Run:
        everything = replace(selection, files=(), tests=None, unfiltered=False)
        [whole] = super().run([change], everything)
        files = list(selection.files or dict.fromkeys(map(file_of, selection.tests or ())))
        outcomes = dict(whole.outcomes)
        unplaced = [test for test in outcomes if file_of(test) == self._unplaced]
        if unplaced and selection.unfiltered and files:
            # A suite has to own its tests, or their failure would not block. They are those that go with it.
            [rest] = super().run([change.with_files(dict.fromkeys(files))], everything)
            lost = Counter(map(_name, outcomes)) - Counter(map(_name, rest.outcomes))
            own = (test for test in unplaced if _name(test) in lost)
            outcomes |= {test.replace(self._unplaced, files[0], 1): outcomes[test] for test in own}
        causes = whole.unloaded
        lines = [f"{path}: {why}" for path in files if (why := causes.get(path))]
        is_named = bool(files) and len(lines) == len(files)
        error = "\n".join(lines) if is_named else whole.collection_error
        return Run(selected(outcomes, files, selection.tests), error)

    def _id(self, case: ReportedCase, tests: Mapping[str, bytes], files: set[str]) -> str:
        named = (posixpath.normpath(text) for text in (case.file, *case.groups))
        path = next((name for name in named if name in files), "") or _traced(case, tests) or self._unplaced
        groups = [group for group in case.groups if not f"/{path}".endswith(f"/{group}")]
        return "::".join([path, *map(plain, dict.fromkeys([*groups, case.name]))])


def _name(test: str) -> str:
    return function_of(test).partition("::")[2]


def _traced(case: ReportedCase, tests: Mapping[str, bytes]) -> str:
    """Many reports name no file. Then it is the only one that is named like the class, or spells the name."""
    words = {word for group in case.groups for word in re.split(r"[.\\/:$]+", group)}
    name = case.name.encode(errors="replace")
    scores = {
        path: (
            any(f"/{path}".endswith(f"/{text}") for text in (case.file, *case.groups)),
            bool(name and name in source and re.search(rb"(?<!\w)%b(?!\w)" % re.escape(name), source)),
            posixpath.basename(path).partition(".")[0] in words,
        )
        for path, source in tests.items()
    }
    top = max(scores.values(), default=())
    best = [path for path, score in scores.items() if score == top and any(score)]
    return best[0] if len(best) == 1 else ""


def _possible_reports(root: Path) -> Iterator[tuple[Path, int]]:
    for parent, _, names in os.walk(root):
        paths = (Path(parent, name) for name in sorted(names) if name.lower().endswith((".xml", ".json")))
        yield from ((path, path.lstat().st_ctime_ns) for path in paths)
