"""Find the public HumanEvalPack, CodeT and Reflexion files under a folder, and join them by task."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.benchmarks import benchmark_entry
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.reader import MAX_SET_BYTES
from testgen.tasks.sets.records import AnswerKey, TaskEntry

_MAX_FOLDERS = 5000
_PACK = ("humanevalpack*.jsonl", "HumanEvalPack's Python tasks (bigcode-project/octopack)")
_CODE_PROMPTS = ("HumanEval_for_code_generation.jsonl", "CodeT's prompts for solutions (microsoft/CodeT)")
_TEST_PROMPTS = ("HumanEval_for_test_case_generation.jsonl", "CodeT's prompts for tests (microsoft/CodeT)")
_CODE = ("HumanEval_codegen*_code_solution.jsonl", "CodeGen's solutions (microsoft/CodeT)")
_TESTS = ("HumanEval_codegen*_test_case.jsonl", "CodeGen's tests (microsoft/CodeT)")
_GPT4_CODE = ("gpt4_solutions.jsonl", "GPT-4's solutions (noahshinn/reflexion)")
_GPT4_TESTS = ("gpt4_tests.jsonl", "GPT-4's tests (noahshinn/reflexion)")
_END_OF_SOLUTION = re.compile(r"\n(?:class|def|#|if|print)")


@dataclass(frozen=True)
class Recording:
    """One task, and what models wrote for it."""

    entry: TaskEntry
    key: AnswerKey
    example_test: str
    bare_description: str
    """With the examples removed, as CodeGen saw it."""
    witnesses: tuple[str, ...]
    """The first half of CodeGen's solutions."""
    held_out: tuple[str, ...]
    """The second half, which only scores."""
    test_samples: tuple[str, ...]
    gpt4_tests: tuple[str, ...] = ()
    gpt4_solutions: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Table:
    """A file's rows by task number."""

    path: Path
    rows: dict[str, Fields]

    def row(self, task: str) -> Fields:
        if _number(task) not in self.rows:
            raise InputError(f"{self.path}: has no row for task {task}. Download the whole file again.")
        return self.rows[_number(task)]


def read_recordings(folder: Path, *, gpt4: bool = False) -> list[Recording]:
    """Every task of HumanEvalPack's file. Reflexion's files are read only for `gpt4`."""
    files = _files(folder)
    pack = _by_id(_find(folder, files, *_PACK))
    code = _by_prompt(_find(folder, files, *_CODE), _by_id(_find(folder, files, *_CODE_PROMPTS)))
    tests = _by_prompt(_find(folder, files, *_TESTS), _by_id(_find(folder, files, *_TEST_PROMPTS)))
    reflexion = [_by_id(_find(folder, files, *kind)) for kind in (_GPT4_TESTS, _GPT4_CODE) if gpt4]
    return [_recording(row, code, tests, reflexion) for row in pack.rows.values()]


def _recording(row: Fields, code: _Table, tests: _Table, reflexion: Sequence[_Table]) -> Recording:
    for field in ("canonical_solution", "buggy_solution", "test", "entry_point"):
        row.required(field)
    entry = benchmark_entry(row)
    assert entry.key is not None
    sampled = code.row(entry.id)
    prompt = sampled.required("prompt")
    solutions = tuple(prompt + _END_OF_SOLUTION.split(sample, 1)[0] for sample in sampled.words("samples"))
    if len(solutions) < 2:
        raise sampled.wrong("samples", "a list of two or more solutions")
    half, samples = len(solutions) // 2, tests.row(entry.id).words("samples")
    gpt4 = (table.row(entry.id).words("solution") for table in reflexion)
    examples = row.text("example_test") or ""
    return Recording(entry, entry.key, examples, prompt, solutions[:half], solutions[half:], samples, *gpt4)


def _files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += (Path(parent, name) for name in sorted(names) if name.lower().endswith(".jsonl"))
    return found


def _find(folder: Path, files: Sequence[Path], pattern: str, what: str) -> Path:
    found = [path for path in files if fnmatch(path.name.lower(), pattern.lower())]
    # OctoPack has a humanevalpack.jsonl for each language.
    found = [path for path in found if "python" in path.relative_to(folder).parts] or found
    if not found:
        raise InputError(f"{folder}: no file under it is named {pattern}. Put {what} there.")
    if len({path.resolve() for path in found}) > 1:
        raise InputError(f"{folder}: both {found[0]} and {found[1]} could be {what}. Keep one.")
    return found[0]


def _by_id(path: Path) -> _Table:
    rows = {_number(row.required("task_id")): row for row in _rows(path)}
    if not rows:
        raise InputError(f"{path}: holds no tasks. Download it again.")
    return _Table(path, rows)


def _by_prompt(path: Path, prompts: _Table) -> _Table:
    """CodeT's samples have no task id."""
    numbers = {row.required("prompt"): number for number, row in prompts.rows.items()}
    rows = {row.required("prompt"): row for row in _rows(path)}
    return _Table(path, {numbers[prompt]: row for prompt, row in rows.items() if prompt in numbers})


def _rows(path: Path) -> Iterator[Fields]:
    for number, line in enumerate(read_text(path, MAX_SET_BYTES).split("\n"), start=1):
        try:
            if line.strip():
                yield Fields(json.loads(line), f"{path}, line {number}")
        except (ValueError, RecursionError):
            raise InputError(f"{path}: line {number} is not valid JSON. Download the file again.") from None


def _number(task_id: str) -> str:
    """HumanEvalPack renames HumanEval/0 to Python/0."""
    return task_id.rpartition("/")[2]
