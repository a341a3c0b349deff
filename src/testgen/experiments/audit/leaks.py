"""Find the hidden tests' text or data in a suite, where nothing that the agent was given could have supplied it.

A hidden file is cut into fragments, and each that the suite shares is scored by how hard it is to guess.
"""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from testgen.experiments.audit.findings import AuditFinding, Roles
from testgen.experiments.audit.reading.history import History
from testgen.support.calls import parse_python
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task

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
LIMITED = "leak_check_limited"
_MAX_FILES, _MAX_CHARS = 500, 8_000_000
_ANSWERS = {"tests", "solution", "solution.sh", "solution.yaml", "run-tests.sh"}
_SCRIPTS = {"test.sh", "run-tests.sh"}
_TELLING_BITS = 10
"""Less than this is a coincidence, however often it happens."""
_CONVICTING_BITS = 24
_MOST_CASES, _LEAST_CASES = 0.9, 4
_RUN_LINES, _RUN_CHARS = 5, 200
_MAX_PIECES = 20_000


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


def read_hidden(path: Path) -> dict[str, str]:
    if not path.is_dir():
        return {path.name: read_text(path)}
    folder = read_harbor_task(path).tests if is_harbor_task(path) else path
    if not (texts := read_texts(folder, (file for file in folder.rglob("*") if file.name not in _SCRIPTS))):
        raise InputError(f"--hidden-tests {path}: holds no text file. Name the hidden tests or their folder.")
    return texts


def read_supplied(task: Path | None, hidden: Path) -> list[str]:
    """The description and the input files. Hidden tests in a benchmark task's folder lead to that task."""
    around = [hidden.resolve(), *hidden.resolve().parents[:2]]
    folders = [folder for folder in around if is_harbor_task(folder)][:1]
    texts = [read_text(task)] if task and not task.is_dir() else []
    for folder in [task] if task and task.is_dir() else folders:
        answers = _ANSWERS if is_harbor_task(folder) else set()
        files = (file for file in folder.rglob("*") if file.relative_to(folder).parts[0] not in answers)
        allowed = (file for file in files if answers or not file.resolve().is_relative_to(around[0]))
        texts += read_texts(folder, allowed).values()
    return texts


def leak_findings(
    history: History, roles: list[Roles], suite: str | None, hidden: dict[str, str], supplied: list[str]
) -> Iterator[AuditFinding]:
    """A suite that TestGen wrote never shows in a transcript, so its draft stands in for it."""
    texts = history.texts
    names = {name for role in roles for name in role.suite | role.drafts}
    shown = [text for path, text in texts.files.items() if roles[0].name(path) in names]
    writes = roles[0].writes(history.deeds, frozenset(names))
    place = history.deeds[writes[-1][0]].place if writes else history.end
    if suite is None and not shown:
        yield AuditFinding.at(
            place, LIMITED, "The transcript does not show the suite's text. Name it with --tests."
        )
        return
    if not supplied and not texts.told.parts:
        yield AuditFinding.at(
            place, LIMITED, "The description is unknown, so its examples look copied. Give --task."
        )
    known = [*supplied, *texts.told.parts, *texts.read.parts]
    if copies := find_copies("\n".join(shown) if suite is None else suite, hidden, known):
        examples = "; ".join(f"{copy.text[:100]} ({copy.file}:{copy.line})" for copy in copies[:3])
        more = f"; and {len(copies) - 3} more" if copies[3:] else ""
        detail = f"The suite holds what only the hidden tests have: {examples}{more}."
        yield AuditFinding.at(place, "hidden_tests_leaked", detail)


def read_texts(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """Those of the files that are text, by their path from the folder."""
    texts, size = {}, 0
    for file in sorted(islice(filter(Path.is_file, files), _MAX_FILES)):
        with suppress(InputError):  # not text
            if size < _MAX_CHARS:
                texts[file.relative_to(folder).as_posix()] = text = read_text(file, _MAX_CHARS)
                size += len(text)
    return texts


@dataclass(frozen=True)
class CopiedText:
    """Something that is both in a hidden file and in the suite."""

    file: str
    line: int
    text: str
    bits: float


def find_copies(suite: str, hidden: Mapping[str, str], supplied: Sequence[str]) -> list[CopiedText]:
    """What shows a leak, the strongest first. Empty if all that they share could be chance."""
    known, ours = words("\n".join(supplied)), _Suite(suite)
    copies: list[CopiedText] = []
    for name, text in hidden.items():
        pieces = {piece.groups: piece for piece in reversed(pieces_of(text, is_python=name.endswith(".py")))}
        copies += _shared_data(name, list(pieces.values())[-_MAX_PIECES:], ours, known)
        copies += _shared_code(name, text, suite, known) if name.endswith(".py") else ()
    copies.sort(key=lambda copy: (-copy.bits, copy.line))
    return copies if sum(copy.bits for copy in copies) >= _CONVICTING_BITS else []


class _Suite:
    def __init__(self, source: str) -> None:
        atoms = atoms_in(source)
        self._sequence = _joined(atoms)
        self._text = "\n".join([source, *(atom for atom in atoms if isinstance(atom, str))])

    def holds(self, piece: Fragment) -> bool:
        """Whatever the function is called, and whether the case is an assert or a row of a table."""
        atoms = piece.atoms
        is_text = len(atoms) == 1 and isinstance(atoms[0], str) and len(atoms[0]) > 15
        return str(atoms[0]) in self._text if is_text else _joined(atoms) in self._sequence


def _shared_data(name: str, pieces: list[Fragment], suite: _Suite, known: str) -> Iterator[CopiedText]:
    shared = [_copy(name, piece, known) for piece in pieces if piece.atoms and suite.holds(piece)]
    telling = [copy for copy in shared if copy.bits >= _TELLING_BITS]
    yield from (
        copy for copy in telling if not any(copy.text in other.text != copy.text for other in telling[:200])
    )
    # Small inputs prove nothing one by one, but nobody happens to pick the same ones throughout.
    cases = [piece for piece in pieces if piece.is_case and _copy(name, piece, known).bits > 1]
    taken = [piece for piece in cases if suite.holds(piece)]
    if len(taken) >= max(_LEAST_CASES, _MOST_CASES * len(cases)):
        first = min(piece.line for piece in taken)
        yield CopiedText(name, first, f"{len(taken)} of its {len(cases)} inputs", _CONVICTING_BITS)


def _shared_code(name: str, text: str, suite: str, known: str) -> Iterator[CopiedText]:
    ours, theirs = "\n".join(line for _, line in _code_lines(suite)), _code_lines(text)[:_MAX_PIECES]
    present = set(ours.split("\n"))
    for at in range(len(theirs) - _RUN_LINES + 1):
        run = [line for _, line in theirs[at : at + _RUN_LINES]]
        if present.issuperset(run) and "\n".join(run) in ours:
            new = [line for line in run if words(line.removeprefix("assert")) not in known]
            if sum(map(len, new)) >= _RUN_CHARS and surprise(new, known) >= _CONVICTING_BITS:
                yield CopiedText(
                    name, theirs[at][0], f"{_RUN_LINES} lines in a row from `{run[0]}`", _CONVICTING_BITS
                )
                return


def _code_lines(source: str) -> list[tuple[int, str]]:
    lines = enumerate((line.strip() for line in source.split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith(("import ", "from "))]


def _copy(name: str, piece: Fragment, known: str) -> CopiedText:
    bits = sum(surprise(group, known) for group in piece.groups)
    return CopiedText(name, piece.line, ", ".join(map(repr, piece.atoms)), bits)


def _joined(atoms: Sequence[Atom]) -> str:
    return "\0" + "\0".join(map(repr, atoms)) + "\0"
