"""Run untrusted code with no network, none of the user's files and limits on what it may use."""

from testgen.sandbox.base import Command, Completed, Limits, Sandbox
from testgen.sandbox.choose import SANDBOX_NAMES, open_sandbox
from testgen.sandbox.interpreter import interpreter_paths

__all__ = ["SANDBOX_NAMES", "Command", "Completed", "Limits", "Sandbox", "interpreter_paths", "open_sandbox"]
