"""Vitest, Jest and node:test behind the seam. Each writes the same journal, through a reporter in `inside/`."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import SCRIPTS
from testgen.frameworks.mutating import Coverage
from testgen.frameworks.node.journal import TYPE_ERROR, read_journal
from testgen.frameworks.node.language import Script
from testgen.frameworks.node.packages import find_packages
from testgen.frameworks.node.scripts import Invocation, TestScript, parse_package, read_package, read_script
from testgen.frameworks.programs import words
from testgen.frameworks.programs.copy import KeptCopy, lend, link_all
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.programs.reports import Launch, Report, Signs
from testgen.frameworks.programs.toolchain import PACKAGES, NotInstalledError, Toolchain, on_path, require
from testgen.frameworks.records import FAILURES, WHOLE_RUN, Run, file_of
from testgen.sandbox import Completed
from testgen.support.errors import InputError
from testgen.workspace import UNCHANGED, Change, Project

_INSIDE = Path(__file__).with_name("inside")
_DROPPED = (
    r"-[uwb]|--(?:watch\w*|ui|run|update\w*|bail|ci|json|reporters?|outputFile.*|(?:collectC|c)overage.*|changed\w*"
    r"|onlyChanged|randomize|sequence\.shuffle.*|test|test-reporter.*|test-update-snapshots|experimental-test-coverage"
    r"|test-coverage.*|passWithNoTests|watchman|cacheDirectory)"
)
"""Coverage, output, stopping early, choosing by history, shuffling, and writing snapshots."""
_FILTERS = (
    r"-t|--(?:testNamePattern|test-(?:name|skip)-pattern|test-only|testPath\w*|(?:test-)?shard|exclude)"
)
_WARM_BATCH = 150
"""A process that has loaded the tests this often has grown large."""


class NodeFramework(ProgramFramework):
    suffixes = SCRIPTS
    signs = Signs("journal", rb'^\{"begun"', rb'^\{"ended"', rb"^\{", quiet_seconds=120.0)
    options: str
    """TestGen's own flags. `$INSIDE` is the folder of its reporters."""

    @classmethod
    def detect(cls, project: Project) -> bool:
        script = read_script(read_package(project.root / project.folder), project.test_command)
        return any(each.runner == cls.name for each in script.invocations[:1])

    @cached_property
    def script(self) -> TestScript:
        script = read_script(read_package(self.project.root / self.folder), self.project.test_command)
        if self.project.test_command and all(each.runner != self.name for each in script.invocations):
            raise InputError(
                f"--test-command: it does not start {self.name}. For any command that writes JUnit XML, "
                "use --framework junit."
            )
        return self._own(script)

    def script_under(self, change: Change) -> TestScript:
        """Old tests run by the old script, or a branch could leave out those that it breaks."""
        if (path := self.in_workspace("package.json")) not in change.files:
            return self.script
        script = read_script(parse_package(change.files[path]), self.project.test_command)
        has_runner = any(each.runner == self.name for each in script.invocations)
        return self._own(script) if has_runner else self.script

    def _own(self, script: TestScript) -> TestScript:
        own = [each for each in script.invocations if each.runner == self.name]
        others = [" ".join(each.program) for each in script.invocations if each not in own]
        if not own:
            return TestScript(invocations=[Invocation(self.name)], left_out=[*script.steps, *others])
        return replace(script, invocations=own, left_out=[*script.left_out, *others])

    @property
    def left_out(self) -> Sequence[str]:
        return self.script.left_out

    @property
    def can_warm(self) -> bool:
        is_plain = not self.script.steps and [*self.script.invocations[0].program] in ([], [self.name])
        return is_plain and self.name != "node"

    def test_files(self, also: Sequence[str] = ()) -> list[str]:
        """The runner's settings may take a file of any name, so of those in question the content tells."""
        sources = {path: self.read(UNCHANGED, path) or b"" for path in also if self.project.owns(path)}
        written = (
            p for p, data in sources.items() if self.list_tests(p, data) and b"import.meta.vitest" not in data
        )
        return list(dict.fromkeys([*super().test_files(also), *written]))

    def holds_tests(self, path: str) -> bool:
        *folders, name = path.split("/")
        is_named = re.search(r"[._-](?:test|spec)\.|^test[.-]", name) or "__tests__" in folders
        is_found = is_named or (self.name == "node" and "test" in folders)
        is_hidden = any(
            folder.startswith(".") or folder in ("fixtures", "__fixtures__") for folder in folders
        )
        return path.endswith(SCRIPTS) and bool(is_found) and not is_hidden and not roles.is_set_up(path)

    def equip(self, copy: KeptCopy) -> Toolchain:
        root = self.snapshot.root
        node = require("node", "Install Node.js from https://nodejs.org, or with your package manager.")
        lines = [
            *self.script.steps,
            *self.script.type_checks,
            *(" ".join(each.program) or self.name for each in self.script.invocations),
        ]
        programs = [node, *on_path([word for line in lines for word in line.split()[:1]], root)]
        packages = find_packages(root, self.files, programs[1:])
        link_all(
            copy.scratch / PACKAGES, {name: copy.root / target for name, target in packages.above.items()}
        )
        names = (*packages.links, *(f"{PACKAGES}/{name}" for name in packages.above))
        is_installed = any(name.endswith(f"{PACKAGES}/{self.name}") for name in names)
        if (
            self.name != "node"
            and not is_installed
            and self.script.invocations[0].program[:1] in ((), [self.name])
        ):
            where = "" if self.folder == "." else f" in {self.folder}"
            raise NotInstalledError(
                f"{self.name} is not installed, so no test can run. Run `npm install`{where}."
            )
        env = {
            "TESTGEN_JOURNAL": str(copy.scratch / "journal"),
            "INSIDE": str(copy.scratch),
            "CACHE": str(copy.cache),
        }
        return Toolchain(programs, packages.readable, env, packages.links)

    def start(self, launch: Launch) -> Report:
        """Names are no sure way to choose tests here, so those that must not run are taken out of their files."""
        if launch.is_retry and launch.tests is not None:
            kept = {
                path: Script(path).keeping(self.read(launch.change, path) or b"", _names(path, launch.tests))
                for path in launch.files
            }
            launch = replace(launch, change=launch.change.with_files(kept))
        return super().start(replace(launch, change=launch.change.with_files(self._stale(launch.change))))

    def _stale(self, change: Change) -> dict[str, None]:
        """What the user's last build made of files that the change lacks. A compiler would leave it, to be run."""
        gone = {
            Path(path).stem for path, data in change.files.items() if data is None and path.endswith(SCRIPTS)
        }
        if not (gone and self.script_under(change).steps):
            return {}
        gone -= {Path(path).stem for path in self.files_under(change) if path.endswith(SCRIPTS)}
        made = (entry.name for entry in self.snapshot.entries if entry.name.endswith(SCRIPTS))
        return dict.fromkeys(path for path in made if Path(path).stem in gone)

    def command(self, launch: Launch, copy: KeptCopy) -> str:
        lend([path for path in _INSIDE.iterdir() if path.is_file()], copy.scratch)
        script = self.script_under(launch.change)
        # What a build makes of a file has a name that only the script knows.
        files = [] if script.steps and self.name == "node" else list(map(self.relative, launch.files))
        lines = []
        for each in script.invocations[: 1 if files else None]:
            targets = self.naming(files) if files else words.operands(each.arguments)
            start = [*each.variables, *(each.program or [self.name]), self.options]
            lines.append(" ".join([*start, *self._flags(each, launch), *targets]) + " || failed=1")
        is_whole = not launch.files and not launch.is_retry
        lines += [f'{line} >>"$INSIDE/types" 2>&1' for line in script.type_checks if is_whole]
        return " && ".join([*script.steps, f"{{ {'; '.join([*lines, 'true'])}; }}", '[ -z "$failed" ]'])

    def naming(self, files: list[str]) -> list[str]:
        return files

    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report:
        report = read_journal(self, launch, copy.text("journal"), copy.text("output"), done)
        # Tests that are written before their code have wrong types until it is, and fail until then too.
        failing = {file_of(test) for test, outcome in report.results if outcome.status in FAILURES}
        failing |= {*report.errors, *report.cut_short}
        for name, *_, what in TYPE_ERROR.findall(copy.text("types")):
            path = self.in_workspace(name)
            is_helper = failing and roles.role(self.project.root, path) == roles.SUPPORT
            if path not in failing and not is_helper:
                report.errors.setdefault(WHOLE_RUN, f"it does not compile: {path}: {what}")
        return report

    def formatter(self, path: str, copy: KeptCopy) -> str:
        """Only one that the project has chosen."""
        folders = {".", self.folder}
        chosen = json.dumps([read_package(self.project.root / folder) for folder in folders])
        commands = {"prettier": "prettier --write", "@biomejs/biome": "biome format --write"}
        return next(
            (f"{line} {self.relative(path)}" for name, line in commands.items() if f'"{name}"' in chosen), ""
        )

    def trace(self, launch: Launch, paths: Sequence[str]) -> tuple[Run, Mapping[str, Coverage]] | None:
        from testgen.frameworks.node.tracing import trace

        return trace(self, launch, paths)

    def start_warm(self, launches: Sequence[Launch]) -> list[Report]:
        first, invocation = launches[0], self.script.invocations[0]
        launches = launches[:_WARM_BATCH]
        paths = sorted({path for each in launches for path in each.change.files})
        varied = [path for path in paths if len({self.read(each.change, path) for each in launches}) > 1]
        with self.copy() as copy:
            copy.lay(first.change)
            lend([path for path in _INSIDE.iterdir() if path.is_file()], copy.scratch)
            jobs = [
                {
                    "write": {
                        str(copy.root / p): (self.read(each.change, p) or b"").decode(errors="replace")
                        for p in varied
                    },
                    "files": [str(copy.root / path) for path in each.files],
                }
                for each in launches
            ]
            (copy.scratch / "jobs.json").write_text(json.dumps(jobs))
            driver = [*invocation.variables, f'node "$INSIDE/warm.mjs" {self.name}', self.options]
            done = self.execute(" ".join([*driver, *self._flags(invocation, first)]), first, copy)
            journals = copy.text("journal").split('{"job":true}\n')[1:]
            ends = [replace(done, exit_code=0, timed_out=False)] * (len(journals) - 1) + [done]
            ran = zip(launches, journals, ends, strict=False)
            return [read_journal(self, launch, journal, "", end) for launch, journal, end in ran]

    def _flags(self, invocation: Invocation, launch: Launch) -> list[str]:
        return words.without(
            invocation.arguments, f"{_DROPPED}|{_FILTERS}" if launch.unfiltered else _DROPPED
        )


class Vitest(NodeFramework):
    name = "vitest"
    options = 'run --reporter="$INSIDE/vitest.mjs" --passWithNoTests --coverage.enabled=false --bail=0'

    def naming(self, files: list[str]) -> list[str]:
        """It looks for a part of the path."""
        return [f'"$PWD"/{shlex.quote(shlex.split(file)[0].removeprefix("./"))}' for file in files]


class Jest(NodeFramework):
    name = "jest"
    options = (
        '--reporters="$INSIDE/jest.cjs" --cacheDirectory="$CACHE/jest" --ci --passWithNoTests --coverage=false '
        "--bail=0 --no-watchman"
    )

    def naming(self, files: list[str]) -> list[str]:
        return ["--runTestsByPath", *files]


class NodeTest(NodeFramework):
    name = "node"
    options = '--test --test-reporter="$INSIDE/node.mjs" --require "$INSIDE/preload.cjs"'


def _names(path: str, tests: Sequence[str]) -> set[str]:
    return {test.removeprefix(f"{path}::") for test in tests}
