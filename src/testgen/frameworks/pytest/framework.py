"""pytest behind the seam."""

from testgen.frameworks.python.framework import PythonFramework


class Pytest(PythonFramework):
    name = "pytest"
