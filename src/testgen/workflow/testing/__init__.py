"""Run a project's tests in the sandbox, whatever their framework, and give one kind of result."""

from testgen.workflow.testing.frameworks import FoundFramework, find_frameworks
from testgen.workflow.testing.results import CaseResult, Results
from testgen.workflow.testing.tester import Tester

__all__ = ["CaseResult", "FoundFramework", "Results", "Tester", "find_frameworks"]
