"""`go test` behind the seam."""

import json
import os
import posixpath
import re
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from testgen.frameworks.go.events import read_events
from testgen.frameworks.programs import words
from testgen.frameworks.programs.copy import KeptCopy, link_all, remove
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.programs.reports import Launch, Report, Signs
from testgen.frameworks.programs.toolchain import Toolchain, on_path, require
from testgen.frameworks.records import function_of
from testgen.sandbox import Completed
from testgen.support.errors import InputError
from testgen.support.files import text_or_empty
from testgen.support.processes import run_process
from testgen.workspace import Project

_SWITCHES = r"--?(?:a|n|v|x|race|msan|asan|short|cover|json|failfast|trimpath|work|benchmem|fullpath)"
_DROPPED = r"--?(?:v|json|failfast|count|cover\w*|shuffle|timeout|bench\w*|fuzz\w*|\w+profile|update)"
_FILTERS = r"--?(?:run|skip|short)"
_PASSED_ON = ("GOFLAGS", "GO111MODULE", "GOEXPERIMENT", "GOMODCACHE", "GOTOOLCHAIN")


class GoTest(ProgramFramework):
    name, suffixes = "go", (".go",)
    signs = Signs(
        "output",
        rb'"Action":"run"',
        rb'"Action":"(?:pass|fail|skip)",.*"Test":',
        rb'"Action":"(?:start|pass|fail)"',
    )

    @classmethod
    def detect(cls, project: Project) -> bool:
        if project.test_command:
            return words.after(project.test_command, "go", "test") is not None
        return (project.root / project.folder / "go.mod").is_file()

    def holds_tests(self, path: str) -> bool:
        hidden = (part.startswith((".", "_")) or part in ("testdata", "vendor") for part in path.split("/"))
        return path.endswith("_test.go") and not any(hidden)

    def equip(self, copy: KeptCopy) -> Toolchain:
        go = require("go", "Install Go from https://go.dev/dl, or with your package manager.")
        if not self.module:
            raise InputError(
                f"{self.in_workspace('go.mod')}: there is none. Make one with `go mod init NAME`."
            )
        # Outside it, no project can choose what this runs.
        asked = run_process([str(go), "env", "-json"], stdin="", cwd=Path("/"), env=os.environ, timeout=60)
        user: dict[str, str] = json.loads(asked.stdout) if asked.stdout.startswith("{") else {}
        folders = [
            Path(user[name])
            for name in ("GOROOT", "GOMODCACHE", "GOCACHE")
            if user.get(name, "").startswith("/")
        ]
        _borrow_builds(Path(user.get("GOCACHE", "/off")), copy.cache / "go")
        if not (mode := copy.cache / "config/go/telemetry/mode").exists():
            link_all(copy.cache / "config", {})
            mode.parent.mkdir(parents=True)
            mode.write_text("off")
        env = {name: user[name] for name in (*_PASSED_ON, "CGO_ENABLED") if user.get(name)}
        env |= {
            "GOCACHE": str(copy.cache / "go"),
            "XDG_CONFIG_HOME": str(copy.cache / "config"),
            "GOPROXY": "off",
        }
        root = self.project.root
        replaced = re.findall(r"=>\s*(/\S+)", text_or_empty(root / self.folder / "go.mod"))
        folders += [
            path
            for path in map(Path, replaced)
            if (path / "go.mod").is_file() and not path.is_relative_to(root)
        ]
        return Toolchain([go, *on_path(["gofmt", user.get("CC", "cc")], root)], folders, env)

    def command(self, launch: Launch, copy: KeptCopy) -> str:
        if not (found := words.after(self.project.test_command or "go test ./...", "go", "test")):
            raise InputError(
                "--test-command: under go it must hold `go test`. For any other, use --framework junit."
            )
        before, variables, rest = found
        own, more = (
            (rest[: rest.index("-args")], rest[rest.index("-args") :]) if "-args" in rest else (rest, [])
        )
        given = list(words.arguments(own, _SWITCHES))
        flags = words.without(given, f"{_DROPPED}|{_FILTERS}" if launch.unfiltered else _DROPPED)
        flags += ["-failfast", "-vet=off"] * launch.is_mutant + ["-gcflags=-e"] * launch.is_retry
        packages = words.operands(given)
        if launch.files:
            packages = list(
                dict.fromkeys(self.relative(posixpath.dirname(path) or ".") for path in launch.files)
            )
            sources = {path: self.read(launch.change, path) or b"" for path in launch.files}
            tests = launch.tests or [
                test for path, data in sources.items() for test in self.list_tests(path, data)
            ]
            names = "|".join(dict.fromkeys(function_of(test).partition("::")[2] for test in tests))
            flags += ["-run", shlex.quote(f"^({names})$")]
        line = " ".join([*variables, "go test -json -count=1 -timeout=0", *flags, *packages, *more])
        return " && ".join([*map(" ".join, before), line])

    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report:
        return read_events(self, launch, copy.text("output"), done)

    def formatter(self, path: str, copy: KeptCopy) -> str:
        return f"gofmt -w {self.relative(path)}"

    @cached_property
    def module(self) -> str:
        found = re.search(
            r'^module\s+"?([^\s"]+)', text_or_empty(self.project.root / self.folder / "go.mod"), re.M
        )
        return found[1] if found else ""


def _borrow_builds(theirs: Path, ours: Path) -> None:
    """Link to what the user's own builds have compiled, which can be read and not spoiled.

    Go itself is slow to compile. The links are made anew when it has trimmed or emptied that cache.
    """
    stamp, mark = "", ours.with_suffix(".borrowed")
    with suppress(OSError):
        stamp = ascii((str(theirs), (theirs / "00").stat().st_ino, text_or_empty(theirs / "trim.txt")))
    if stamp == text_or_empty(mark) and not ours.is_symlink():
        return
    folders = [entry for entry in os.scandir(theirs) if len(entry.name) == 2] if stamp else []
    link_all(ours, {f"{f.name}/{entry.name}": Path(entry.path) for f in folders for entry in os.scandir(f)})
    remove(mark)
    mark.write_text(stamp)
