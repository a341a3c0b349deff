"""Read test files without running them. A language says where its tests and imports are, and the rest follows."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tree_sitter import Node

from testgen.frameworks.languages import Language
from testgen.frameworks.trees.syntax import (
    COMMENTS,
    field,
    first_error,
    line_of,
    parse,
    parts,
    removal,
    shape,
    spliced,
    text,
    walk,
)
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

_DECLARATIONS = ("variable_declarator", "var_spec", "const_spec", "const_item", "static_item")


@dataclass(frozen=True, eq=False)
class WrittenTest:
    name: str
    """As in an id, without the file: `parser::reads an empty line`."""
    nodes: Sequence[Node]
    """Its attributes, if it has any, and then itself."""
    title: Node | None
    body: Node | None
    set_aside: bool = False

    @property
    def start(self) -> int:
        return with_comments(self.nodes[0])

    @property
    def end(self) -> int:
        return self.nodes[-1].end_byte

    def holds(self, offset: int) -> bool:
        return self.nodes[0].start_byte <= offset < self.end


class TreeLanguage(Language, ABC):
    title: str
    """For messages."""
    grammar: str

    def tree(self, source: bytes) -> Node:
        return parse(self.grammar, source)

    @abstractmethod
    def tests(self, source: bytes) -> list[WrittenTest]: ...

    @abstractmethod
    def imports(self, source: bytes) -> list[tuple[str, Node]]:
        """Each name that the file imports, with the smallest part whose removal takes it away."""

    @abstractmethod
    def writer(self, framework: str) -> "Writer": ...

    def check(self, path: str, source: bytes) -> None:
        # A grammar lags behind its language, so only a file in which no test can be made out is refused.
        if (error := first_error(self.tree(source))) and not self.tests(source):
            raise InputError(f"{path}, line {line_of(error)}: not valid {self.title}. Correct it.")
        if line := self.focused_line(source):
            raise InputError(f"{path}, line {line}: `.only` switches the other tests off. Remove it.")

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        """A digest covers the file's tables and constants that the test names, and not the test's own name."""
        tests, root = self.tests(source), self.tree(source)
        own = {test.nodes[-1].id for test in tests}
        outside = walk(root, lambda node: node.id in own or node.type in ("block", "function_declaration"))
        constants = {text(field(node, "name")): node for node in outside if node.type in _DECLARATIONS}
        digests: dict[str, str] = {}
        for test in tests:
            names = (
                dict.fromkeys(text(n) for n in walk(test.nodes[-1]) if n.type == "identifier")
                if constants
                else ()
            )
            used = [constants[name] for name in names if name in constants]
            digest = shape([*test.nodes, *used], lambda node, title=test.title: node == title)  # type: ignore[misc]
            digests[test.name] = _joined([digests[test.name], digest]) if test.name in digests else digest
        return {f"{path}::{name}": digest for name, digest in digests.items()}

    def shapes(self, path: str, source: bytes) -> dict[str, str]:
        """Formatters also sort imports."""
        imported = self.imports(source)
        apart = {node.id for test in self.tests(source) for node in test.nodes} | {n.id for _, n in imported}
        roots = self.test_side(path, source)
        inside = [node for _, node in imported if any(_is_within(node, root) for root in roots)]
        origins = sorted(shape([node]) + self.origin_of(node) for node in inside)
        rest = shape(roots, lambda node: node.id in apart or self.is_import(node))
        return {path: _joined([rest, *origins, *self.directives(source)]), **self.list_tests(path, source)}

    def test_side(self, path: str, source: bytes) -> Sequence[Node]:
        """The part of a file of tests that is theirs."""
        return [self.tree(source)]

    def is_import(self, node: Node) -> bool:
        """Whether it is a statement that says no more than `imports` gives."""
        return False

    def origin_of(self, imported: Node) -> str:
        return ""

    def directives(self, source: bytes) -> list[str]:
        """The comments that decide whether tests run or pass."""
        return []

    def set_aside(self, path: str, source: bytes) -> set[str]:
        return {f"{path}::{test.name}" for test in self.tests(source) if test.set_aside}

    def notes(self, source: bytes, name: str) -> str:
        lines = []
        for test in (test for test in self.tests(source) if test.name == name):
            above = source[test.start : test.nodes[-1].start_byte].decode(errors="replace")
            inside = (text(node) for node in walk(test.nodes[-1]) if node.type in COMMENTS)
            lines += [line.strip() for each in (above, *inside) for line in each.splitlines()]
        return "\n".join(line.strip("/*! ") for line in lines if not line.startswith("#["))

    def keeping(self, source: bytes, names: Collection[str]) -> bytes:
        """The file without its other tests, and without the imports that only those used."""
        others = (
            removal(source, test.start, test.end) for test in self.tests(source) if test.name not in names
        )
        return self.without_unused_imports(source, spliced(source, others))

    def without_unused_imports(self, before: bytes, source: bytes) -> bytes:
        """Only those that were seen in use before: a trait, or a module with an effect, is used without its name."""
        lost = self._used_names(before) - self._used_names(source)
        while unused := next((node for name, node in self.imports(source) if name in lost), None):
            source = spliced(source, [removal(source, unused.start_byte, unused.end_byte)])
        return source

    def without_faults(
        self, path: str, source: bytes, offsets: Iterable[int]
    ) -> tuple[bytes, dict[int, str]]:
        """The file without the tests, imports and helpers at these places, and the tests that this costs.

        A place in the code under test is left as it is.
        """
        tests, imported, roots = self.tests(source), self.imports(source), self.test_side(path, source)
        splices, lost = [], {}
        for offset in offsets:
            if test := next((test for test in tests if test.holds(offset)), None):
                lost[offset], start, end = test.name, test.start, test.end
            elif node := next((n for _, n in imported if n.start_byte <= offset < n.end_byte), None):
                start, end = node.start_byte, node.end_byte
            elif node := self._helper_at(roots, offset, tests):
                start, end = with_comments(node), node.end_byte
            else:
                continue
            if any(with_comments(root) <= start < root.end_byte for root in roots) or roots == [
                self.tree(source)
            ]:
                splices.append(removal(source, start, end))
            else:
                lost.pop(offset, None)
        return spliced(source, splices), lost

    def _helper_at(self, roots: Sequence[Node], offset: int, tests: Sequence[WrittenTest]) -> Node | None:
        items = (item for root in roots for item in parts(field(root, "body") or root))
        found = next((item for item in items if item.start_byte <= offset < item.end_byte), None)
        if found is None or found.type == "package_clause":
            return None
        return None if any(_is_within(test.nodes[-1], found) for test in tests) else found

    def _used_names(self, source: bytes) -> set[str]:
        imported = {node.id for _, node in self.imports(source)}
        return {
            text(n) for n in walk(self.tree(source), lambda n: n.id in imported) if "identifier" in n.type
        }


def with_comments(node: Node) -> int:
    """Where an item begins, counting the comments and attributes right above it."""
    while (above := node.prev_named_sibling) and above.type in (*COMMENTS, "attribute_item"):
        last_row = above.end_point[0] - text(above).endswith("\n")
        before = above.prev_named_sibling
        trails = before and before.type not in COMMENTS and before.end_point[0] == above.start_point[0]
        if above.type in COMMENTS and (last_row < node.start_point[0] - 1 or trails):
            break
        node = above
    return node.start_byte


def _is_within(node: Node, other: Node) -> bool:
    return other.start_byte <= node.start_byte and node.end_byte <= other.end_byte


def _joined(digests: Sequence[str]) -> str:
    return hashlib.sha256(ascii(list(digests)).encode()).hexdigest()[:12]
