"""Helpers that several test folders share."""

import os
import shutil
import sysconfig
from textwrap import dedent

import pytest


def unavailable(reason):
    """Skip for a user who lacks a program. CI installs everything, so there it is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_program(name):
    """The path of a program that the test cannot do without."""
    found = shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts"))
    return found or unavailable(f"{name} is not installed")


def write_files(folder, files):
    """Write `{relative path: text}` under a folder, without the indentation of the test's source."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return folder
