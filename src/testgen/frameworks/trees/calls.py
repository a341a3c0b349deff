"""Calls with literal arguments: find them in tests and in prose, and vary them."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from testgen.frameworks.trees.language import TreeLanguage, WrittenTest
from testgen.frameworks.trees.syntax import field, parts, spliced, text, walk
from testgen.support.turns import in_turn

_NUMBERS = ("number", "int_literal", "float_literal", "integer_literal")
_STRINGS = ("string", "interpreted_string_literal", "string_literal")
SCALARS = (*_NUMBERS, *_STRINGS, "raw_string_literal", "char_literal", "rune_literal")
_WORDS = ("true", "false", "boolean_literal", "null", "undefined", "nil", "unit_expression")
_LISTS = ("array", "array_expression", "literal_value")
_HOLDERS = (*_LISTS, "object", "tuple_expression", "literal_element", "reference_expression", "arguments")
_MAKERS = re.compile(r"Some|Ok|Err|String::from|(?:String|Vec)::new|u?int\d*|float\d+|\[\]\w+")
_CONVERSIONS = ("to_string", "to_owned", "into", "to_vec")
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "short_var_declaration": ("left", "right"),
    "let_declaration": ("pattern", "value"),
}
_AROUND = {"go": ("package p\nvar _ = ", "\n"), "rust": ("const _: () = ", "\n;")}
_ARROW = re.compile(r"[\s`;]*(?://\s*)?(?:===?|=>|-+>|→|➞|=|(?:should\s+)?(?:returns?|gives?|is|be))?[\s`:]*")
_MAX_CHARS = 300


@dataclass(frozen=True)
class Row:
    """One of a test's table."""

    node: Node
    values: Mapping[str, Node]
    """By the name of a parameter, or by `.field`."""


def readable(language: TreeLanguage, source: bytes) -> bytes:
    """Rust's grammar does not look into macros, so they are spelt as ordinary code of the same length."""
    if language.grammar != "rust":
        return source
    return re.sub(rb"\b(assert\w*)!\(", rb"\1_(", source).replace(b"vec![", b"----[")


def expression(language: TreeLanguage, code: str) -> tuple[Node, int] | None:
    """Its node and the offset of its first byte, if the text is one expression and nothing else."""
    before, after = _AROUND.get(language.grammar, ("_ = ", "\n;"))
    data = code.encode(errors="replace")
    root, start = language.tree(readable(language, before.encode() + data + after.encode())), len(before)
    found = (node for node in walk(root) if (node.start_byte, node.end_byte) == (start, start + len(data)))
    node = next((node for node in found if node.is_named and node.type != "expression_list"), None)
    return (node, start) if node and not root.has_error and len(data) <= 4 * _MAX_CHARS else None


def is_literal(node: Node | None) -> bool:
    kind, inner = node.type if node else "", parts(node)
    if kind in (*SCALARS, *_WORDS) or text(node) in ("None", "NaN", "Infinity"):
        return True
    if kind in _HOLDERS or (kind == "unary_expression" and text(node)[0] in "-&"):
        return all(is_literal(part) for part in inner if part.type != "mutable_specifier")
    if kind in ("pair", "keyed_element"):
        return is_literal(inner[-1]) and (is_literal(inner[0]) or text(inner[0]).isidentifier())
    if kind == "call_expression":
        callee, arguments = field(node, "function"), parts(field(node, "arguments"))
        if text(field(callee, "field")) in _CONVERSIONS:
            return is_literal(field(callee, "value")) and not arguments
        return bool(_MAKERS.fullmatch(text(callee))) and all(map(is_literal, arguments))
    return kind == "composite_literal" and is_literal(field(node, "body"))


def spells_literal(language: TreeLanguage, code: str) -> bool:
    found = expression(language, code)
    return bool(found and is_literal(found[0]))


def function_called(language: TreeLanguage, call: str) -> str:
    """Its last name, or "" if the text is anything but a named function applied to literals."""
    node = (expression(language, call.removeprefix("await ")) or [None])[0]
    callee, arguments = text(field(node, "function")), parts(field(node, "arguments"))
    is_call = re.fullmatch(r"[\w$]+(?:(?:\.|::)[\w$]+)*", callee) and all(map(is_literal, arguments))
    return re.split(r"\.|::", callee)[-1] if is_call else ""


def calls_in(
    language: TreeLanguage,
    source: bytes,
    test: WrittenTest,
    functions: Collection[str],
    row: Row | None = None,
) -> list[str]:
    """Those of the functions, with the test's own constants and the values of a row put in."""
    root = language.tree(readable(language, source))
    body = test.body and root.named_descendant_for_byte_range(test.body.start_byte, test.body.end_byte)
    values, found, local = dict(row.values if row else {}), [], set()

    def spelt(node: Node) -> bytes:
        return source[node.start_byte : node.end_byte]

    for node in walk(body) if body else ():
        if node.type in _BINDINGS:
            name, value = (field(node, part) for part in _BINDINGS[node.type])
            value = parts(value)[0] if value and value.type == "expression_list" else value
            local.add(text(name))
            values |= {text(name): value} if value and is_literal(value) else {}
        callee = re.split(r"\.|::", text(field(node, "function"))) if node.type == "call_expression" else [""]
        if callee[-1] in functions and callee[0] not in local and (arguments := field(node, "arguments")):
            known = (
                (n, values.get(text(n)) or values.get(re.sub(r"^\w+\.", ".", text(n))))
                for n in walk(arguments)
            )
            names = [
                (n, v) for n, v in known if v and n.type not in ("property_identifier", "field_identifier")
            ]
            start = node.start_byte
            call = spliced(
                spelt(node), [(n.start_byte - start, n.end_byte - start, spelt(v)) for n, v in names]
            )
            waits = node.parent is not None and node.parent.type == "await_expression"
            found.append("await " * waits + re.sub(r"\s*\n\s*", " ", call.decode(errors="replace")))
    return [
        call for call in dict.fromkeys(found) if len(call) <= _MAX_CHARS and function_called(language, call)
    ]


def examples_in(
    language: TreeLanguage, prose: str, functions: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """Each literal call that a literal follows, with that and with the words as they stand."""
    for start in (
        found.start() for found in re.finditer(r"(?<![\w.])(\w+)\(", prose) if found[1] in functions
    ):
        ends = (start + found.end() for found in re.finditer(r"\)", prose[start : start + _MAX_CHARS]))
        if not (end := next((end for end in ends if function_called(language, prose[start:end])), 0)):
            continue
        begin = _ARROW.match(prose, end).end()  # type: ignore[union-attr]
        line = prose[begin : begin + _MAX_CHARS].partition("\n")[0]
        stops = reversed(
            [found.start() for found in re.finditer(r"[`;]|[.,](?:\s|$)|\s+(?://|#)|\s*$", line)]
        )
        # `5.` is a literal too, but here the sentence ends.
        ends = (stop for stop in stops if not line[:stop].endswith("."))
        if stop := next((stop for stop in ends if spells_literal(language, line[:stop])), 0):
            yield prose[start:end], line[:stop], " ".join(prose[start : begin + stop].split())


def variations(language: TreeLanguage, call: str) -> Iterator[str]:
    """With one literal changed. Each place gets its first change before any gets a second."""
    bare = call.removeprefix("await ")
    if not (found := expression(language, bare)):
        return
    (node, offset), data = found, bare.encode(errors="replace")
    arguments = field(node, "arguments")

    def spelt(part: Node) -> str:
        return data[part.start_byte - offset : part.end_byte - offset].decode(errors="replace")

    sites = walk(arguments, lambda part: part == field(part.parent, "key")) if arguments else ()
    edits = (
        [(site, new) for new in _others(site, spelt(site), list(map(spelt, parts(site))))] for site in sites
    )
    for site, new in in_turn(edits):
        varied = spliced(data, [(site.start_byte - offset, site.end_byte - offset, new.encode())]).decode()
        if varied != bare and function_called(language, varied):
            yield call.removesuffix(bare) + varied


def _others(node: Node, spelt: str, items: list[str]) -> list[str]:
    if not node.is_named:
        return []
    if node.type in _NUMBERS and (number := re.fullmatch(r"(\d{1,9})(\.\d*)?(_?[a-z]\d+|[ui]size)?", spelt)):
        whole, fraction, suffix = int(number[1]), number[2] or "", number[3] or ""
        negative = [] if text(node.parent).startswith("-") else [f"-{max(whole, 1)}"]
        near = ["0", *negative, str(whole + 1), str(max(whole - 1, 0)), "1", str(2 * whole)]
        return [f"{each}{'.0' * bool(fraction)}{suffix}" for each in near] + [f"{whole}.5{suffix}"] * bool(
            fraction
        )
    if node.type in _STRINGS and spelt[0] in "'\"" and "\\" not in spelt:
        mark, inner = spelt[0], spelt[1:-1]
        others = [
            "",
            f" {inner} ",
            inner.swapcase(),
            inner[:1],
            inner[:-1],
            inner + inner,
            inner.replace(" ", "  "),
        ]
        return [f"{mark}{each}{mark}" for each in others]
    if node.type in _LISTS and items and not (node.type == "literal_value" and _is_a_record(node)):
        others = [[], items[:1], items[:-1], items[::-1], [*items, items[0]]]  # type: ignore[list-item]
        return [f"{spelt[0]}{', '.join(each)}{spelt[-1]}" for each in others]
    return [{"true": "false", "false": "true"}[spelt]] if spelt in ("true", "false") else []


def _is_a_record(node: Node) -> bool:
    kind = field(node.parent, "type")
    return not kind or kind.type not in ("slice_type", "map_type")
