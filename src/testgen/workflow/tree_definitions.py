"""The functions of a file in a language that tree-sitter reads: where they are, and the file without their bodies."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testgen.frameworks.languages import TREE_SUFFIXES, language_of
from testgen.frameworks.trees.language import TreeLanguage, with_comments
from testgen.frameworks.trees.mutants import Mutable
from testgen.frameworks.trees.syntax import ancestors, field, spliced, text, walk
from testgen.tasks.layout import inside
from testgen.workspace.base import content

_NAMES_A_FUNCTION = {
    **dict.fromkeys(("function_declaration", "generator_function_declaration", "function_item"), "name"),
    **dict.fromkeys(("method_definition", "method_declaration", "variable_declarator"), "name"),
    "assignment_expression": "left",
    "pair": "key",
}
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_WRAPPERS = ("export_statement", "lexical_declaration", "variable_declaration", "expression_statement")
_UNWRITTEN = {"go": b'{ panic("not implemented") }', "rust": b"{ unimplemented!() }"}
_UNWRITTEN_SCRIPT = b'{ throw new Error("not implemented"); }'


@dataclass(frozen=True)
class TreeFunction:
    name: str
    lines: range
    header: str
    """The comments above it, and its signature."""
    body: tuple[int, int]
    """Its first byte, and the one after its last."""

    @property
    def is_documented(self) -> bool:
        return self.header.startswith(("//", "/*"))


@dataclass(frozen=True)
class TreeModule:
    path: str
    data: bytes
    language: TreeLanguage

    @property
    def source(self) -> str:
        return self.data.decode(errors="replace")

    @cached_property
    def functions(self) -> list[TreeFunction]:
        """Functions and methods. One that is nested in a function is part of its body, and a test is none."""
        is_mixed = self.language.holds_inline_tests(self.data)
        tests = {node.id for node in self.language.test_side(self.path, self.data)} if is_mixed else set()
        found: list[TreeFunction] = []
        root = self.language.tree(self.data)
        for node in walk(root, lambda node: node.id in tests or node.type in ("block", "statement_block")):
            value = field(node, "value") or field(node, "right")
            body = field(value if value and value.type in _FUNCTION_VALUES else node, "body")
            if (
                node.type not in _NAMES_A_FUNCTION
                or not body
                or (found and node.start_byte < found[-1].body[1])
            ):
                continue
            whole = node
            for above in ancestors(node):
                if above.type not in _WRAPPERS:
                    break
                whole = above
            name = text(field(node, _NAMES_A_FUNCTION[node.type])).rpartition(".")[2]
            header = self.data[with_comments(whole) : body.start_byte].decode(errors="replace").strip()
            lines = range(whole.start_point[0] + 1, whole.end_point[0] + 2)
            found.append(TreeFunction(name, lines, header, (body.start_byte, body.end_byte)))
        return found

    def is_public(self, function: TreeFunction) -> bool:
        if self.language.grammar == "go":
            return function.name[:1].isupper()
        exported = rf"\bexports\s*=[^;]*\b{re.escape(function.name)}\b"
        return bool(re.search(r"(?m)^\s*(?:pub |export |(?:module\.)?exports\.)", function.header)) or bool(
            re.search(exported, self.source)
        )

    def touching(self, lines: Collection[int]) -> list[TreeFunction]:
        return [function for function in self.functions if any(line in lines for line in function.lines)]

    def statements(self) -> Iterator[range]:
        return (each.lines for each in Mutable(self.language, self.path, self.data).statements() if each.trap)

    def without_bodies(self, functions: Collection[TreeFunction]) -> str:
        unwritten = _UNWRITTEN.get(self.language.grammar, _UNWRITTEN_SCRIPT)
        rest = spliced(self.data, [(*function.body, unwritten) for function in functions])
        if self.language.grammar == "go":  # where an unused import does not compile
            rest = self.language.without_unused_imports(self.data, rest)
        return rest.decode(errors="replace")


def read_tree_module(root: Path, path: str) -> TreeModule | None:
    """None for anything but a file of the project in one of those languages."""
    is_one = path.endswith(TREE_SUFFIXES) and inside(root, path) == path
    return parse_tree_module(path, content(root, path)) if is_one else None


def parse_tree_module(path: str, data: bytes | None) -> TreeModule | None:
    language = language_of(path)
    return (
        TreeModule(path, data, language) if data is not None and isinstance(language, TreeLanguage) else None
    )
