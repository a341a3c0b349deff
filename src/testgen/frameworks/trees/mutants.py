"""Small mistakes in JavaScript, TypeScript, Go and Rust, from one table of operators."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from testgen.frameworks.mutating import Edit, Mutant, SourceFile, Statement
from testgen.frameworks.trees.language import TreeLanguage
from testgen.frameworks.trees.syntax import COMMENTS, ancestors, field, line_of, parts, shape, text, walk
from testgen.support.files import decode

OPERATORS = {
    **{"+": ["-"], "-": ["+"], "*": ["/"], "/": ["*"], "%": ["/"], "**": ["*"]},
    **{"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"]},
    **{"==": ["!="], "!=": ["=="], "===": ["!=="], "!==": ["==="]},
    **{
        "&&": ["||"],
        "||": ["&&"],
        "??": ["&&"],
        "&": ["|"],
        "|": ["&"],
        "^": ["&"],
        "<<": [">>"],
        ">>": ["<<"],
    },
    **{"+=": ["-="], "-=": ["+="], "*=": ["/="], "/=": ["*="], "++": ["--"], "--": ["++"]},
    **{"..": ["..="], "..=": [".."], "true": ["false"], "false": ["true"]},
    **{"break": ["continue"], "continue": ["break"]},
}
_HAVE_OPERATORS = (
    *("binary_expression", "augmented_assignment_expression", "update_expression", "assignment_statement"),
    *("inc_statement", "dec_statement", "compound_assignment_expr", "range_expression"),
)
_WORDS = ("true", "false", "break", "continue")
_NUMBERS = ("number", "int_literal", "float_literal", "integer_literal")
_STRINGS = ("string", "interpreted_string_literal", "string_literal")
_CHOICES = ("if_statement", "if_expression", "ternary_expression")
_EFFECTS = ("call_expression", "assignment_expression", "await_expression")
_BLOCKS = ("statement_block", "statement_list", "block", "switch_case", "switch_default")
_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "method_declaration", "func_literal", "function_item"),
)
_NO_BEHAVIOUR = (
    *COMMENTS,
    *("import_statement", "import_declaration", "use_declaration", "attribute_item", "inner_attribute_item"),
    *(
        "type_annotation",
        "type_alias_declaration",
        "interface_declaration",
        "type_arguments",
        "type_parameters",
    ),
    *(
        "ambient_declaration",
        "type_declaration",
        "array_type",
        "token_tree",
        "package_clause",
        "literal_type",
    ),
)
_LOGS = re.compile(
    r"(?:[\w.]*\.)?_?(?:console|s?log|\w*[lL]ogger|logrus|klog)(?:\(\))?\.\w+\("
    r"|(?:\w+::)?(?:trace|debug|info|warn|error|dbg|debug_assert\w*)!"
)
_WORDING = re.compile(r"(?:new \w*Error|errors\.New|fmt\.Errorf|panic|require|import)\(|throw ")
_NO_MUTATE = re.compile(rb"(?://|/\*).*\bno[ -]mutate\b", re.I)
_TRAPS = {"go": 'if true { panic("trap") }; ', "rust": 'if true { panic!("trap") } '}
_SCRIPT_TRAP = 'if (Date.now()) throw new Error("trap"); '


class Mutable:
    """One file of source."""

    def __init__(self, language: TreeLanguage, path: str, content: bytes) -> None:
        self._source = SourceFile(path, decode(content, path).encode(), "utf-8")
        self._language, data = language, self._source.text
        self._root = language.tree(data)
        inline = language.test_side(path, data) if language.holds_inline_tests(data) else ()
        self._tests = {node.id for node in inline}
        self._exempt = {n for n, line in enumerate(data.split(b"\n"), 1) if _NO_MUTATE.search(line)}

    def mutants(self, lines: Collection[int] | None) -> list[Mutant]:
        edits = ((node, edit) for node in walk(self._root, self._is_left_alone) for edit in _edits(node))
        mutants = (Mutant(self._source, edit, _header(_statement_of(node))) for node, edit in edits)
        wanted = (m for m in mutants if m.line not in self._exempt and (lines is None or m.line in lines))
        return sorted(wanted, key=lambda mutant: mutant.edit.start)

    def statements(self) -> list[Statement]:
        found, digests = [], dict[int, str]()
        for node in filter(_is_statement, walk(self._root, self._is_left_alone)):
            owner = next((n for n in reversed([*ancestors(node)]) if n.type in _FUNCTIONS), node)
            if owner.id not in digests:
                digests[owner.id] = shape([owner], self._is_left_alone)

            def is_apart(part: Node, own: Node = node) -> bool:
                return (part != own and _is_statement(part)) or self._is_left_alone(part)

            tokens = [part.type for part in walk(node, is_apart)]
            logic = sum(
                kind in (*_CHOICES, *_NUMBERS, *_STRINGS, "&&", "||", "true", "false") for kind in tokens
            )
            found.append(
                Statement(_header(node), shape([node], is_apart), digests[owner.id], self._trap(node), logic)
            )
        return [statement for statement in found if statement.lines.start not in self._exempt]

    def _trap(self, statement: Node) -> Mutant | None:
        is_definition = statement.type in _FUNCTIONS or statement.type.endswith("_item")
        if is_definition or not (statement.parent and statement.parent.type in _BLOCKS):
            return None
        code = _TRAPS.get(self._language.grammar, _SCRIPT_TRAP)
        edit = Edit(statement.start_byte, statement.start_byte, code, "fail here")
        return Mutant(self._source, edit, _header(statement))

    def _is_left_alone(self, node: Node) -> bool:
        if node.type in _NO_BEHAVIOUR or node.id in self._tests or node.is_error:
            return True
        is_call = node.type in ("expression_statement", "macro_invocation", "call_expression")
        return is_call and bool(_LOGS.match(text(node)) or text(node)[1:11] == "use strict")


def _edits(node: Node) -> Iterator[Edit]:
    def put(new: str, description: str, place: Node = node, *, trivial: bool = False) -> Edit:
        return Edit(place.start_byte, place.end_byte, new, description, trivial)

    kind, parent = node.type, node.parent
    if kind in OPERATORS and parent and not node.child_count and (kind in _WORDS or _operates(parent)):
        yield from (put(other, f"{kind} to {other}") for other in OPERATORS[kind])
    elif kind in _NUMBERS and node.is_named and (digits := re.match(r"\d+(?![\d_xXbBoO])", text(node))):
        other = f"{int(digits[0]) + 1}{text(node)[digits.end() :]}"
        yield put(other, f"{text(node)} to {other}")
    elif kind in _STRINGS and node.is_named and not _is_a_name(node):
        is_wording = any(_WORDING.match(text(above)[:40]) for above in [*ancestors(node)][:4])
        yield put('"XX"' if len(text(node)) == 2 else '""', "change a string", trivial=is_wording)
    elif kind == "unary_expression" and text(node)[0] in "!-":
        yield put("", f"drop {text(node)[0]}", node.children[0])
    elif (
        kind in _CHOICES and (condition := field(node, "condition")) and not condition.type.startswith("let_")
    ):
        inner = parts(condition)[0] if condition.type == "parenthesized_expression" else condition
        yield put(f"false && ({text(inner)})", "never take the branch", inner)
        yield put(f"true || ({text(inner)})", "always take the branch", inner)
    elif kind == "expression_statement" and _is_statement(node) and parts(node)[0].type in _EFFECTS:
        yield put("{}", "drop the statement")


def _operates(parent: Node) -> bool:
    """No string can be taken from another."""
    operands = [part.type for part in parts(parent)]
    joins_text = text(field(parent, "operator")) == "+" and not {*_STRINGS, "template_string"}.isdisjoint(
        operands
    )
    return parent.type in _HAVE_OPERATORS and not joins_text


def _is_a_name(string: Node) -> bool:
    parent = string.parent
    names = (field(parent, "key"), field(parent, "source"), field(parent, "tag"))
    return string in names or (parent is not None and text(field(parent.parent, "function")) == "require")


def _is_statement(node: Node) -> bool:
    parent = node.parent
    if (
        parent is None
        or not node.is_named
        or node.type in (*COMMENTS, *_BLOCKS)
        or node == field(parent, "value")
    ):
        return False
    return parent.parent is None or parent.type in (*_BLOCKS, "class_body", "declaration_list")


def _statement_of(node: Node) -> Node:
    return next(filter(_is_statement, (node, *ancestors(node))), node)


def _header(statement: Node) -> range:
    """Its lines. Those of the statements that it holds are theirs too, and the innermost has them."""
    return range(line_of(statement), statement.end_point[0] + 2)
