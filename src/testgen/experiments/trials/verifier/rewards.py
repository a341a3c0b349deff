"""Read the reward that a verifier wrote, and tell a 0 for a failing solution from one for tests that never ran."""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import BackendError, InputError
from testgen.support.files import read_text

OUTPUT = "test-stdout.txt"
_SUMMARY = re.compile(r"\b\d+ (?:passed|failed|errors?)\b.{0,200} in [\d.]+s")
_NEVER_RAN = re.compile(
    r"\b(?:uvx?|pytest|python[\d.]*): (?:command )?not found|No module named '?pytest\b"
    r"|(?:error: unrecognized arguments|ERROR: file or directory not found): .{0,100}|no tests ran"
    r"|Could not resolve host|error: Failed to (?:fetch|download)"
)
_TESTS_FILE = r"(?:/|(?:\.\./)+)tests/[^\s:\"]{1,200}"
_UNPARSED = re.compile(
    rf'^E +File "{_TESTS_FILE}", line \d+\n(?:E .*\n){{0,3}}E +(?:Syntax|Indentation)Error', re.M
)
_UNIMPORTED = re.compile(
    rf"^{_TESTS_FILE}:\d+: in <module>\n(?: .*\n){{1,3}}E +ModuleNotFoundError: No module named '(\w+)", re.M
)
_NO_MODULE = re.compile(r"No module named '(\w+)")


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


def pytest_passed(output: str) -> bool | None:
    """By pytest's last summary line. None if there is none."""
    summaries = _SUMMARY.findall(output)
    return not re.search(r"\d (?:failed|errors?)\b", summaries[-1]) if summaries else None


def why_no_tests_ran(output: str) -> str | None:
    """The sign in a verifier's output that pytest was never started, or found nothing."""
    sign = None if _SUMMARY.search(output) else _NEVER_RAN.search(output)
    return f"pytest never ran ({sign[0].strip()})" if sign else None


def why_tests_broke(output: str, instruction: str, missing_packages: Collection[str]) -> str | None:
    """The sign that the tests could not have passed, whatever the agent did."""
    if _UNPARSED.search(output):
        return "its tests have a syntax error"
    lacking = {name.lower().replace("-", "_") for name in missing_packages}
    modules = [name for name in _NO_MODULE.findall(output) if name.lower() in lacking]
    # A module that the instruction names may be the one that the agent was to write.
    modules += [name for name in _UNIMPORTED.findall(output) if name not in f"{instruction} solution"]
    return f"it needs the module {modules[0]}, which is not installed" if modules else None
