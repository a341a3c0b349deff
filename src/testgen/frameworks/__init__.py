"""The seam for running tests. Everything above it speaks of changes, selections and runs, in any language.

`protocol.py` says what a framework provides, and `choose.py` lists the frameworks.
"""

from testgen.frameworks.choose import open_framework
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import Outcome, Run, Selection, Status, file_of, function_of

__all__ = ["Framework", "Outcome", "Run", "Selection", "Status", "file_of", "function_of", "open_framework"]
