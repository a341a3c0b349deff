"""Write tests for `go test`, with nothing but the standard library."""

import json
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from tree_sitter import Node

from testgen.frameworks.go.language import Go
from testgen.frameworks.trees.calls import Row, expression, is_literal
from testgen.frameworks.trees.language import WrittenTest
from testgen.frameworks.trees.syntax import Splice, field, parts, spliced, text, walk
from testgen.frameworks.trees.writer import (
    MARK,
    NewTest,
    Writer,
    comment,
    indented,
    name_words,
    quoted,
    unique,
)
from testgen.support.calls import RAISES
from testgen.support.files import text_or_empty

_LIBRARIES = ("fmt", "math", "reflect", "testing")
_SHOW = """
func testgenShow(values ...interface{}) (seen string) {
	for i, value := range values {
		if _, failed := value.(error); failed {
			return "raises error"
		} else if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() == 0 {
			seen += fmt.Sprintf(", %T{}", value)
		} else if value != nil {
			seen += fmt.Sprintf(", %#v", value)
		} else if i == 0 {
			seen += ", nil"
		}
	}
	return seen[2:]
}
"""


class GoWriter(Writer):
    language: Go

    def place(self, root: Path, name: str, near: str, files: Sequence[str]) -> str:
        return posixpath.join(posixpath.dirname(near), f"{name}_test.go")

    def new_file(self, root: Path, path: str, solution: str) -> bytes:
        folder = (root / path).parent
        others = (self.language.package(text_or_empty(file).encode()) for file in sorted(folder.glob("*.go")))
        name = next((name for name in others if name and not name.endswith("_test")), "")
        return f"package {name or re.sub(r'[^a-z0-9]|^[0-9]+', '', folder.resolve().name.lower()) or 'main'}\n".encode()

    def added(self, source: bytes, tests: Sequence[NewTest]) -> bytes:
        taken, code = {test.name for test in self.language.tests(source)}, ""
        for test in tests:
            name = unique("Test" + "".join(word.capitalize() for word in name_words(test.words)), taken, "_")
            code += (
                f"\n{comment(test.comment)}func {name}(t *testing.T) {{\n{indented(test.body, chr(9))}}}\n"
            )
        code += _SHOW * (MARK in code)
        used = {
            text(field(node, "operand") or field(node, "package"))
            for node in walk(self.language.tree(code.encode()))
        }
        known = {name for name, _ in self.language.imports(source)}
        for name in (name for name in _LIBRARIES if name in used - known):
            source = self._with(source, name)
        return source.rstrip() + b"\n" + code.encode()

    def probe(self, call: str) -> str:
        return (
            f'defer func() {{\n\tif recover() != nil {{\n\t\tt.Error("{MARK}{RAISES}panic")\n\t}}\n}}()\n'
            f't.Error("{MARK}" + testgenShow({call}))'
        )

    def checks(self, source: bytes, call: str, result: str) -> list[str]:
        if result == f"{RAISES}panic":
            return [
                f'defer func() {{\n\tif recover() == nil {{\n\t\tt.Error("want a panic")\n\t}}\n}}()\n{call}'
            ]
        if result.startswith(RAISES):
            return [
                f'if {"_, " * n}err := {call}; err == nil {{\n\tt.Error("want an error")\n}}'
                for n in (1, 0, 2)
            ]
        own = re.sub(rf"\b{re.escape(self.language.package(source))}\.(?=\w+[{{\]])", "", result)
        if not (tests := self._differences(own)):
            return []
        names = ", ".join(name for name, _ in tests)
        said = f't.Errorf("got {", ".join(["%#v"] * len(tests))}, want %s", {names}, {quoted(own)})'
        differs = " || ".join(condition for _, condition in tests)
        return [
            f"if {names} := {call}; {differs} {{\n\t{said}\n}}",
            f"{names}, err := {call}\nif err != nil {{\n\tt.Fatal(err)\n}}\nif {differs} {{\n\t{said}\n}}",
        ]

    def falsehoods(self, source: bytes) -> list[str]:
        helpers = {name for name, _ in self.language.imports(source)} & {"assert", "require"}
        return [f"{name}.Equal(t, 1, 2)" for name in sorted(helpers)]

    def literal(self, value: object) -> str:
        return "nil" if value is None else super().literal(value)

    def failing(self, why: str) -> str:
        return f"t.Fatal({quoted(why)})"

    def skipping(self, source: bytes, test: WrittenTest, why: str) -> list[Splice]:
        name = text(field(next(iter(parts(field(test.nodes[-1], "parameters"))), None), "name"))
        if not (name and test.body):
            return [(test.start, test.end, b"")]
        start = test.body.start_byte + 1
        return [(start, start, f"\n\t{name}.Skip({quoted(why)})".encode() + b"\n" * (source[start] != 10))]

    def idle_body(self, function: Node) -> str:
        result = field(function, "result")
        declared = parts(result) if result and result.type == "parameter_list" else []
        if any(field(each, "name") for each in declared):
            return "{ return }"
        kinds = [field(each, "type") for each in declared] if declared else [result] * bool(result)
        return f"{{ return {', '.join(f'*new({text(kind)})' for kind in kinds)} }}"

    def rows(self, source: bytes, test: WrittenTest) -> list[Row]:
        tables = (
            node for node in walk(test.nodes[-1]) if field(node, "type", "element") and field(node, "body")
        )
        table = next(
            (node for node in tables if text(field(node, "type", "element")).startswith("struct")), None
        )
        fields = (
            [node for node in walk(field(table, "type") or table) if node.type == "field_identifier"]
            if table
            else []
        )
        rows = []
        for element in parts(field(table, "body")):
            cells = parts(next(iter(parts(element)), None))
            keyed = {text(parts(cell)[0]): parts(cell)[-1] for cell in cells if cell.type == "keyed_element"}
            values = keyed or dict(zip(map(text, fields), cells, strict=False))
            rows.append(Row(element, {f".{name}": value for name, value in values.items()}))
        return rows

    def _differences(self, result: str) -> list[tuple[str, str]]:
        """For each value, a name and the condition under which that is another."""
        if printed := _as_printed(result):
            return [("got", f"fmt.Sprint(got) != {json.dumps(printed, ensure_ascii=False)}")]
        found = expression(self.language, f"f({result})")
        values = (
            parts(field(found[0], "arguments")) if found and text(field(found[0], "function")) == "f" else []
        )
        tests = []
        for number, node in enumerate(values if all(map(is_literal, values)) else (), 1):
            name, value = "got" + str(number) * (number > 1), text(node)
            if re.fullmatch(r"(?:\[\]|map\[).*\{\}", value) and value.count("{") == 1:
                tests.append((name, f"len({name}) != 0"))
            elif re.fullmatch(r"-?\d+\.\d{6,}", value):
                tests.append((name, f"math.Abs({name}-({value})) > 1e-6"))
            else:
                tests.append(
                    (
                        name,
                        f"!reflect.DeepEqual({name}, {value})" if value[-1] == "}" else f"{name} != {value}",
                    )
                )
        return tests

    def _with(self, source: bytes, library: str) -> bytes:
        top = parts(self.language.tree(source))
        first = next(filter(self.language.is_import, top), None)
        if first is None:
            end = next((node.end_byte for node in top if node.type == "package_clause"), 0)
            return spliced(source, [(end, end, f'\n\nimport "{library}"'.encode())])
        specs = text(first).removeprefix("import").strip().removeprefix("(").removesuffix(")").strip()
        return spliced(
            source, [(first.start_byte, first.end_byte, f'import (\n\t"{library}"\n\t{specs}\n)'.encode())]
        )


def _as_printed(result: str) -> str:
    """A list that was given without its type, as `fmt.Sprint` shows it."""

    def printed(value: object) -> str:
        if isinstance(value, list):
            return f"[{' '.join(map(printed, value))}]"
        return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")

    try:
        value = json.loads(result)
    except (ValueError, RecursionError):
        return ""
    return printed(value) if isinstance(value, list) else ""
