"""Where each agent looks for skills, subagents, commands and hooks."""

import os
from dataclasses import dataclass
from pathlib import Path

AGENTS = ("claude", "codex", "gemini")


@dataclass(frozen=True)
class Place:
    """One configuration folder, and what TestGen puts there."""

    root: Path
    agents: tuple[str, ...]
    """Those that read it."""
    folders: tuple[str, ...] = ()
    """Folders of the plugin that are copied here."""
    settings_name: str = ""

    @property
    def settings(self) -> Path | None:
        """The file that holds the hooks."""
        return self.root / self.settings_name if self.settings_name else None

    @property
    def receipt(self) -> Path:
        return self.root / "testgen-install.json"


def places(project: Path | None) -> list[Place]:
    """Those of a project or, with None, the user's."""
    base = project or Path.home()

    def moved(variable: str) -> Path | None:
        chosen = None if project else os.environ.get(variable)
        return Path(chosen).expanduser().absolute() if chosen else None

    claude = moved("CLAUDE_CONFIG_DIR") or base / ".claude"
    gemini_home = moved("GEMINI_CLI_HOME") or base
    shared = [Place(base / ".agents", ("codex", "gemini"), ("skills",))]
    if gemini_home != base:
        shared = [
            Place(base / ".agents", ("codex",), ("skills",)),
            Place(gemini_home / ".agents", ("gemini",), ("skills",)),
        ]
    return [
        Place(claude, ("claude",), ("skills", "agents", "commands"), "settings.json"),
        Place(moved("CODEX_HOME") or base / ".codex", ("codex",), settings_name="hooks.json"),
        Place(gemini_home / ".gemini", ("gemini",), settings_name="settings.json"),
        *shared,
    ]
