"""Run tests against many solutions in the sandbox, and return what happened as data."""

from testgen.runner.imports import module_name
from testgen.runner.records import Coverage, Observation, Outcome, Project, Run, Solution, Status, Swap
from testgen.runner.runner import NO_FILES, Runner
from testgen.runner.variants import Variant, Variants

__all__ = [
    "NO_FILES",
    "Coverage",
    "Observation",
    "Outcome",
    "Project",
    "Run",
    "Runner",
    "Solution",
    "Status",
    "Swap",
    "Variant",
    "Variants",
    "module_name",
]
