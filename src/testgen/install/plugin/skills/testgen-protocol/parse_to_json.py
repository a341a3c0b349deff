#!/usr/bin/env python3
"""Print the assumptions on standard input as JSON, as `testgen parse` does."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    arguments = ["parse", *sys.argv[1:]]
    try:
        from testgen.cli.app import run
    except ImportError:  # TestGen has an environment of its own
        os.execv("/bin/sh", ["sh", str(Path(__file__).with_name("testgen.sh")), *arguments])
    sys.exit(run(arguments))
