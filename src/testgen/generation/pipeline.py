"""From a description to a vetted suite. Nothing is written, apart from the models' cache."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.generation import metrics
from testgen.generation.authors.base import Author
from testgen.generation.authors.calling import Caller, Models
from testgen.generation.authors.capable import CapableAuthor
from testgen.generation.authors.small import SmallAuthor
from testgen.generation.authors.witnesses import MAX_WAVES, next_number
from testgen.generation.draft import ready_made
from testgen.generation.draft.rounds import Drafting
from testgen.generation.facts import TaskFacts, read_task
from testgen.generation.result import Generation, Reflection
from testgen.generation.templates import fenced
from testgen.models import Model
from testgen.support.config import Settings
from testgen.support.config.generator import Category, GeneratorConfig
from testgen.support.errors import ModelError
from testgen.support.events import Listener, Stage, ignore
from testgen.tasks.layout import default_suite
from testgen.tasks.records import Task
from testgen.tasks.state import new_task
from testgen.vetting.evidence.vote import MIN_AGREEING
from testgen.vetting.job import Ask, VetJob, open_job
from testgen.vetting.materials import Policy
from testgen.vetting.review.reply import Review
from testgen.vetting.review.rounds import Round, weigh_review
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Vetting
from testgen.workspace import Change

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
    """`generate_suite` for a task that is not kept on disk, such as one of a benchmark."""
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
    policy = Policy(config.precision_weight, trust_quotes=False, minimize=True, whole_tables=True)
    nothing_yet = VetInputs("", DRAFT_NAME, [], policy, leave_out)
    run = _GenerateSteps(job, config, models, caller, nothing_yet)  # reads the task, and has it described
    run.have_witnesses_written()
    run.draft_in_rounds()
    run.review_until_thorough()
    run.put_questions(ask)
    return _sum_up(run, time.monotonic() - started)


def renew_witnesses(
    job: VetJob, inputs: VetInputs, interface: str, config: GeneratorConfig, model: Model, caller: Caller
) -> VetInputs:
    """More witnesses, written with the answers added to the description."""
    author = _author_for(model, caller, config)
    facts = read_task(job, inputs.leave_out).with_interface(interface)
    witnesses, _ = write_witnesses(job, inputs, author, caller, facts, interface, config.witnesses)
    return replace(inputs, witnesses=witnesses)


def _author_for(model: Model, caller: Caller, config: GeneratorConfig) -> Author:
    return (SmallAuthor if model.profile.small else CapableAuthor)(model, caller, config)


class _GenerateSteps:
    """Making one reads the task and has it described."""

    def __init__(
        self, job: VetJob, config: GeneratorConfig, models: Models, caller: Caller, inputs: VetInputs
    ) -> None:
        self.job, self.config, self.model = job, config, models.primary.profile.name
        self.caller, self.tell = caller, caller.tell
        self.author = _author_for(models.primary, self.caller, config)
        self.critic = _author_for(models.reflection, self.caller, config)
        self.reflections: list[Reflection] = []
        self.reviews: list[Round] = []
        self.stalled = False
        """The last round of drafting added no blocking test."""

        self.tell(Stage("Reading the task"))
        self.facts = read_task(job, inputs.leave_out)
        self.guards = ready_made.prohibition_tests(self.facts, config.anti_cheat_weight)
        job.vet(inputs)  # a broken interpreter or sandbox shows now, before a token is spent

        self.tell(Stage("Describing the task"))
        plan = self.author.describe(self.facts, [prohibition.quote for prohibition in self.guards])
        self.facts = self.facts.with_interface(plan.assumptions.interface)
        self.work = Drafting(job, self.facts, plan, config, inputs)

    def have_witnesses_written(self) -> None:
        """They come before the draft, because under a budget they give blocking tests by themselves."""
        self.work.add([*self.guards.values(), *ready_made.existence_tests(self.facts)])
        self._write_witnesses()

    def draft_in_rounds(self) -> None:
        work, config = self.work, self.config
        futile = not work.can_grow and bool(work.inputs.witnesses and self.facts.examples)
        worthwhile = self.author.has_a_say_alone or not futile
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
            review = self.critic.review(self.facts, work.under_review, self.reviews, work.survivors)
            if review is None:
                if not self.caller.out_of_budget:
                    self.caller.warn("The reviewer's reply held no verdict, so the review is incomplete.")
                return
            self.reviews.append(verdict := weigh_review(review, self.reviews, work.under_review))
            is_news = any(gap.quote or gap.wrong_solution for gap in review.gaps) or not self.stalled
            if verdict.ends_the_loop or not is_news or not self._may_continue():
                return
            if not self._draft(work.with_open_cells() or ["correctness"], _to_close(review, verdict)):
                return  # the next reviewer would see the same suite

    def put_questions(self, ask: Ask | None) -> None:
        work, before = self.work, self.job.stored
        work.vetting = self.job.vet_asking(work.inputs, ask) if ask else work.vetting
        if self.job.stored != before and work.vetting.needs_witnesses:
            clarified = read_task(self.job, work.inputs.leave_out).description
            self.facts = replace(self.facts, description=clarified)
            self._write_witnesses()
            work.add([])
        work.drop_what_a_stub_passes()

    def _write_witnesses(self) -> None:
        work, interface = self.work, self.work.plan.assumptions.interface
        count = self.config.witnesses
        work.take_witnesses(
            *write_witnesses(self.job, work.inputs, self.author, self.caller, self.facts, interface, count)
        )

    def _first_categories(self) -> list[Category]:
        """Those in which the ready-made tests leave something for a model to do."""
        work, weight = self.work, self.config.anti_cheat_weight
        planned = set(map(work.plan.category_of, work.plan.assumptions.cells))
        unguarded = set(ready_made.guarded(self.facts, weight)) - set(self.guards)
        done = {"existence": not self.facts.target.outputs, "anti_cheat": not unguarded}
        return [category for category in work.categories if category in planned or not done.get(category)]

    def _draft(self, categories: Sequence[Category], missing: Sequence[str] = ()) -> bool:
        """One round. Whether it gave a new blocking test."""
        work = self.work
        before = {test.case.id for test in work.vetting.blocking}
        jobs = [job for c in categories if (job := work.assignment(c, work.uncovered, missing)).most]
        if jobs:
            self.tell(Stage(f"Drafting tests: {', '.join(job.category for job in jobs)}"))
        pieces = self.author.draft(self.facts, work.plan, work.draft, jobs)
        work.rounds.update({piece.category for piece in pieces})
        self.tell(Stage("Vetting the draft"))
        work.add(pieces)
        self.stalled = all(test.case.id in before for test in work.vetting.blocking)
        return not self.stalled

    def _reflect_and_draft(self, categories: Sequence[Category]) -> bool:
        self.tell(Stage("Reflecting on what is missing"))
        text = self.critic.reflect(self.facts, self.work.under_review, self.work.survivors)
        productive = self._draft(categories, [text] if text else [])
        self.reflections += [Reflection(text, productive)] if text else []
        return productive

    def _may_continue(self) -> bool:
        can_pay = self.author.redrafts_for_cells or bool(self.work.survivors)
        return can_pay and self.work.can_grow and not self.caller.out_of_budget

    def _refuse_nonsense(self) -> None:
        drafted = any(not block.superficial for block in self.work.draft.tests.values())
        if not (drafted or self.work.inputs.witnesses or self.caller.out_of_budget):
            cause = "".join(f"{warning} " for warning in self.caller.warnings[-1:])
            raise ModelError(
                f"{self.model} gave no usable test and no usable solution, so nothing was written. "
                f"{cause}Try another --seed, or another --model."
            )


def _to_close(review: Review, verdict: Round) -> list[str]:
    """The gaps that count, in words for the drafter."""
    counted = {gap.description for gap in verdict.gaps}
    wrong = [gap.wrong_solution for gap in review.gaps if gap.wrong_solution and gap.description in counted]
    return [
        *(f"- {gap.description}" for gap in verdict.gaps),
        *(f"A test should reject this solution:\n{fenced(source)}" for source in wrong),
    ]


def write_witnesses(
    job: VetJob,
    inputs: VetInputs,
    author: Author,
    caller: Caller,
    facts: TaskFacts,
    interface: str,
    count: int,
) -> tuple[list[Change], Vetting]:
    """The witnesses of `inputs` and new ones, `count` at a time, and their last vetting."""
    witnesses = list(inputs.witnesses)
    asked = next_number(witnesses)
    quick = replace(inputs, policy=replace(inputs.policy, minimize=False))
    for wave in range(MAX_WAVES):
        caller.tell(Stage("Writing more witnesses" if witnesses else "Writing witnesses"))
        for witness in author.witnesses(facts, interface, asked + wave * count, count):
            if author.is_independent(witness, witnesses, facts):
                witnesses.append(witness)
        vetting = job.vet(replace(quick, witnesses=witnesses))
        cheats = _cheats(vetting, facts)
        witnesses = [witness for witness in witnesses if witness.name not in cheats]
        qualified = [w for w in vetting.witnesses if not w.disqualified and w.name not in cheats]
        is_hard = wave == 0 and len(qualified) < len(witnesses)
        wanted = min(count, author.wanted_witnesses if is_hard else MIN_AGREEING)
        enough = len(qualified) >= wanted and (wanted < MIN_AGREEING or not vetting.needs_witnesses)
        hopeless = wave > 0 and not qualified
        if enough or hopeless or caller.out_of_budget:
            break
    return witnesses, vetting


def _cheats(vetting: Vetting, facts: TaskFacts) -> set[str]:
    """Witnesses that do what the task forbids. If all do, the test may misread it, and a person is asked."""
    forbidden = [prohibition.quote for prohibition in facts.prohibitions]
    ballots = [test.case.ballots for test in vetting.tests if _guards(test, forbidden)]
    return {name for cast in ballots if any(cast.values()) for name, passed in cast.items() if not passed}


def _guards(test: VettedTest, forbidden: Sequence[str]) -> bool:
    quote = test.case.quote.split()
    return bool(test.case.function) and any(quote == words.split() for words in forbidden)


def _sum_up(run: _GenerateSteps, seconds: float) -> Generation:
    work = run.work
    return Generation(
        vetting=work.vetting,
        inputs=work.inputs,
        assumptions=work.plan.assumptions,
        uncovered=tuple(work.uncovered),
        categories={test.case.id: work.category_of(test) for test in work.vetting.tests},
        rounds={category: work.rounds[category] for category in work.categories},
        reflections=tuple(run.reflections),
        reviews=tuple(run.reviews),
        environment=work.facts.survey,
        metrics=_metrics(run),
        config=run.config,
        model=run.model,
        total_tokens=run.caller.total_tokens,
        spent_tokens=run.caller.spent_tokens,
        seconds=seconds,
        warnings=tuple(_warnings(run)),
    )


def _metrics(run: _GenerateSteps) -> metrics.Metrics:
    work = run.work
    return metrics.Metrics(
        work.comprehensiveness,
        metrics.category_balance(work.counts()),
        metrics.anti_cheat_coverage(work.facts.prohibitions, work.vetting.blocking),
        metrics.parameter_discovery(work.facts.survey.names, work.vetting.suite),
        metrics.share([reflection.productive for reflection in run.reflections], if_none=0),
        metrics.token_efficiency(work.comprehensiveness, run.caller.total_tokens),
    )


def _warnings(run: _GenerateSteps) -> Iterator[str]:
    work, least = run.work, run.config.min_comprehensiveness_score
    yield from run.caller.warnings
    if work.dropped:
        yield "Some drafted tests stopped pytest from loading the file, and were left out."
    if work.vetting.ok and work.comprehensiveness < least:
        yield (
            f"Comprehensiveness is {work.comprehensiveness:.1f} of 10, under the minimum of {least:g}. "
            "Answer the questions, add examples, or choose a stronger --model."
        )
