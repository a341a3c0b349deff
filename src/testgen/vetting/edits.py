# OLD NAME
from testgen.frameworks.python.suites.edits import Edits as Edits  # OLD NAME
