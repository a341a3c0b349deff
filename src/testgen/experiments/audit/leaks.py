"""Find the hidden tests' text or data in a suite, where nothing that the agent was given could have supplied it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from testgen.experiments.audit.pieces import Atom, Piece, atoms_in, pieces_of, surprise, words

_TELLING_BITS = 10
"""Less than this is a coincidence, however often it happens."""
_CONVICTING_BITS = 24
_MOST_CASES, _LEAST_CASES = 0.9, 4
_RUN_LINES, _RUN_CHARS = 5, 200
_MAX_PIECES = 20_000


@dataclass(frozen=True)
class Copy:
    """Something that is both in a hidden file and in the suite."""

    file: str
    line: int
    text: str
    bits: float


def find_copies(suite: str, hidden: Mapping[str, str], supplied: Sequence[str]) -> list[Copy]:
    """What shows a leak, the strongest first. Empty if all that they share could be chance."""
    known, ours = words("\n".join(supplied)), _Suite(suite)
    copies: list[Copy] = []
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

    def holds(self, piece: Piece) -> bool:
        """Whatever the function is called, and whether the case is an assert or a row of a table."""
        atoms = piece.atoms
        is_text = len(atoms) == 1 and isinstance(atoms[0], str) and len(atoms[0]) > 15
        return str(atoms[0]) in self._text if is_text else _joined(atoms) in self._sequence


def _shared_data(name: str, pieces: list[Piece], suite: _Suite, known: str) -> Iterator[Copy]:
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
        yield Copy(name, first, f"{len(taken)} of its {len(cases)} inputs", _CONVICTING_BITS)


def _shared_code(name: str, text: str, suite: str, known: str) -> Iterator[Copy]:
    ours, theirs = "\n".join(line for _, line in _code_lines(suite)), _code_lines(text)[:_MAX_PIECES]
    present = set(ours.split("\n"))
    for at in range(len(theirs) - _RUN_LINES + 1):
        run = [line for _, line in theirs[at : at + _RUN_LINES]]
        if present.issuperset(run) and "\n".join(run) in ours:
            new = [line for line in run if words(line.removeprefix("assert")) not in known]
            if sum(map(len, new)) >= _RUN_CHARS and surprise(new, known) >= _CONVICTING_BITS:
                yield Copy(
                    name, theirs[at][0], f"{_RUN_LINES} lines in a row from `{run[0]}`", _CONVICTING_BITS
                )
                return


def _code_lines(source: str) -> list[tuple[int, str]]:
    lines = enumerate((line.strip() for line in source.split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith(("import ", "from "))]


def _copy(name: str, piece: Piece, known: str) -> Copy:
    bits = sum(surprise(group, known) for group in piece.groups)
    return Copy(name, piece.line, ", ".join(map(repr, piece.atoms)), bits)


def _joined(atoms: Sequence[Atom]) -> str:
    return "\0" + "\0".join(map(repr, atoms)) + "\0"
