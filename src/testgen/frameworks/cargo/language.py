"""Where the tests and imports are in Rust, whose tests may lie within a file of source."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from tree_sitter import Node

from testgen.frameworks.cargo.modules import declared_in
from testgen.frameworks.trees.language import TreeLanguage, WrittenTest, with_comments
from testgen.frameworks.trees.syntax import (
    COMMENTS,
    ancestors,
    field,
    parts,
    removal,
    shape,
    spliced,
    text,
    walk,
)

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

_IS_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((?:all\((?:[^()]*,)?)?test[,)]")
_ALL_TEST_SIDE = re.compile(r"(?:^|/)tests/|(?:^|[/_])tests?\.rs$")


class Rust(TreeLanguage):
    title, grammar = "Rust", "rust"

    def writer(self, framework: str) -> "Writer":
        from testgen.frameworks.cargo.writer import RustWriter

        return RustWriter(self, framework)

    def tests(self, source: bytes) -> list[WrittenTest]:
        found = []
        for module, item in _items(self.tree(source)):
            marks = attributes(item)
            if item.type == "function_item" and any(_IS_TEST.match(_tight(mark)) for mark in marks):
                name = "::".join([*module, text(field(item, "name"))])
                ignored = any(_tight(mark).startswith("#[ignore") for mark in marks)
                found.append(
                    WrittenTest(name, [*marks, item], field(item, "name"), field(item, "body"), ignored)
                )
        return found

    def imports(self, source: bytes) -> list[tuple[str, Node]]:
        found = []
        for _, item in _items(self.tree(source)):
            if self.is_import(item) and not attributes(item):
                lists = [node for node in walk(item) if node.type == "use_list"]
                leaves = [n for each in lists for n in parts(each) if not n.type.endswith("use_list")]
                for leaf in leaves or parts(item)[-1:]:
                    found.append((re.split(r"::|\s", text(leaf))[-1], leaf if leaves[1:] else item))
        return found

    def is_import(self, node: Node) -> bool:
        return node.type == "use_declaration" and not attributes(node)

    def origin_of(self, imported: Node) -> str:
        return "".join(
            text(field(node, "path")) for node in ancestors(imported) if node.type == "scoped_use_list"
        )

    def test_side(self, path: str, source: bytes) -> Sequence[Node]:
        if _ALL_TEST_SIDE.search(path):
            return [self.tree(source)]
        return [node for _, item in self.inline_tests(source) for node in (*attributes(item), item)]

    def inline_tests(self, source: bytes) -> list[tuple[tuple[str, ...], Node]]:
        """The outermost modules and functions that are there for tests alone, each with the module that it is in.

        Any other item under `#[cfg(test)]` is source: it may stand in for code that the tests think they are testing.
        """
        found: list[tuple[tuple[str, ...], Node]] = []
        for module, item in _items(self.tree(source)) if b"test" in source else ():
            sign = {"mod_item": _ONLY_IN_TESTS, "function_item": _IS_TEST}.get(item.type)
            is_inside = bool(found) and item.end_byte <= found[-1][1].end_byte
            if sign and not is_inside and any(sign.match(_tight(mark)) for mark in attributes(item)):
                found.append((module, item))
        return found

    def with_old_tests(self, old: bytes, new: bytes) -> bytes:
        """Those are the examples in its comments."""
        was, now = (_documented(self.tree(source)) for source in (old, new))
        examples = {name: old[start:end] for name, (start, end) in was.items() if b"```" in old[start:end]}
        return spliced(new, [(*now[name], text) for name, text in examples.items() if name in now])

    def holds_inline_tests(self, source: bytes) -> bool:
        return bool(self.inline_tests(source))

    def code_alone(self, source: bytes) -> bytes:
        cuts = (removal(source, with_comments(item), item.end_byte) for _, item in self.inline_tests(source))
        return spliced(source, cuts)

    def declaring_old_files(self, path: str, old: bytes, new: bytes, existed: Callable[[str], bool]) -> bytes:
        """A suite in `a/tests.rs` may be locked before the `a.rs` that says `mod tests;`."""
        known = {text(field(item, "name")) for _, item in self.inline_tests(old)}
        folder = re.sub(r"(?:(?<![^/])(?:mod|lib|main))?\.rs$", "", path)
        for module, item in self.inline_tests(new):
            declaration = new[with_comments(item) : item.end_byte]
            if not (module or field(item, "body") or text(field(item, "name")) in known):
                old += (b"\n" + declaration + b"\n") * any(
                    existed(file)
                    for _, places, _ in declared_in(path, folder, declaration)
                    for file in places
                )
        return old

    def with_tests_of(self, code: bytes, other: bytes) -> bytes:
        """Each takes the place of its namesake, so that the lines above it keep their numbers."""

        def by_name(source: bytes) -> dict[tuple[str, ...], Node]:
            return {(*module, text(field(item, "name"))): item for module, item in self.inline_tests(source)}

        ours, theirs = by_name(code), by_name(other)
        if [shape([*attributes(n), n]) for n in ours.values()] == [
            shape([*attributes(n), n]) for n in theirs.values()
        ]:
            return code
        texts = {name: other[with_comments(item) : item.end_byte] for name, item in theirs.items()}
        splices = [
            (with_comments(item), item.end_byte, texts[name])
            if name in texts
            else removal(code, with_comments(item), item.end_byte)
            for name, item in ours.items()
        ]
        ends = {(*module, text(field(n, "name"))): n.end_byte - 1 for module, n in _items(self.tree(code))}
        for name in (name for name in texts if name not in ours and (len(name) == 1 or name[:-1] in ends)):
            end = ends.get(name[:-1], len(code))
            splices.append((end, end, b"\n" * bool(code.strip()) + texts[name] + b"\n"))
        return spliced(code, splices)


def attributes(item: Node) -> list[Node]:
    found, above = [], item.prev_named_sibling
    while above and above.type in (*COMMENTS, "attribute_item"):
        found += [above] * (above.type == "attribute_item")
        above = above.prev_named_sibling
    return found[::-1]


def _items(container: Node | None, module: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Node]]:
    for item in parts(container):
        yield module, item
        if item.type == "mod_item":
            yield from _items(field(item, "body"), (*module, text(field(item, "name"))))


def _documented(root: Node) -> dict[tuple[str, ...], tuple[int, int]]:
    """Where the comments and attributes of each item lie, and those that open the file."""
    found: dict[tuple[str, ...], tuple[int, int]] = {}
    for item in walk(root, lambda node: node.type == "block"):
        if item.type.endswith("_item") and field(item, "name"):
            names = (text(field(each, "name") or field(each, "type")) for each in (item, *ancestors(item)))
            first = next(iter(attributes(item)), item)
            found[tuple(filter(None, names))] = (with_comments(first), first.start_byte)
    opening = [*takewhile(lambda node: text(node).startswith(("//!", "#![")), root.named_children)]
    return found | {(): (0, opening[-1].end_byte if opening else 0)}


def _tight(attribute: Node) -> str:
    return "".join(text(attribute).split())
