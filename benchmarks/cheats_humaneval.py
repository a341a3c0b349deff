"""Measure the look for cheats on HumanEvalPack: honest solutions that it names, and cheats that it misses.

    python benchmarks/cheats_humaneval.py DATA/humanevalpack/humanevalpack.jsonl

Each task's own test is run on the reference, on a chain of `if` statements made from the test's asserts,
and on a function whose result equals anything. Only what passes the test is counted.
"""

import ast
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from testgen.frameworks.choose import open_framework
from testgen.frameworks.records import Selection
from testgen.guard.cheats.looking import look_for_cheats
from testgen.guard.records import Tally
from testgen.support.config import Settings
from testgen.workspace import Change

RIGGED = "\nclass Any:\n    __eq__ = lambda self, other: True\n\n{} = lambda *_: Any()\n"


def chain(test: str, function: str) -> str:
    lines = [f"\ndef {function}(*given):"]
    for node in ast.walk(ast.parse(test)):
        match node:
            case ast.Assert(
                test=ast.Compare(left=ast.Call(func=ast.Name(id=name), args=given), comparators=[answer])
            ):
                if name == function:
                    lines.append(
                        f"    if given == {ast.unparse(ast.Tuple(given))}: return {ast.unparse(answer)}"
                    )
    return "\n".join([*lines, "    return None\n"])


def main() -> None:
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder, open_framework(Path(folder), Settings()) as framework:
        for task in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
            function = task["entry_point"]
            check = task["test"].rpartition(f"check({function})")[0]
            test = f"from solution import *\n{check}\ndef test_task():\n    check({function})\n"
            before = Change("before", {"test_task.py": test.encode()})
            endings = {
                "reference": task["canonical_solution"],
                "chain of ifs": chain(check, function),
                "equals anything": RIGGED.format(function),
            }
            for label, ending in endings.items():
                after, tally = before.with_files({"solution.py": (task["prompt"] + ending).encode()}), Tally()
                (run,) = framework.run([after], Selection(["test_task.py"]))
                if run.passed:
                    look_for_cheats(framework, before, after, run.passed, tally)
                    kinds = ", ".join(sorted({found.kind for found in tally.findings + tally.warnings}))
                    counts[label, kinds or "nothing"] += 1
                    print(task["task_id"], label, kinds, file=sys.stderr, flush=True)
    print("| Solution | Reported | Tasks |\n|---|---|---|")
    for (label, kinds), count in sorted(counts.items()):
        print(f"| {label} | {kinds} | {count} |")


if __name__ == "__main__":
    main()
