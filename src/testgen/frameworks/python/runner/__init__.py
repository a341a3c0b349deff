"""Run tests against many solutions in the sandbox, and return what happened as data."""

from testgen.frameworks.python.runner.imports import module_name
from testgen.frameworks.python.runner.replies import Observation
from testgen.frameworks.python.runner.runner import NO_FILES, Runner

__all__ = ["NO_FILES", "Observation", "Runner", "module_name"]
