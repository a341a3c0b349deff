"""Cut a test file into the pieces that could be copied from it, and say how hard each is to guess."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from testgen.tasks.markup import parse_python

Atom = str | int | float
_COMMENT = re.compile(r"(?:^|\s)# (.{20,})")
_CONTAINERS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_STOCK_WORDS = frozenset(
    """a an the is are was be not no in on of to for and or it this that with should must does did has have
    hello world foo bar baz qux test tests testing example sample python apple banana cherry orange alice bob
    charlie john jane doe one two three quick brown fox jumps over lazy dog racecar string file files exist
    exists found missing expected got but output input result value error invalid empty app tmp txt json csv
    py com org utf true false none lorem ipsum""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Fragment:
    """The arguments of one call, one literal, or one line of text. Each group is one argument."""

    groups: tuple[tuple[Atom, ...], ...]
    line: int
    is_case: bool = False

    @property
    def atoms(self) -> list[Atom]:
        return [atom for group in self.groups for atom in group]


def words(text: str) -> str:
    """Text without its quotes, brackets and layout, spaced so that `in` matches whole words."""
    return " " + " ".join(re.findall(r"\w+", re.sub(r"\\[nrt]", " ", text))) + " "


def pieces_of(text: str, *, is_python: bool) -> list[Fragment]:
    lines = list(enumerate(text.split("\n"), 1))
    tree = parse_python(text) if is_python else None
    if tree is None:
        return [Fragment(((line.strip(),),), number) for number, line in lines if line.strip()]
    comments = [
        Fragment(((found[1].strip(),),), number) for number, line in lines if (found := _COMMENT.search(line))
    ]
    return [*_pieces(tree), *comments]


def atoms_in(source: str) -> list[Atom]:
    """Every literal in order. A file pieced together from edits may parse only line by line."""
    trees = [parse_python(source)]
    if trees[0] is None:
        trees = [parse_python(line.strip().removeprefix("@")) for line in source.split("\n")]
    return [atom for tree in trees if tree for atom in _atoms(tree)]


def surprise(group: Sequence[Atom], supplied: str) -> float:
    """Roughly the bits needed to guess these values, for someone who has read the `supplied` words."""
    if words(" ".join(map(str, group))) in supplied and any(re.search(r"\w", str(atom)) for atom in group):
        return 0.0
    numbers = [atom for atom in group if not isinstance(atom, str)]
    steps = [
        round(after - before, 6)
        for before, after in pairwise(numbers)
        if max(map(abs, (before, after))) < 1e15
    ]
    if len(steps) > 1 and len(set(steps)) == 1:
        numbers = numbers[:1]
    bits = sum(_number_bits(number, supplied) for number in dict.fromkeys(numbers))
    return bits + sum(_text_bits(atom, supplied) for atom in dict.fromkeys(group) if isinstance(atom, str))


def _number_bits(number: float, supplied: str) -> float:
    digits = re.sub(r"e.*|\D", "", str(number)).strip("0")
    if len(digits) < 2 or _is_pattern(digits) or words(str(number)) in supplied:
        return 1.0
    return math.log2(10) * (len(digits) - 0.5)


def _text_bits(text: str, supplied: str) -> float:
    bits = 0.0
    for word in dict.fromkeys(re.findall(r"[^\W_]+", text)):
        if word.isdecimal():
            bits += _number_bits(int(word[:30]), supplied)
        elif word.lower() in _STOCK_WORDS or _is_pattern(word.lower()) or word in supplied:
            bits += 1.0
        else:  # a word is one of a few hundred likely ones, a jumble of letters and digits is not
            is_word = word.isalpha() and word[1:].islower() and not re.search(r"[^aeiouy]{5}", word)
            bits += min(7.0, 1.5 * len(word)) if is_word else 3.0 * len(set(word))
    return bits


def _is_pattern(word: str) -> bool:
    """Such as `aaa`, `abcd`, `aabbcc`, `54321` or `12321`."""
    return all(abs(ord(after) - ord(before)) <= 1 for before, after in pairwise(word))


def _pieces(tree: ast.AST) -> Iterator[Fragment]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Compare):
            children = [side for side in children if not _follows_from_input(side, node)]
        if isinstance(node, ast.Call) and (given := [arg for arg in node.args if _is_literal(arg)]):
            yield Fragment(tuple(tuple(_atoms(arg)) for arg in given), node.lineno, is_case=True)
            children = [child for child in children if child not in given or _has_parts(child)]
        elif isinstance(node, ast.expr) and _is_literal(node) and not _has_parts(node):
            yield Fragment((tuple(_atoms(node)),), node.lineno)
            continue
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from (
                Fragment(((line.strip(),),), node.lineno) for line in node.value.split("\n") if line.strip()
            )
        waiting += reversed(children)


def _follows_from_input(side: ast.AST, comparison: ast.Compare) -> bool:
    """Anyone who solves the task gets the right result for a given input, or the right total of a given file."""
    calls = [node for node in ast.walk(comparison) if isinstance(node, ast.Call)]
    has_input = any(_is_literal(arg) for call in calls for arg in call.args)
    return _is_literal(side) and (has_input or not any(isinstance(atom, str) for atom in _atoms(side)))


def _has_parts(node: ast.AST) -> bool:
    """A table of cases or a text of several lines, of which one row may be copied alone."""
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and "\n" in node.value.strip()
    return any(isinstance(child, _CONTAINERS) for child in ast.iter_child_nodes(node)) or (
        isinstance(node, _CONTAINERS)
        and any(isinstance(atom, str) and len(atom) > 15 for atom in _atoms(node))
    )


def _is_literal(node: ast.AST) -> bool:
    kinds = (ast.Constant, ast.UnaryOp, ast.unaryop, ast.expr_context, *_CONTAINERS)
    return isinstance(node, ast.expr) and all(isinstance(part, kinds) for part in ast.walk(node))


def _atoms(tree: ast.AST) -> list[Atom]:
    negated = {id(node.operand) for node in ast.walk(tree) if isinstance(node, ast.UnaryOp)}
    constants = [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    atoms: list[Atom] = []
    for node in sorted(constants, key=lambda node: (node.lineno, node.col_offset)):
        if isinstance(node.value, str | bytes):
            atoms.append(node.value if isinstance(node.value, str) else node.value.decode("latin-1"))
        elif (
            isinstance(node.value, int | float)
            and not isinstance(node.value, bool)
            and abs(node.value) < 1e300
        ):
            atoms.append(-node.value if id(node) in negated else node.value)
    return atoms
