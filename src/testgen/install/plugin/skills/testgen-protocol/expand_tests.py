#!/usr/bin/env python3
"""Print a pytest scaffold for the assumptions on standard input, as `testgen expand` does."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    arguments = ["expand", *sys.argv[1:]]
    try:
        from testgen.cli.app import run
    except ImportError:  # TestGen has an environment of its own
        os.execv("/bin/sh", ["sh", str(Path(__file__).with_name("testgen.sh")), *arguments])
    sys.exit(run(arguments))
