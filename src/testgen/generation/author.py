"""What the pipeline asks of a model. How to ask depends on how able the model is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from testgen.assumptions import Assumptions, Cell
from testgen.generation.drafts import GrowingDraft, Piece
from testgen.generation.reading import Reading
from testgen.support.config.generator import Category
from testgen.vetting.review import Grounds, Round
from testgen.vetting.review_reply import Review
from testgen.workspace import Change


@dataclass(frozen=True)
class Plan:
    """The assumptions, and the category that each constraint's tests belong to."""

    assumptions: Assumptions
    categories: Mapping[str, Category] = field(default_factory=dict)

    def category_of(self, cell: Cell) -> Category:
        return self.categories.get(cell.constraint, "correctness")


@dataclass(frozen=True)
class Assignment:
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

    def describe(self, reading: Reading, tested: Sequence[str]) -> Plan:
        """`tested` are the prohibitions that already have a test."""

    def witnesses(self, reading: Reading, interface: str, earlier: int, count: int) -> list[Change]:
        """Up to `count` more, after `earlier` were asked for."""

    def is_independent(self, witness: Change, others: Sequence[Change], reading: Reading) -> bool:
        """Whether a witness's agreement with the others would add anything."""

    def draft(
        self, reading: Reading, plan: Plan, draft: GrowingDraft, assignments: Sequence[Assignment]
    ) -> list[Piece]: ...

    def reflect(self, reading: Reading, grounds: Grounds, survivors: Sequence[str]) -> str: ...

    def review(
        self, reading: Reading, grounds: Grounds, earlier: Sequence[Round], survivors: Sequence[str]
    ) -> Review | None: ...
