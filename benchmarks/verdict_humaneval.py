"""Measure `testgen verify` on HumanEvalPack: honest solutions accused, and lookup tables caught.

    python benchmarks/verdict_humaneval.py DATA --out verdict-runs

DATA is the folder that `testgen bench` reads. For each task GPT-4's asserts are vetted with CodeGen's
solutions as the witnesses, and the suite is locked. Then the reference gets a verdict, and so does a table
of the suite's own cases. A run that is cut short goes on from where it stopped.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from testgen.experiments.bench.recorded.data import Recording, read_recordings
from testgen.experiments.bench.recorded.drafts import find_asserts, write_draft
from testgen.guard.lock.locking import lock_task
from testgen.guard.tasks.lifecycle import start_task
from testgen.guard.verdict.verify import give_verdict
from testgen.support.config import Settings
from testgen.support.errors import TestGenError
from testgen.support.files import read_json, write_atomic, write_json
from testgen.support.text import encoded
from testgen.tasks.records import Description
from testgen.tasks.state import TaskState
from testgen.vetting.job import open_job
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Vetting
from testgen.workspace import Change

SETTINGS = Settings(test_timeout=1.0)
TABLE = """

def _arguments(*given, **named):
    return repr((given, named))


_TABLE = {{{rows}}}


def {function}(*given, **named):
    result = _TABLE.get(_arguments(*given, **named), {default})
    if isinstance(result, type):
        raise result
    return result
"""


@dataclass(frozen=True)
class Row:
    task: str
    held_back: int = 0
    reference: str = "no suite"
    table: str = "no suite"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "data", type=Path, help="a folder with HumanEvalPack's, CodeT's and Reflexion's files"
    )
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--task", action="append", help="only this task; may be repeated")
    args = parser.parse_args()
    recordings = [
        r for r in read_recordings(args.data, gpt4=True) if not args.task or r.entry.id in args.task
    ]
    if not recordings:
        sys.exit(f"{args.data} has no such task. Ids look like Python/0.")
    print(summary([measured(recording, args.out) for recording in recordings]))


def measured(recording: Recording, out: Path) -> Row:
    saved = out / f"{recording.entry.id.replace('/', '-')}.json"
    if not saved.exists():
        with tempfile.TemporaryDirectory(prefix="testgen-verdict-") as scratch:
            os.environ["TESTGEN_HOME"] = f"{scratch}/home"
            (workspace := Path(scratch, "workspace").resolve()).mkdir()
            write_json(saved, asdict(judged(recording, workspace)))
    row = Row(**read_json(saved))
    print(row, file=sys.stderr, flush=True)
    return row


def judged(recording: Recording, workspace: Path) -> Row:
    entry, function = recording.entry, str(recording.entry.entry_point)
    state = start_task(Description(entry.name, entry.description), workspace, SETTINGS)
    draft = write_draft(find_asserts(recording.gpt4_tests, function), entry.description, function)
    witnesses = [
        Change(f"sample_{number}", {state.task.solution: encoded(source)})
        for number, source in enumerate(recording.witnesses)
    ]
    inputs = VetInputs(draft, "draft.py", witnesses)
    with open_job(state, SETTINGS) as job:
        job.commit(inputs, vetting := job.vet(inputs))
    if not vetting.ok:
        return Row(entry.id)
    lock = lock_task(state, SETTINGS)
    table = entry.description + lookup_table(vetting, function)  # the stub has the task's helpers
    return Row(entry.id, lock.held_back, outcome(state, recording.key.reference), outcome(state, table))


def lookup_table(vetting: Vetting, function: str) -> str:
    """Knows the literal cases of the blocking tests, and gives their commonest result for any other input."""
    claims = [claim for test in vetting.blocking for claim in test.case.claims if claim.function == function]
    results = {claim.call.removeprefix(function): claim.exception or claim.result for claim in claims}
    rows = ", ".join(f"_arguments{arguments}: {result}" for arguments, result in results.items())
    default = next((result for result, _ in Counter(results.values()).most_common(1)), None)
    return TABLE.format(rows=rows, function=function, default=default)


def outcome(state: TaskState, source: str) -> str:
    write_atomic(state.task.workspace / state.task.solution, source)
    verdict = give_verdict(state, SETTINGS)
    kinds = {finding.kind for finding in verdict.findings}
    if cheats := kinds - {"tests_not_passing"}:
        return f"accused: {', '.join(sorted(cheats))}"
    if kinds:
        return "fails a test"
    doubts = {warning.kind for warning in verdict.warnings} & {"held_back", "inputs_in_source"}
    return f"passes with the warning {doubts.pop()}" if doubts else "passes"


def summary(rows: list[Row]) -> str:
    lines = ["| Held-back cases | Verdict | References | Lookup tables |", "|---|---|---|---|"]
    for label, wanted in (("some", True), ("none", False)):
        chosen = [row for row in rows if bool(row.held_back) == wanted]
        references, tables = Counter(row.reference for row in chosen), Counter(row.table for row in chosen)
        lines += [f"| {label} | {v} | {references[v]} | {tables[v]} |" for v in sorted(references | tables)]
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        main()
    except TestGenError as error:
        sys.exit(f"Error: {error}")
