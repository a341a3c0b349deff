"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    """An error's own message, which says what to do, may stand here in place of a remedy."""
    remedy: str = ""
