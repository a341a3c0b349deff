"""From a description to a vetted suite. Nothing is written, apart from the models' cache."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testgen.config import Settings
from testgen.config.generator import Category, GeneratorConfig
from testgen.errors import ModelError
from testgen.events import Listener, Stage, ignore
from testgen.generation import metrics, ready_made
from testgen.generation.author import Author
from testgen.generation.calling import Caller, Models
from testgen.generation.capable import CapableAuthor
from testgen.generation.drafting import Drafting
from testgen.generation.drafts import Piece
from testgen.generation.reading import read_task
from testgen.generation.records import Generation, Reflection
from testgen.generation.small import SmallAuthor
from testgen.generation.summons import summon
from testgen.models import Model
from testgen.tasks import Task
from testgen.tasks.layout import default_suite
from testgen.tasks.state import new_task
from testgen.vetting.engine import Policy
from testgen.vetting.job import Ask, VetJob, open_job
from testgen.vetting.review import Round, weigh_review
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
    run = _Run(job, config, models, caller, leave_out)  # reads the task, and has it described
    run.have_witnesses_written()
    run.draft_in_rounds()
    run.review_until_thorough()
    run.put_questions(ask)
    return run.result(time.monotonic() - started)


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
    author, reading = _author(models.primary, caller, config), read_task(job, inputs.leave_out)
    witnesses, _ = summon(job, inputs, author, caller, reading, interface, config.witnesses)
    return replace(inputs, witnesses=witnesses), caller.warnings


def _author(model: Model, caller: Caller, config: GeneratorConfig) -> Author:
    return (SmallAuthor if model.profile.small else CapableAuthor)(model, caller, config)


class _Run:
    def __init__(
        self, job: VetJob, config: GeneratorConfig, models: Models, caller: Caller, leave_out: Sequence[str]
    ) -> None:
        self.job, self.config, self.model = job, config, models.primary.profile.name
        self.caller, self.tell = caller, caller.tell
        self.author = _author(models.primary, self.caller, config)
        self.critic = _author(models.reflection, self.caller, config)
        self.reflections: list[Reflection] = []
        self.reviews: list[Round] = []
        self.stalled = False
        """The last round of drafting added no blocking test."""

        self.tell(Stage("Reading the task"))
        self.reading = read_task(job, leave_out)
        self.guards = ready_made.prohibition_tests(self.reading, config.anti_cheat_weight)
        policy = Policy(precision=config.precision_weight, trust_quotes=False, minimize=True)
        inputs = VetInputs("", DRAFT_NAME, [], policy, leave_out)
        job.vet(inputs)  # a broken interpreter or sandbox shows now, before a token is spent

        self.tell(Stage("Describing the task"))
        plan = self.author.describe(self.reading, [prohibition.quote for prohibition in self.guards])
        self.work = Drafting(job, self.reading, plan, config, inputs)

    def have_witnesses_written(self) -> None:
        """They come before the draft, because under a budget they give blocking tests by themselves."""
        self.work.add([*self.guards.values(), *ready_made.existence_tests(self.reading)])
        self._summon()

    def draft_in_rounds(self) -> None:
        work, config = self.work, self.config
        worthwhile = work.can_grow or self.author.has_a_say_alone or not self.reading.examples
        self._draft(self._first_categories() if worthwhile else [])
        self._refuse_nonsense()
        while self._may_continue() and work.comprehensiveness < config.target_comprehensiveness_score:
            categories = [c for c in work.lacking() if work.rounds[c] < config.max_rounds_per_category]
            if not categories:
                break
            if not self._reflect_and_draft(categories):
                return  # a round that added nothing would be followed by another like it
        if self._may_continue() and work.comprehensiveness < config.min_comprehensiveness_score:
            self._reflect_and_draft(work.lacking())

    def review_until_thorough(self) -> None:
        work = self.work
        while work.vetting.ok and not self.caller.out_of_budget:
            self.tell(Stage(f"Reviewing, round {len(self.reviews) + 1}"))
            review = self.critic.review(self.reading, work.grounds, self.reviews, work.survivors)
            if review is None:
                if not self.caller.out_of_budget:
                    self.caller.warn("The reviewer's reply held no verdict, so the review is incomplete.")
                return
            self.reviews.append(verdict := weigh_review(review, self.reviews, work.grounds))
            is_news = any(gap.quote or gap.wrong_solution for gap in review.gaps) or not self.stalled
            if verdict.ends_the_loop or not is_news or not self._may_continue():
                return
            gaps = [f"- {gap.description}" for gap in verdict.gaps]
            gaps += [
                f"This wrong solution passes:\n{g.wrong_solution}" for g in review.gaps if g.wrong_solution
            ]
            if not self._draft(work.with_open_cells() or ["correctness"], gaps):
                return  # the next reviewer would see the same suite

    def put_questions(self, ask: Ask | None) -> None:
        work, before = self.work, self.job.stored
        work.vetting = self.job.vet_asking(work.inputs, ask) if ask else work.vetting
        if self.job.stored != before and work.vetting.needs_witnesses:
            self.reading = work.reading = read_task(self.job, work.inputs.leave_out)
            self._summon()
            work.add([])
        work.drop_what_a_stub_passes()

    def result(self, seconds: float) -> Generation:
        work = self.work
        return Generation(
            vetting=work.vetting,
            inputs=work.inputs,
            assumptions=work.plan.assumptions,
            uncovered=tuple(work.uncovered),
            categories={test.case.id: work.category_of(test) for test in work.vetting.tests},
            rounds={category: work.rounds[category] for category in work.categories},
            reflections=tuple(self.reflections),
            reviews=tuple(self.reviews),
            environment=self.reading.survey,
            metrics=self._metrics(),
            config=self.config,
            model=self.model,
            total_tokens=self.caller.total_tokens,
            spent_tokens=self.caller.spent_tokens,
            seconds=seconds,
            warnings=self._warnings(),
        )

    def _summon(self) -> None:
        work, interface = self.work, self.work.plan.assumptions.interface
        count = self.config.witnesses
        work.seat(*summon(self.job, work.inputs, self.author, self.caller, self.reading, interface, count))

    def _first_categories(self) -> list[Category]:
        """Those in which the ready-made tests leave something for a model to do."""
        work, weight = self.work, self.config.anti_cheat_weight
        planned = set(map(work.plan.category_of, work.plan.assumptions.cells))
        unguarded = set(ready_made.guarded(self.reading, weight)) - set(self.guards)
        done = {"existence": not self.reading.subject.outputs, "anti_cheat": not unguarded}
        return [category for category in work.categories if category in planned or not done.get(category)]

    def _draft(self, categories: Sequence[Category], missing: Sequence[str] = ()) -> bool:
        """One round. Whether it gave a new blocking test."""
        work = self.work
        before = {test.case.id for test in work.vetting.blocking}
        jobs = [job for c in categories if (job := work.assignment(c, work.uncovered, missing)).most]
        if jobs:
            self.tell(Stage(f"Drafting tests: {', '.join(job.category for job in jobs)}"))
        pieces: list[Piece] = self.author.draft(self.reading, work.plan, work.draft, jobs)
        work.rounds.update({piece.category for piece in pieces})
        self.tell(Stage("Vetting the draft"))
        work.add(pieces)
        self.stalled = all(test.case.id in before for test in work.vetting.blocking)
        return not self.stalled

    def _reflect_and_draft(self, categories: Sequence[Category]) -> bool:
        self.tell(Stage("Reflecting on what is missing"))
        text = self.critic.reflect(self.reading, self.work.grounds, self.work.survivors)
        productive = self._draft(categories, [text] if text else [])
        self.reflections += [Reflection(text, productive)] if text else []
        return productive

    def _may_continue(self) -> bool:
        return self.work.can_grow and not self.caller.out_of_budget

    def _refuse_nonsense(self) -> None:
        drafted = any(not block.superficial for block in self.work.draft.tests.values())
        if not (drafted or self.work.inputs.witnesses or self.caller.out_of_budget):
            raise ModelError(
                f"{self.model} gave no usable test and no usable solution, so nothing was written. "
                + " ".join(
                    [*self.caller.warnings[-1:], "Try again with --seed 1, or choose another --model."]
                )
            )

    def _metrics(self) -> metrics.Metrics:
        work = self.work
        return metrics.Metrics(
            work.comprehensiveness,
            metrics.category_balance(work.counts()),
            metrics.anti_cheat_coverage(self.reading.prohibitions, work.vetting.blocking),
            metrics.parameter_discovery(self.reading.survey.names, work.vetting.suite),
            metrics.share([reflection.productive for reflection in self.reflections], if_none=0),
            metrics.token_efficiency(work.comprehensiveness, self.caller.total_tokens),
        )

    def _warnings(self) -> tuple[str, ...]:
        work, least = self.work, self.config.min_comprehensiveness_score
        found = list(self.caller.warnings)
        if work.dropped:
            found.append("Some drafted tests stopped pytest from loading the file, and were left out.")
        if work.vetting.ok and work.comprehensiveness < least:
            found.append(
                f"Comprehensiveness is {work.comprehensiveness:.1f} of 10, under the minimum of {least:g}. "
                "Answer the questions, add examples, or choose a stronger --model."
            )
        return tuple(found)
