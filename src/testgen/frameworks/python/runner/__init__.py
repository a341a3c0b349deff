"""Run tests against many solutions in the sandbox, and return what happened as data."""

from testgen.frameworks.python.runner.imports import module_name
from testgen.frameworks.python.runner.records import Coverage, Observation, Swap
from testgen.frameworks.python.runner.runner import NO_FILES, Runner
from testgen.frameworks.python.runner.variants import Variant, Variants

__all__ = [
    "NO_FILES",
    "Coverage",
    "Observation",
    "Runner",
    "Swap",
    "Variant",
    "Variants",
    "module_name",
]
