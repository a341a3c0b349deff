"""Listen in every Python that a project's test command starts, until one of them runs tests."""

import os
import sys

_here = os.path.dirname(__file__)
_package = os.path.dirname(_here)
_module = sys.modules.pop("sitecustomize")
sys.path[:] = [entry for entry in sys.path if entry != _here]
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _module
sys.path.append(os.path.dirname(_package))
__import__(f"{os.path.basename(_package)}.command", fromlist=["attach"]).attach()
sys.path.remove(os.path.dirname(_package))
