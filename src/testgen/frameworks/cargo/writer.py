"""Write tests for `cargo test`."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tree_sitter import Node

from testgen.frameworks.cargo.language import Rust
from testgen.frameworks.trees.calls import spells_literal
from testgen.frameworks.trees.language import WrittenTest
from testgen.frameworks.trees.syntax import Splice, field, spliced, text
from testgen.frameworks.trees.writer import (
    MARK,
    NewTest,
    Writer,
    comment,
    indent_at,
    indented,
    name_words,
    quoted,
    unique,
)
from testgen.support.calls import RAISES
from testgen.support.files import text_or_empty


class RustWriter(Writer):
    language: Rust

    def place(self, root: Path, name: str, near: str, files: Sequence[str]) -> str:
        return posixpath.normpath(f"{crate_of(root, near)}/tests/{name}.rs")

    def new_file(self, root: Path, path: str, solution: str) -> bytes:
        crate = crate_of(root, path)
        name = re.search(r'^name\s*=\s*"([\w-]+)"', text_or_empty(root / crate / "Cargo.toml"), re.M)
        module = (
            re.sub(r"^src|(?:/mod|/lib)?\.rs$", "", posixpath.relpath(solution, crate))
            if solution.endswith(".rs")
            else ""
        )
        is_library = (root / crate / "src/lib.rs").exists() or not (root / crate / "src/main.rs").exists()
        origin = name[1].replace("-", "_") + module.replace("/", "::") if name and is_library else "super"
        return f"use {origin}::*;\n".encode()

    def added(self, source: bytes, tests: Sequence[NewTest]) -> bytes:
        """They go in the module of the last test, where its imports hold."""
        known = self.language.tests(source)
        modules = [
            item
            for _, item in self.language.inline_tests(source)
            if field(item, "body") and item.type == "mod_item"
        ]
        home = known[-1].nodes[-1].parent if known else field(modules[-1], "body") if modules else None
        is_nested = home is not None and home.parent is not None
        taken, indent, code = {text(test.title) for test in known}, "    " * is_nested, ""
        for test in tests:
            name = unique(re.sub(r"^(?=\d|$)", "test_", "_".join(name_words(test.words)).lower()), taken, "_")
            code += f"\n{comment(test.comment)}#[test]\nfn {name}() {{\n{indented(test.body, '    ')}}}\n"
        if not (home and is_nested):
            return source.rstrip() + b"\n" + code.encode()
        lines = "".join(f"{indent}{line}".rstrip() + "\n" for line in code.splitlines())
        end = len(source[: home.end_byte - 1].rstrip())
        return spliced(source, [(end, home.end_byte - 1, f"\n{lines}".encode())])

    def probe(self, call: str) -> str:
        return (
            f'let seen = std::panic::catch_unwind(|| format!("{{:?}}", {call}));\n'
            f'panic!("{MARK}{{}}", seen.unwrap_or_else(|_| "{RAISES}panic".to_string()));'
        )

    def result(self, seen: str) -> str:
        """What an error holds is each solution's own."""
        return f"{RAISES}error" if seen.startswith("Err(") else seen

    def checks(self, source: bytes, call: str, result: str) -> list[str]:
        if result == f"{RAISES}panic":
            return [f"assert!(std::panic::catch_unwind(|| {call}).is_err());"]
        if result.startswith(RAISES):
            return [f"assert!({call}.is_err());"]
        if re.fullmatch(r"-?\d+\.\d{6,}", result):
            return [f"assert!(({call} - {result}).abs() < 1e-6);"]
        if not spells_literal(self.language, result):
            return [f'assert_eq!(format!("{{:?}}", {call}), {quoted(result)});']
        natural = [f"assert!({'!' * (result == 'false')}{call});"] * (result in ("true", "false"))
        natural += [f"assert!({call}.is_empty());"] * (result == "[]")
        natural += [f"assert_eq!({call}, {result});"] + [f"assert_eq!({call}, {result}.0);"] * result.lstrip(
            "-"
        ).isdigit()
        return [*natural, f'assert_eq!(format!("{{:?}}", {call}), {quoted(result.removeprefix("vec!"))});']

    def falsehoods(self, source: bytes) -> list[str]:
        return ["assert_eq!(1, 2);", "assert!(1 == 2);"]

    def literal(self, value: object) -> str:
        if isinstance(value, list | tuple):
            inner = ", ".join(map(self.literal, value))
            return f"[{inner}]" if isinstance(value, list) else f"({inner})"
        return "None" if value is None else super().literal(value)

    def failing(self, why: str) -> str:
        return f"panic!({quoted(why.replace('{', '').replace('}', ''))});"

    def skipping(self, source: bytes, test: WrittenTest, why: str) -> list[Splice]:
        start = test.nodes[-1].start_byte
        return [(start, start, f"#[ignore = {quoted(why)}]\n".encode() + indent_at(source, start))]

    def idle_body(self, function: Node) -> str:
        return "{ Default::default() }"


def crate_of(root: Path, path: str) -> str:
    return next(
        (str(folder) for folder in PurePosixPath(path).parents if (root / folder / "Cargo.toml").is_file()),
        ".",
    )
