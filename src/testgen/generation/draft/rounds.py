"""A suite in the making: the draft, the witnesses, and what vetting says of them so far."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from testgen.assumptions import Cell
from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.generation import metrics
from testgen.generation.authors.base import DraftPlan, WantedTests
from testgen.generation.draft import ready_made
from testgen.generation.draft.growing import DraftPiece, GrowingDraft
from testgen.generation.facts import TaskFacts
from testgen.support.config.generator import Category, GeneratorConfig
from testgen.support.errors import InputError
from testgen.vetting.evidence.vote import MIN_AGREEING
from testgen.vetting.job import VetJob
from testgen.vetting.review.packet import MAX_SURVIVORS
from testgen.vetting.review.rounds import UnderReview, passes_suite, uncovered_cells
from testgen.vetting.saved import StoredAnswers, VetInputs
from testgen.vetting.vet import Vetting
from testgen.workspace import Change


class Drafting:
    vetting: Vetting

    def __init__(
        self, job: VetJob, facts: TaskFacts, plan: DraftPlan, config: GeneratorConfig, inputs: VetInputs
    ) -> None:
        self.job, self.facts, self.plan, self.config, self.inputs = job, facts, plan, config, inputs
        self.draft = GrowingDraft(facts.target, ready_made.helpers(facts))
        self.rounds: Counter[Category] = Counter()
        self._vetted: tuple[VetInputs, StoredAnswers] | None = None
        self.dropped = 0
        """Pieces that pytest could not collect."""

    @property
    def categories(self) -> list[Category]:
        """Those that apply, in the configured order."""
        applying = self.facts.categories | set(map(self.plan.category_of, self.plan.assumptions.cells))
        return [category for category in self.config.category_order if category in applying]

    @property
    def uncovered(self) -> list[Cell]:
        return uncovered_cells(self.plan.assumptions.cells, (test.case.id for test in self.vetting.blocking))

    @property
    def comprehensiveness(self) -> float:
        if not self.vetting.ok:
            return 1.0
        return metrics.comprehensiveness(
            len(self.plan.assumptions.cells), len(self.uncovered), self.vetting.kills
        )

    @property
    def survivors(self) -> tuple[str, ...]:
        return self.vetting.kills.survivors[:MAX_SURVIVORS] if self.vetting.kills else ()

    @property
    def can_grow(self) -> bool:
        """Without witnesses to agree, a further test could never block."""
        return sum(not witness.disqualified for witness in self.vetting.witnesses) >= MIN_AGREEING

    @property
    def under_review(self) -> UnderReview:
        job, suite = self.job, self.vetting.suite
        return UnderReview(
            self.facts.description,
            suite,
            self.uncovered,
            lambda source: passes_suite(job.executions.framework, job.state, suite, source),
        )

    def category_of(self, test: VettedTest) -> Category:
        block = self.draft.tests.get(test.case.name.partition("::")[0].partition("[")[0])
        return block.category if block and test.case.origin == "draft" else "correctness"

    def counts(self) -> list[int]:
        """Blocking tests in each category that applies."""
        # A test that a function exists is left out of the suite where other tests call that function.
        implied = (
            t for t in self.vetting.tests if t.believed and t.dropped and self.category_of(t) == "existence"
        )
        counted = Counter(map(self.category_of, [*self.vetting.blocking, *implied]))
        return [counted[category] for category in self.categories]

    def assignment(
        self, category: Category, cells: Sequence[Cell], missing: Sequence[str] = ()
    ) -> WantedTests:
        config, number = self.config, self.rounds[category]
        instruction, most = config.category_prompts[category], config.max_tests_per_category
        if category == "anti_cheat":
            instruction = f"{instruction} {config.anti_cheat_prompt}"
            most = math.ceil(most * config.anti_cheat_weight)
        own = tuple(cell for cell in cells if self.plan.category_of(cell) == category)
        fewest = min(most, max(config.min_tests_per_category, len(own)))
        survivors = self.survivors if number and category in ("correctness", "boundary") else ()
        return WantedTests(category, instruction, fewest, most, own[:most], tuple(missing), survivors, number)

    def with_open_cells(self) -> list[Category]:
        wanting = set(map(self.plan.category_of, self.uncovered))
        return [category for category in self.categories if category in wanting]

    def lacking(self) -> list[Category]:
        """Categories with an uncovered cell or too few tests. Survivors are for correctness to catch."""
        wanting = set(self.with_open_cells()) | {
            category
            for category, count in zip(self.categories, self.counts(), strict=True)
            if self.rounds[category] and count < self.config.min_tests_per_category
        }
        return [category for category in self.categories if category in (wanting or {"correctness"})]

    def take_witnesses(self, witnesses: Sequence[Change], vetting: Vetting) -> None:
        """Take these witnesses. Their vetting stands in for a full vetting until the next `add`."""
        self.inputs, self.vetting, self._vetted = replace(self.inputs, witnesses=witnesses), vetting, None

    def add(self, pieces: Sequence[DraftPiece]) -> None:
        """Merge the pieces and vet the result. One that stops the file from loading is dropped."""
        try:
            self._adopt(pieces)
        except InputError:
            self._adopt([])  # raises again if the fault is not in the pieces
            for piece in pieces:
                try:
                    self._adopt([piece])
                except InputError:
                    self.dropped += 1

    def _adopt(self, pieces: Sequence[DraftPiece]) -> None:
        draft = self.draft
        for piece in pieces:
            draft = draft.with_piece(piece)
        inputs = replace(self.inputs, draft=draft.in_order(self.config.category_order).source)
        if self._vetted != (inputs, self.job.stored):
            self.vetting = self.job.vet(inputs)
            self._vetted = (inputs, self.job.stored)
        self.draft, self.inputs = draft, inputs

    def drop_what_a_stub_passes(self) -> None:
        """Tests of names and source must not make a suite look useful when no test of behaviour blocks."""
        superficial = {name for name, block in self.draft.tests.items() if block.superficial}
        behavioural = (t for t in self.vetting.blocking if t.case.name not in superficial)
        if superficial and all(test.case.regression for test in behavioural):
            self.draft = self.draft.without(superficial)
            self.add([])
