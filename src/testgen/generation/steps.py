"""The steps of one run."""

from collections.abc import Sequence
from dataclasses import replace

from testgen.generation import ready_made
from testgen.generation.author import Author
from testgen.generation.calling import Caller, Models
from testgen.generation.capable import CapableAuthor
from testgen.generation.drafting import Drafting
from testgen.generation.reading import read_task
from testgen.generation.records import Reflection
from testgen.generation.small import SmallAuthor
from testgen.generation.summons import summon
from testgen.generation.templates import fenced
from testgen.models import Model
from testgen.support.config.generator import Category, GeneratorConfig
from testgen.support.errors import ModelError
from testgen.support.events import Stage
from testgen.vetting.job import Ask, VetJob
from testgen.vetting.review import Round, weigh_review
from testgen.vetting.review_reply import Review
from testgen.vetting.saved import VetInputs


def author_for(model: Model, caller: Caller, config: GeneratorConfig) -> Author:
    return (SmallAuthor if model.profile.small else CapableAuthor)(model, caller, config)


class Steps:
    """Making one reads the task and has it described."""

    def __init__(
        self, job: VetJob, config: GeneratorConfig, models: Models, caller: Caller, inputs: VetInputs
    ) -> None:
        self.job, self.config, self.model = job, config, models.primary.profile.name
        self.caller, self.tell = caller, caller.tell
        self.author = author_for(models.primary, self.caller, config)
        self.critic = author_for(models.reflection, self.caller, config)
        self.reflections: list[Reflection] = []
        self.reviews: list[Round] = []
        self.stalled = False
        """The last round of drafting added no blocking test."""

        self.tell(Stage("Reading the task"))
        self.reading = read_task(job, inputs.leave_out)
        self.guards = ready_made.prohibition_tests(self.reading, config.anti_cheat_weight)
        job.vet(inputs)  # a broken interpreter or sandbox shows now, before a token is spent

        self.tell(Stage("Describing the task"))
        plan = self.author.describe(self.reading, [prohibition.quote for prohibition in self.guards])
        self.reading = self.reading.with_interface(plan.assumptions.interface)
        self.work = Drafting(job, self.reading, plan, config, inputs)

    def have_witnesses_written(self) -> None:
        """They come before the draft, because under a budget they give blocking tests by themselves."""
        self.work.add([*self.guards.values(), *ready_made.existence_tests(self.reading)])
        self._summon()

    def draft_in_rounds(self) -> None:
        work, config = self.work, self.config
        futile = not work.can_grow and bool(work.inputs.witnesses and self.reading.examples)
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
            review = self.critic.review(self.reading, work.grounds, self.reviews, work.survivors)
            if review is None:
                if not self.caller.out_of_budget:
                    self.caller.warn("The reviewer's reply held no verdict, so the review is incomplete.")
                return
            self.reviews.append(verdict := weigh_review(review, self.reviews, work.grounds))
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
            self.reading = replace(self.reading, description=clarified)
            self._summon()
            work.add([])
        work.drop_what_a_stub_passes()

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
        pieces = self.author.draft(self.reading, work.plan, work.draft, jobs)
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
