"""A change is a set of files."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class Change:
    """Files laid over a copy of the workspace, by relative POSIX path. None removes a file."""

    name: str
    files: Mapping[str, bytes | None] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Identifies the content, whatever the name."""
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:24]

    def with_files(self, files: Mapping[str, bytes | None]) -> "Change":
        return Change(self.name, {**self.files, **files})


UNCHANGED = Change("workspace")
"""The workspace as it is now."""
