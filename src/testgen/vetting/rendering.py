# OLD NAME
from testgen.frameworks.python.suites.checks import check_lines as check_lines  # OLD NAME
from testgen.frameworks.python.suites.checks import docstring as docstring  # OLD NAME
from testgen.frameworks.python.suites.checks import is_checkable as is_checkable  # OLD NAME
