"""Run a project's tests in the sandbox, whatever their framework, and give one kind of result."""

from testgen.workflow.testing.frameworks import Framework, find_frameworks
from testgen.workflow.testing.results import Result, Results
from testgen.workflow.testing.tester import Tester

__all__ = ["Framework", "Result", "Results", "Tester", "find_frameworks"]
