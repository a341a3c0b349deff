"""How good a run was, computed from what was executed and never from a model's opinion."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.quotes import plain_words
from testgen.tasks.prohibitions import Prohibition
from testgen.vetting.suite.minimize import Kills


@dataclass(frozen=True)
class Metrics:
    """Comprehensiveness runs from 1 to 10, and the others from 0 to 1."""

    comprehensiveness: float
    category_balance: float
    anti_cheat_coverage: float
    parameter_discovery: float
    reflection_effectiveness: float
    token_efficiency: float

    @property
    def score(self) -> int:
        """From 0 to 1000."""
        shares = self.category_balance + self.anti_cheat_coverage + self.token_efficiency
        return round(40 * self.comprehensiveness + 200 * shares)


def comprehensiveness(cells: int, uncovered: int, kills: Kills | None) -> float:
    """The share of cells covered and the share of mutants killed count alike."""
    shares = [1 - uncovered / cells] if cells else []
    shares += [1 - len(kills.survivors) / kills.mutants] if kills and kills.mutants else []
    return round(1 + 9 * fmean(shares or [0]), 2)


def category_balance(counts: Sequence[int]) -> float:
    """`counts` has the blocking tests of each category that applies."""
    if len(counts) < 2 or not any(counts):
        return float(any(counts))
    return max(0.0, 1 - pvariance(counts) / (fmean(counts) ** 2 * (len(counts) - 1)))


def anti_cheat_coverage(prohibitions: Sequence[Prohibition], blocking: Iterable[VettedTest]) -> float:
    quotes = [plain_words(test.case.quote) for test in blocking if test.case.quote and test.case.function]
    rules = [plain_words(prohibition.quote) for prohibition in prohibitions]
    return share([any(quote in rule or rule in quote for quote in quotes) for rule in rules], if_none=1)


def parameter_discovery(names: Sequence[str], suite: str) -> float:
    return share([bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", suite)) for name in names], if_none=1)


def token_efficiency(comprehensiveness: float, tokens: int) -> float:
    return min(1.0, comprehensiveness / (tokens / 1000) / 10) if tokens else 0.0


def share(outcomes: Sequence[bool], *, if_none: float) -> float:
    return fmean(outcomes) if outcomes else float(if_none)
