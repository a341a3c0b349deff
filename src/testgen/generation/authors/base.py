"""What the pipeline asks of a model. How to ask depends on how able the model is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from testgen.assumptions import Assumptions, Cell, Constraint, Entity
from testgen.generation.draft.growing import DraftPiece, GrowingDraft
from testgen.generation.facts import TaskFacts
from testgen.support.config.generator import Category
from testgen.vetting.review.reply import Review
from testgen.vetting.review.rounds import Round, UnderReview
from testgen.workspace import Change

_CONSTRAINTS: dict[Category, tuple[str, str]] = {
    "correctness": ("ordinary inputs", "follows the description on ordinary inputs"),
    "boundary": ("edge cases", "follows the description on the smallest inputs and at its limits"),
}


@dataclass(frozen=True)
class DraftPlan:
    """The assumptions, and the category that each constraint's tests belong to."""

    assumptions: Assumptions
    categories: Mapping[str, Category] = field(default_factory=dict)

    def category_of(self, cell: Cell) -> Category:
        return self.categories.get(cell.constraint, "correctness")


@dataclass(frozen=True)
class WantedTests:
    """The tests that are wanted for one category in one round."""

    category: Category
    instruction: str
    fewest: int
    most: int
    cells: tuple[Cell, ...] = ()
    """Those that no blocking test covers."""
    missing: tuple[str, ...] = ()
    """What a reflection or a review says is untested."""
    survivors: tuple[str, ...] = ()
    """Diffs of the best witness that no test notices."""
    number: int = 0
    """Tells apart the rounds of a category, so that none repeats the request of another."""


class Author(Protocol):
    wanted_witnesses: int
    """How many must qualify in the first wave, on a task that some witness fails."""

    has_a_say_alone: bool
    """Whether its tests are worth showing, as unconfirmed, when there are no witnesses to back them."""

    redrafts_for_cells: bool
    """Whether an uncovered cell earns another round of drafting, as a surviving mutant always does."""

    def describe(self, facts: TaskFacts, tested: Sequence[str]) -> DraftPlan:
        """`tested` are the prohibitions that already have a test."""

    def witnesses(self, facts: TaskFacts, interface: str, earlier: int, count: int) -> list[Change]:
        """Up to `count` more, after `earlier` were asked for."""

    def is_independent(self, witness: Change, others: Sequence[Change], facts: TaskFacts) -> bool:
        """Whether a witness's agreement with the others would add anything."""

    def draft(
        self, facts: TaskFacts, plan: DraftPlan, draft: GrowingDraft, assignments: Sequence[WantedTests]
    ) -> list[DraftPiece]: ...

    def reflect(self, facts: TaskFacts, under_review: UnderReview, survivors: Sequence[str]) -> str: ...

    def review(
        self, facts: TaskFacts, under_review: UnderReview, earlier: Sequence[Round], survivors: Sequence[str]
    ) -> Review | None: ...


def plain_plan(facts: TaskFacts) -> DraftPlan:
    functions = () if facts.kind == "program" else facts.functions
    entities = tuple(Entity(name=f.name, description=f.signature) for f in functions) or (
        Entity(name=facts.target.task.name, description=facts.solution),
    )
    constraints = tuple(
        Constraint(id=id, description=description, applies_to=tuple(entity.name for entity in entities))
        for id, description in _CONSTRAINTS.values()
    )
    interface = "\n".join(function.signature for function in functions)
    assumptions = Assumptions(entities=entities, constraints=constraints, interface=interface)
    return DraftPlan(assumptions, {id: category for category, (id, _) in _CONSTRAINTS.items()})
