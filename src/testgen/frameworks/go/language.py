"""Where the tests and imports are in Go."""

import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from testgen.frameworks.trees.language import TreeLanguage, WrittenTest
from testgen.frameworks.trees.syntax import field, parts, text, walk

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

_TEST = re.compile(r"(?:Test|Fuzz)(?![a-z])\w*")
_OUTPUT = re.compile(rb"^\s*// ?(?:[Uu]nordered o|O)utput:.*(?:\n\s*//.*)*", re.M)
_BUILD_TAG = re.compile(rb"^//(?:go:build| \+build) .*", re.M)
_SKIPS = re.compile(r"\w+\.Skip(?:f|Now)?\(")


class Go(TreeLanguage):
    title, grammar = "Go", "go"

    def writer(self, framework: str) -> "Writer":
        from testgen.frameworks.go.writer import GoWriter

        return GoWriter(self, framework)

    def tests(self, source: bytes) -> list[WrittenTest]:
        found = []
        for node in parts(self.tree(source)):
            title, body = field(node, "name"), field(node, "body")
            name = text(title) if node.type == "function_declaration" else ""
            is_checked_example = name.startswith("Example") and _OUTPUT.search(node.text or b"")
            if (_TEST.fullmatch(name) and name != "TestMain") or is_checked_example:
                skips = bool(_SKIPS.match(text(next(iter(statements(body)), None))))
                found.append(WrittenTest(name, [node], title, body, set_aside=skips))
        return found

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        return super().list_tests(path, source) if path.endswith("_test.go") else {}

    def imports(self, source: bytes) -> list[tuple[str, Node]]:
        found = []
        for declaration in filter(self.is_import, parts(self.tree(source))):
            specs = [node for node in walk(declaration) if node.type == "import_spec"]
            for spec in specs:
                last = re.sub(r"[/.]v\d+$", "", text(field(spec, "path"))[1:-1]).rpartition("/")[2]
                found.append((text(field(spec, "name")) or last, spec if specs[1:] else declaration))
        return found

    def is_import(self, node: Node) -> bool:
        return node.type == "import_declaration"

    def directives(self, source: bytes) -> list[str]:
        found = [*_BUILD_TAG.findall(source), *_OUTPUT.findall(source)]
        return [" ".join(each.decode(errors="replace").split()) for each in found]

    def package(self, source: bytes) -> str:
        clause = next((node for node in parts(self.tree(source)) if node.type == "package_clause"), None)
        return text(next(iter(parts(clause)), None))


def statements(block: Node | None) -> list[Node]:
    return [
        each for part in parts(block) for each in (parts(part) if part.type == "statement_list" else [part])
    ]
