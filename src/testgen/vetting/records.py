"""What vetting works on and what it concludes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from testgen.frameworks.records import Outcome
from testgen.vetting.claims import Claim
from testgen.vetting.draft import DraftFunction

Evidence = Literal["example", "answered", "agreed", "quoted", "unconfirmed", "refuted"]
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
Origin = Literal["draft", "example", "answer", "derived"]


@dataclass(frozen=True, eq=False)
class Case:
    """One candidate test, and how it went on each witness."""

    id: str
    origin: Origin
    claims: tuple[Claim, ...] = ()
    only_claims: bool = False
    """It checks its claims and nothing else."""
    requirement: str = ""
    quote: str = ""
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    regression: bool = False
    """It passes on the untouched workspace, so it proves nothing about the task."""
    defect: str = ""
    """Why it cannot be used, whatever the witnesses say."""
    function: DraftFunction | None = None
    row: int | None = None
    """Its place in the function's table."""
    code: str = ""
    """The body of an example that is not a claim."""
    tentative: bool = False
    """An example that may be a mere illustration. It counts once a witness reproduces it."""

    @property
    def name(self) -> str:
        """The node id without the file."""
        return self.id.partition("::")[2]

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(claim.call for claim in self.claims)

    @cached_property
    def ballots(self) -> dict[str, bool]:
        """Whether each witness passed. One on which it was skipped has no say."""
        silent = ("skipped", "xfailed", "xpassed")
        return {name: o.status == "passed" for name, o in self.outcomes.items() if o.status not in silent}

    @property
    def timed_out(self) -> bool:
        return any(outcome.status in ("timeout", "crashed") for outcome in self.outcomes.values())


@dataclass(frozen=True, eq=False)
class VettedTest:
    """A case, with why it is or is not believed."""

    case: Case
    evidence: Evidence
    reason: str
    believed: bool
    dropped: bool = False
    """Left out only to keep the suite short."""
    disputed: bool = False
    """The description seems to back it and the witnesses do not, so a person should decide."""

    @property
    def in_suite(self) -> bool:
        return self.evidence != "refuted" and not self.dropped

    @property
    def blocking(self) -> bool:
        return self.believed and self.in_suite


@dataclass(frozen=True)
class Question:
    """An input with its competing results or, when `call` is None, whether `test` should hold."""

    call: str | None
    test: str | None
    options: tuple[str, ...]
    votes: tuple[int, ...]
    """How many witnesses gave each option."""
    why: str
    context: str = ""
    """What a person needs to see: input rows, or the test's source."""

    @property
    def key(self) -> str:
        """How an answers file refers to it."""
        return self.call or self.test or ""

    @property
    def id(self) -> str:
        """Depends on the question alone, so that it still holds after other questions are answered."""
        return "q" + hashlib.sha256(self.key.encode(errors="replace")).hexdigest()[:4]


@dataclass(frozen=True)
class WitnessResult:
    name: str
    examples_passed: float
    """A share, from 0 to 1."""
    disqualified: str = ""
    """The reason, or "" for a witness that qualifies."""
    runs: bool = True
    """It loads, and finishes."""
    examined: bool = True
    """There were examples for it to pass."""
