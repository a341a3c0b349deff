"""Where the tests and imports are in JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tree_sitter import Node

from testgen import roles
from testgen.frameworks.languages import SCRIPTS
from testgen.frameworks.trees.language import TreeLanguage, WrittenTest
from testgen.frameworks.trees.syntax import ancestors, field, line_of, parse, parts, spliced, text, walk
from testgen.workspace import Project
from testgen.workspace.base import content

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

_TESTS, _GROUPS = ("test", "it", "xit", "xtest", "fit"), ("describe", "suite", "xdescribe", "fdescribe")
_SET_ASIDE, _FOCUSED = {"skip", "todo", "xit", "xtest", "xdescribe"}, {"only", "fit", "fdescribe"}
_MODIFIERS = {"each", "for", "concurrent", "sequential", "shuffle", "skipIf", "runIf", "fails", "failing"}
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_PLACEHOLDER = re.compile(r"%[sdifjoOp#$%c]|\$[\w.#]+")
_VARIES = "_"
"""Stands in a name for what only a run can spell."""
_ANY = "(.*?)"
_ESCAPE = re.compile(r"\\(u\{\w+\}|u\w{4}|x\w\w|.)", re.S)


@dataclass(frozen=True, eq=False)
class ScriptTest(WrittenTest):
    patterns: Sequence[str] = ()
    """What its groups' titles and its own can be at run time."""
    is_literal: bool = True
    is_focused: bool = False


class Script(TreeLanguage):
    title = "JavaScript or TypeScript"

    def __init__(self, path: str) -> None:
        suffix = posixpath.splitext(path)[1]
        self.grammar = "tsx" if suffix == ".tsx" else "typescript" if suffix.endswith("ts") else "javascript"

    def writer(self, framework: str) -> "Writer":
        from testgen.frameworks.node.writer import ScriptWriter

        return ScriptWriter(self, framework)

    def tests(self, source: bytes) -> list[WrittenTest]:
        return [*_tests(self.grammar, source)]

    def name_at_run_time(self, source: bytes, titles: Sequence[str]) -> str:
        """The name of the written test that ran under these titles. What the source does not spell is its case."""
        spelt, tests = _by_certainty(self.grammar, source)
        name = "::".join(map(plain, titles))
        for test in () if name in spelt else tests:
            found = [
                re.fullmatch(p, title.strip(), re.S) for p, title in zip(test.patterns, titles, strict=False)
            ]
            if len(found) == len(test.patterns) and all(found):
                case = [", ".join(match.groups()) for match in found if match and match.groups()]
                case += titles[len(found) :]
                return f"{test.name}[{plain(' > '.join(case))}]" if case else test.name
        return name

    def with_old_tests(self, old: bytes, new: bytes) -> bytes:
        """Those are Vitest's, under `if (import.meta.vitest)`."""
        if not (was := self._in_source(old)):
            return new
        blocks = b"\n".join(node.text or b"" for node in was)
        if not (now := self._in_source(new)):
            return new + b"\n" + blocks + b"\n"
        return spliced(new, [(n.start_byte, n.end_byte, blocks * (n == now[-1])) for n in now])

    def _in_source(self, source: bytes) -> list[Node]:
        statements = parts(self.tree(source)) if b"import.meta.vitest" in source else []
        return [node for node in statements if "import.meta.vitest" in text(field(node, "condition"))]

    def focused_line(self, source: bytes) -> int:
        return next((line_of(t.nodes[0]) for t in _tests(self.grammar, source) if t.is_focused), 0)

    def imports(self, source: bytes) -> list[tuple[str, Node]]:
        found = []
        for statement in parts(self.tree(source)):
            names = _imported_names(statement)
            found += [(name, statement if len(names) == 1 else node) for name, node in names]
        return found

    def is_import(self, node: Node) -> bool:
        return node.type == "import_statement" and bool(_imported_names(node))

    def origin_of(self, imported: Node) -> str:
        statement = next((n for n in (imported, *ancestors(imported)) if n.type == "import_statement"), None)
        return text(field(statement, "source"))[1:-1]

    def specifiers(self, source: bytes) -> list[Node]:
        """The strings that name another file by a relative path."""
        strings = (
            n for n in walk(self.tree(source)) if n.type == "string" and re.match(r".\.\.?[/'\"]", text(n))
        )
        return [node for node in strings if _names_a_module(node)]

    def imported_files(self, root: Path, path: str) -> list[str]:
        wanted = (text(node)[1:-1] for node in self.specifiers(content(root, path) or b""))
        found = (resolve(posixpath.dirname(path), name, lambda p: (root / p).is_file()) for name in wanted)
        return sorted(set(filter(None, found)))

    def guess_solution(self, project: Project, path: str) -> str | None:
        root, folder, suffix = project.root, posixpath.dirname(path), posixpath.splitext(path)[1]
        names = {text(node)[1:-1] for node in self.specifiers(content(root, path) or b"")}
        found = {name: resolve(folder, name, lambda p: (root / p).is_file()) for name in names}
        stems = (re.sub(r"\.[cm]?[jt]sx?$", "", name) for name, file in found.items() if not file)
        missing = [posixpath.normpath(posixpath.join(folder, stem + suffix)) for stem in stems]
        own = [p for p in missing or filter(None, found.values()) if not roles.is_test_side(root, p)]
        return own[0] if len(own) == 1 and not own[0].startswith("..") else None


def resolve(folder: str, specifier: str, exists: Callable[[str], bool]) -> str | None:
    """The file of the workspace that a relative import means. TypeScript spells `a.ts` as `a.js`."""
    path = posixpath.normpath(posixpath.join(folder, specifier))
    stem = re.sub(r"\.[cm]?jsx?$", "", path)
    candidates = [
        path,
        *(stem + s for s in SCRIPTS),
        *(f"{path}/index{s}".removeprefix("./") for s in SCRIPTS),
    ]
    return None if path.startswith("..") else next(filter(exists, candidates), None)


def plain(title: str) -> str:
    """A title as part of an id, in which `::` and square brackets have a meaning."""
    return re.sub("::+", ":", " ".join(title.split())).replace("[", "(").replace("]", ")").strip(":") or "_"


def string_value(literal: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        with suppress(ValueError, OverflowError):
            return chr(int(found[1][1:].strip("{}"), 16))
        return {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}.get(found[1], found[1])

    return _ESCAPE.sub(unescaped, literal)


@lru_cache(maxsize=256)
def _tests(grammar: str, source: bytes) -> list[ScriptTest]:
    found: list[ScriptTest] = []
    pending: list[tuple[Node, list[tuple[str, str]], set[str]]] = [(parse(grammar, source), [], set())]
    while pending:
        node, titles, marks = pending.pop()
        words, arguments = _callee(node), parts(field(node, "arguments"))
        kind = next((word for word in reversed(words) if word in (*_TESTS, *_GROUPS)), "")
        is_known = all(word in {*_TESTS, *_GROUPS, *_SET_ASIDE, *_FOCUSED, *_MODIFIERS} for word in words)
        if not (kind and words[0] in (*_TESTS, *_GROUPS) and is_known and arguments):
            pending += ((child, titles, marks) for child in reversed(node.named_children))
            continue
        titles = [*titles, _title(arguments[0], is_table=not {"each", "for"}.isdisjoint(words))]
        marks = {*marks, *words, *_options(arguments)}
        body = field(next((each for each in arguments if each.type in _FUNCTIONS), None), "body")
        if kind in _GROUPS:
            pending += [(body, titles, marks)] if body else []
            continue
        statement = node.parent if node.parent and node.parent.type == "expression_statement" else node
        found.append(
            ScriptTest(
                "::".join(plain(name) for name, _ in titles),
                [statement],
                arguments[0],
                body,
                set_aside=bool(marks & _SET_ASIDE),
                patterns=[pattern for _, pattern in titles],
                is_literal=all(pattern == re.escape(name) for name, pattern in titles),
                is_focused=bool(marks & _FOCUSED),
            )
        )
    return found


@lru_cache(maxsize=256)
def _by_certainty(grammar: str, source: bytes) -> tuple[set[str], list[ScriptTest]]:
    """The names that are spelt out, and all the tests, those that leave least open first."""

    def vagueness(test: ScriptTest) -> tuple[int, ...]:
        return not test.is_literal, -len(test.patterns), -len("".join(test.patterns).replace(_ANY, ""))

    tests = sorted(_tests(grammar, source), key=vagueness)
    return {test.name for test in tests if test.is_literal}, tests


def _callee(node: Node) -> list[str]:
    """`test.skip.each(rows)(...)` gives test, skip, each."""
    words: list[str] = []
    part = field(node, "function") if node.type == "call_expression" else None
    while part and part.type in ("member_expression", "call_expression"):
        words += [text(field(part, "property"))] if part.type == "member_expression" else []
        part = field(part, "object") or field(part, "function")
    return [text(part), *reversed(words)] if part else []


def _options(arguments: Sequence[Node]) -> Iterator[str]:
    """Those such as `{ skip: true }` that hold whatever happens."""
    for pair in (pair for each in arguments if each.type == "object" for pair in parts(each)):
        if (value := field(pair, "value")) and value.type in ("true", "string"):
            yield text(field(pair, "key"))


def _title(node: Node, *, is_table: bool) -> tuple[str, str]:
    """As a name and as a pattern. Titles that a run cannot tell apart get one name, and so count as one test."""
    if node.type not in ("string", "template_string"):
        return _VARIES, _ANY
    spelt = text(node) if node.type == "string" else re.sub(r"\$\{(?:[^{}]|\{[^{}]*\})*\}", "\0", text(node))
    fixed = string_value(spelt[1:-1]).strip()
    pieces = (_PLACEHOLDER.sub("\0", fixed) if is_table else fixed).split("\0")
    return _VARIES.join(pieces), _ANY.join(map(re.escape, pieces))


def _imported_names(statement: Node) -> list[tuple[str, Node]]:
    if statement.type == "import_statement":
        clause = next((part for part in parts(statement) if part.type == "import_clause"), None)
        nodes = [
            n for part in parts(clause) for n in (parts(part) if part.type == "named_imports" else [part])
        ]
        return [(text(node).split()[-1], node) for node in nodes if text(node).strip()]
    declared = parts(statement) if statement.type in ("lexical_declaration", "variable_declaration") else []
    if len(declared) != 1 or text(field(declared[0], "value", "function")) != "require":
        return []
    bound = field(declared[0], "name")
    nodes = parts(bound) if bound and bound.type == "object_pattern" else [bound] if bound else []
    return [(text(node).split()[-1], node) for node in nodes]


def _names_a_module(string: Node) -> bool:
    parent = string.parent
    if parent and parent.type == "arguments":
        callee = text(field(parent.parent, "function"))
        return bool(re.fullmatch(r"require(\.resolve)?|import|(vi|jest|mock)\.\w*(ock|Actual|odule)", callee))
    return string == field(parent, "source")
