"""What TestGen has to write in a language: scaffolds, probes, the tests that answers become, and marks."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from testgen.frameworks.trees.calls import Row
from testgen.frameworks.trees.language import TreeLanguage, WrittenTest
from testgen.frameworks.trees.syntax import Splice, field, spliced, text, walk
from testgen.support.text import one_line, printable

MARK = "@@seen:"
"""A probe is a test that fails with this and what it saw, so it needs nothing that a framework lacks."""
UNFILLED = "unfilled: "
_FUNCTIONS = (
    "function_declaration",
    "function_item",
    "method_definition",
    "method_declaration",
    "variable_declarator",
)


@dataclass(frozen=True)
class NewTest:
    words: str
    """What its name is made from."""
    body: str
    comment: str = ""


class Writer(ABC):
    """For one language and framework. No text from a user or a model gets into code, but as a literal or a comment."""

    def __init__(self, language: TreeLanguage, framework: str) -> None:
        self.language, self.framework = language, framework

    @abstractmethod
    def place(self, root: Path, name: str, near: str, files: Sequence[str]) -> str:
        """Where the project would keep a task's tests of the file `near`."""

    @abstractmethod
    def new_file(self, root: Path, path: str, solution: str) -> bytes:
        """With no test yet."""

    @abstractmethod
    def added(self, source: bytes, tests: Sequence[NewTest]) -> bytes:
        """With these tests after its own, and with the tools that they need imported."""

    @abstractmethod
    def probe(self, call: str) -> str:
        """The body of a test."""

    @abstractmethod
    def checks(self, source: bytes, call: str, result: str) -> list[str]:
        """Bodies that may hold a call to a result, the most natural first. Only a run can tell which of them builds."""

    @abstractmethod
    def failing(self, why: str) -> str: ...

    @abstractmethod
    def skipping(self, source: bytes, test: WrittenTest, why: str) -> list[Splice]:
        """In the framework's own way."""

    @abstractmethod
    def idle_body(self, function: Node) -> str:
        """One that does nothing, and still builds."""

    def falsehoods(self, source: bytes) -> list[str]:
        """Bodies that must fail, by the assertions that the file uses."""
        return self.checks(source, "1", "2")[:1]

    def importing(self, source: bytes, path: str, solution: str, functions: Collection[str]) -> bytes:
        """Able to call these functions of the solution."""
        return source

    def moved(self, source: bytes, path: str, folders: Sequence[str], exists: Callable[[str], bool]) -> bytes:
        """Fit to lie at `path`, although it was written as if in one of the folders."""
        return source

    def rows(self, source: bytes, test: WrittenTest) -> list[Row]:
        """Of its table, in the order in which they run."""
        return []

    def result(self, seen: str) -> str:
        """What a probe printed, as a person would give it for an answer."""
        return seen

    def literal(self, value: object) -> str:
        """A value that was given in Python's spelling."""
        return json.dumps(value, ensure_ascii=False, default=list)

    def functions(self, source: bytes) -> dict[str, Node]:
        """The outermost ones, by name."""
        found: dict[str, Node] = {}

        def is_inside(node: Node) -> bool:
            return node.type in ("block", "statement_block")

        for node in walk(self.language.tree(self.language.code_alone(source)), is_inside):
            function = field(node, "value") if node.type == "variable_declarator" else node
            if node.type in _FUNCTIONS and function and field(function, "body"):
                found.setdefault(text(field(node, "name")), function)
        return found

    def stub(self, old: bytes, new: bytes) -> bytes:
        """The new code, in which each function that it adds does nothing."""
        known = self.functions(old)
        bodies = (
            (field(node, "body"), node) for name, node in self.functions(new).items() if name not in known
        )
        edits = [
            (body.start_byte, body.end_byte, self.idle_body(node).encode()) for body, node in bodies if body
        ]
        return self.language.without_unused_imports(new, spliced(self.language.code_alone(new), edits))


def comment(text: str, indent: str = "") -> str:
    return "".join(f"{indent}// {printable(one_line(line))}".rstrip() + "\n" for line in text.splitlines())


def quoted(text: str) -> str:
    """A string that all three languages read alike."""
    return json.dumps(printable(one_line(text)), ensure_ascii=False)


def indented(body: str, indent: str) -> str:
    return "".join(f"{indent}{line}\n" for line in body.splitlines())


def unique(name: str, taken: set[str], separator: str) -> str:
    numbered = (name + f"{separator}{number}" * (number > 1) for number in range(1, len(taken) + 2))
    taken.add(free := next(each for each in numbered if each not in taken))
    return free


def name_words(words: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+", words)[:10]


def indent_at(source: bytes, offset: int) -> bytes:
    line = source[source.rfind(b"\n", 0, offset) + 1 :]
    return line[: len(line) - len(line.lstrip(b" \t"))]
