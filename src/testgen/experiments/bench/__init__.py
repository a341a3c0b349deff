"""Score suites against references, and spread work over machines."""

from testgen.experiments.bench.intervals import Share, per_task, pooled, wilson
from testgen.experiments.bench.lab import Lab, open_lab
from testgen.experiments.bench.scoring import Score, Scorer
from testgen.experiments.bench.spreading import spread

__all__ = [
    "Lab",
    "Score",
    "Scorer",
    "Share",
    "open_lab",
    "per_task",
    "pooled",
    "spread",
    "wilson",
]
