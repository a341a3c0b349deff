"""Score suites against references, and spread work over machines."""

from testgen.bench.intervals import Share, pooled, wilson
from testgen.bench.spreading import spread

__all__ = ["Share", "pooled", "spread", "wilson"]
