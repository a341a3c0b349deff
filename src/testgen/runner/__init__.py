"""Run tests against many solutions in the sandbox, and return what happened as data."""

from testgen.runner.imports import module_name
from testgen.runner.records import Observation, Outcome, Project, Run, Solution, Status
from testgen.runner.runner import Runner

__all__ = ["Observation", "Outcome", "Project", "Run", "Runner", "Solution", "Status", "module_name"]
