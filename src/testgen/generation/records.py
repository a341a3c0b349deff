"""What one run of the generator made."""

from collections.abc import Mapping
from dataclasses import dataclass

from testgen.assumptions import Assumptions, Cell
from testgen.generation.metrics import Metrics
from testgen.support.config.generator import Category, GeneratorConfig
from testgen.tasks import Survey
from testgen.vetting.result import Vetting
from testgen.vetting.review import Round, WeighedGap
from testgen.vetting.saved import VetInputs


@dataclass(frozen=True)
class Reflection:
    text: str
    productive: bool
    """A new blocking test followed it."""


@dataclass(frozen=True)
class Generation:
    vetting: Vetting
    inputs: VetInputs
    """The draft, the witnesses and the policy. `VetJob.vet` takes them, to vet again after an answer."""
    assumptions: Assumptions
    uncovered: tuple[Cell, ...]
    """Cells of the matrix with no blocking test."""
    categories: Mapping[str, Category]
    """By test id."""
    rounds: Mapping[Category, int]
    """How often each category that applies was drafted."""
    reflections: tuple[Reflection, ...]
    reviews: tuple[Round, ...]
    environment: Survey
    metrics: Metrics
    config: GeneratorConfig
    model: str
    total_tokens: int
    """Cached calls included."""
    spent_tokens: int
    seconds: float
    warnings: tuple[str, ...]

    @property
    def open_gaps(self) -> tuple[WeighedGap, ...]:
        """What the last review still found missing."""
        return self.reviews[-1].gaps if self.reviews else ()
