"""Read the reward that a verifier wrote."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import BackendError, InputError
from testgen.support.files import read_text

OUTPUT = "test-stdout.txt"


class VerifierError(BackendError):
    """The hidden verifier gave no reward that can be believed."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The verifier is broken: {cause}. See logs/verifier/{OUTPUT}, and correct the task."
        )


@dataclass(frozen=True)
class Rewards:
    named: Mapping[str, float]

    @property
    def main(self) -> float:
        """The one called `reward`, or else the mean."""
        return self.named.get("reward", sum(value / len(self.named) for value in self.named.values()))


def read_rewards(logs: Path) -> Rewards:
    """reward.json wins over reward.txt, even when it is the one that is wrong."""
    path = next((logs / name for name in ("reward.json", "reward.txt") if (logs / name).exists()), None)
    if path is None:
        raise VerifierError("it wrote neither reward.txt nor reward.json")
    try:
        if not (text := read_text(path).strip()):
            raise VerifierError(f"{path.name} is empty")
        value = json.loads(text) if path.suffix == ".json" else float(text)
        values = value if isinstance(value, dict) else {"reward": value}
        if values and all(isinstance(each, int | float) and math.isfinite(each) for each in values.values()):
            return Rewards({name: float(each) for name, each in values.items()})
    except (InputError, ValueError, OverflowError, RecursionError):
        pass
    raise VerifierError(f"{path.name} does not hold a finite number")
