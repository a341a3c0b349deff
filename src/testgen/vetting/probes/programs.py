"""Inputs and questions for tasks whose solution is a program or a table, not a function."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PurePosixPath

from testgen.frameworks.python.drafts.target import PROGRAM, ROW, Target
from testgen.support.calls import Call, parse_call
from testgen.support.errors import InputError
from testgen.support.files import decode, text_or_empty
from testgen.vetting.probes.varying import shorter, size
from testgen.workspace import Change

_TABLES = (".csv", ".tsv")
_LINE_FILES = (*_TABLES, ".txt", ".log", ".jsonl")
_MAX_INPUT_CHARS = 8000
_MAX_VARIANTS = 12
_MAX_ROWS = 200
_MAX_ROWS_SHOWN = 8


def usual_run(target: Target, read: str | None = None) -> Call:
    """The program run as the description first shows it, or else with no arguments."""
    script = re.escape(PurePosixPath(target.task.solution).name)
    shown = re.search(rf"python3? +(?:\S{{0,200}}/)?{script}([^`\n|<>#]*)", target.task.description)
    try:
        args = shlex.split(shown[1]) if shown else []
    except ValueError:
        args = []
    return Call(PROGRAM, tuple(args), (("read", read),) if read else ())


def program_inputs(target: Target, examples: Iterable[str], witnesses: Iterable[Change]) -> list[str]:
    """Calls that show how a program, or a table that the task produces, treats the real input."""
    if not target.module:
        return list(_row_calls(target.task.solution, witnesses))
    runs = [call for text in examples if (call := parse_call(text)) and call.function == PROGRAM]
    if target.outputs or (target.inputs and not runs and not target.functions):
        runs.append(usual_run(target, read=next(iter(target.outputs), None)))
    spelled_out = [str(_with_files(run, target)) for run in runs[-3:]]
    return list(dict.fromkeys(text for run in spelled_out for text in (run, *fewer_rows(run)[-6:])))


def fewer_rows(text: str) -> list[str]:
    """The same run of a program on part of its input, smallest first."""
    call = parse_call(text)
    if call is None:
        return []
    found = []
    for index, (name, value) in enumerate(call.keywords, start=len(call.args)):
        if name == "stdin" and isinstance(value, str):
            found += [call.with_value(index, part) for part in _parts(value, header=False)]
        elif name == "files" and isinstance(value, dict):
            for path, content in value.items():
                parts = _parts(str(content), header=str(path).lower().endswith(_TABLES))
                found += [call.with_value(index, value | {path: part}) for part in parts]
    return sorted(set(map(str, found)), key=size)[:_MAX_VARIANTS]


def input_rows(text: str, target: Target) -> str:
    """The input that lies behind a call of a helper, laid out for a person."""
    call = parse_call(text)
    if call is None:
        return ""
    if call.function == ROW:
        return "\n".join(_rows_with(str(call.args[-1]), name, target) for name in target.inputs).strip()
    keywords = dict(call.keywords) if call.function == PROGRAM else {}
    shown = {**keywords.get("files", {}), "standard input": keywords.get("stdin", "")}
    return "\n".join(f"{name}:\n{content.rstrip()}" for name, content in shown.items() if content)


def _parts(text: str, *, header: bool) -> Iterator[str]:
    lines = text.splitlines(keepends=True)
    head, rows = lines[: int(header)], lines[int(header) :]
    return ("".join(head + kept) for kept in shorter(rows))


def _with_files(run: Call, target: Target) -> Call:
    """Write the input files into the call, so that rows can be taken out of them."""
    names = [name for name in target.inputs if name in run.args] or target.inputs[:1]
    files = {}
    for name in names:
        text = text_or_empty(target.task.workspace / name, limit=50_000_000)
        if text and name.lower().endswith(_LINE_FILES) and "stdin" not in dict(run.keywords):
            files[name] = (
                text[: text.rfind("\n", 0, _MAX_INPUT_CHARS) + 1] if text[_MAX_INPUT_CHARS:] else text
            )
    return Call(PROGRAM, run.args, (("files", files), *run.keywords)) if files else run


def _row_calls(path: str, witnesses: Iterable[Change]) -> Iterator[str]:
    if not path.lower().endswith(_TABLES):
        return
    keys: dict[str, None] = {}
    for witness in witnesses:
        try:
            lines = decode(witness.files.get(path) or b"", path).splitlines()
        except InputError:
            continue
        keys |= dict.fromkeys(re.split(r"[,\t]", line)[0].strip('"') for line in lines[:_MAX_ROWS] if line)
    yield from (str(Call(ROW, (path, key))) for key in islice(keys, _MAX_ROWS))


def _rows_with(key: str, name: str, target: Target) -> str:
    header, *rows = text_or_empty(target.task.workspace / name, limit=50_000_000).splitlines() or [""]
    matching = [row for row in rows if key.strip().casefold() in row.casefold()]
    more = [f"... and {len(matching) - _MAX_ROWS_SHOWN} more"] if matching[_MAX_ROWS_SHOWN:] else []
    return "\n".join([f"{name}:", header, *matching[:_MAX_ROWS_SHOWN], *more]) if matching else ""
