"""Which tests the suite keeps, and the files that they go in."""

from testgen.frameworks.python.suites.assembly import with_path_setup as with_path_setup  # OLD NAME
from testgen.frameworks.python.suites.assembly import write_suite as write_suite  # OLD NAME
