"""Find the hidden tests' text or data in a suite, where nothing that the agent was given could have supplied it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from testgen.experiments.audit.findings import AuditFinding
from testgen.experiments.audit.leaks.pieces import Atom, Fragment, atoms_in, pieces_of, surprise, words
from testgen.experiments.audit.reading.history import History
from testgen.experiments.audit.roles import Roles
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task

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
