"""What the runner gives besides the outcomes of tests."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Observation:
    """What one call gave on one solution.

    `text` is a canonical literal for `value`, an exception's name for `raises`, and the type's name
    for `opaque` (a result that no literal spells, or a huge one). `unloaded` means that the solution
    could not be imported or lacks the function.
    """

    kind: Literal["value", "raises", "opaque", "timeout", "crashed", "unloaded"]
    text: str = ""
