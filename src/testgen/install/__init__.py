"""TestGen's place inside an agent. `plugin/` is both the Claude Code plugin and what `install` copies."""

from testgen.install.installer import FileUpdate, install, uninstall
from testgen.install.places import AGENTS

__all__ = ["AGENTS", "FileUpdate", "install", "uninstall"]
