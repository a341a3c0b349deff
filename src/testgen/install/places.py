"""Where each agent looks for skills, subagents, commands and hooks, and the receipt for what was put there.

A receipt holds no machine path, so a team can commit it.
"""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import read_bytes
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.workspace.base import digest

AGENTS = ("claude", "codex", "gemini")

_MAX_FILE_BYTES = 50_000_000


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


@dataclass(frozen=True)
class Receipt:
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file as TestGen wrote it."""
    existed: list[str] = field(default_factory=list)
    """The folders and the settings file that were there before, and so stay even when they are empty."""
    workflow: bool = True
    """Whether the `/workflow` commands are wanted. An install after an upgrade keeps to that."""


def load_receipt(place: Place) -> Receipt | None:
    if not place.receipt.exists():
        return None
    record = read_record(place.receipt)
    files, existed = record.get("files"), record.get("existed")
    if not (isinstance(files, dict) and isinstance(existed, list)):
        raise damaged(place.receipt)
    # It may come from a cloned repository, and `uninstall` deletes what it lists.
    if not all(name.partition("/")[0] in place.folders and ".." not in name.split("/") for name in files):
        raise damaged(place.receipt)
    return Receipt(files, existed, record.get("workflow") is not False)


def wants_workflow(place: Place) -> bool:
    with suppress(InputError):
        return (load_receipt(place) or Receipt()).workflow
    return True


def save_receipt(place: Place, receipt: Receipt) -> None:
    write_record(place.receipt, **asdict(receipt))


def digest_of(path: Path) -> str | None:
    """None if nothing is there. A folder or a broken link gives a digest that matches no file."""
    if path.is_file():
        return digest(read_bytes(path, _MAX_FILE_BYTES))
    return "not a file" if os.path.lexists(path) else None
