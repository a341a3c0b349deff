"""A project, and the environment that its tests get."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Project:
    """A workspace, how its tests are run, and what the user has granted them."""

    root: Path
    python: Path
    framework: str | None = None
    """None leaves it to be detected."""
    test_command: str | None = None
    exclude: tuple[str, ...] = ()
    """Globs of files that are left out of the copy."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """These may be secrets."""
    services: tuple[int, ...] = ()
    """TCP ports of this machine."""
    network: bool = False
    commit: str = ""
    """The base's commit, or HEAD if empty. Tests get a repository with its history, and no other."""
    env_files: tuple[Path, ...] = ()
    """Where some of the variables came from. Those in the workspace are in the copy too, for code that reads them."""
    probe_services: bool = False
    """Probes may reach the services and the network too."""
    folder: str = "."
    """Where the test command runs, in a repository of several parts."""
    apart: tuple[str, ...] = ()
    """The folders in that which are parts of their own."""

    def owns(self, path: str) -> bool:
        is_inside = self.folder == "." or path.startswith(f"{self.folder}/")
        return is_inside and not any(path.startswith(f"{folder}/") for folder in self.apart)

    @property
    def hides_services_from_probes(self) -> bool:
        return bool(self.services or self.network) and not self.probe_services
