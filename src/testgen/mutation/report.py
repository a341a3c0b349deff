"""What a suite made of each mutant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from testgen.frameworks.mutating import Mutant

Fate = Literal["killed", "survived", "not covered", "invalid"]


@dataclass(frozen=True)
class MutantResult:
    """An `invalid` mutant broke importing or collecting, which says nothing about the tests."""

    mutant: Mutant
    status: Fate
    killed_by: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return self.mutant.path

    @property
    def line(self) -> int:
        return self.mutant.line

    @property
    def before(self) -> str:
        return self.mutant.before

    @property
    def after(self) -> str:
        return self.mutant.after

    def to_json(self) -> dict[str, Any]:
        mutant = self.mutant
        return {
            "file": mutant.path,
            "line": mutant.line,
            "before": mutant.before,
            "after": mutant.after,
            "description": mutant.description,
            "status": self.status,
            "killed_by": list(self.killed_by),
            "diff": mutant.diff,
        }


@dataclass(frozen=True)
class MutationReport:
    path: str
    results: tuple[MutantResult, ...]
    """Every mutant tried, in the order of the source."""
    failing: Mapping[str, str]
    """Why each test that fails on the unmutated solution does. These cannot kill."""
    collection_error: str = ""
    """Why some test files took no part."""

    @property
    def mutants(self) -> int:
        """How many mutants count: all but the invalid."""
        return sum(result.status != "invalid" for result in self.results)

    @property
    def killed(self) -> int:
        return sum(result.status == "killed" for result in self.results)

    @property
    def survivors(self) -> list[MutantResult]:
        """The mutants that the suite accepts, whether or not it runs their lines."""
        return [result for result in self.results if result.status in ("survived", "not covered")]

    @property
    def score(self) -> float | None:
        """The share killed, or None if there was nothing to kill."""
        return self.killed / self.mutants if self.mutants else None

    def to_json(self) -> dict[str, Any]:
        return {
            "solution": self.path,
            "mutants": self.mutants,
            "killed": self.killed,
            "invalid": len(self.results) - self.mutants,
            "score": self.score,
            "survivors": [result.to_json() for result in self.survivors],
            "kills": [result.to_json() for result in self.results if result.status == "killed"],
            "failing_tests": dict(self.failing),
            "collection_error": self.collection_error,
        }
