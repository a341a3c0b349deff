"""What a replay is asked for, and what it finds."""

from dataclasses import dataclass

from testgen.experiments.evolution.measuring.fitness import Rejections

PRECISIONS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
"""The values that a search tries. With a handful of witnesses, those in between vote as one of these does."""


@dataclass(frozen=True)
class Replay:
    """One vetting of recorded drafts."""

    tests: int
    blocking: int
    rejected: Rejections
