"""The hidden verifier of a task that has an answer key in place of a tests folder."""

from pathlib import Path

from testgen.experiments.bench import open_lab
from testgen.experiments.bench.hidden import passes_inputs, passes_script
from testgen.experiments.trials.verifier.rewards import OUTPUT, VerifierError
from testgen.support.files import write_atomic
from testgen.tasks import AnswerKey, TaskEntry


def verify_with_key(entry: TaskEntry, key: AnswerKey, solution: str | None, logs: Path) -> None:
    """Judge as `bench` does, in TestGen's own sandbox, so the key never enters the agent's environment."""
    checks = {"the solution exists": solution is not None}
    if solution is not None:
        with open_lab(entry, workers=1) as lab:
            if key.hidden_tests.strip():
                if (passed := passes_script(lab, key.hidden_tests, key.reference, [solution])) is None:
                    raise VerifierError("the task's own reference fails its hidden tests")
                checks["hidden tests"] = passed[0]
            # Where the key's own tests leave the order free, the reference's order must not count.
            is_exact = f"set({entry.entry_point}(" not in key.hidden_tests
            if key.inputs and entry.entry_point and is_exact and all(checks.values()):
                checks["the reference's results on further inputs"] = all(
                    passes_inputs(lab, entry.entry_point, key, [solution])
                )
    write_atomic(
        logs / OUTPUT, "".join(f"{'PASSED' if ok else 'FAILED'} {name}\n" for name, ok in checks.items())
    )
    write_atomic(logs / "reward.txt", f"{int(all(checks.values()))}\n")
