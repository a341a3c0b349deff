"""A way to reach this TestGen from an agent whose PATH lacks it, with no machine path in the project."""

import shlex
import sys
from pathlib import Path

from testgen.support.config import home
from testgen.support.files import write_atomic


def write_launcher() -> Path:
    """The hooks and the skill's `testgen.sh` look in its folder after PATH."""
    path = home() / "bin" / "testgen"
    write_atomic(path, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m testgen "$@"\n')
    path.chmod(0o755)
    return path
