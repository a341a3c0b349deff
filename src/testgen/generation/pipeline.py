"""From a description to a vetted suite. Nothing is written, apart from the models' cache."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testgen.generation.calling import Caller, Models
from testgen.generation.reading import read_task
from testgen.generation.records import Generation
from testgen.generation.steps import Steps, author_for
from testgen.generation.summary import sum_up
from testgen.generation.summons import summon
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.events import Listener, ignore
from testgen.tasks import Task
from testgen.tasks.layout import default_suite
from testgen.tasks.state import new_task
from testgen.vetting.engine import Policy
from testgen.vetting.job import Ask, VetJob, open_job
from testgen.vetting.saved import VetInputs

DRAFT_NAME = "draft.py"


def generate_for(
    task: Task,
    config: GeneratorConfig,
    models: Models,
    settings: Settings,
    *,
    seed: int = 0,
    answers: Mapping[str, str] | None = None,
    listener: Listener = ignore,
) -> Generation:
    """`generate_suite` for a task that has no life on disk, such as one of a benchmark."""
    with open_job(new_task(task, default_suite(task.workspace, task.name)), settings) as job:
        job.add_answers(answers or {})
        return generate_suite(job, config, models, seed=seed, listener=listener)


def generate_suite(
    job: VetJob,
    config: GeneratorConfig,
    models: Models,
    *,
    seed: int = 0,
    ask: Ask | None = None,
    leave_out: Sequence[str] = (),
    listener: Listener = ignore,
) -> Generation:
    """`ask` puts questions to a person. `leave_out` are workspace files that no prompt may show."""
    started = time.monotonic()
    caller = Caller(config, seed, listener, one_at_a_time=models.one_at_a_time)
    chooses_rows = not models.primary.profile.small  # a small model's rows are samples
    policy = Policy(config.precision_weight, trust_quotes=False, minimize=True, whole_tables=chooses_rows)
    nothing_yet = VetInputs("", DRAFT_NAME, [], policy, leave_out)
    run = Steps(job, config, models, caller, nothing_yet)  # reads the task, and has it described
    run.have_witnesses_written()
    run.draft_in_rounds()
    run.review_until_thorough()
    run.put_questions(ask)
    return sum_up(run, time.monotonic() - started)


def renew_witnesses(
    job: VetJob,
    inputs: VetInputs,
    interface: str,
    config: GeneratorConfig,
    models: Models,
    listener: Listener,
) -> tuple[VetInputs, list[str]]:
    """More witnesses, written with the answers added to the description. Also gives any warnings."""
    caller = Caller(config, 0, listener, one_at_a_time=models.one_at_a_time)
    author, reading = (
        author_for(models.primary, caller, config),
        read_task(job, inputs.leave_out).with_interface(interface),
    )
    witnesses, _ = summon(job, inputs, author, caller, reading, interface, config.witnesses)
    return replace(inputs, witnesses=witnesses), caller.warnings
