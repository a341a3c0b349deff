"""Parse source, walk its tree, and edit it by byte offsets."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Context, Decimal
from functools import cache, lru_cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

Splice = tuple[int, int, bytes]
"""New bytes for those from one offset to another."""
COMMENTS = ("comment", "line_comment", "block_comment")
_GRAMMARS = {
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "go": ("tree_sitter_go", "language"),
    "rust": ("tree_sitter_rust", "language"),
}
_STRINGS = ("string", "string_literal", "raw_string_literal", "interpreted_string_literal", "char_literal")
_OPTIONAL_BRACKETS = ("parenthesized_expression", "formal_parameters")
_GROUPS = tuple(
    f"{kind}_expression" for kind in ("binary", "unary", "ternary", "await", "as", "assignment", "reference")
)


@cache
def _grammar(name: str) -> Language:
    module, function = _GRAMMARS[name]
    return Language(getattr(import_module(module), function)())


@lru_cache(maxsize=256)
def parse(grammar: str, source: bytes) -> Node:
    return Parser(_grammar(grammar)).parse(source).root_node


def walk(node: Node, skip: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """In the order of the source. What is to be skipped is left out with all that it holds."""
    pending = [node]
    while pending:
        if not skip(node := pending.pop()):
            yield node
            pending += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, *names: str) -> Node | None:
    for name in names:
        node = node and node.child_by_field_name(name)
    return node


def parts(node: Node | None) -> list[Node]:
    """The named children, comments aside."""
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def first_error(node: Node) -> Node | None:
    if not node.has_error:
        return None
    return next((n for n in walk(node, lambda n: not n.has_error) if n.is_error or n.is_missing), node)


def offset_of(source: bytes, line: int, column: int) -> int:
    """Both count from 1."""
    return sum(len(each) + 1 for each in source.split(b"\n")[: line - 1]) + max(column - 1, 0)


def spliced(source: bytes, splices: Iterable[Splice]) -> bytes:
    """One that lies within an earlier one is passed over."""
    pieces, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: (splice[0], -splice[1])):
        if start >= done:
            pieces += [source[done:start], new]
            done = end
        elif not new:  # two removals in a row may both claim the blank line between them
            done = max(done, end)
    return b"".join([*pieces, source[done:]])


def removal(source: bytes, start: int, end: int) -> Splice:
    """With the comma after it and, if it stands alone on its lines, those and one blank line."""
    end += (
        len(source[end:]) - len(source[end:].lstrip(b" ")) + 1 if source[end:].lstrip(b" ")[:1] == b"," else 0
    )
    first, last = source.rfind(b"\n", 0, start) + 1, source.find(b"\n", end) + 1 or len(source)
    if source[first:start].strip() or source[end:last].strip():
        return start, end + (source[end : end + 1] == b" "), b""
    if source[first - 2 : first] == b"\n\n" and source[last:].lstrip(b" \t")[:1] in (b"}", b""):
        return first - 1, last, b""
    opens = source[first - 2 : first] in (b"\n\n", b"{\n", b"")
    return first, last + (opens and source[last : last + 1] == b"\n"), b""


def shape(nodes: Iterable[Node], skip: Callable[[Node], bool] = lambda _: False) -> str:
    """A digest that no formatter moves. It is of tokens alone, since a grammar's next version may rename its nodes."""
    words: list[str] = []
    pending: list[Node | str] = [*reversed([*nodes])]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            words.append(node)
        elif node.type in COMMENTS or skip(node):
            continue
        elif node.type in _STRINGS or not node.child_count:
            words.append(_token(node))
        elif node.type in _GROUPS:
            pending += [")", *reversed(node.children), "("]
        else:
            pending += reversed(node.children[1:-1] if node.type in _OPTIONAL_BRACKETS else node.children)
    return hashlib.sha256(ascii([word for word in words if word]).encode()).hexdigest()[:12]


def _token(node: Node) -> str:
    spelt = text(node).replace("\r\n", "\n")
    if node.type == "string":  # JavaScript's, whose quotation marks are a matter of style
        bare = spelt[1:-1].replace('\\"', '"').replace("\\'", "'")
        return bare if node == field(node.parent, "key") else f'"{bare}"'
    if node.type == "number" and spelt.replace(".", "", 1).isdigit():
        return str(Decimal(spelt).normalize(Context(prec=len(spelt))))
    return "" if spelt in (",", ";") else " ".join(spelt.split()) if node.type == "jsx_text" else spelt
