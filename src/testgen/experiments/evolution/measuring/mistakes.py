"""The mistakes that a task's own examples miss. Any suite catches the others, so they tell no two apart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from testgen.experiments.bench.hidden import passes_inputs, passes_script, patience
from testgen.experiments.bench.lab import Lab, open_lab, rejects
from testgen.experiments.bench.memory import Memory, cache_file
from testgen.experiments.bench.scoring import Scorer
from testgen.frameworks.records import Run
from testgen.support.config import Settings
from testgen.support.text import encoded
from testgen.tasks.sets.records import AnswerKey, TaskEntry
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.vet import vet_draft


@dataclass(frozen=True, repr=False)
class Mistakes:
    """Sources, which are as secret as the answer key."""

    wrong: Sequence[str]
    mutants: Sequence[str]


def missed_by_examples(task: TaskEntry, key: AnswerKey, settings: Settings) -> Mistakes:
    """It costs no tokens and depends on no configuration, so it is found once."""

    def find() -> dict[str, Sequence[str]]:
        with open_lab(task, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
            examples = vet_draft(Materials(lab.task, lab.suite), Executions(lab.framework), Policy()).suite
            mutants = Scorer(lab, task).mutants
            _, rejected = try_suite(lab, examples, key.reference, [*key.wrong_solutions, *mutants])
            missed = [source for source in mutants if source not in rejected]
            wrong = [source for source in key.wrong_solutions if source not in rejected]
            return asdict(Mistakes(wrong, _shown_wrong(lab, task, key, missed)))

    with Memory(cache_file("mistakes", task, vars(key), settings.test_timeout)) as memory:
        return Mistakes(**memory.recall("mistakes", find))


def try_suite(lab: Lab, suite: str, reference: str, sources: Sequence[str]) -> tuple[Run, set[str]]:
    """The suite's run on the reference, and the sources that fail a test which the reference passes."""
    files = {lab.suite: encoded(suite)}
    (own,) = lab.runner.run_tests([lab.suite], [lab.solution(reference)], files=files)
    if not (own.passed and sources):
        return own, set()
    solutions = [*map(lab.solution, sources)]
    runs = lab.runner.run_tests(
        [lab.suite], solutions, files=files, select=[*own.passed], timeout=patience(own)
    )
    return own, {source for source, run in zip(sources, runs, strict=True) if rejects(run)}


def _shown_wrong(lab: Lab, task: TaskEntry, key: AnswerKey, mutants: list[str]) -> list[str]:
    """Most mutants that survive an example change nothing. Without hidden tests that cannot be told."""
    verdicts = []
    if mutants and key.hidden_tests.strip():
        verdicts.append(passes_script(lab, key.hidden_tests, key.reference, mutants))
    if mutants and key.inputs and task.entry_point:
        verdicts.append(passes_inputs(lab, task.entry_point, key, mutants))
    if not (known := [passed for passed in verdicts if passed is not None]):
        return mutants
    return [source for source, *passed in zip(mutants, *known, strict=True) if not all(passed)]
