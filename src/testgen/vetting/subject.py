# OLD NAME
from testgen.frameworks.python.drafts.target import Target as Subject  # OLD NAME
from testgen.frameworks.python.drafts.target import find_target as find_subject  # OLD NAME

__all__ = ["Subject", "find_subject"]  # OLD NAME
