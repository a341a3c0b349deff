"""`cargo test` behind the seam."""

import json
import os
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from testgen.frameworks.cargo.modules import modules_of
from testgen.frameworks.cargo.output import DOC_TEST, read_output
from testgen.frameworks.programs import words
from testgen.frameworks.programs.copy import KeptCopy, link_all
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.programs.reports import Launch, Report, Signs
from testgen.frameworks.programs.toolchain import Toolchain, on_path, require
from testgen.sandbox import Completed
from testgen.support.errors import InputError
from testgen.support.files import text_or_empty
from testgen.workspace import UNCHANGED, Change, Project

_SWITCHES = (
    r"-[qvr]+|--(?:all(?:-\w+)?|workspace|no-[\w-]+|lib|bins|tests|examples|benches|doc|release|locked|frozen|offline"
    r"|quiet|verbose|exact|nocapture|show-output|ignored|include-ignored)"
)
_DROPPED = (
    r"-[qv]+|--(?:quiet|verbose|color|message-format|no-fail-fast|offline|target-dir|no-?capture|format)"
)
_TARGETS = r"--(?:lib|bins?|tests?|examples?|bench(?:es)?|doc|all-targets)"
_SHARED_SETTINGS = ("source", "patch")
"""Of the user's own. The rest may hold a token, or name a program that the sandbox lacks."""
_HAS_TESTS = re.compile(rb"#\[\s*(?:\w+::)*(?:test|rstest|test_case)\b|^\s*//[/!]\s*```", re.M)


class Cargo(ProgramFramework):
    name, suffixes = "cargo", (".rs",)
    signs = Signs(
        "output", rb"^running \d+ tests?$", rb"^test result: |^error: test failed", rb'^test .* \.\.\. |^\{"'
    )

    @classmethod
    def detect(cls, project: Project) -> bool:
        if project.test_command:
            return words.after(project.test_command, "cargo", "test") is not None
        return (project.root / project.folder / "Cargo.toml").is_file()

    @property
    def is_parallel(self) -> bool:  # type: ignore[override]
        """A second copy would compile every dependency again."""
        return "source = " not in text_or_empty(self.project.root / self.folder / "Cargo.lock")

    def holds_tests(self, path: str) -> bool:
        is_built = path.endswith(".rs") and {"vendor", "examples", "benches"}.isdisjoint(path.split("/"))
        return (
            is_built
            and not path.startswith(".")
            and bool(_HAS_TESTS.search(self.read(UNCHANGED, path) or b""))
        )

    def equip(self, copy: KeptCopy) -> Toolchain:
        cargo = require("cargo", "Install Rust from https://rustup.rs, or with your package manager.")
        if not (self.project.root / self.folder / "Cargo.toml").is_file():
            raise InputError(f"{self.in_workspace('Cargo.toml')}: there is none. Make one with `cargo init`.")
        home, rustup = (
            Path(os.environ.get(f"{n.upper()}_HOME") or Path.home() / f".{n}") for n in ("cargo", "rustup")
        )
        downloads = {name: home / name for name in ("registry", "git") if (home / name).is_dir()}
        link_all(copy.cache / "home", downloads)
        (copy.cache / "home").mkdir(exist_ok=True)
        user = _toml(home / "config.toml") or _toml(home / "config")
        shared = {name: user[name] for name in _SHARED_SETTINGS if name in user}
        (copy.cache / "home/config.toml").write_text("".join(_lines(shared, home.parent)))
        own = [_toml(self.project.root / folder / ".cargo/config.toml") for folder in {".", self.folder}]
        vendored = [folder for settings in (shared, *own) for folder in _vendored(settings, home.parent)]
        env = {name: os.environ[name] for name in ("RUSTUP_TOOLCHAIN", "RUSTFLAGS") if name in os.environ}
        env |= {"CARGO_HOME": str(copy.cache / "home"), "CARGO_TARGET_DIR": str(copy.cache / "target")}
        env |= {
            "RUSTUP_HOME": str(rustup),
            "RUSTUP_AUTO_INSTALL": "0",
            "INSTA_UPDATE": "no",
            "RUST_BACKTRACE": "0",
        }
        programs = [cargo, *on_path(["rustc", "rustdoc", "rustfmt", "cc"], self.project.root)]
        return Toolchain(programs, [*downloads.values(), *vendored, rustup], env)

    def command(self, launch: Launch, copy: KeptCopy) -> str:
        if not (found := words.after(self.project.test_command or "cargo test --workspace", "cargo", "test")):
            raise InputError(
                "--test-command: it must hold `cargo test`. For any other, use --framework junit."
            )
        before, variables, rest = found
        cut = rest.index("--") if "--" in rest else len(rest)
        own, harness = (list(words.arguments(part, _SWITCHES)) for part in (rest[:cut], rest[cut + 1 :]))
        flags = words.without(own, f"{_DROPPED}|{_TARGETS}" if launch.files else _DROPPED)
        options = words.without(harness, f"{_DROPPED}|--skip|--exact" if launch.unfiltered else _DROPPED)
        filters = words.operands([*own, *harness])
        channel = re.findall(r"cargo (\+[\w.-]+)", self.project.test_command or "")[:1]
        start = " ".join([*variables, "cargo", *channel, "test --offline --message-format=json", *flags])
        start += "" if launch.is_mutant else " --no-fail-fast"
        runs = list(self._runs(launch)) if launch.files else [([], filters)]
        lines = [" ".join([start, *targets, "--", *options, *names]) for targets, names in runs] or ["true"]
        both = " && ".join(lines) if launch.is_mutant else "; ".join(f"{line} || failed=1" for line in lines)
        return " && ".join([*map(" ".join, before), f"{{ {both}; }}", '[ -z "$failed" ]'])

    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report:
        return read_output(self, launch, copy.text("output"), done)

    def formatter(self, path: str, copy: KeptCopy) -> str:
        """From standard input, since given a file it would go on to that file's modules."""
        edition = self.manifest(path)[1].get("package", {}).get("edition")
        year, file = (
            edition if isinstance(edition, str) and edition.isdigit() else "2021",
            self.relative(path),
        )
        return f'rustfmt --edition {year} <{file} >"$TMPDIR/out" && cat "$TMPDIR/out" >{file}'

    def manifest(self, path: str) -> tuple[str, dict[str, Any]]:
        """The folder of the crate that holds a file, and its Cargo.toml."""
        folders = (str(folder) for folder in PurePosixPath(path).parents)
        crate = next(
            (folder for folder in folders if (self.project.root / folder / "Cargo.toml").is_file()), "."
        )
        return crate, _toml(self.project.root / crate / "Cargo.toml")

    def modules(self, root: str, change: Change) -> dict[tuple[str, ...], str]:
        if (key := (root, change.digest)) not in self._modules:
            self._modules[key] = modules_of(root, lambda path: self.read(change, path))
        return self._modules[key]

    @cached_property
    def _modules(self) -> dict[tuple[str, str], dict[tuple[str, ...], str]]:
        """Each file of a run asks, and to answer takes a reading of the whole crate."""
        return {}

    def is_undeclared(self, path: str, change: Change) -> bool:
        """As a new module is, whose tests were written before its code."""
        inner = posixpath.relpath(path, self.manifest(path)[0])
        is_module = inner.startswith("src/") and not inner.startswith("src/bin/")
        return is_module and self._module(path, change) is None

    def _module(self, path: str, change: Change) -> str | None:
        """What a file is called in its crate's library or main program."""
        crate = self.manifest(path)[0]
        roots = (posixpath.normpath(f"{crate}/src/{name}.rs") for name in ("lib", "main"))
        names = (name for root in roots for name, file in self.modules(root, change).items() if file == path)
        return next(map("::".join, names), None)

    def _runs(self, launch: Launch) -> Iterator[tuple[list[str], list[str]]]:
        """Targets and filters. Cargo runs the examples in comments only on their own."""
        targets: dict[str, None] = {}
        names: list[str] = []
        has_examples = False
        for path in launch.files:
            source, (target, module) = self.read(launch.change, path) or b"", self._target(path, launch)
            wanted = [t for t in launch.tests or () if t.startswith(f"{path}::")]
            is_library = "--lib" in target and re.search(rb"^\s*//[/!]\s*```", source, re.M)
            has_examples |= bool(is_library) and (
                launch.tests is None or any(DOC_TEST in test for test in wanted)
            )
            own = (
                [test.partition("::")[2] for test in wanted if DOC_TEST not in test] if launch.tests else [""]
            )
            targets |= dict.fromkeys(target if own else ())
            names += ["::".join(filter(None, [module, name])) for name in own]
        if targets:
            yield list(targets), [] if "" in names else list(map(shlex.quote, dict.fromkeys(names)))
        if has_examples:
            yield ["--doc"], []

    def _target(self, path: str, launch: Launch) -> tuple[list[str], str]:
        """The options that build a file's tests, and the module that it is there."""
        crate, manifest = self.manifest(path)
        inner = posixpath.relpath(path, crate)
        top, *below = re.sub(r"(?:/mod|/main|/lib)?\.rs$", "", inner).split("/")

        def exists(name: str) -> bool:
            return self.read(launch.change, posixpath.normpath(f"{crate}/{name}")) is not None

        if top == "src" and below[:1] != ["bin"]:
            has_programs = exists("src/main.rs") or "bin" in manifest
            targets = ["--lib"] * (exists("src/lib.rs") or "lib" in manifest) + ["--bins"] * has_programs
            module = self._module(path, launch.change)
            return targets, "::".join(below) if module is None else module
        is_found = manifest.get("package", {}).get("autotests", True) and "test" not in manifest
        if (
            top == "tests"
            and below
            and is_found
            and (exists(f"tests/{below[0]}.rs") or exists(f"tests/{below[0]}/main.rs"))
        ):
            return [f"--test={shlex.quote(below[0])}"], "::".join(below[1:])
        return ["--tests"], ""


def _toml(path: Path) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text_or_empty(path))
    return {}


def _lines(table: dict[str, Any], base: Path, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        name = f"{prefix}{json.dumps(key)}"
        if isinstance(value, dict):
            yield from _lines(value, base, f"{name}.")
        else:
            is_path = key in ("directory", "local-registry", "path")
            yield f"{name} = {json.dumps(str(base / value) if is_path else value)}\n"


def _vendored(settings: dict[str, Any], base: Path) -> list[Path]:
    """Folders of crates. A branch may name any folder, so it has to look like one."""
    sources = settings.get("source")
    tables = (
        [each for each in sources.values() if isinstance(each, dict)] if isinstance(sources, dict) else []
    )
    named = (base / str(each["directory"]) for each in tables if "directory" in each)
    return [folder for folder in named if any(folder.glob("*/.cargo-checksum.json"))]
