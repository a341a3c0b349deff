"""A project's files: listing and copying them, git, a change to them, and the base that a change is against."""

from testgen.workspace.change import UNCHANGED, Change
from testgen.workspace.project import Project

__all__ = ["UNCHANGED", "Change", "Project"]
