"""Write tests for Vitest, Jest and node:test."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from tree_sitter import Node

from testgen import roles
from testgen.frameworks.languages import SCRIPTS
from testgen.frameworks.node.language import Script, resolve
from testgen.frameworks.node.scripts import read_package
from testgen.frameworks.trees.calls import Row, spells_literal
from testgen.frameworks.trees.language import WrittenTest
from testgen.frameworks.trees.syntax import Splice, field, parts, spliced, text, walk
from testgen.frameworks.trees.writer import (
    MARK,
    NewTest,
    Writer,
    comment,
    indent_at,
    indented,
    quoted,
    unique,
)
from testgen.support.calls import RAISES
from testgen.support.files import text_or_empty

_ERRORS = ("TypeError", "RangeError", "SyntaxError", "URIError")
_SHOW = """\
// @ts-ignore
const show = (v) => { if (Array.isArray(v)) return `[${v.map(show).join(", ")}]`; if (typeof v === "string") \
return JSON.stringify(v); if (typeof v !== "object" || v === null) return typeof v === "function" ? "<function>" : \
String(v); const p = Object.getPrototypeOf(v); return p && Object.getPrototypeOf(p) ? "<object>" : \
`{ ${Object.keys(v).sort().map((k) => `${JSON.stringify(k)}: ${show(v[k])}`).join(", ")} }`; };
"""


class ScriptWriter(Writer):
    language: Script

    def place(self, root: Path, name: str, near: str, files: Sequence[str]) -> str:
        folder, suffix = posixpath.dirname(near), posixpath.splitext(near)[1]
        package = max(
            (p[:-12] for p in files if f"/{p}".endswith("/package.json") and near.startswith(p[:-12])),
            key=len,
            default="",
        )
        tests = [
            p
            for p in files
            if p.startswith(package) and p.endswith(SCRIPTS) and roles.role(root, p) == roles.TESTS
        ]
        nearest = max(
            tests, key=lambda path: (len(posixpath.commonpath([path, near])), -path.count("/")), default=""
        )
        usual = (
            package + each for each in ("test", "tests", "__tests__") if (root / package / each).is_dir()
        )
        if nearest and roles.is_test_side(root, posixpath.join(posixpath.dirname(nearest), "data")):
            folder = posixpath.dirname(nearest)
        elif not nearest:
            folder = next(usual, folder)
        kind = "spec" if ".spec." in nearest else "test"
        return posixpath.join(
            folder, f"{name.replace('_', '-')}.{kind}{posixpath.splitext(nearest)[1] or suffix}"
        )

    def new_file(self, root: Path, path: str, solution: str) -> bytes:
        folders = (root / above for above in Path(path).parents)
        package = next(filter(None, map(read_package, folders)), {})
        is_module = package.get("type") == "module" or re.search(
            r"^export ", text_or_empty(root / solution), re.M
        )
        requires = path.endswith(".cjs") or (
            path.endswith(".js") and not is_module and self.framework != "vitest"
        )
        if self.framework == "jest":
            return b'"use strict";\n' if requires else b""
        source = b'"use strict";\n' if requires else b""
        if self.framework == "vitest":
            return b'import { expect, test } from "vitest";\n'
        return self._with(
            self._with(source, "assert", "node:assert/strict", default=True), "test", "node:test"
        )

    def added(self, source: bytes, tests: Sequence[NewTest]) -> bytes:
        imported = [name for name, _ in self.language.imports(source)]
        word = (
            "it"
            if "it" in imported or (re.search(rb"^\s*it\(", source, re.M) and "test" not in imported)
            else "test"
        )
        taken, written = {test.name for test in self.language.tests(source)}, []
        for test in tests:
            waits = "async " * bool(re.search(r"\bawait\b", test.body))
            title = quoted(unique(test.words.replace('"', "'"), taken, " #"))
            written.append(
                f"\n{comment(test.comment)}{word}({title}, {waits}() => {{\n{indented(test.body, '  ')}}});\n"
            )
        code = "".join(written)
        if self.framework == "node":
            source = self._with(source, word, "node:test")
            source = (
                self._with(source, "assert", "node:assert/strict", default=True)
                if "assert." in code
                else source
            )
        elif re.search(rb"""from ["']vitest["']""", source):
            for name in [word] + ["expect"] * ("expect(" in code):
                source = self._with(source, name, "vitest")
        return source.rstrip() + b"\n" + (_SHOW * (MARK in code) + code).encode()

    def importing(self, source: bytes, path: str, solution: str, functions: Collection[str]) -> bytes:
        if not solution.endswith(SCRIPTS):
            return source
        specifier = _specifier(path, solution)
        if solution.endswith((".ts", ".tsx")) and self.framework != "node":
            specifier = specifier.rpartition(".")[0]
        for name in sorted(functions):
            source = self._with(source, name, specifier)
        return source

    def moved(self, source: bytes, path: str, folders: Sequence[str], exists: Callable[[str], bool]) -> bytes:
        edits = []
        for node in self.language.specifiers(source):
            name = text(node)[1:-1]
            home = next((f for f in (posixpath.dirname(path), *folders) if resolve(f, name, exists)), None)
            if home is not None and home != posixpath.dirname(path):
                target = posixpath.normpath(posixpath.join(home, name))
                edits.append((node.start_byte + 1, node.end_byte - 1, _specifier(path, target).encode()))
        return spliced(source, edits)

    def probe(self, call: str) -> str:
        return (
            f'let seen = "";\n// @ts-ignore\ntry {{ seen = show({call}); }} '
            f"catch (e) {{ seen = `{RAISES}${{e?.name}}`; }}\n"
            f"throw new Error(`{MARK}${{seen}}`);"
        )

    def checks(self, source: bytes, call: str, result: str) -> list[str]:
        bare, is_node = call.removeprefix("await "), self.framework == "node"
        if not re.search(rb"(?<![\w$.])%b(?![\w$])" % re.escape(re.split(r"[.(]", bare)[0].encode()), source):
            return []  # nothing says where it comes from, so no solution could pass
        if result.startswith(RAISES):
            kind = result.removeprefix(RAISES) if result.removeprefix(RAISES) in _ERRORS else ""
            if is_node:
                check = "await assert.rejects(async " if bare != call else "assert.throws("
                return [f"{check}() => {bare}{f', {kind}' * bool(kind)});"]
            return [
                f"await expect({bare}).rejects.toThrow({kind});"
                if bare != call
                else f"expect(() => {bare}).toThrow({kind});"
            ]
        if not spells_literal(self.language, result):
            return []
        if re.fullmatch(r"-?\d+\.\d{6,}", result):
            return [
                f"assert.ok(Math.abs({call} - {result}) < 1e-6);"
                if is_node
                else f"expect({call}).toBeCloseTo({result}, 6);"
            ]
        return [
            f"assert.deepStrictEqual({call}, {result});" if is_node else f"expect({call}).toEqual({result});"
        ]

    def falsehoods(self, source: bytes) -> list[str]:
        code = source.decode(errors="replace")
        matchers = dict.fromkeys(re.findall(r"\)\s*\.(toBe|toEqual|toStrictEqual|toBeCloseTo)\(", code))
        asserts = dict.fromkeys(re.findall(r"\bassert\.((?:deep|strict|deepStrict)Equal|equal|ok)\(", code))
        return [f"expect(1).{name}(2);" for name in matchers] + [f"assert.{name}(0, 2);" for name in asserts]

    def result(self, seen: str) -> str:
        """A class of error that one solution makes up is nothing to hold another to."""
        return (
            f"{RAISES}Error"
            if seen.startswith(RAISES) and not seen.endswith(_ERRORS)
            else seen.replace("{  }", "{}")
        )

    def failing(self, why: str) -> str:
        return f"throw new Error({quoted(why)});"

    def skipping(self, source: bytes, test: WrittenTest, why: str) -> list[Splice]:
        start = test.nodes[0].start_byte
        end = start + re.match(rb"\w*", source[start:]).end()  # type: ignore[union-attr]
        return [(start, end, comment(why).encode() + indent_at(source, start) + source[start:end] + b".skip")]

    def idle_body(self, function: Node) -> str:
        return "{}"

    def rows(self, source: bytes, test: WrittenTest) -> list[Row]:
        call = (
            next(iter(parts(test.nodes[0])), None)
            if test.nodes[0].type == "expression_statement"
            else test.nodes[0]
        )
        each = field(call, "function")
        table = next(iter(parts(field(each, "arguments"))), None)
        if not text(field(each, "function")).endswith(".each") or not table or not test.body:
            return []
        declared = (n for n in walk(self.language.tree(source)) if n.type == "variable_declarator")
        table = next((field(n, "value") for n in declared if text(field(n, "name")) == text(table)), table)
        given = field(test.body.parent, "parameters")
        names = [text(field(part, "pattern") or part) for part in parts(given)] or [
            text(field(test.body.parent, "parameter"))
        ]
        if not table or table.type != "array" or any(row.type == "spread_element" for row in parts(table)):
            return []
        return [Row(row, _values(row, names)) for row in parts(table)]

    def _with(self, source: bytes, name: str, module: str, *, default: bool = False) -> bytes:
        """With a name imported, in the file's own manner."""
        imports = self.language.imports(source)
        if any(name == known for known, _ in imports):
            return source
        statements = [
            n
            for n in parts(self.language.tree(source))
            if self.language.is_import(n) or "require(" in text(n)[:200]
        ]
        for statement in (
            each
            for each in statements
            if not default and quoted(module)[1:-1] in re.findall(r"""['"](.*?)['"]""", text(each))
        ):
            if (
                brace := source.find(b"{", statement.start_byte, statement.end_byte)
            ) > 0 and b"type " not in source[statement.start_byte : brace]:
                return spliced(source, [(brace + 1, brace + 1, f" {name},".encode())])
        bound = name if default else f"{{ {name} }}"
        requires = source.startswith(b'"use strict"') or any(
            each.type != "import_statement" for each in statements
        )
        line = (
            f"const {bound} = require({quoted(module)});"
            if requires
            else f"import {bound} from {quoted(module)};"
        )
        top = [n for n in statements if n.type != "expression_statement"]
        end = top[-1].end_byte if top else len(b'"use strict";') * source.startswith(b'"use strict";')
        return spliced(source, [(end, end, (f"\n{line}" if end else f"{line}\n").encode())])


def _values(row: Node, names: Sequence[str]) -> dict[str, Node]:
    if row.type == "array":
        return dict(zip(names, parts(row), strict=False))
    pairs = {
        text(field(pair, "key")).strip("'\""): value for pair in parts(row) if (value := field(pair, "value"))
    }
    return {names[0]: row} | pairs | {f".{key}": value for key, value in pairs.items()}


def _specifier(path: str, target: str) -> str:
    relative = posixpath.relpath(target, posixpath.dirname(path) or ".")
    return relative if relative.startswith("..") else f"./{relative}"
