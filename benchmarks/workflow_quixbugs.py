"""Measure `testgen workflow` on QuixBugs: bugs exposed, bugs fixed, and correct programs wrongly accused.

    python benchmarks/workflow_quixbugs.py quixbugs_python.jsonl --out quixbugs-runs

Each program goes through the real commands twice, once with its bug and once without, in a git
repository that holds the function, its description as the docstring, and no test. The data set's
own tests only score the result. A run that is cut short goes on from where it stopped.
"""

import argparse
import ast
import json
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from testgen.experiments.bench.hidden import passes_script
from testgen.experiments.bench.intervals import wilson
from testgen.experiments.bench.lab import open_lab, rejects
from testgen.support.files import read_json, read_text, write_atomic, write_json
from testgen.tasks.sets.reader import read_task_set
from testgen.tasks.sets.records import TaskEntry
from testgen.workspace import Change

MODULE = "program.py"


@dataclass(frozen=True)
class Row:
    name: str
    buggy: bool
    accused: bool
    """A new test failed on the program as it was given."""
    tests_are_sound: bool
    """The new tests accept the reference."""
    right_at_the_end: bool
    """The withheld tests pass on what the workflow left."""
    status: str
    seconds: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the QuixBugs JSONL file")
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder for the repositories and the results"
    )
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--task", action="append", help="only this program; may be repeated")
    args = parser.parse_args()
    model = ["--model", args.model, *(["--base-url", args.base_url] if args.base_url else [])]
    docstrings = {
        r["name"]: r["docstring"] for r in map(json.loads, read_text(args.data).strip().split("\n"))
    }
    entries = [entry for entry in read_task_set(args.data) if not args.task or entry.id in args.task]
    if not entries:
        sys.exit(f"{args.data} has no such program. It has: {', '.join(docstrings)}.")
    out = args.out.resolve() / "".join(char if char.isalnum() else "-" for char in args.model)
    rows = [
        measured(entry, docstrings[entry.id], out, model, buggy=buggy)
        for entry in entries
        for buggy in (True, False)
    ]
    print(summary(rows))


def measured(entry: TaskEntry, docstring: str, out: Path, model: list[str], *, buggy: bool) -> Row:
    assert entry.key
    folder = out / f"{entry.id}-{'buggy' if buggy else 'correct'}"
    saved = folder.with_suffix(".json")
    if not saved.exists():
        started = time.monotonic()
        source = entry.key.wrong_solutions[0] if buggy else entry.key.reference
        make_repository(folder, documented(source, entry.id, docstring))
        workflow(folder, "test-gen", "--since", "HEAD")
        [task] = json.loads(workflow(folder, "execute", "--agent", "builtin", *model))["tasks"]
        seconds = round(time.monotonic() - started)
        sound, right = score(entry, folder, [made["suite"] for made in task["new_tests"] if made["suite"]])
        write_json(
            saved,
            asdict(Row(entry.id, buggy, bool(task["bugs_found"]), sound, right, task["status"], seconds)),
        )
    row = Row(**read_json(saved))
    print(row, file=sys.stderr, flush=True)
    return row


def documented(source: str, name: str, docstring: str) -> str:
    function = next(n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef) and n.name == name)
    lines, first = source.rstrip().split("\n"), function.body[0]
    lines.insert(first.lineno - 1, textwrap.indent(docstring.strip(), " " * first.col_offset))
    return "\n".join(lines) + "\n"


def make_repository(folder: Path, source: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    write_atomic(folder / MODULE, source)
    identity = [
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=benchmark@example.com",
        "-c",
        "commit.gpgSign=false",
    ]
    for command in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "Begin"]):
        subprocess.run(["git", *command], cwd=folder, check=True)


def workflow(folder: Path, *arguments: str) -> str:
    """A broken model or sandbox ends the measurement, and never becomes a row of it."""
    command = [sys.executable, "-m", "testgen", "workflow", *arguments, "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{folder.name}: {done.stderr.strip()}")
    return done.stdout


def score(entry: TaskEntry, folder: Path, suites: list[str]) -> tuple[bool, bool]:
    assert entry.key
    reference = Change("reference", {MODULE: entry.key.reference.encode()})
    with open_lab(entry) as lab:
        files = {suite: (folder / suite).read_bytes() for suite in suites}
        sound = not suites or not rejects(lab.runner.run_tests(suites, [reference], files=files)[0])
        right = passes_script(lab, entry.key.hidden_tests, entry.key.reference, [read_text(folder / MODULE)])
    if right is None:
        sys.exit(f"{entry.id}: the withheld tests reject the reference, so they cannot score it.")
    return sound, right[0]


def summary(rows: list[Row]) -> str:
    buggy, correct = ([row for row in rows if row.buggy == wanted] for wanted in (True, False))
    figures = {
        "Bugs exposed (a new test fails, and the new tests accept the reference)": [
            row.accused and row.tests_are_sound for row in buggy
        ],
        "Bugs fixed (the withheld tests pass afterwards)": [row.right_at_the_end for row in buggy],
        "Completed with the bug still there": [
            r.status == "completed" and not r.right_at_the_end for r in buggy
        ],
        "Correct programs wrongly accused": [row.accused for row in correct],
        "Correct programs broken by a fix": [not row.right_at_the_end for row in correct],
    }
    lines = [f"| {name} | {sum(hits)} of {len(hits)} | {wilson(hits)} |" for name, hits in figures.items()]
    minutes = sum(row.seconds for row in rows) / 60
    return "\n".join(
        ["| Figure | Programs | Share |", "|---|---|---|", *lines, f"\n{minutes:.0f} minutes in all."]
    )


if __name__ == "__main__":
    main()
