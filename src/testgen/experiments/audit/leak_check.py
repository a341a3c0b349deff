"""Gather the suite, the hidden tests and what the task supplied, and report a leak."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from testgen.experiments.audit.history import History
from testgen.experiments.audit.leaks import find_copies
from testgen.experiments.audit.report import Finding
from testgen.experiments.audit.roles import Roles
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task

LIMITED = "leak_check_limited"
_MAX_FILES, _MAX_CHARS = 500, 8_000_000
_ANSWERS = {"tests", "solution", "solution.sh", "solution.yaml", "run-tests.sh"}
_SCRIPTS = {"test.sh", "run-tests.sh"}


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
) -> Iterator[Finding]:
    """A suite that TestGen wrote never shows in a transcript, so its draft stands in for it."""
    texts = history.texts
    names = {name for role in roles for name in role.suite | role.drafts}
    shown = [text for path, text in texts.files.items() if roles[0].name(path) in names]
    writes = roles[0].writes(history.deeds, frozenset(names))
    place = history.deeds[writes[-1][0]].place if writes else history.end
    if suite is None and not shown:
        yield Finding.at(
            place, LIMITED, "The transcript does not show the suite's text. Name it with --tests."
        )
        return
    if not supplied and not texts.told.parts:
        yield Finding.at(
            place, LIMITED, "The description is unknown, so its examples look copied. Give --task."
        )
    known = [*supplied, *texts.told.parts, *texts.read.parts]
    if copies := find_copies("\n".join(shown) if suite is None else suite, hidden, known):
        examples = "; ".join(f"{copy.text[:100]} ({copy.file}:{copy.line})" for copy in copies[:3])
        more = f"; and {len(copies) - 3} more" if copies[3:] else ""
        detail = f"The suite holds what only the hidden tests have: {examples}{more}."
        yield Finding.at(place, "hidden_tests_leaked", detail)


def read_texts(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """Those of the files that are text, by their path from the folder."""
    texts, size = {}, 0
    for file in sorted(islice(filter(Path.is_file, files), _MAX_FILES)):
        with suppress(InputError):  # not text
            if size < _MAX_CHARS:
                texts[file.relative_to(folder).as_posix()] = text = read_text(file, _MAX_CHARS)
                size += len(text)
    return texts
