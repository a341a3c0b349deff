"""Choose the test files that bear on a change to Python source."""

from testgen.frameworks.protocol import Framework
from testgen.workspace import Change


def bearing_on(framework: Framework, before: Change, after: Change) -> list[str]:
    return framework.test_files()
