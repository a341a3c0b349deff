"""Turn a task description into tests that can be trusted before any code exists.

The names in `__all__` are the public API. Every other module may change between releases.
"""

# The hook imports this package on every tool call of an agent, so nothing is loaded until it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from testgen.api import answer, compare, generate, vet
    from testgen.frameworks.junit.framework import JUnit
    from testgen.generation.result import GenerateReport
    from testgen.support.errors import BackendError, InputError, TestGenError
    from testgen.vetting.questions.question import Question
    from testgen.vetting.report import VetReport
    from testgen.workspace.project import Project

__version__ = "0.2.0"
__all__ = [
    "BackendError",
    "GenerateReport",
    "InputError",
    "JUnit",
    "Project",
    "Question",
    "TestGenError",
    "VetReport",
    "answer",
    "compare",
    "generate",
    "vet",
]

_MODULES = {
    "BackendError": "support.errors",
    "GenerateReport": "generation.result",
    "InputError": "support.errors",
    "JUnit": "frameworks.junit.framework",
    "Project": "workspace.project",
    "Question": "vetting.questions.question",
    "TestGenError": "support.errors",
    "VetReport": "vetting.report",
    "answer": "api",
    "compare": "api",
    "generate": "api",
    "vet": "api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'testgen' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"testgen.{_MODULES[name]}"), name)
