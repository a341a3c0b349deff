"""Grow one pytest file from the pieces that a model writes, whatever state they arrive in."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count

from testgen.frameworks.python.drafts.draft import is_project_module
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.syntax import Import
from testgen.generation.modules import bound_names, forgotten_imports, text_of, unbound_names
from testgen.support.calls import parse_python
from testgen.support.config.generator import Category
from testgen.tasks.functions import Definition

_NEXT_STATEMENT = re.compile(r"\n\n+(?=@|(?:async def|def|class|import|from) |\w+ = )")


@dataclass(frozen=True)
class DraftPiece:
    """Source for one category, from a model or a template."""

    category: Category
    source: str
    limit: int | None = None
    """At most this many of its tests are kept."""
    superficial: bool = False
    """Its tests look at names or source, so a solution that does nothing could pass them."""


@dataclass(frozen=True)
class Block:
    """One statement at the top of the draft."""

    node: ast.stmt
    text: str
    category: Category
    superficial: bool

    @property
    def test(self) -> str:
        """The name of the test or class of tests that this is, or ""."""
        name = self.node.name if isinstance(self.node, Definition) else ""
        return (
            name if name.startswith(("test", "Test")) and "fixture" not in self.text.split("def ")[0] else ""
        )


@dataclass(frozen=True)
class GrowingDraft:
    target: Target
    helpers: Mapping[str, str]
    """Definitions that the draft gets when it uses their names."""
    blocks: tuple[Block, ...] = ()

    @property
    def tests(self) -> dict[str, Block]:
        return {block.test: block for block in self.blocks if block.test}

    @property
    def source(self) -> str:
        body = [block.text for block in self.blocks if not isinstance(block.node, Import)]
        for name, definition in reversed([*self.helpers.items()]):  # a helper may use those before it
            if name in unbound_names(ast.parse("\n".join(body))):
                body.insert(0, definition.strip())
        return "\n\n\n".join(filter(None, [self._imports("\n".join(body)), *body])) + "\n" if body else ""

    def with_piece(self, piece: DraftPiece) -> "GrowingDraft":
        """What does not parse, repeats the draft or stands in for the solution is left out."""
        blocks = self._renamed(list(self._usable(piece)))
        seen = {_shape(block) for block in self.blocks}
        fresh = [block for block in blocks if _shape(block) not in seen]
        surplus = [block for block in fresh if block.test][piece.limit :] if piece.limit else []
        kept = [block for block in fresh if block not in surplus]
        return reduce(GrowingDraft._with_block, kept, self) if any(block.test for block in kept) else self

    def without(self, tests: Collection[str]) -> "GrowingDraft":
        return replace(self, blocks=tuple(block for block in self.blocks if block.test not in tests))

    def in_order(self, categories: Sequence[Category]) -> "GrowingDraft":
        """Helpers keep their order, since one may need another as the file loads."""
        ordered = sorted(
            self.blocks, key=lambda block: categories.index(block.category) if block.test else -1
        )
        return replace(self, blocks=tuple(ordered))

    def _usable(self, piece: DraftPiece) -> Iterator[Block]:
        provided = {*self.target.functions, *self.helpers}
        for node, text in _statements(piece.source):
            if isinstance(node, Import):
                yield from (
                    Block(one, ast.unparse(one), piece.category, False) for one in self._checked(node)
                )
            elif (names := bound_names(node)) and provided.isdisjoint(names):
                yield Block(node, text, piece.category, piece.superficial)

    def _checked(self, node: Import) -> Iterator[Import]:
        """One name each, without the task's functions from a module that the model made up."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield ast.Import([alias])
                continue
            real = f"{self.target.module}.".startswith(f"{node.module}.")
            if alias.name != "*" and not node.level and (real or alias.name not in self.target.functions):
                yield ast.ImportFrom(node.module, [alias], 0)

    def _renamed(self, blocks: list[Block]) -> list[Block]:
        """A helper whose name already means something else gets a number, wherever its piece uses it."""
        taken = {name: _shape(block) for block in self.blocks for name in bound_names(block.node)}
        own = {name: _shape(b) for b in blocks if _is_helper(b) for name in bound_names(b.node)}
        clashes = [name for name, shape in own.items() if taken.get(name, shape) != shape]
        renames = {name: _numbered(name, {*taken, *own}) for name in clashes}
        return [_with_names(block, renames) for block in blocks]

    def _with_block(self, block: Block) -> "GrowingDraft":
        if block.test in self.tests:
            block = _with_names(block, {block.test: _numbered(block.test, self.tests)})
        return replace(self, blocks=(*self.blocks, block))

    def _imports(self, body: str) -> str:
        used = set(re.findall(r"\w+", body))
        nodes = [block.node for block in self.blocks if isinstance(block.node, Import)]
        lines = [ast.unparse(node) for node in nodes if used.intersection(bound_names(node))]
        tree = ast.parse("\n".join([*lines, body]))
        missing = unbound_names(tree)
        lines += forgotten_imports(tree) + self.target.imports(missing & set(self.target.functions))
        lines += [f"import {self.target.module}"] * (self.target.module in missing)
        return _sorted_imports(lines)


def _statements(source: str) -> Iterator[tuple[ast.stmt, str]]:
    """The statements that compile. One that does not takes no other with it."""
    for part in [source] if _compiled(source) else _NEXT_STATEMENT.split(source):
        tree, lines = _compiled(part), part.split("\n")
        for node in tree.body if tree else ():
            alone = (
                all(other is node or other.lineno != node.lineno for other in tree.body) if tree else False
            )
            yield node, text_of(node, lines) if alone else ast.unparse(node)


def _compiled(source: str) -> ast.Module | None:
    """Some errors, such as a repeated parameter, pass the parser."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "draft", "exec", dont_inherit=True)
            tree = parse_python(source)
            return tree if tree and ast.unparse(tree) and not re.search(r"[\f\r]", source) else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _shape(block: Block) -> str:
    """Equal for repeats. A test's number does not tell it from another."""
    return (
        re.sub(r"\A(\w+\(name='\w+?)_\d+'", r"\1'", ast.dump(block.node))
        if block.test
        else ast.dump(block.node)
    )


def _is_helper(block: Block) -> bool:
    return not block.test and not isinstance(block.node, Import)


def _numbered(name: str, taken: Collection[str]) -> str:
    return next(f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in taken)


def _with_names(block: Block, renames: Mapping[str, str]) -> Block:
    text = block.text if isinstance(block.node, Import) else _rename(block.text, renames)
    return replace(block, node=ast.parse(text).body[0], text=text)


def _rename(source: str, renames: Mapping[str, str]) -> str:
    lines = source.split("\n")
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline)) if renames else []
    for index in reversed(range(len(tokens))):
        token = tokens[index]
        if token.type == tokenize.NAME and token.string in renames and tokens[index - 1].string != ".":
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + renames[token.string] + lines[row - 1][end:]
    return "\n".join(lines)


def _sorted_imports(lines: list[str]) -> str:
    """Standard library, test tools, then the project, with one statement for each module."""
    modules: dict[tuple[int, bool, str], set[str]] = {}
    for node in ast.parse("\n".join(lines)).body:
        assert isinstance(node, Import)
        for alias in node.names:
            module = str(node.module) if isinstance(node, ast.ImportFrom) else ast.unparse(alias)
            tool = module.startswith(("pytest", "hypothesis"))
            group = 2 if is_project_module(module.split()[0]) else int(tool)
            modules.setdefault((group, isinstance(node, ast.ImportFrom), module), set()).add(
                ast.unparse(alias)
            )
    groups: dict[int, list[str]] = {}
    for (group, is_from, module), names in sorted(modules.items(), key=lambda item: item[0]):
        line = f"from {module} import {', '.join(sorted(names))}" if is_from else f"import {module}"
        groups.setdefault(group, []).insert(0 if module == "__future__" else len(modules), line)
    return "\n\n".join("\n".join(group) for group in groups.values())
